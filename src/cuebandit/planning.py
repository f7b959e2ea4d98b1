"""The commands that make and use simulated data, as Python functions."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.analysis import Analysis
from cuebandit.datasets.errors import InputError, require_between, require_one_of
from cuebandit.datasets.limits import MAX_CUES
from cuebandit.inference.bandit.settings import AUTO, Settings
from cuebandit.inference.common import Progress, generator, quiet
from cuebandit.inference.recovery.analysis import analyse
from cuebandit.inference.recovery.power import analyse_power
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import optimal_rows, simulate_players
from cuebandit.models.bandit.design import Design
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.selection import Models, Priors, applicable, choose_models
from cuebandit.models.bandit.task import PLANNING, Task
from cuebandit.models.bandit.typical import typical_player
from cuebandit.models.cue_search import parametric
from cuebandit.models.cue_search.cohort import (
    USUAL,
    CueDesign,
    Searcher,
    by_utility,
    paper_learner,
    simulate_searchers,
)
from cuebandit.models.cue_search.decisions import STRATEGIES
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.measures import choose_measures


def searches_cues(model: str | Heuristic) -> bool:
    own = {parametric.FITTED, *STRATEGIES} - set(MODELS)
    return isinstance(model, str) and (model in own or model.partition(":")[0] in BIAS)


def simulate(
    model: str | Heuristic,
    parameters: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    untried: float | None = None,
    priors: Priors = None,
    **design: Any,
) -> pd.DataFrame:
    """Simulated people, in the layout that `fit_human` or `cue_search` reads.

    `model` is a bandit model, `optimal`, a learner such as `biased:additive`, `fitted`, or a
    way of deciding such as `take_the_best`.
    Parameters that aren't given are drawn from their priors; all are kept as `true_*` columns.
    `design` is the fields of `Design` or `CueDesign`.

    >>> simulate("tau_switch", {"tau": 5, "gamma": 0.9}, people=3, games=20)
    """
    given, kind = dict(parameters or {}), CueDesign if searches_cues(model) else Design
    Settings(seed=seed, untried=untried)
    for name in design:
        require_one_of("design option for this model", name, [f.name for f in fields(kind)])
    if given and model == "optimal":
        raise InputError(f"{model} has no parameters. Drop them.")
    if model == "optimal":
        return optimal_rows(Design(**design), seed)
    if kind is CueDesign:
        # Strategies differ only on items whose cues are all in view.
        exhaustive: dict[str, Any] = {"opened": MAX_CUES} if model in STRATEGIES else {}
        return _searchers(str(model), given, CueDesign(**exhaustive | design), seed)
    study = Design(**design)
    player = _only(
        applicable(choose_models(model, priors, untried), [t for _, t in study.tasks()])[0]
    )
    return simulate_players([(player, given)] * study.people, study, seed, untried)


def _only[T](found: Sequence[T]) -> T:
    if len(found) > 1:
        raise InputError(f"That names {len(found)} models. Name one.")
    return found[0]


def _searchers(model: str, given: dict[str, float], design: CueDesign, seed: int) -> pd.DataFrame:
    cues = [str(cue) for cue in range(2, max(design.environments.values()) + 1)]
    own = parametric.ORDER if model == parametric.FITTED else ()
    used = {*own, "stop", *USUAL}
    priors, rng = (
        parametric.free_priors(parametric.choose_priors((), {}), used, cues),
        generator(seed, "parameters"),
    )
    for name, value in given.items():
        require_one_of("parameter", name, priors)
        require_between(name, value, priors[name].lower, priors[name].upper)
    if own:
        del priors["stop"]  # it follows from the design's number of cues opened
        drawn = (
            {n: float(x.quantile(np.array(rng.random()))) for n, x in priors.items()}
            for _ in range(design.people)
        )
        people = [Searcher(by_utility, x | {"bias": round(x["bias"])} | given) for x in drawn]
        return simulate_searchers(people, design, seed)
    learning, _, measure = (
        model if ":" in model or model in BIAS else "biased:validity"
    ).partition(":")
    learner = paper_learner(learning, _only(list(choose_measures(measure).values())))
    strategy = model if model in STRATEGIES else learner.strategy
    learner = replace(learner, values={**learner.values, **given}, strategy=strategy, name=model)
    return simulate_searchers([learner] * design.people, design, seed)


def recover(
    designs: Design | Sequence[Design] = Design(people=100),  # noqa: B008
    *,
    models: Models = None,
    players: str = "typical",
    effect: Mapping[str, float] | None = None,
    studies: int = 40,
    method: str = AUTO,
    seed: int = 0,
    untried: float | None = None,
    priors: Priors = None,
    keep: str | Path | None = None,
    scheduler: str | None = None,
    workers: int = -1,
    progress: Progress = quiet,
) -> Analysis:
    """Parameter recovery, coverage, calibration and model confusion for proposed bandit designs.

    A design's `people` play each model, with parameters in a `typical` range or drawn from the
    `prior`, which also tests calibration. Tasks run on `workers` local processes (−1: every core)
    or on the Dask cluster at `scheduler`. Finished ones are kept in the folder `keep`, and reused.

    With an `effect`, such as `{"gain_rate": 0.15}`, it instead gives the power of a pooled fit to
    find that difference between two groups, from so many simulated `studies` of one model.

    >>> recover([Design(games=10), Design(games=50)], models="tau_switch,wsls").recovery
    """
    designs = [designs] if isinstance(designs, Design) else designs
    require_one_of("kind of players", players, ("typical", "prior"))
    like_the_paper = not any(PLANNING(task) for design in designs for _, task in design.tasks())
    chosen = choose_models(models or ("paper" if like_the_paper else "all"), priors, untried)

    def drawn(model: Heuristic, task: Task) -> Heuristic:
        return model if players == "prior" else typical_player(model, task.rewards, priors or ())

    settings, folder = Settings(method, seed, untried), Path(keep) if keep else None
    running = (settings, folder, scheduler, workers, progress)
    if not effect:
        return Analysis(**vars(analyse(designs, chosen, drawn, *running)))
    if len(chosen) > 1:
        raise InputError("An effect is on one model's parameter. Name that model with --models.")
    needed = [task for design in designs for _, task in design.tasks(untried)]
    (model,), _ = applicable(chosen, needed)
    found = analyse_power(designs, drawn(model, needed[0]), model, effect, studies, *running)
    return Analysis(**vars(found))
