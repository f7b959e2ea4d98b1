"""Rows of parameters.csv for one cell."""

from typing import Any

import numpy as np

from cuebandit.inference.bandit.likelihood import Points
from cuebandit.inference.common import summarise
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.symbolic import call


def with_derived(model: Heuristic, points: Points, arms: int) -> dict[str, np.ndarray]:
    return {**points, **{n: call(f, {**points, "arms": arms}) for n, f in model.derived.items()}}


def parameter_rows(
    model: Heuristic,
    points: Points,
    weights: np.ndarray,
    levels: np.ndarray,
    level_probability: np.ndarray,
    arms: int,
) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    if model.discrete:
        for block, mass in enumerate(level_probability, start=1):
            name = model.discrete[0] + (f"[{block}]" if model.per_trial else "")
            rows.append({"parameter": name, **summarise(levels, mass, discrete=True)})
    for name, values in with_derived(model, points, arms).items():
        rows.append({"parameter": name, **summarise(values, weights)})
    return rows


def exploiting_by_trial(
    model: Heuristic, levels: np.ndarray, level_probability: np.ndarray, horizon: int
) -> np.ndarray:
    assert model.exploiting and model.discrete
    trial = np.arange(1, horizon + 1)[:, None]
    exploits = call(model.exploiting, {model.discrete[0]: levels, "trial": trial})
    return np.broadcast_to((exploits * level_probability).sum(axis=1), horizon)
