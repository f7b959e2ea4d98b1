"""Play learners forward. Everything made here is simulated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cuebandit.datasets.cue_search import CueData, read_cue_search
from cuebandit.datasets.errors import require_between
from cuebandit.datasets.limits import MAX_CUES, MAX_ROWS
from cuebandit.datasets.source import simulated_ids
from cuebandit.models.cue_search.learning import Counts, beliefs
from cuebandit.models.cue_search.measures import MEASURES
from cuebandit.models.symbolic import Expression, evaluate

# From what each earlier trial added, and its positions, all (trial, cue): a score for each cue.
type Searcher = Callable[[Counts, np.ndarray, np.random.Generator], np.ndarray]

KNOWN_LEARNERS = (
    ("biased", "additive"),
    ("biased", "validity"),
    ("biased", "discriminability"),
    ("standard", "additive"),
)


@dataclass(frozen=True)
class CueDesign:
    """A study: each person does `trials` trials in each environment, given as its count of cues."""

    environments: Mapping[str, int] = field(default_factory=lambda: {"8-cue": 8, "9-cue": 9})
    trials: int = 100
    people: int = 24
    opened: float = 4  # cues per trial, on average; at most all of them

    def __post_init__(self) -> None:
        require_between("The number of people", self.people, 1, MAX_ROWS)
        require_between("The number of cues opened", self.opened, 1, MAX_CUES)
        for cues in self.environments.values():
            require_between("The number of cues", cues, 2, MAX_CUES)
        rows = self.people * self.trials * sum(self.environments.values())
        require_between("The number of rows in this design", rows, 1, MAX_ROWS)


def paper_learner(learning: str, measure: Expression) -> Searcher:
    def search(past: Counts, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shapes = beliefs(Counts(*(added.sum(axis=0) for added in past)), learning)
        return evaluate(measure, {name: rng.beta(*pair) for name, pair in shapes.items()})

    return search


def true_rates(cues: int) -> tuple[np.ndarray, np.ndarray]:
    """Made up, with v and d all but unrelated, so that the measures disagree."""
    golden_steps = np.arange(1, cues + 1) * 0.618 % 1
    return np.linspace(0.95, 0.55, cues).round(2), (0.15 + 0.6 * golden_steps).round(2)


def simulate_searchers(
    searchers: Sequence[tuple[Searcher, Mapping[str, object]]], design: CueDesign, seed: int = 0
) -> pd.DataFrame:
    """Each searcher comes with facts about it, which are kept as `true_*` columns."""
    rng = np.random.default_rng(seed)
    return pd.concat(
        [
            pd.DataFrame(
                {"participant": person, "environment": environment}
                | _play(searcher, cues, design, rng)
                | {f"true_{name}": value for name, value in facts.items()}
            )
            for person, (searcher, facts) in zip(
                simulated_ids(len(searchers)), searchers, strict=True
            )
            for environment, cues in design.environments.items()
        ],
        ignore_index=True,
    )


def _play(
    searcher: Searcher, cues: int, design: CueDesign, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    shape, (v, d) = (design.trials, cues), true_rates(cues)
    differs, valid = rng.random(shape) < d, rng.random(shape) < v
    a_is_right = rng.random((design.trials, 1)) < 0.5
    value_a = np.where(differs, valid == a_is_right, rng.random(shape) < 0.5)
    depth = 1 + rng.binomial(cues - 1, min((design.opened - 1) / (cues - 1), 1), design.trials)
    position, added = np.full(shape, np.nan), np.zeros((4, *shape))
    for t in range(design.trials):
        score = searcher(Counts(*added[:, :t]), position[:t], rng)
        opened = np.lexsort((rng.random(cues), -score))[: depth[t]]
        position[t, opened] = np.arange(1, depth[t] + 1)
        seen = np.isfinite(position[t])
        added[:, t] = np.ones(cues), seen, seen & differs[t], seen & differs[t] & valid[t]
    trial, cue = np.indices(shape) + 1
    columns = {
        "trial": trial,
        "cue": cue,
        "position": position,
        "value_a": np.where(np.isnan(position), np.nan, value_a),
        "value_b": np.where(np.isnan(position), np.nan, value_a ^ differs),
        "correct": np.where(a_is_right, "a", "b"),
        "true_validity": v,
        "true_discriminability": d,
    }
    return {name: np.broadcast_to(x, shape).ravel() for name, x in columns.items()}


def built_in_cohort(seed: int = 0) -> CueData:
    design = CueDesign()
    learners = KNOWN_LEARNERS * (design.people // len(KNOWN_LEARNERS))
    searchers: list = [(paper_learner(rule, MEASURES[measure]), {}) for rule, measure in learners]
    data = read_cue_search(simulate_searchers(searchers, design, seed))
    note = f"The simulated people take turns to be {', '.join(map(' '.join, KNOWN_LEARNERS))}."
    return replace(data, source=replace(data.source, name="simulated-cue-search", notes=[note]))
