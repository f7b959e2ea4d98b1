"""Beliefs about each cue's validity and discriminability, from counts of earlier trials."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from cuebandit.models.symbolic import Tensor

# How far a trial on which a cue showed nothing counts as a failure of that cue.
BIAS = {"standard": 0.0, "biased": 1.0}


class Counts(NamedTuple):
    """The paper's t, γ, α and β."""

    trials: Tensor
    seen: Tensor
    differs: Tensor
    valid: Tensor


def events(sequence: xr.Dataset) -> Counts:
    """What each trial adds to the counts."""
    seen, differs, valid = (sequence[name].values.astype(float) for name in Counts._fields[1:])
    return Counts(np.ones_like(seen), seen, differs, valid)


def counts_before(sequence: xr.Dataset) -> Counts:
    return Counts(*(np.cumsum(added, axis=0) - added for added in events(sequence)))


def evidence(counts: Counts, bias: Tensor) -> dict[str, tuple[Tensor, Tensor]]:
    """The successes and failures behind `v` and `d`."""
    t, seen, differs, valid = counts
    return {
        "v": (valid, differs - valid + bias * (t - differs)),
        "d": (differs, seen - differs + bias * (t - seen)),
    }


def beliefs(counts: Counts, learning: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The Beta shapes of `v` and `d`, from flat priors."""
    return {name: (1 + s, 1 + f) for name, (s, f) in evidence(counts, BIAS[learning]).items()}
