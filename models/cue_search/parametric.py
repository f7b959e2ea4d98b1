"""A learner with parameters and a habit, who opens cues by the Plackett–Luce rule."""

from collections.abc import Mapping, Sequence

import numpy as np

from cuebandit.datasets.errors import InputError, require_between, require_one_of
from cuebandit.models.cue_search.cohort import Searcher
from cuebandit.models.cue_search.learning import Counts, evidence
from cuebandit.models.priors import Beta, Uniform
from cuebandit.models.symbolic import Tensor

MAX_DECAY = 0.99

# Each parameter's prior, and its value when switched off. `prior` is a standing belief that a cue
# is worth more than the environment's first, with a value for each of the others.
PARAMETERS: dict[str, tuple[Beta, float]] = {
    "sensitivity": (Beta(2, 6, 0, 30), 0),
    "w": (Uniform(0, 1), 0.5),
    "bias": (Uniform(0, 1), 0),
    "decay": (Beta(1, 3, 0, MAX_DECAY), 0),
    "prior": (Beta(8, 8, -10, 10), 0),
    "habit": (Beta(3, 6, -5, 25), 0),
    "habit_decay": (Uniform(0, MAX_DECAY), 0),
}
ACT_THROUGH = {"sensitivity": ("w", "bias", "decay"), "habit": ("habit_decay",)}
# Where nobody learns, only the few largest sensitivities meet the data. Pooling more tightly
# keeps NUTS out of that corner.
SCALES = {"sensitivity": 0.5}

type Values = Mapping[str, Tensor]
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


def free_priors(held: Mapping[str, float], cues: Sequence[str]) -> dict[str, Beta]:
    priors: dict[str, Beta] = {}
    for name, (prior, _) in PARAMETERS.items():
        if name not in held:
            priors |= dict.fromkeys(
                [f"prior[{c}]" for c in cues] if name == "prior" else [name], prior
            )
    if not priors:
        raise InputError("Every parameter is switched off. Leave one to fit.")
    return priors


def earliness(position: np.ndarray) -> np.ndarray:
    """What a trial adds to a cue's habit."""
    return np.nan_to_num(1 / position)


def belief_means(counts: Counts, bias: Tensor) -> dict[str, Tensor]:
    return {name: (1 + s) / (2 + s + f) for name, (s, f) in evidence(counts, bias).items()}


def utility(counts: Counts, habit: Sequence[Tensor], values: Values) -> Tensor:
    """`habit` is the decayed sums of earliness and of trials."""
    belief, (early, trials) = belief_means(counts, values["bias"]), habit
    learned = values["w"] * belief["v"] + (1 - values["w"]) * belief["d"]
    return (
        values["prior"] + values["sensitivity"] * learned + values["habit"] / (1 + trials) * early
    )


def searcher(values: Mapping[str, float]) -> Searcher:
    """This learner played forward. Cue k's prior is `prior[k]`, by default 0."""

    def search(past: Counts, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        lag, cues = np.arange(len(position))[::-1, None], position.shape[1]

        def total(added: np.ndarray, decay: str) -> np.ndarray:
            return ((1 - values[decay]) ** lag * added).sum(axis=0)

        prior = np.array([values.get(f"prior[{k + 1}]", 0) for k in range(cues)])
        counts = Counts(*(total(added, "decay") for added in past))
        habit = [total(added, "habit_decay") for added in (earliness(position), past.trials)]
        # Ranking with Gumbel noise is the Plackett–Luce rule.
        return utility(counts, habit, {**values, "prior": prior}) + rng.gumbel(size=cues)

    return search
