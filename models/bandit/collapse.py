"""Trials that a model can't tell apart become counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import History
from cuebandit.models.symbolic import arguments, evaluate


@dataclass(frozen=True)
class Collapsed:
    """One cell's choices as one model sees them.

    A *term* is a distinct set of arguments to the model's `probability`, with the arms rotated
    so that the chosen one is first. A *block* is a set of trials that share one value of the
    discrete parameter, and a *level* is one such value; a model without one has one of each.
    """

    terms: Features  # (..., term)
    counts: np.ndarray  # (block, level, term)
    levels: np.ndarray
    # A *pattern* is a distinct trial. These lead back from terms to rows of the data.
    pattern_of_row: np.ndarray
    block_of_pattern: np.ndarray
    term_of_pattern: np.ndarray  # (level, pattern)

    @property
    def trials(self) -> int:
        return len(self.pattern_of_row)

    def patterns_by(self, group_of_row: np.ndarray) -> csr_array:
        """(group, pattern): how often each pattern occurs in each game, say."""
        return csr_array((np.ones(self.trials), (group_of_row, self.pattern_of_row)))

    def counts_of(self, patterns: csr_array) -> np.ndarray:
        """(group, block, level, term): the counts of groups of trials from `patterns_by`."""
        level, pattern = np.indices(self.term_of_pattern.shape).reshape(2, -1)
        where = (self.block_of_pattern[pattern], level, self.term_of_pattern.ravel())
        spread = csr_array(
            (np.ones(len(pattern)), (pattern, np.ravel_multi_index(where, self.counts.shape))),
            shape=(patterns.shape[1], self.counts.size),
        )
        return (patterns @ spread).toarray().reshape(-1, *self.counts.shape)


def collapse(model: Heuristic, history: History) -> Collapsed:
    horizon, arms = history.task.horizon, history.task.arms
    rotation = (history.choice + np.arange(arms)[:, None]) % arms
    features = {
        name: feature
        if feature.ndim == 1
        else feature[..., rotation, np.arange(len(history.trial))]
        for name, feature in model.features(history).items()
    }
    block = history.trial - 1 if model.per_trial else np.zeros_like(history.trial)
    pattern_of_row, example = _distinct([block, *features.values()])
    terms = {name: feature[..., example] for name, feature in features.items()}
    levels, term_of_pattern = np.zeros(1), np.arange(len(example))[None]
    if model.discrete:
        levels = model.discrete[1].levels(horizon)
        terms, term_of_pattern = _apply_levels(model, terms, levels, len(example))

    counts = np.zeros((horizon if model.per_trial else 1, len(levels), term_of_pattern.max() + 1))
    where = (block[example], np.arange(len(levels))[:, None], term_of_pattern)
    np.add.at(counts, where, np.broadcast_to(np.bincount(pattern_of_row), term_of_pattern.shape))
    terms = {name: terms[name] for name in arguments(model.probability) if name in terms}
    return Collapsed(terms, counts, levels, pattern_of_row, block[example], term_of_pattern)


def _apply_levels(
    model: Heuristic, features: Features, levels: np.ndarray, patterns: int
) -> tuple[Features, np.ndarray]:
    assert model.discrete and model.target
    spread = {name: feature[..., None, :] for name, feature in features.items()}
    spread["target"] = evaluate(model.target, spread | {model.discrete[0]: levels[:, None]})
    flat = {
        name: np.broadcast_to(x, (*x.shape[:-2], len(levels), patterns)).reshape(*x.shape[:-2], -1)
        for name, x in spread.items()
        if name in arguments(model.probability)
    }
    term, example = _distinct(list(flat.values()))
    return {name: x[..., example] for name, x in flat.items()}, term.reshape(len(levels), patterns)


def _distinct(arrays: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct columns of arrays (..., column), and find an example of each."""
    codes, span = np.zeros(arrays[0].shape[-1], np.int64), 1
    for array in arrays:
        for line in array.reshape(-1, array.shape[-1]):
            digits, seen = pd.factorize(line, use_na_sentinel=False)
            codes, span = codes * len(seen) + digits, span * len(seen)
            if span > 2**36:
                codes, span = pd.factorize(codes)[0], len(codes)
    codes = pd.factorize(codes)[0]
    example = np.empty(codes.max() + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return codes.astype(np.int32), example
