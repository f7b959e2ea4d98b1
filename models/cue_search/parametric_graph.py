"""The learner with parameters as a likelihood of observed orders. Arrays are (trial, cue, cell)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from cuebandit.models.cue_search import parametric
from cuebandit.models.cue_search.learning import Counts, events
from cuebandit.models.cue_search.parametric import Values, earliness, off_value
from cuebandit.models.pooling import Population
from cuebandit.models.symbolic import Tensor

BLOCK = 128  # (1 − MAX_DECAY) ** −BLOCK is still a finite float


def decayed(added: np.ndarray, decay: Tensor) -> Tensor:
    """Each trial's sum over earlier ones, the latest in full and each older one decayed again.

    A cumulative sum of rescaled terms does this with no loop, in blocks that can't overflow.
    """
    blocks = -(-len(added) // BLOCK)
    size = -(-len(added) // blocks)
    earlier = np.zeros((blocks * size, *added.shape[1:]))
    earlier[1 : len(added)] = added[:-1]
    rate, step = -pt.log1p(-decay), np.arange(1.0, size + 1)[:, None, None]
    total = (pt.exp(rate * step) * earlier.reshape(blocks, size, *added.shape[1:])).cumsum(axis=1)
    if blocks > 1:
        gap = np.subtract.outer(np.arange(blocks), np.arange(blocks))[..., None, None]
        carried = pt.exp(-rate * size * gap.clip(1)) * (gap > 0) * total[:, -1]
        total += carried.sum(axis=1)[:, None]
    return (total * pt.exp(-rate * step)).reshape(earlier.shape)[: len(added)]


@dataclass(frozen=True)
class Searches:
    """Sequences side by side. Trials and cues that a cell lacks are never opened."""

    sequences: Sequence[xr.Dataset]

    @cached_property
    def cues(self) -> list[str]:
        """Those with a prior of their own: all but each environment's first."""
        later = (str(cue) for own in self.sequences for cue in own["cue"].values[1:])
        return list(dict.fromkeys(later))

    @cached_property
    def position(self) -> np.ndarray:
        return _side_by_side([own["position"].values for own in self.sequences], np.nan)

    @cached_property
    def present(self) -> np.ndarray:
        """(cue, cell)"""
        return np.arange(self.position.shape[1])[:, None] < [x.sizes["cue"] for x in self.sequences]

    @cached_property
    def prior_index(self) -> np.ndarray:
        """(cue, cell): an index into `cues`, or −1."""
        rows = [[[-1, *map(self.cues.index, own["cue"].values[1:])]] for own in self.sequences]
        return _side_by_side([np.array(row) for row in rows], -1)[0].astype(int)

    def utility(self, fitted: Values, held: Mapping[str, float]) -> Tensor:
        values = {**fitted, **{name: np.float64(value) for name, value in held.items()}}
        if "prior" not in values:
            by_cue = pt.stack([values[f"prior[{cue}]"] for cue in self.cues])
            values["prior"] = by_cue[self.prior_index, np.arange(len(self.sequences))] * (
                self.prior_index >= 0
            )
        trials, *rest = map(_side_by_side, zip(*map(events, self.sequences), strict=True))
        trials = trials[:, :1]
        counts = Counts(*(decayed(x, values["decay"]) for x in (trials, *rest)))
        habit = [decayed(x, values["habit_decay"]) for x in (earliness(self.position), trials)]
        return parametric.utility(counts, habit, values)

    def log_probability(self, utility: Tensor) -> Tensor:
        """(trial, cell): of the order that was observed, given how many cues were opened."""
        shape, order = self.position.shape, self.position.argsort(axis=1, kind="stable")
        index = np.take_along_axis(np.arange(self.position.size).reshape(shape), order, 1)
        opened = np.isfinite(self.position.ravel()[index]).astype(float)
        ordered = utility.ravel()[index.ravel()].reshape(shape)
        left = (self.present * pt.exp(ordered))[:, ::-1].cumsum(axis=1)[:, ::-1]
        return (opened * ordered - pt.log(opened * left + (1 - opened))).sum(axis=1)


def _side_by_side(arrays: Sequence[np.ndarray], fill: float = 0) -> np.ndarray:
    packed = np.full((*np.max([x.shape for x in arrays], axis=0), len(arrays)), fill, float)
    for cell, array in enumerate(arrays):
        packed[: len(array), : array.shape[1], cell] = array
    return packed


def switched(values: Values, on: Tensor) -> dict[str, Tensor]:
    """`on` has a 1 or a 0 for each parameter."""
    return {
        name: on[i] * value + (1 - on[i]) * off_value(name)
        for i, (name, value) in enumerate(values.items())
    }


def pooled_model(searches: Searches, population: Population, held: Mapping[str, float]) -> pm.Model:
    """Its data `on` switch further parameters off, so that nested variants compile once."""
    count = len(population.priors)
    with pm.Model() as graph:
        values = switched(population.nodes(), pm.Data("on", np.ones(count), shape=(count,)))
        pm.CustomDist(
            "orders",
            searches.utility(values, held),
            logp=lambda _, utility: searches.log_probability(utility).sum(axis=0),
            signature="(trial,cue,cell)->(trial,cue,cell)",
            observed=np.nan_to_num(searches.position),
        )
    return graph
