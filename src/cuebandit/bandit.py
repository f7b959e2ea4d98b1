"""The bandit commands as Python functions."""

from collections.abc import Mapping
from typing import Any

from cuebandit.analysis import Analysis
from cuebandit.data import bandit_data
from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.table import Input
from cuebandit.inference.bandit.analysis import analyse
from cuebandit.inference.bandit.fit import Settings
from cuebandit.inference.common import Progress, quiet
from cuebandit.models.bandit import DEFAULT_MODELS
from cuebandit.models.bandit.cohort import Design, optimal_rows
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import tasks
from cuebandit.models.bandit.selection import Models, applicable, choose_models
from cuebandit.models.priors import Prior


def fit_human(
    data: Input | BanditData | None = None,
    *,
    models: Models = None,
    method: str = "nuts",
    seed: int = 0,
    untried: float = 0.0,
    priors: Mapping[str, Prior] | None = None,
    loo: bool | None = None,
    hierarchical: bool = False,
    progress: Progress = quiet,
    **reading: Any,
) -> Analysis:
    """Fit heuristics to each participant in each condition, and judge them against optimal play.

    `models` is names, heuristics or `.py` files; by default the six of Lee et al. (2011).
    `untried` is the success rate that an untried arm is taken to have. `loo` is on by default
    when a model outside the paper's six is fitted. `hierarchical` pools across people; a
    `predictor` column implies it. `reading` is as for `bandit_data`.

    >>> fit_human("lee2011", method="exact").participants
    """
    chosen = choose_models(models, priors)
    if loo is None:
        loo = any(model.name not in DEFAULT_MODELS for model in chosen)
    read = bandit_data(data, seed=seed, **reading)
    settings = Settings(method, seed, untried, loo, hierarchical or not read.traits.empty)
    return Analysis(**vars(analyse(read, chosen, settings, progress=progress)))


def fit_optimal(
    games: int = 10_000,
    *,
    models: Models = None,
    method: str = "nuts",
    seed: int = 0,
    untried: float = 0.0,
    priors: Mapping[str, Prior] | None = None,
    progress: Progress = quiet,
    **design: Any,
) -> Analysis:
    """Fit heuristics to simulated optimal play. `design` is `environments`, `horizons`, `arms`."""
    chosen, study = choose_models(models, priors), Design(games=games, people=1, **design)
    data = study.read(optimal_rows(study, seed), "simulated-optimal-play")
    settings = Settings(method, seed, untried)
    return Analysis(**vars(analyse(data, chosen, settings, optimal_player=True, progress=progress)))


def pymc_model(
    model: str | Heuristic,
    data: Input | BanditData | None = None,
    *,
    untried: float = 0.0,
    priors: Mapping[str, Prior] | None = None,
    **reading: Any,
) -> Any:
    """One heuristic as a plain `pm.Model`, with discrete nodes and a choice observed per trial."""
    from cuebandit.models.bandit.graphs import per_trial_model

    read = bandit_data(data, **reading)
    chosen, _ = applicable(choose_models(model, priors), tasks(read))
    if len(chosen) > 1:
        raise InputError(f"{model!r} names {len(chosen)} models. Name one.")
    return per_trial_model(chosen[0], read, untried)
