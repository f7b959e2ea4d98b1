"""Choices arranged for one model's likelihood.

A *level* is a combination of the discrete parameters that hold for a whole cell, a *state* one of
those that hold for a trial number, and a *block* the trials that share a state. A model without
such parameters has one of each.

A *term* is a set of arguments at which the model's probabilities are worked out. Without `learn`,
trials that the model can't tell apart share a term, and choices collapse into counts. With it,
there is a term for each step of each game at each level, and a game at a level is a *slot*.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cuebandit.models.bandit.heuristic import ALL, Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.levels import Axis
from cuebandit.models.symbolic import Tensor, Values, bound, call, run

CHUNK = 500_000  # level × pattern pairs at a time


@dataclass(frozen=True)
class Terms:
    """A *pattern* is a distinct trial. Patterns lead back from terms to rows of the data."""

    learns: bool
    arms: int
    levels: Axis
    states: Axis
    inputs: Features  # (..., term), or (step, ..., slot)
    size: tuple[int, ...]  # (terms,) or (steps, slots)
    choice: np.ndarray  # (row,)
    scored: np.ndarray
    pattern_of_row: np.ndarray
    block_of_pattern: np.ndarray
    term_of_pattern: np.ndarray  # (level, state, pattern)

    @property
    def blocks(self) -> int:
        return self.states.longest if self.states.priors else 1

    def count(self, groups: csr_array) -> np.ndarray:
        """The choices of groups of rows, given each row's weight in each group.

        They are (group, level, block, state, arm, term), or (step, arm, slot, group).
        """
        rows = len(self.choice)
        kinds = (np.arange(rows), self.pattern_of_row * self.arms + self.choice)
        taken = (groups @ csr_array((self.scored.astype(float), kinds))).tocoo()
        group, (pattern, arm) = taken.row.astype(int), np.divmod(taken.col, self.arms)
        if self.learns:
            counts = np.zeros((self.size[0], self.arms, self.size[1], groups.shape[0]))
            step, slot = np.divmod(self.term_of_pattern[:, 0, pattern], self.size[1])
            counts[step, arm, slot, group] = taken.data
            return counts
        shape = (groups.shape[0], self.blocks, len(self.states), self.arms, *self.size)
        state = np.arange(len(self.states))[:, None]
        first = np.ravel_multi_index((group, self.block_of_pattern[pattern], state, arm, 0), shape)
        weights = np.tile(taken.data, len(state))
        by_level = [
            np.bincount((first + terms[:, pattern]).ravel(), weights, np.prod(shape))
            for terms in self.term_of_pattern
        ]
        return np.reshape(by_level, (-1, *shape)).swapaxes(0, 1)


def one_hot(group: np.ndarray, weights: np.ndarray | None = None) -> csr_array:
    """(group, row)"""
    weights = np.ones(len(group)) if weights is None else weights
    return csr_array((weights, (group, np.arange(len(group)))))


def features_of(model: Heuristic, history: History) -> Features:
    """Those that the model reads, with the trial's own outcome for `learn`."""
    outcome = history.outcome if model.learn else {}
    features = model.read(history) | history.offer | outcome
    needed = model.needs(
        model.probability, model.target, model.start, model.learn, model.regressors
    )
    needed |= {"offered", *outcome}
    return {name: np.asarray(x) for name, x in features.items() if name in needed}


def arrange(model: Heuristic, history: History, longest: int | None = None) -> Terms:
    horizon, features = history.task.horizon, features_of(model, history)
    levels, states = (
        Axis(
            {n: p for n, p in model.discrete.items() if p.per_trial == kind},
            horizon,
            longest or horizon,
        )
        for kind in (False, True)
    )
    block = (history.trial - 1) * bool(states.priors)
    if model.learn:
        pattern_of_row = example = np.arange(len(block))
        inputs, size, term = _in_sequence(features, levels, history.game)
    else:
        pattern_of_row, example = _distinct([block, *features.values()])
        patterns = {name: x[..., example] for name, x in features.items()}
        inputs, size, term = _collapsed(model, patterns, len(example), levels, states)
    shape = (len(levels), len(states), len(example))
    return Terms(
        bool(model.learn), history.task.arms, levels, states, inputs, size,
        history.choice, history.scored, pattern_of_row, block[example], term.reshape(shape),
    )  # fmt: skip


def by_step(game: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's step within its game, and the row at each (step, game). A game that has ended
    repeats its last row, so that its probabilities stay defined."""
    starts, lengths = np.unique(game, return_index=True, return_counts=True)[1:]
    steps = np.arange(lengths.max())[:, None]
    return np.arange(len(game)) - starts.repeat(lengths), starts + np.minimum(steps, lengths - 1)


def _in_sequence(
    features: Features, levels: Axis, game: np.ndarray
) -> tuple[Features, tuple[int, ...], np.ndarray]:
    step, rows = by_step(game)
    rows = np.pad(rows, [(0, round_up(n, 4) - n) for n in rows.shape], "edge")
    games, rows = rows.shape[1], np.tile(rows, len(levels))
    inputs = {name: np.moveaxis(x[..., rows], -2, 0).astype(float) for name, x in features.items()}
    inputs |= {n: np.tile(x.repeat(games), (len(rows), 1)) for n, x in levels.values.items()}
    slot = np.arange(len(levels))[:, None] * games + np.unique(game, return_inverse=True)[1]
    return inputs, rows.shape, step * rows.shape[1] + slot


def round_up(size: int, per_doubling: int) -> int:
    """To one of a few sizes, since each new size is compiled afresh."""
    unit = max(2 ** (size - 1).bit_length() // (2 * per_doubling), 1)
    return -(-size // unit) * unit


def _collapsed(
    model: Heuristic, patterns: Features, count: int, levels: Axis, states: Axis
) -> tuple[Features, tuple[int, ...], np.ndarray]:
    discrete = {name: x.repeat(len(states)) for name, x in levels.values.items()}
    discrete |= {name: np.tile(x, len(levels)) for name, x in states.values.items()}
    early = model.target and not model.needs(model.target) & set(model.continuous)
    needed = model.needs(model.probability, None if early else model.target) | {"offered"}
    combinations, step = len(levels) * len(states), max(CHUNK // count, 1)
    parts, codes, total = [], [], 0
    for start in range(0, combinations, step):
        values = {name: x[..., None, :] for name, x in patterns.items()}
        values |= {name: x[start : start + step, None] for name, x in discrete.items()}
        if early:
            values["target"] = run(bound(_target, model), values)
        shape = (min(step, combinations - start), count)
        flat = {
            name: np.broadcast_to(x, (*x.shape[:-2], *shape)).reshape(*x.shape[:-2], -1)
            for name, x in values.items()
            if name in needed
        }
        code, example = _distinct([np.zeros(np.prod(shape), bool), *flat.values()])
        parts.append({name: x[..., example] for name, x in flat.items()})
        codes.append(code + total)
        total += len(example)
    joined = {name: np.concatenate([part[name] for part in parts], -1) for name in parts[0]}
    code, example = _distinct([np.zeros(total, bool), *joined.values()])
    inputs = {name: x[..., example].astype(float) for name, x in joined.items()}
    return inputs, (len(example),), code[np.concatenate(codes)]


def _target(model: Heuristic, values: Values) -> Tensor:
    assert model.target
    return call(model.target, {"offered": ALL} | model.completed(values, 2))


def padded(terms: Terms, size: int) -> Terms:
    """With spare terms that repeat a real one, and that no choice falls on."""
    spare = np.arange(size)
    inputs = {name: x.take(spare, -1, mode="clip") for name, x in terms.inputs.items()}
    return replace(terms, inputs=inputs, size=(size,))


def _distinct(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct columns of arrays (..., column), and find an example of each."""
    codes, span = np.zeros(arrays[0].shape[-1], np.int64), 1
    for array in arrays:
        for line in array.reshape(-1, array.shape[-1]):
            digits, seen = (
                (line, (0, 1)) if line.dtype == bool else pd.factorize(line, use_na_sentinel=False)
            )
            codes, span = codes * len(seen) + digits, span * len(seen)
            if span > 2**36:
                codes, span = pd.factorize(codes)[0], len(codes)
    codes = pd.factorize(codes)[0]
    example = np.empty(codes.max() + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return codes.astype(np.int32), example
