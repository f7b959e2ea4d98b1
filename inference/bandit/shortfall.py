"""How far below optimal a person's choices fall, and why.

A choice's regret is the optimal player's value for the best arm minus its value for the chosen
one. A game's regrets sum, on average, to exactly the reward lost, whatever the arms then paid.
"""

from typing import Any

import numpy as np

from cuebandit.inference.common import mean_interval
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.history import History
from cuebandit.models.bandit.rules import dominated
from cuebandit.models.bandit.task import Task

CAUSES = ("exploring_too_long", "exploiting_too_early", "staying_with_failing", "plainly_worse")


def regret_by_cause(history: History, regret: np.ndarray) -> np.ndarray:
    """(cause, game), given each arm's regret (arm, row)."""
    chosen = (history.choice, np.arange(len(history.trial)))
    best_pulls = history.pulls[regret.argmin(axis=0), chosen[1]]
    worse = dominated(history)[chosen]
    cause = np.select(
        [
            worse & history.last_choice[chosen] & ~history.last_reward,
            worse,
            history.pulls[chosen] < best_pulls,
        ],
        [2, 3, 0],
        default=1,
    )
    by_game = np.zeros((len(CAUSES), len(history.rewarded)))
    np.add.at(by_game, (cause, history.game), regret[chosen])
    return by_game


def shortfall_row(task: Task, earned: np.ndarray, by_cause: np.ndarray) -> dict[str, Any]:
    """All in reward per game."""
    shortfall, lower, upper = mean_interval(by_cause.sum(axis=0))
    return {
        "earned": earned.mean(),
        "optimal": optimal.optimal_reward(task),
        "shortfall": shortfall,
        "lower": lower,
        "upper": upper,
        **dict(zip(CAUSES, by_cause.mean(axis=1), strict=True)),
    }
