"""People beside a player who, like them, has to learn the environment from the games so far."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData, BetaShape
from cuebandit.inference.bandit.batches import Cells, group_cells
from cuebandit.inference.bandit.fit import labelled
from cuebandit.inference.common import mean_interval
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.environment_learner import assumed, carry
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import best
from cuebandit.models.bandit.task import Task, tasks


def behind_learner(data: BanditData) -> pd.DataFrame:
    """The person's regret per game, less what the learner expects after the same earlier games."""
    needed, rows = _with_environments(data), []
    for cells in group_cells(data, needed):
        if optimal.obstacle_to_many(task := needed[cells[0]]) or not task.environment:
            continue
        batch = Cells.of(data, task, cells)
        history = batch.history.carrying(carry)
        regret = optimal.regret(history)[history.choice, np.arange(len(batch.rows))]
        shapes, kind = np.unique(assumed(history.carried), axis=1, return_inverse=True)
        learners = np.array([_expected_regret(task, tuple(x)) for x in shapes.T])[kind.ravel()]
        gaps = np.bincount(history.game, regret) - learners
        for index, cell in enumerate(cells):
            games = batch.cell_of_game == index
            found = zip(("shortfall", "lower", "upper"), mean_interval(gaps[games]), strict=True)
            shape = zip(("a", "b"), map(float, task.environment or ()), strict=True)
            cost = {"cost_of_learning": learners[games].mean()}
            rows.append({"cell": cell, **dict(found), **cost, **dict(shape)})
    return labelled(data, pd.DataFrame(rows)) if rows else pd.DataFrame()


def _with_environments(data: BanditData) -> list[Task]:
    """One that the user can't name is estimated from everyone's games in it, if their rates are
    known to be fixed."""
    needed, labels = tasks(data), data.cells["environment"]
    evidence: dict[str, np.ndarray] = {}
    for cell, (task, label) in enumerate(zip(needed, labels, strict=True)):
        if data.sure_of_rates and not (task.environment or optimal.obstacle_to_many(task)):
            games = Cells.of(data, task, np.array([cell])).history.record.totals(task)
            evidence[label] = evidence.get(label, 0) + carry(games).sum(axis=1, keepdims=True)
    shapes = {label: tuple(assumed(x)[:, 0]) for label, x in evidence.items()}
    return [
        replace(task, environment=shapes.get(label, task.environment))
        for task, label in zip(needed, labels, strict=True)
    ]


@lru_cache(maxsize=4096)
def _expected_regret(task: Task, shape: BetaShape) -> float:
    """Of playing optimally for another environment."""

    def policy(tally: Tally) -> np.ndarray:
        mistaken = replace(tally, task=replace(task, environment=shape))
        return best(optimal.action_values(mistaken))[..., None]

    return float(optimal.expected_total(optimal.regret, policy, task)[0])
