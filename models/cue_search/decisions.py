"""Ways of choosing between two options (Lee, Gluck & Walsh 2019). Cues are on axis 1.

Each takes every cue's `lead`, which is +1 where it favours option a, −1 for b and otherwise 0, and
its `weight`, the log odds of its validity. It returns a number whose sign is the option to take.
"""

import numpy as np
import xarray as xr
from scipy.special import logit

from cuebandit.datasets.cue_search import choices
from cuebandit.models.cue_search.learning import beliefs
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Tensor

ERROR = Uniform(0, 0.5)
SURE = 0.999  # a stated validity of 1 counts as this
TIE = 1e-9


def take_the_best(lead: np.ndarray, weight: np.ndarray) -> np.ndarray:
    validity = np.where(lead != 0, weight, -np.inf)
    return (lead * (validity >= validity.max(axis=1, keepdims=True) - TIE)).sum(axis=1)


def tally(lead: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return lead.sum(axis=1)


def weighted(lead: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return (lead * weight).sum(axis=1)


def guess(lead: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return 0 * tally(lead, weight)


STRATEGIES = {rule.__name__: rule for rule in (take_the_best, tally, weighted, guess)}


def weights(sequence: xr.Dataset) -> np.ndarray:
    """(trial, cue): by the stated validities or, if any is missing, by what could be learned."""
    validity = np.broadcast_to(sequence["v"].values, sequence["lead"].shape)
    if np.isnan(validity).any():
        right, wrong = beliefs(sequence, "standard")["v"]
        validity = right / (right + wrong)
    return logit(validity.clip(1 - SURE, SURE))


def sides(lead: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each strategy's option, or 0 for a guess. Strategies take the place of cues on axis 1."""
    found = np.stack([rule(np.nan_to_num(lead), weight) for rule in STRATEGIES.values()], 1)
    return np.sign(found) * (abs(found) > TIE)


def agreement(sequence: xr.Dataset) -> np.ndarray:
    """(trial, strategy): +1 if the choice was the strategy's, −1 if not, and 0 where it guesses.
    The strategies read every value that the file gives. A trial that is not scored is NaN."""
    choice = choices(sequence)
    found = sides(sequence["lead"].values, weights(sequence)) * choice[:, None]
    return np.where(choice[:, None] != 0, found, np.nan)


def probability(agreement: Tensor, error: Tensor) -> Tensor:
    return 0.5 + agreement * (0.5 - error)
