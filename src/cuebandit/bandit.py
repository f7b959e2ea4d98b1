"""The bandit commands as Python functions."""

from typing import Any

from cuebandit.analysis import Analysis
from cuebandit.data import bandit_data
from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.table import Input
from cuebandit.inference.bandit.analysis import analyse_optimal_play, analyse_people
from cuebandit.inference.bandit.hierarchical import data_for
from cuebandit.inference.bandit.settings import AUTO, Settings
from cuebandit.inference.common import Progress, quiet
from cuebandit.models.bandit import PAPER_MODELS
from cuebandit.models.bandit.cohort import optimal_rows
from cuebandit.models.bandit.design import Design
from cuebandit.models.bandit.graphs import per_trial_model, population_of
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.selection import Models, Priors, applicable, choose_models
from cuebandit.models.bandit.task import tasks
from cuebandit.models.switching import RATE, switch_rate


def fit_human(
    data: Input | BanditData | None = None,
    *,
    models: Models = None,
    method: str = AUTO,
    seed: int = 0,
    untried: float | None = None,
    priors: Priors = None,
    loo: bool | None = None,
    hierarchical: bool = False,
    switching: bool = False,
    progress: Progress = quiet,
    **reading: Any,
) -> Analysis:
    """Fit models to each participant in each condition, and judge them against optimal play.

    `models` is names, heuristics or `.py` files: by default every model that applies, and `paper`
    for the six of Lee et al. (2011). `priors` maps `model.parameter` to a distribution, or to a
    number that holds it. `untried` holds the success rate that the greedy models give an untried
    arm, which is otherwise inferred. `loo` is on by default when a model outside the paper's six
    is fitted. `hierarchical` pools across people. A `formula`, such as
    `"gain_rate ~ group * visit + age"`, or a `predictor` column implies it. Those and the rest of
    `reading` are as for `bandit_data`. `switching` lets each person change among the models.

    >>> fit_human("lee2011", models="paper").participants
    """
    priors = dict(priors or {})
    if RATE in priors and not switching:
        raise InputError(f"--prior {RATE} is for a change of strategy. Add --switching.")
    rate = switch_rate(priors.pop(RATE)) if RATE in priors else None
    chosen = choose_models(models, priors, untried)
    if loo is None:
        loo = any(model.name not in PAPER_MODELS for model in chosen)
    read = bandit_data(data, seed=seed, **reading)
    pooled = hierarchical or bool(read.regression.formulas)
    settings = Settings(method, seed, untried, loo, pooled, switching, rate)
    return Analysis(**vars(analyse_people(read, chosen, settings, progress)))


def fit_optimal(
    games: int = 10_000,
    *,
    models: Models = "paper",
    method: str = AUTO,
    seed: int = 0,
    untried: float = 0.0,
    priors: Priors = None,
    progress: Progress = quiet,
    **design: Any,
) -> Analysis:
    """Fit models to simulated optimal play. `design` is `environments`, `horizons`, `arms`."""
    settings, study = Settings(method, seed, untried), Design(games=games, people=1, **design)
    chosen = choose_models(models or "paper", priors, untried)
    data = study.read(optimal_rows(study, seed), "simulated-optimal-play")
    return Analysis(**vars(analyse_optimal_play(data, chosen, settings, progress)))


def pymc_model(
    model: str | Heuristic,
    data: Input | BanditData | None = None,
    *,
    untried: float | None = None,
    priors: Priors = None,
    hierarchical: bool = False,
    **reading: Any,
) -> Any:
    """One model as a plain `pm.Model`, with discrete nodes and a choice observed per trial.

    Given the same data and options as `fit_human`, its nodes are those of the saved posterior.
    """
    read = bandit_data(data, **reading)
    chosen, _ = applicable(choose_models(model, priors, untried), tasks(read))
    if len(chosen) > 1:
        raise InputError(f"{model!r} names {len(chosen)} models. Name one.")
    pooled = hierarchical or read.regression.formulas
    read = data_for(chosen[0], read)
    population = population_of(chosen[0], read) if pooled else None
    return per_trial_model(chosen[0], read, untried, population)
