"""One sequence's predicted orders, scored against what the person did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from cuebandit.datasets.cue_search import searches
from cuebandit.inference.common import TAILS, generator
from cuebandit.inference.cue_search.tau import partial_tau
from cuebandit.models.cue_search.baselines import BASELINE, BASELINES, FLOOR
from cuebandit.models.cue_search.graph import Learners, rank, trial_chunks
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.symbolic import evaluate

SCORES = ("tau", "lower", "upper", "energy", "tau_central")

type Cell = tuple[str, str]  # participant, environment
type Model = tuple[str, str]  # learning, measure


def models_of(learners: Learners, baselines: Sequence[str]) -> list[Model]:
    rules = [(learning, measure) for learning in BIAS for measure in learners.measures]
    return [*rules, *((BASELINE, name) for name in (*baselines, FLOOR))]


def predictions(
    learners: Learners,
    sequence: xr.Dataset,
    baselines: Sequence[str],
    cell: Cell,
    seed: int,
    last: dict,
) -> Iterator[tuple[Model, slice, np.ndarray]]:
    """Positions (trial, cue, sample) under each model, a chunk of trials at a time.

    `last` is left holding each learning rule's nodes on the last trial.
    """
    for learning in BIAS:
        for trials, nodes in learners.draw(sequence, learning, generator(seed, *cell, learning)):
            for measure in learners.measures:
                yield (learning, measure), trials, nodes[f"order_{measure}"]
        last[learning] = {name: x[-1].astype(np.float32) for name, x in nodes.items()}
    position, rng = searches(sequence), generator(seed, *cell, BASELINE)
    scores = {name: BASELINES[name](sequence) for name in baselines}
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

    by_trial: dict[str, np.ndarray]  # the SCORES
    histogram: np.ndarray  # (model, trial, possible tau)
    positions: np.ndarray  # (model, cue, position): expected counts; the last is "unopened"
    last: dict[str, dict[str, np.ndarray]]


def score(
    learners: Learners,
    sequence: xr.Dataset,
    baselines: Sequence[str],
    cell: Cell,
    seed: int,
    penalty: float,
) -> Scored:
    models, observed = models_of(learners, baselines), searches(sequence)
    (length, cues), depth = observed.shape, np.isfinite(observed).sum(axis=1, dtype=np.int8)
    support = possible_taus(cues, penalty)
    scored = Scored(
        {name: np.empty((len(models), length)) for name in SCORES},
        np.zeros((len(models), length, len(support)), np.int64),
        np.zeros((len(models), cues, cues + 1)),
        {},
    )
    for model, trials, order in predictions(learners, sequence, baselines, cell, seed, scored.last):
        index, order = models.index(model), order.swapaxes(1, 2)
        found = order_scores(order, observed[trials], penalty)
        taus, cut = found["taus"], found["cut"]
        found["lower"], found["upper"] = np.quantile(taus, TAILS, axis=1, method="inverted_cdf")
        for name, table in scored.by_trial.items():
            table[index, trials] = found[name]
        scored.histogram[index, trials] = _count(
            np.searchsorted(support, taus - 1e-6), len(support)
        )
        searched = cut[depth[trials] > 0].reshape(-1, cues).T
        scored.positions[index] += _count(searched - 1, cues + 1) / learners.samples
    for table in scored.by_trial.values():
        table[:, depth == 0] = np.nan
    scored.histogram[:, depth == 0] = 0
    return scored


def order_scores(order: np.ndarray, observed: np.ndarray, penalty: float) -> dict[str, np.ndarray]:
    """Of drawn positions (trial, sample, cue). `cut` has them cut off where the person stopped."""
    depth = np.isfinite(observed).sum(axis=1, dtype=np.int8)
    cut = np.where(order <= depth[:, None, None], order, observed.shape[1] + 1)
    taus = partial_tau(order, observed[:, None], penalty)
    central = order.sum(axis=1) + order[:, 0] / 100  # the first draw breaks any tie
    return {
        "taus": taus,
        "cut": cut,
        "tau": taus.mean(axis=1),
        "tau_central": partial_tau(central, observed, penalty),
        "energy": _energy(cut, observed),
    }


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
