"""The optimal player, and the expected reward of any other, by dynamic programming."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from cuebandit.datasets.bandit import BetaShape
from cuebandit.models.bandit import states
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import TIE, best
from cuebandit.models.bandit.task import PLANNING, Task

MAX_STATES = 5_000_000  # 100 trials at two arms, 21 at four, 11 at eight
MAX_STATES_OF_MANY = 100_000  # 36 trials at two arms, 11 at four
STATES_AT_A_TIME = 2000


def obstacle(task: Task) -> str | None:
    if reason := PLANNING(task):
        return reason
    if task.environment is None:
        return "the environment's reward rates are unknown (--environment gives them)"
    if states.count(task.horizon, task.arms) > MAX_STATES:
        return f"{task.horizon} trials on {task.arms} arms is too long for the optimal player"
    return None


def obstacle_to_many(task: Task) -> str | None:
    """For a player who plans for dozens of environments, and need not be told which is true."""
    if states.count(min(task.horizon, 100), task.arms) > MAX_STATES_OF_MANY and not PLANNING(task):
        return f"{task.horizon} trials on {task.arms} arms is too long to plan in many environments"
    return PLANNING(task)


def optimal_reward(task: Task) -> float:
    """Expected total reward of a game."""
    return float(_optimal_values(task.horizon, task.arms, task.environment)[0])


def action_values(tally: Tally) -> np.ndarray:
    """(arm, row): the reward still to come from taking an arm, then playing optimally."""
    task, counts = tally.task, np.vstack([tally.successes, tally.failures])
    # A missed trial shortens the game without adding a count.
    usable = task.horizon - (tally.trial - 1 - counts.sum(axis=0))
    result = np.empty(tally.successes.shape)
    for horizon in np.unique(usable):
        rows = usable == horizon
        values = _optimal_values(int(horizon), task.arms, task.environment)
        result[:, rows] = _look_ahead(values, counts[:, rows], task.environment)[1]
    return result


def optimal_policy(tally: Tally) -> np.ndarray:
    """Ties go to the first arm, as in the paper. This generates play and never scores it."""
    return np.eye(tally.task.arms)[:, best(action_values(tally)).argmax(axis=0)]


def regret(tally: Tally) -> np.ndarray:
    """(arm, row): the expected reward lost by each choice. Tied arms lose nothing."""
    values = action_values(tally)
    loss = values.max(axis=0) - values
    return np.where(loss > TIE, loss, 0)


def expected_total(
    payoff: Callable[[Tally], np.ndarray], policies: Callable[[Tally], np.ndarray], task: Task
) -> np.ndarray:
    """The expected sum over a game of a payoff (arm, row), under each of several policies
    (arm, row, policy) that read only counts and the trial."""
    later = None
    for pulls, level in states.backwards(task.horizon, task.arms):
        totals = None
        for start in range(0, level.shape[1], STATES_AT_A_TIME):
            counts = level[:, start : start + STATES_AT_A_TIME]
            tally = Tally(task, np.full(counts.shape[1], pulls + 1), *np.split(counts, 2))
            chances = policies(tally)
            worth = payoff(tally).astype(chances.dtype)[..., None]
            if later is not None:
                successors = states.locate(counts)[1] - states.count(pulls, task.arms)
                after_win, after_loss = np.split(later[successors], 2)
                win = _win_chance(counts, task.environment).astype(chances.dtype)[..., None]
                worth = worth + after_loss + win * (after_win - after_loss)
            if totals is None:
                totals = np.empty((level.shape[1], chances.shape[-1]), chances.dtype)
            totals[start : start + STATES_AT_A_TIME] = (chances * worth).sum(axis=0)
        later = totals
    assert later is not None
    return later[0]


@lru_cache(maxsize=512)
def _optimal_values(horizon: int, arms: int, environment: BetaShape | None) -> np.ndarray:
    values = np.zeros(states.count(horizon, arms))
    for _, counts in states.backwards(horizon, arms):
        number, worth = _look_ahead(values, counts, environment)
        values[number] = worth.max(axis=0)
    return values


def _look_ahead(
    values: np.ndarray, counts: np.ndarray, environment: BetaShape | None
) -> tuple[np.ndarray, np.ndarray]:
    number, successors = states.locate(counts)
    after_win, after_loss = np.split(values[successors], 2)
    win = _win_chance(counts, environment)
    return number, win * (1 + after_win) + (1 - win) * after_loss


def _win_chance(counts: np.ndarray, environment: BetaShape | None) -> np.ndarray:
    assert environment is not None
    (a, b), (successes, failures) = environment, np.split(counts, 2)
    return (a + successes) / (a + b + successes + failures)
