"""Play searchers forward through whole trials. Everything made here is simulated."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cuebandit.datasets.cue_search import CueData, read_cue_search
from cuebandit.datasets.errors import require_between
from cuebandit.datasets.limits import MAX_CUES, MAX_ROWS
from cuebandit.datasets.source import simulated_ids
from cuebandit.models.cue_search import decisions, learning, parametric
from cuebandit.models.cue_search.measures import MEASURES
from cuebandit.models.symbolic import Expression, Tensor, Values, evaluate, run

# From the `counts` and `trace` so far and the parameters: a score (cue, person) to rank cues by.
type Ranking = Callable[[Values, np.random.Generator], np.ndarray]

USUAL = {"stop_count": 0.5, "stop_evidence": 1.0, "error": 0.05}  # where nothing else is given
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
    opened: float = 4  # cues per trial, about; at most all of them

    def __post_init__(self) -> None:
        require_between("The number of people", self.people, 1, MAX_ROWS)
        require_between("The number of cues opened", self.opened, 1, MAX_CUES)
        for cues in self.environments.values():
            require_between("The number of cues", cues, 2, MAX_CUES)
        rows = self.people * self.trials * sum(self.environments.values())
        require_between("The number of rows in this design", rows, 1, MAX_ROWS)


@dataclass(frozen=True)
class Searcher:
    """Unless `values` has a `stop`, it is set so that the design's number of cues is opened. The
    `strategy` decides on the cues that were opened."""

    ranking: Ranking
    values: Mapping[str, float]
    strategy: str = "weighted"
    name: str = parametric.FITTED


def by_utility(values: Values, rng: np.random.Generator) -> np.ndarray:
    """Ranking with Gumbel noise is opening one cue after another by exp(utility)."""
    utility = run(_utility, values)
    return utility + rng.gumbel(size=utility.shape)


def _utility(values: Values) -> Tensor:
    return parametric.utility(values["counts"], values["trace"], 1 + 0 * values["prior"], values)


@cache
def _by_drawn_beliefs(measure: Expression) -> Ranking:
    def ranking(values: Values, rng: np.random.Generator) -> np.ndarray:
        drawn = {n: rng.beta(*pair) for n, pair in learning.shapes(values["counts"]).items()}
        return evaluate(measure, drawn)

    return ranking


def paper_learner(rule: str, measure: Expression) -> Searcher:
    name = f"{rule}:{measure.__name__}"
    return Searcher(_by_drawn_beliefs(measure), {"bias": learning.BIAS[rule]}, name=name)


def true_rates(cues: int) -> tuple[np.ndarray, np.ndarray]:
    """Made up, with v and d all but unrelated, so that the measures disagree."""
    golden_steps = np.arange(1, cues + 1) * 0.618 % 1
    return np.linspace(0.95, 0.55, cues).round(2), (0.15 + 0.6 * golden_steps).round(2)


def simulate_searchers(
    searchers: Sequence[Searcher], design: CueDesign, seed: int = 0
) -> pd.DataFrame:
    """What each searcher is made of is kept in `true_*` columns."""
    rng, people, parts = np.random.default_rng(seed), simulated_ids(len(searchers)), {}
    alike = defaultdict[Ranking, list[int]](list)
    for person, searcher in enumerate(searchers):
        alike[searcher.ranking].append(person)
    for place, (environment, cues) in enumerate(design.environments.items()):
        for group in alike.values():
            columns = _play([searchers[person] for person in group], cues, design, rng)
            for index, person in enumerate(group):
                own, searcher = (
                    {n: x[..., index].ravel() for n, x in columns.items()},
                    searchers[person],
                )
                facts = {
                    "model": searcher.name,
                    "strategy": searcher.strategy,
                    **USUAL,
                    **searcher.values,
                }
                labels = {"participant": people[person], "environment": environment}
                parts[person, place] = pd.DataFrame(
                    labels | own | {f"true_{n}": x for n, x in facts.items()}
                )
    return pd.concat([parts[key] for key in sorted(parts)], ignore_index=True)


def _play(
    searchers: Sequence[Searcher], cues: int, design: CueDesign, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Arrays are (trial, cue, person)."""
    shape, (v, d) = (design.trials, cues, len(searchers)), (x[:, None] for x in true_rates(cues))
    correct = rng.choice([-1, 1], (design.trials, 1, len(searchers)))
    lead = (rng.random(shape) < d) * np.where(rng.random(shape) < v, correct, -correct)
    values = _values(searchers, cues, design.opened, rng)
    state = {"counts": np.zeros((2, 2, *shape[1:])), "trace": np.zeros((2, *shape[1:]))}
    position = np.full(shape, np.nan)
    for t in range(design.trials):
        order = np.lexsort((rng.random(shape[1:]), -searchers[0].ranking(values | state, rng)), 0)
        stops = rng.random(shape[1:]) < _stopping(
            np.take_along_axis(lead[t] * logit(v), order, 0), values
        )
        place = order.argsort(axis=0)
        position[t] = np.where(place <= stops.argmax(axis=0), place + 1, np.nan)
        taught = {
            "events": learning.events(np.isfinite(position[t]), lead[t], correct[t]),
            "earliness": parametric.earliness(position[t]),
        }
        state = run(_learned, values | state | taught)
    seen, rules = np.isfinite(position), list(decisions.STRATEGIES)
    rule = [rules.index(searcher.strategy) for searcher in searchers]
    side = decisions.sides(lead * seen, logit(v))[:, rule, range(len(searchers))][:, None]
    takes_a = rng.random(side.shape) < decisions.probability(side, values["error"])
    value_a = np.where(lead != 0, lead > 0, rng.random(shape) < 0.5)
    trial, cue = np.indices(shape)[:2] + 1
    columns = {
        "trial": trial,
        "cue": cue,
        "position": position,
        "value_a": np.where(seen, value_a, np.nan),
        "value_b": np.where(seen, value_a - lead, np.nan),
        "correct": np.where(correct > 0, "a", "b"),
        "choice": np.where(takes_a, "a", "b"),
        "true_validity": v,
        "true_discriminability": d,
        "true_stop": values["stop"],
    }
    return {name: np.broadcast_to(x, shape) for name, x in columns.items()}


def _learned(values: Values) -> Values:
    added = learning.counted(values["events"], values["bias"])
    return {
        "counts": learning.remember(values["counts"], added, values["decay"]),
        "trace": learning.remember(values["trace"], values["earliness"], values["habit_decay"]),
    }


def _stopping(evidence: np.ndarray, values: Values) -> np.ndarray:
    """The chance of stopping after each step, given what each step shows (..., step, person)."""
    opened = np.arange(1, evidence.shape[-2] + 1)[:, None]
    chance = expit(parametric.stopping_odds(opened, evidence.cumsum(axis=-2), 0, values))
    return np.where(opened == opened[-1], 1, chance)


def _values(
    searchers: Sequence[Searcher], cues: int, opened: float, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    def each(name: str, usual: float) -> np.ndarray:
        return np.array([searcher.values.get(name, usual) for searcher in searchers], float)

    values = {
        name: each(name, USUAL.get(name, off)) for name, (_, off) in parametric.PARAMETERS.items()
    }
    values["prior"] = np.array([each(f"prior[{cue + 1}]", 0) for cue in range(cues)])
    (v, d), luck = true_rates(cues), rng.random((2, 200, cues))
    shown = rng.permuted((luck[0] < d) * np.where(luck[1] < v, 1, -1) * logit(v), axis=1)[..., None]
    stop = np.zeros(len(searchers))
    for step in 128 / 2 ** np.arange(16):  # by bisection, on items whose cues come in any order
        going = np.cumprod(1 - _stopping(shown, values | {"stop": stop}), axis=1)
        stop += np.where(1 + going.sum(axis=1).mean(axis=0) > opened, step, -step)
    return values | {"stop": np.where(np.isnan(given := each("stop", np.nan)), stop, given)}


def built_in_cohort(seed: int = 0) -> CueData:
    design = CueDesign()
    learners = KNOWN_LEARNERS * (design.people // len(KNOWN_LEARNERS))
    searchers = [paper_learner(rule, MEASURES[measure]) for rule, measure in learners]
    data = read_cue_search(simulate_searchers(searchers, design, seed))
    note = (
        f"The simulated people take turns to be {', '.join(map(' '.join, KNOWN_LEARNERS))}. All "
        "decide by weighing the cues that they opened."
    )
    return replace(data, source=replace(data.source, name="simulated-cue-search", notes=[note]))
