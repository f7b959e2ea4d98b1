"""What a cell's posterior predicts. Work is on terms, in chunks: never draws × trials."""

from dataclasses import dataclass

import numpy as np

from cuebandit.inference.bandit.likelihood import Points, by_level, probabilities
from cuebandit.inference.common import normalise
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History


@dataclass(frozen=True)
class Averages:
    """Expectations over the posterior, with the discrete parameter summed out exactly."""

    level_probability: np.ndarray  # (block, level)
    choice_probability: np.ndarray  # (pattern,)
    agreement: float


def _level_mass(
    cell: Collapsed, p: np.ndarray, chunk: slice, level_prior: np.ndarray | None
) -> np.ndarray:
    """(block, level, point)"""
    prior = 0 if level_prior is None else level_prior[:, chunk]
    return normalise(by_level(cell.counts, p) + prior, axis=1)


def average(
    model: Heuristic,
    cell: Collapsed,
    points: Points,
    weights: np.ndarray,
    level_prior: np.ndarray | None = None,
) -> Averages:
    level_probability, joint = np.zeros(cell.counts.shape[:2]), np.zeros(cell.counts.shape)
    for chunk, p in probabilities(model, cell, points):
        mass = _level_mass(cell, p, chunk, level_prior) * weights[chunk]
        level_probability += mass.sum(axis=-1)
        joint += mass @ p[0].T
    level = np.arange(len(cell.levels))[:, None]
    by_pattern = joint[cell.block_of_pattern, level, cell.term_of_pattern].sum(axis=0)
    return Averages(level_probability, by_pattern, float((cell.counts * joint).sum() / cell.trials))


def draw_back(
    model: Heuristic,
    cell: Collapsed,
    draws: Points,
    rng: np.random.Generator,
    level_prior: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each draw: levels (block, draw) from their exact conditional, and the agreement."""
    levels, agreements = [], []
    for chunk, p in probabilities(model, cell, draws):
        below = np.cumsum(_level_mass(cell, p, chunk, level_prior), axis=1)[:, :-1]
        level = (rng.random((len(below), 1, p.shape[-1])) >= below).sum(axis=1)
        matches = np.take_along_axis(cell.counts @ p[0], level[:, None], axis=1)
        levels.append(level)
        agreements.append(matches.sum(axis=(0, 1)) / cell.trials)
    return np.concatenate(levels, axis=1), np.concatenate(agreements)


def observed_stays(history: History) -> tuple[np.ndarray, np.ndarray]:
    """By trial number: the choices that repeated the last one, and those that could have."""
    could = history.last_choice.any(axis=0)
    stayed = could & (history.last_choice.argmax(axis=0) == history.choice)
    horizon = history.task.horizon
    stays, chances = (np.bincount(history.trial[r] - 1, minlength=horizon) for r in (stayed, could))
    return stays, chances


def predicted_stays(
    model: Heuristic,
    cell: Collapsed,
    history: History,
    draws: Points,
    levels: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(trial, draw): replicated counts of stays, each choice given the history that was real."""
    task, could = history.task, history.last_choice.any(axis=0)
    last_arm = (history.last_choice.argmax(axis=0) - history.choice) % task.arms
    shape = (task.horizon, len(cell.block_of_pattern), task.arms)
    keys = np.ravel_multi_index((history.trial - 1, cell.pattern_of_row, last_arm), shape)
    groups, sizes = np.unique(keys[could], return_counts=True)
    trial, pattern, arm = np.unravel_index(groups, shape)
    trials, starts = np.unique(trial, return_index=True)
    stays = np.zeros((task.horizon, levels.shape[1]), np.int64)
    for chunk, p in probabilities(model, cell, draws, width=len(groups)):
        term = cell.term_of_pattern[levels[cell.block_of_pattern[pattern], chunk], pattern[:, None]]
        chance = p[arm[:, None], term, np.arange(p.shape[-1])].clip(0, 1)
        stays[trials, chunk] = np.add.reduceat(rng.binomial(sizes[:, None], chance), starts)
    return stays
