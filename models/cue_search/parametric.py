"""The searcher with parameters: which cue is opened next, and when the search stops.

Everything here is one trial's, with cues on axis −2 and people on axis −1. The likelihood and the
simulator both use these functions.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError, require_between, require_one_of
from cuebandit.models.cue_search.decisions import ERROR
from cuebandit.models.cue_search.learning import shapes
from cuebandit.models.priors import Beta, Continuous, Held, Uniform, as_prior
from cuebandit.models.symbolic import Tensor, Values

FITTED = "fitted"
MAX_DECAY = 0.99

# Each parameter's prior, and its value when switched off. `prior` is a standing belief that a cue
# is worth more than the environment's first, with a value for each of the others. `bias` can't be
# estimated well, so each person is at one of its two ends, unless it is held.
ORDER: dict[str, tuple[Beta, float]] = {
    "sensitivity": (Beta(2, 38, 0, 30), 0),
    "w": (Uniform(0, 1), 0.5),
    "bias": (Uniform(0, 1), 0),
    "decay": (Beta(1, 3, 0, MAX_DECAY), 0),
    "prior": (Beta(8, 8, -10, 10), 0),
    "habit": (Beta(3, 6, -5, 25), 0),
    "habit_decay": (Uniform(0, MAX_DECAY), 0),
}
STOPPING: dict[str, tuple[Beta, float]] = {
    "stop": (Beta(8, 8, -24, 18), 0),
    "stop_count": (Beta(12, 12, -6, 7), 0),
    "stop_evidence": (Beta(4, 12, -4, 20), 0),
    "stop_cost": (Beta(8, 8, -12, 12), 0),
}
PARAMETERS = ORDER | STOPPING | {"error": (ERROR, 0.5)}
ACT_THROUGH = {"sensitivity": ("w", "bias", "decay"), "habit": ("habit_decay",)}
# These priors are wide, so a logit is a long way. And where nobody learns, only the few largest
# sensitivities meet the data: pooling more tightly keeps samplers out of that corner.
SCALES = dict.fromkeys(("sensitivity", "prior", *STOPPING), 0.5)
# People may lie anywhere from 0 to 1 on these, which is a spread of nearly 2 logits, and their data
# are too weak to overrule a narrower prior.
SCALES |= dict.fromkeys(("w", "habit_decay"), 2.0)
FAINT = ("habit_decay", "sensitivity", "decay", "w")  # in the data, ever more so

type Off = Sequence[str] | Mapping[str, float | None]


def family(name: str) -> str:
    """`prior` for `prior[3]`."""
    return name.partition("[")[0]


def off_value(name: str) -> float:
    return PARAMETERS[family(name)][1]


def held_values(off: Off) -> dict[str, float]:
    """The parameters that are not fitted: those named, and any that then do nothing."""
    held = {}
    for name, value in (off if isinstance(off, Mapping) else dict.fromkeys(off)).items():
        require_one_of("parameter", name, PARAMETERS)
        prior, default = PARAMETERS[name]
        held[name] = default if value is None else value
        require_between(name, held[name], prior.lower, prior.upper)
    for weight, others in ACT_THROUGH.items():
        if held.get(weight) == 0:
            held = {name: off_value(name) for name in others} | held
    return held


def choose_priors(off: Off, given: Mapping[str, Any]) -> dict[str, Continuous | Held]:
    """Every parameter's. `given` has priors, or numbers that hold, keyed `fitted.parameter`."""
    held, priors = dict(off) if isinstance(off, Mapping) else dict.fromkeys(off), {}
    for key, value in given.items():
        require_one_of("parameter in --prior", key, [f"{FITTED}.{name}" for name in PARAMETERS])
        name, prior = key.partition(".")[2], as_prior(value)
        if isinstance(prior, Held):
            held[name] = prior.value
            continue
        if name == "bias":
            raise InputError(f"--prior {key}: give a number, 0 for standard or 1 for biased.")
        usual = PARAMETERS[name][0]
        within = usual.upper > 1 or (
            getattr(prior, "lower", -1) >= 0 and getattr(prior, "upper", 2) <= 1
        )
        if not (isinstance(prior, Continuous) and within):
            raise InputError(f"--prior {key}: give a continuous distribution, such as {usual}.")
        priors[name] = prior
    usuals = {name: prior for name, (prior, _) in PARAMETERS.items()}
    return usuals | priors | {name: Held(x) for name, x in held_values(held).items()}


def free_priors(
    priors: Mapping[str, Continuous | Held], used: Collection[str], cues: Sequence[str]
) -> dict[str, Continuous]:
    found: dict[str, Continuous] = {}
    for name, prior in priors.items():
        if name in used and isinstance(prior, Continuous):
            found |= dict.fromkeys(
                [f"prior[{c}]" for c in cues] if name == "prior" else [name], prior
            )
    if not found:
        raise InputError("Nothing is left to estimate. Leave a parameter other than bias to fit.")
    return found


def earliness(position: np.ndarray) -> np.ndarray:
    """(2, ...): what a trial adds to a cue's habit, and to the number of trials behind it."""
    return np.array([np.nan_to_num(1 / position), np.ones_like(position)])


def standing(counts: Tensor, w: Tensor, present: Tensor) -> Tensor:
    """How far each cue is believed to be above the average cue, in its own standard deviations.

    The paper's learners rank a draw from each belief, so they follow a belief more surely as it
    sharpens, and this does the same. Square roots make a belief near 0 or 1 about symmetric.
    """
    mean = variance = 0
    for (a, b), share in zip(shapes(counts).values(), (w, 1 - w), strict=True):
        own = a / (a + b)
        mean, variance = mean + share * own, variance + share**2 * own * (1 - own) / (a + b + 1)
    up, down = pt.sqrt(mean), pt.sqrt(1 - mean)
    average = ((up - down) * present).sum(axis=-2, keepdims=True) / present.sum(axis=-2)
    return (up - down - average) * 2 * up * down / ((up + down) * pt.sqrt(variance))


def utility(counts: Tensor, trace: Tensor, present: Tensor, values: Values) -> Tensor:
    """The next cue is opened with a probability in proportion to exp(utility), among those left."""
    learned = values["sensitivity"] * standing(counts, values["w"], present)
    return values["prior"] + learned + values["habit"] / (1 + trace[1]) * trace[0]


def stopping_odds(opened: Tensor, evidence: Tensor, cost: Tensor, values: Values) -> Tensor:
    """The log odds of stopping, with so many cues `opened` and their summed `evidence`."""
    pull = values["stop_evidence"] * abs(evidence) + values["stop_cost"] * cost
    return values["stop"] + values["stop_count"] * (opened - 1) + pull
