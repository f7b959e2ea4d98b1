"""What a game is like, apart from who plays it, and what a model may require of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cuebandit.datasets.bandit import BanditData, BetaShape
from cuebandit.datasets.rewards import Rewards

MAX_SWITCH_TRIALS = 1000  # a parameter that is a trial number costs the square of the horizon


@dataclass(frozen=True)
class Task:
    horizon: int
    arms: int = 2
    environment: BetaShape | None = None
    untried: float = 0.0  # the success rate that `Tally.rates` gives an untried arm
    rewards: Rewards = field(default_factory=Rewards)
    known_horizon: bool = True
    fixed_rates: bool = True
    forced: bool = False  # whether there are such trials
    forgone: bool = False
    losses: bool = False
    all_offered: bool = True


def tasks(data: BanditData, untried: float | None = None) -> list[Task]:
    """Each cell's."""
    shared = {
        "untried": untried or 0.0,
        "rewards": data.rewards,
        "known_horizon": data.known_horizon,
        "fixed_rates": data.fixed_rates,
        "forced": not data.trials["scored"].values.all(),
        "forgone": "forgone" in data.trials,
        "losses": "loss" in data.trials,
        "all_offered": "offered" not in data.trials,
    }
    conditions = list(zip(data.cells["environment"], data.cells["horizon"], strict=True))
    distinct = {
        (name, horizon): Task(int(horizon), len(data.arms), data.environments.get(name), **shared)  # type: ignore[arg-type]
        for name, horizon in set(conditions)
    }
    return [distinct[condition] for condition in conditions]


type Obstacle = Callable[[Task], str | None]  # why a model can't apply, if it can't


def _unless(holds: Callable[[Task], bool], reason: str) -> Obstacle:
    return lambda task: None if holds(task) else reason


BINARY = _unless(lambda task: task.rewards.binary, "it needs rewards with two values")
POINTS = _unless(lambda task: not task.rewards.binary, "it needs rewards in points")
FIXED_RATES = _unless(lambda task: task.fixed_rates, "it assumes reward rates that never change")
KNOWN_HORIZON = _unless(lambda task: task.known_horizon, "it needs games of a known length")
ALL_OFFERED = _unless(lambda task: task.all_offered, "it needs every arm on offer on every trial")
TWO_ARMS = _unless(lambda task: task.arms == 2, "it needs two arms")
FREE_CHOICE = _unless(lambda task: not task.forced, "it assumes that no trial is forced")
OWN_OUTCOME = _unless(lambda task: not task.forgone, "it assumes that no forgone outcome is shown")
SHORT = _unless(
    lambda task: task.horizon <= MAX_SWITCH_TRIALS,
    f"its limit is {MAX_SWITCH_TRIALS:,} trials a game",
)


def requiring(*obstacles: Obstacle) -> Obstacle:
    return lambda task: next(filter(None, (obstacle(task) for obstacle in obstacles)), None)


COUNTING = requiring(
    BINARY, FIXED_RATES, ALL_OFFERED
)  # for models that go by a whole game's counts
SWITCHING = requiring(COUNTING, KNOWN_HORIZON, SHORT)  # and that change at some trial of it
PLANNING = requiring(COUNTING, KNOWN_HORIZON, FREE_CHOICE, OWN_OUTCOME)  # or that look ahead
