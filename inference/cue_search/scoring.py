"""One sequence's predicted orders, scored against what the person did."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from cuebandit.inference.common import TAILS, generator
from cuebandit.inference.cue_search.tau import partial_tau
from cuebandit.models.cue_search.baselines import BASELINE, BASELINES, FLOOR
from cuebandit.models.cue_search.graph import Learners, rank, trial_chunks
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.symbolic import evaluate

type Cell = tuple[str, str]  # participant, environment
type Model = tuple[str, str]  # learning, measure


def models_of(learners: Learners) -> list[Model]:
    rules = [(learning, measure) for learning in BIAS for measure in learners.measures]
    return [*rules, *((BASELINE, name) for name in (*BASELINES, FLOOR))]


def predictions(
    learners: Learners, sequence: xr.Dataset, cell: Cell, seed: int, last: dict | None = None
) -> Iterator[tuple[Model, slice, np.ndarray]]:
    """Positions (trial, cue, sample) under each model, a chunk of trials at a time.

    `last` is left holding each learning rule's nodes on the last trial.
    """
    for learning in BIAS:
        for trials, nodes in learners.draw(sequence, learning, generator(seed, *cell, learning)):
            for measure in learners.measures:
                yield (learning, measure), trials, nodes[f"order_{measure}"]
        if last is not None:
            last[learning] = {name: x[-1].astype(np.float32) for name, x in nodes.items()}
    position, rng = sequence["position"].values, generator(seed, *cell, BASELINE)
    scores = {name: rule(position) for name, rule in BASELINES.items()}
    scores[FLOOR] = -np.nan_to_num(position, nan=np.inf)
    for trials in trial_chunks(sequence, learners.samples):
        tie_break = rng.random((*position[trials].shape, learners.samples))
        for name, score in scores.items():
            order = evaluate(rank, {"score": score[trials, :, None], "tie_break": tie_break})
            yield (BASELINE, name), trials, order.astype(np.int8)


def possible_taus(cues: int, penalty: float) -> np.ndarray:
    unopened = np.arange(cues)[:, None]
    disagreements = np.arange(cues * (cues - 1) // 2 + 1)
    return np.unique((disagreements + penalty * unopened * (unopened - 1) / 2).round(9))


@dataclass(frozen=True)
class Scored:
    """Arrays lead with (model, trial). Trials with no cue opened are NaN, or count nothing."""

    by_trial: dict[str, np.ndarray]  # tau, lower, upper, energy
    histogram: np.ndarray  # (model, trial, possible tau)
    positions: np.ndarray  # (model, cue, position): expected counts; the last is "unopened"
    last: dict[str, dict[str, np.ndarray]]


def score(
    learners: Learners, sequence: xr.Dataset, cell: Cell, seed: int, penalty: float
) -> Scored:
    models, observed = models_of(learners), sequence["position"].values
    (length, cues), depth = observed.shape, np.isfinite(observed).sum(axis=1, dtype=np.int8)
    support = possible_taus(cues, penalty)
    scored = Scored(
        {name: np.empty((len(models), length)) for name in ("tau", "lower", "upper", "energy")},
        np.zeros((len(models), length, len(support)), np.int64),
        np.zeros((len(models), cues, cues + 1)),
        {},
    )
    for model, trials, order in predictions(learners, sequence, cell, seed, scored.last):
        index, order = models.index(model), order.swapaxes(1, 2)
        taus = partial_tau(order, observed[trials, None], penalty)
        lower, upper = np.quantile(taus, TAILS, axis=1, method="inverted_cdf")
        # The prediction cut off where the person stopped.
        cut = np.where(order <= depth[trials, None, None], order, cues + 1)
        rows = (taus.mean(axis=1), lower, upper, _energy(cut, observed[trials]))
        for table, values in zip(scored.by_trial.values(), rows, strict=True):
            table[index, trials] = values
        scored.histogram[index, trials] = _count(
            np.searchsorted(support, taus - 1e-6), len(support)
        )
        searched = cut[depth[trials] > 0].reshape(-1, cues).T
        scored.positions[index] += _count(searched - 1, cues + 1) / learners.samples
    for table in scored.by_trial.values():
        table[:, depth == 0] = np.nan
    scored.histogram[:, depth == 0] = 0
    return scored


def _energy(drawn: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The energy score: distance to the observed order, less half that between two predictions.

    Tau alone favours a learner that is too sure of itself. This score is proper, so it doesn't.
    """
    between = partial_tau(drawn, np.roll(drawn, 1, axis=1))
    return (partial_tau(drawn, observed[:, None]) - between / 2).mean(axis=1)


def _count(values: np.ndarray, size: int) -> np.ndarray:
    """(row, size): a bincount of each row."""
    offset = np.arange(len(values))[:, None] * size
    return np.bincount((values + offset).ravel(), minlength=len(values) * size).reshape(-1, size)
