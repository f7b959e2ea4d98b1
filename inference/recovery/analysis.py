"""Recovery, coverage, calibration and confusion, for each of several designs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cuebandit.datasets.errors import InputError
from cuebandit.datasets.source import Source
from cuebandit.inference.bandit.analysis import describe_model
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.common import Progress
from cuebandit.inference.recovery.replication import RANKS, Replication
from cuebandit.inference.result import Result, describe_run
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.inference.sweep import sweep
from cuebandit.models.bandit.design import Design, require_distinct
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.selection import applicable
from cuebandit.models.bandit.task import Task

PEOPLE_PER_TASK, BINS = 10, 10
FALSE_ALARMS = 0.01  # the chance that a run of correct models flags any
GROUP = ["design", "model", "parameter"]


def analyse(
    designs: Sequence[Design],
    models: Sequence[Heuristic],
    players: Callable[[Heuristic, Task], Heuristic],
    settings: Settings,
    keep: Path | None,
    scheduler: str | None,
    workers: int,
    progress: Progress,
) -> Result:
    """`players` gives the model that people are drawn from, for each one that is fitted."""
    named = _names(designs)
    needed = [task for design in designs for _, task in design.tasks(settings.untried)]
    if len({(task.arms, task.rewards, task.losses) for task in needed}) > 1:
        raise InputError("These designs differ in their arms or rewards. Run each on its own.")
    models, left_out = applicable(models, needed)
    drawn = {model.name: players(model, needed[0]) for model in models}
    ranked = [model for model in models if model.ranked]
    tasks = [
        (
            name,
            Replication(
                few, first + 1, drawn[model.name], model, ranked if model.ranked else [], settings
            ),
        )
        for name, design in named.items()
        for model in models
        for first in range(0, design.people, PEOPLE_PER_TASK)
        for few in [replace(design, people=min(PEOPLE_PER_TASK, design.people - first))]
    ]
    found = sweep({task.key: task for _, task in tasks}, keep, scheduler, workers, progress)
    labels = [(name, task.player.name) for name, task in tasks]
    estimates = pd.concat(found, keys=labels, names=GROUP[:2]).reset_index(GROUP[:2])
    estimates = estimates.reset_index(drop=True)
    estimates["participant"] = "simulated-" + estimates["participant"].astype(str)

    estimates = estimates.reindex(columns=list(dict.fromkeys([*estimates, "parameter", "method"])))
    sound = estimates[estimates["parameter"].notna() & (estimates["method"] != UNRELIABLE)]
    if sound.empty:
        raise InputError("No model has a parameter to recover. Add one with --models.")

    tables = {
        "designs": pd.DataFrame(_describe(name, design) for name, design in named.items()),
        "recovery": recovery(sound, [model.name for model in models if drawn[model.name] is model]),
        "estimates": estimates,
    }
    if len(ranked) > 1:
        tables["confusion"] = pd.DataFrame(_confusion(estimates, [m.name for m in ranked]))
    source = Source.of_simulation("recovery", [task.key for _, task in tasks])
    run = describe_run("recover", source, asdict(settings)) | {
        "left_out": left_out,
        "models": {model.name: describe_model(model, model.ranked) for model in models},
        "players": {
            name: describe_model(player, player.ranked)["priors"] for name, player in drawn.items()
        },
    }
    return Result(run, tables, {})


def _names(designs: Sequence[Design]) -> dict[str, Design]:
    require_distinct(designs)
    but_for_games = [replace(design, games=1, like=None) for design in designs]
    alike = all(design == but_for_games[0] for design in but_for_games)
    return {
        (
            f"{design.trials} trials"
            if design.like
            else f"{design.games} game{'s' * (design.games != 1)}"
        )
        + (
            "" if alike and (len(designs) == 1 or not design.like) else f" (design {number})"
        ): design
        for number, design in sorted(enumerate(designs, start=1), key=lambda pair: pair[1].trials)
    }


def _describe(name: str, design: Design) -> dict[str, Any]:
    sizes = {"design": name, "people": design.people, "trials": design.trials}
    if design.like:
        return sizes | {"like": design.like.source.name}
    shapes = (f"{place} Beta({a:g}, {b:g})" for place, (a, b) in design.environments.items())
    return {name: x for name, x in (sizes | vars(design)).items() if x} | {
        "environments": ", ".join(shapes),
        "horizons": ", ".join(map(str, design.horizons)),
    }


def uniformity(ranks: np.ndarray) -> float:
    """The p value of a χ² test; NaN if there are too few ranks for one."""
    counts, expected = np.bincount(ranks * BINS // RANKS, minlength=BINS), len(ranks) / BINS
    return (
        chdtrc(BINS - 1, ((counts - expected) ** 2).sum() / expected) if expected >= 5 else np.nan
    )


def recovery(estimates: pd.DataFrame, from_prior: Sequence[str]) -> pd.DataFrame:
    """Ranks are uniform only for the models whose players were drawn `from_prior`."""

    def measures(rows: pd.DataFrame) -> pd.Series:
        true, off = rows["true"], rows["trials_off"]
        return pd.Series(
            {
                "cells": len(rows),
                "correlation": true.corr(rows["mean"]) if true.nunique() > 1 else np.nan,
                "rmse": np.sqrt(((rows["mean"] - true) ** 2).mean()),
                "coverage": true.between(rows["lower"] - 1e-12, rows["upper"] + 1e-12).mean(),
                "within_one_trial": (off <= 1).mean() if off.notna().any() else np.nan,
                "calibration_p": uniformity(rows["rank"].to_numpy(int)),
            }
        )

    table = estimates.groupby(GROUP, sort=False).apply(measures).reset_index()
    table["calibration_p"] = table["calibration_p"].where(table["model"].isin(from_prior))
    return table.astype({"cells": int}).assign(
        miscalibrated=table["calibration_p"] < FALSE_ALARMS / len(table)
    )


def _confusion(estimates: pd.DataFrame, ranked: list[str]) -> Iterator[dict[str, Any]]:
    """For each player and fitted model: the share of people for whom that model is the best of
    all, and the share for whom the player's own beats it."""
    cells = estimates.drop_duplicates([*GROUP[:2], "participant", "cell"])
    for (design, player), own in cells[cells["model"].isin(ranked)].groupby(GROUP[:2], sort=False):
        columns = {f"log_evidence_{name}": name for name in ranked}
        evidence = own.groupby("participant")[list(columns)].sum(skipna=False)
        evidence = evidence.dropna().rename(columns=columns).round(6)
        best = evidence.eq(evidence.max(axis=1), axis=0)
        for name, share in best.div(best.sum(axis=1), axis=0).mean().items():
            beaten = (evidence[player] > evidence[name]).mean() if name != player else np.nan
            yield {
                "design": design,
                "model": player,
                "fitted": name,
                "best": share,
                "beaten": beaten,
            }
