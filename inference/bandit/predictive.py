"""What a batch's posteriors predict. Work is on terms, a few points at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from scipy.sparse import csr_array

from cuebandit.datasets.errors import InputError
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.density import Points, in_chunks
from cuebandit.inference.weighted import pick
from cuebandit.models.bandit import likelihood
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.likelihood import LEVEL_PRIOR, STATE_PRIOR, Packed
from cuebandit.models.bandit.terms import one_hot
from cuebandit.models.symbolic import Tensor, Values

ROWS_AT_A_TIME = 1000
POINTS = "every point"  # gives a model with no parameters its shape


@dataclass(frozen=True)
class Prediction:
    chunk: slice
    p: np.ndarray  # (arm, term, cell, point)
    level_mass: np.ndarray  # (cell, level, point)
    state_mass: np.ndarray  # (cell, level, block, state, point), given the level
    regressors: dict[str, np.ndarray]  # (term, cell, point)


def _choices_alone(model: Heuristic, values: Values) -> dict[str, Tensor]:
    like, given = values[POINTS], {name: x for name, x in values.items() if name != POINTS}
    found = {name: x + like for name, x in likelihood.probabilities(model, given).items()}
    return found | {"levels": like[:, None] + 1, "states": like[:, None, None, None] + 1}


def _with_masses(model: Heuristic, values: Values) -> Values:
    found, given = _choices_alone(model, values), {n: x for n, x in values.items() if n != POINTS}
    logs = likelihood.by_level(model, given)
    joint = likelihood.joint_with_level(logs, values[STATE_PRIOR], values[LEVEL_PRIOR])
    found["levels"] *= pt.special.softmax(joint, axis=1)
    if model.per_trial:
        found["states"] *= pt.special.softmax(logs + values[STATE_PRIOR], axis=3)
    return found


def predictions(
    batch: Batch,
    packed: Packed,
    points: Points,
    shape: tuple[int, ...],
    width: int = 0,
    masses: bool = True,
) -> Iterator[Prediction]:
    """`shape` is (cell, point). `points` may hold a level prior for each."""
    graph = _with_masses if masses and batch.model.discrete else _choices_alone
    for chunk, found in in_chunks(batch, graph, packed, points | {POINTS: np.zeros(shape)}, width):
        p = found["p"]
        if p.min() < -1e-9 or abs(p[..., 0].sum(axis=0) - 1).max() > 1e-6:
            raise InputError(
                f"Model {batch.model.name}: on these data its probabilities go below 0, or don't "
                "sum to 1. Mend the model, or narrow its priors."
            )
        yield Prediction(chunk, found.pop("p"), found.pop("levels"), found.pop("states"), found)


@dataclass(frozen=True)
class Pairs:
    """The distinct pairs of a cell and a pattern: all the predictions that there are to make."""

    of_row: np.ndarray
    cell: np.ndarray
    pattern: np.ndarray
    block: np.ndarray

    @classmethod
    def of(cls, batch: Batch) -> "Pairs":
        terms, cells = batch.terms, len(batch.cells)
        of_row, codes = pd.factorize(terms.pattern_of_row * cells + batch.cell_of_row)
        pattern, cell = np.divmod(codes, cells)
        return cls(of_row, cell, pattern, terms.block_of_pattern[pattern])


class Averages:
    """Expectations over the posterior, with the discrete parameters summed out exactly."""

    def __init__(self, batch: Batch, pairs: Pairs) -> None:
        terms = self.terms = batch.terms
        self.pairs, self.totals = pairs, dict[str, np.ndarray]()
        self.mass = np.zeros((len(batch.cells), len(terms.levels), terms.blocks, len(terms.states)))

    def add(self, found: Prediction, weights: np.ndarray) -> None:
        mass = (found.level_mass * weights[:, None])[:, :, None, None] * found.state_mass
        self.mass += mass.sum(axis=-1)
        cells, points = weights.shape
        for name, x in ({"p": found.p} | found.regressors).items():
            total = mass.reshape(cells, -1, points) @ x.reshape(-1, cells, points).transpose(
                1, 2, 0
            )
            total = total.reshape(*self.mass.shape, -1, x.shape[-3])
            self.totals[name] = self.totals.get(name, 0) + total

    def by_row(self) -> dict[str, np.ndarray]:
        """`p` (arm, row), and each regressor (1, row)."""
        pairs, found = self.pairs, {}
        state = np.arange(self.mass.shape[-1])[:, None]
        for name, total in self.totals.items():
            by_pair = sum(
                total[pairs.cell, level, pairs.block, state, :, terms[:, pairs.pattern]].sum(axis=0)
                for level, terms in enumerate(self.terms.term_of_pattern)
            )
            found[name] = np.asarray(by_pair).T[:, pairs.of_row]
        return found

    def margins(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each discrete parameter's posterior, (cell, block, its level)."""
        levels, states = self.terms.levels, self.terms.states
        for name in levels.priors:
            yield name, levels.margin(name, self.mass[:, :, :1].sum(axis=-1).swapaxes(1, 2))
        for name in states.priors:
            yield name, states.margin(name, self.mass.sum(axis=1))


class Replicates:
    """For each draw: the discrete parameters from their exact conditionals, the agreement and each
    game's log likelihood. For the `replicated` draws, choices made anew after the real history."""

    def __init__(
        self,
        batch: Batch,
        pairs: Pairs,
        count: int,
        replicated: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.terms, self.pairs, self.replicated, self.rng = batch.terms, pairs, replicated, rng
        cells, games, rows = len(batch.cells), len(batch.cell_of_game), len(batch.rows)
        taken = (np.arange(rows), self.terms.choice * len(pairs.cell) + pairs.of_row)
        taken_by_row = csr_array(
            (self.terms.scored.astype(float), taken), (rows, self.terms.arms * len(pairs.cell))
        )
        self.by_game = (one_hot(batch.history.game) @ taken_by_row).astype(np.float32)
        share = 1 / np.bincount(batch.cell_of_row, self.terms.scored)[batch.cell_of_row]
        self.by_cell = (one_hot(batch.cell_of_row, share) @ taken_by_row).astype(np.float32)
        self.level = np.zeros((cells, count), int)
        self.state = np.zeros((cells, self.terms.blocks, count), np.int16)
        self.agreement = np.zeros((cells, count), np.float32)
        self.log_likelihood = np.zeros((games, count), np.float32)
        self.below = np.zeros((self.terms.arms - 1, len(pairs.cell), len(replicated)), np.float32)

    def draw_levels(self, chunk: slice, mass: np.ndarray, point: np.ndarray) -> None:
        """From `mass` (cell, level, point), given each draw's point."""
        cells, levels, points = mass.shape
        if levels > 1:
            row = np.arange(cells)[:, None] * points + point
            shares = mass.swapaxes(1, 2).reshape(-1, levels)
            self.level[:, chunk] = pick(shares, row, self.rng.random(row.shape))

    def add(self, found: Prediction) -> None:
        pairs, chunk, terms = self.pairs, found.chunk, self.terms.term_of_pattern
        level, (arms, _, cells, points) = self.level[:, chunk], found.p.shape
        # Single precision is faster and fine enough, down to a probability of 1e-38.
        by_term = np.maximum(found.p, 1e-38, dtype=np.float32, casting="same_kind")
        if terms.shape[:2] == (1, 1):
            p = by_term[:, terms[0, 0, pairs.pattern], pairs.cell]
        else:
            combination = (level * terms.shape[1])[pairs.cell]
            if terms.shape[1] > 1:
                given = np.take_along_axis(found.state_mass, level[:, None, None, None], 1)[:, 0]
                chance = self.rng.random((*given.shape[:2], 1, points))
                self.state[..., chunk] = (chance >= given.cumsum(axis=2)[:, :, :-1]).sum(axis=2)
                combination += self.state[pairs.cell, pairs.block, chunk]
            term = terms.ravel().take(combination * terms.shape[2] + pairs.pattern[:, None])
            place = (term * cells + pairs.cell[:, None]) * points + np.arange(points)
            p = by_term.reshape(arms, -1).take(place, axis=1)
        flat = p.reshape(-1, points)
        self.agreement[:, chunk] = self.by_cell @ flat
        self.log_likelihood[:, chunk] = self.by_game @ np.log(flat)
        start, stop = np.searchsorted(self.replicated, [chunk.start, chunk.stop])
        self.below[..., start:stop] = p[:-1].take(self.replicated[start:stop] - chunk.start, -1)

    def choices(self) -> np.ndarray:
        """(row, replicate)"""
        rows = np.array_split(self.pairs.of_row, -(-len(self.pairs.of_row) // ROWS_AT_A_TIME))
        parts = []
        for pair in rows:
            chance = self.rng.random((len(pair), len(self.replicated)), np.float32)
            parts.append(np.zeros(chance.shape, np.int8))
            for share in self.below:
                chance -= share.take(pair, axis=0)
                parts[-1] += chance >= 0
        return np.vstack(parts)

    def discrete(self) -> Iterator[tuple[str, np.ndarray]]:
        """Each discrete parameter's drawn level, (cell, draw) or (cell, trial, draw)."""
        for axis, drawn in ((self.terms.levels, self.level), (self.terms.states, self.state)):
            for name, index in axis.indices.items():
                yield name, index.astype(np.min_scalar_type(-index.max() - 1))[drawn]
