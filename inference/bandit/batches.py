"""Cells that share a task, arranged so that one model can be fitted to them all at once."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference import grid
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History, history_of
from cuebandit.models.bandit.levels import Axis
from cuebandit.models.bandit.likelihood import Packed, pack
from cuebandit.models.bandit.task import Task
from cuebandit.models.bandit.terms import Terms, arrange, one_hot, padded, round_up

MAX_CELLS, MAX_ROWS, MAX_LEVELS = 64, 100_000, 10_000  # in one batch
STEP_COST, COMPILING_COST = 20, 5000  # in trials


def repays_compiling(model: Heuristic, data: BanditData) -> bool:
    """Only a loop over trials or many points do, and only with enough trials."""
    work = len(data.game_of_row) + STEP_COST * data.cells["horizon"].sum()
    heavy = model.learn or len(model.continuous) > grid.MAX_DIMENSIONS
    return bool(heavy and work > COMPILING_COST)


def takes_many(model: Heuristic) -> bool:
    """Otherwise a single cell's points are enough to keep NumPy busy."""
    return not model.learn and len(model.continuous) <= 1


def group_cells(
    data: BanditData, tasks: list[Task], model: Heuristic | None = None
) -> list[np.ndarray]:
    """The cells of each batch."""
    by_task, sizes = defaultdict(list), np.bincount(data.trials["cell"].values)
    for cell, task in enumerate(tasks):
        by_task[task].append(cell)
    groups: list[np.ndarray] = []
    for task, cells in by_task.items():
        most = min(MAX_CELLS, MAX_ROWS // int(sizes[cells].max()))
        if model:
            levels = len(Axis(model.discrete, task.horizon, task.horizon))
            most = min(most, MAX_LEVELS // levels) if takes_many(model) else 1
        groups += np.array_split(np.array(cells), -(-len(cells) // max(most, 1)))
    return groups


@dataclass(frozen=True)
class Cells:
    cells: np.ndarray  # of the data
    rows: np.ndarray  # of the data
    cell_of_row: np.ndarray  # from 0 within the batch
    history: History

    @classmethod
    def of(cls, data: BanditData, task: Task, cells: np.ndarray) -> "Cells":
        starts, stops = data.cell_edges[cells], data.cell_edges[cells + 1]
        rows = np.concatenate(list(map(np.arange, starts, stops)))
        return cls(
            cells, rows, np.arange(len(cells)).repeat(stops - starts), history_of(data, task, rows)
        )

    @cached_property
    def cell_of_game(self) -> np.ndarray:
        return self.cell_of_row[np.unique(self.history.game, return_index=True)[1]]


@dataclass(frozen=True)
class Batch(Cells):
    model: Heuristic
    compiled: bool = False
    times: np.ndarray | None = None  # that each row occurred, if not once

    @classmethod
    def for_model(
        cls, model: Heuristic, data: BanditData, task: Task, cells: np.ndarray
    ) -> "Batch":
        return cls(
            **vars(Cells.of(data, task, cells)), model=model, compiled=repays_compiling(model, data)
        )

    @cached_property
    def terms(self) -> Terms:
        terms = arrange(self.model, self.history)
        if self.compiled and not terms.learns:
            return padded(terms, round_up(max(terms.size[0], 64), 1))
        return terms

    @cached_property
    def packed(self) -> Packed:
        return self.regrouped(one_hot(self.cell_of_row, self.times))

    def regrouped(self, groups: csr_array) -> Packed:
        """With other groups of rows in the place of cells."""
        return pack(self.terms, self.terms.count(groups))
