"""Beliefs about each cue's validity and discriminability, from counts of earlier trials."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import xarray as xr

from cuebandit.models.symbolic import Tensor, Values, evaluate

# How far a trial on which a cue showed nothing counts as a failure of that cue.
BIAS = {"standard": 0.0, "biased": 1.0}


def events(seen: np.ndarray, lead: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """(3, 2, ...): a success, a failure, or nothing shown, for v and for d. `lead` and `correct`
    are +1 for option a and −1 for b. A trial with no feedback says nothing of v."""
    lead = np.where(seen, lead, 0)
    verdict = lead * correct
    shown = [[verdict > 0, lead != 0], [verdict < 0, seen & (lead == 0)]]
    return np.array([*shown, [(lead == 0) & (correct != 0), ~seen]], float)


def events_of(sequence: xr.Dataset) -> np.ndarray:
    """(trial, 3, 2, cue)"""
    seen, lead, correct = (sequence[name].values for name in ("seen", "lead", "correct"))
    return np.moveaxis(events(seen, lead, correct[:, None]), 2, 0)


def counted(events: Tensor, bias: Tensor) -> Tensor:
    """(2, 2, ...): what one trial's events add to the successes and the failures of v and d."""
    return pt.stack([events[0], events[1] + bias * events[2]])


def remember(total: Tensor, added: Tensor, decay: Tensor) -> Tensor:
    """The one step by which every learner's memory changes."""
    return (1 - decay) * total + added


def sums_before(added: Tensor, decay: Tensor) -> Tensor:
    """What is remembered of earlier trials, which are on axis 0."""

    def step(new: Tensor, total: Tensor, decay: Tensor) -> list[Tensor]:
        return [pt.specify_shape(remember(total, new, decay), total.type.shape), total]

    start = pt.zeros_like(added[0] * decay)
    return pytensor.scan(step, [added], [start, None], [decay], return_updates=False)[1]


def shapes(counts: Tensor) -> Values:
    """The Beta distributions of `v` and `d`, from flat priors."""
    return {name: (1 + counts[0][i], 1 + counts[1][i]) for i, name in enumerate("vd")}


def counts_before(events: Tensor, bias: Tensor, decay: Tensor) -> list[list[Tensor]]:
    """2 × 2 arrays (trial, ...), from events (trial, 3, 2, ...). Slopes are faster apart."""
    added = counted(pt.moveaxis(events, 0, 2), bias)
    return [[sums_before(added[kind, i], decay) for i in range(2)] for kind in range(2)]


def _stacked_counts(events: Tensor, bias: Tensor, decay: Tensor) -> Tensor:
    """The same in one pass, which is faster where no slope is needed."""
    added = counted(pt.moveaxis(events, 0, 2), bias)
    return pt.moveaxis(sums_before(pt.moveaxis(added, 2, 0), decay), 0, 2)


def beliefs(sequence: xr.Dataset, learning: str) -> Values:
    """The paper's learners forget nothing. Each shape is (trial, cue)."""
    given = {"events": events_of(sequence), "bias": BIAS[learning], "decay": 0}
    return shapes(evaluate(_stacked_counts, given))
