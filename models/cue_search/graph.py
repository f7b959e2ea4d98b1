"""A learner as a PyMC generative model."""

from collections.abc import Iterator

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from cuebandit.models.cue_search.learning import beliefs
from cuebandit.models.cue_search.measures import Measures
from cuebandit.models.symbolic import UNCOMPILED, Tensor, call

CHUNK_ELEMENTS = 2_000_000


def rank(score: Tensor, tie_break: Tensor) -> Tensor:
    """Each cue's position from 1, highest score first. Cues are on axis 1."""
    own, other = score[:, :, None], score[:, None]
    ahead = (other > own) | ((other >= own) & (tie_break[:, None] > tie_break[:, :, None]))
    return 1 + ahead.sum(axis=2)


def belief_data(sequence: xr.Dataset, learning: str) -> dict[str, np.ndarray]:
    return {
        f"{name}_{shape}": values
        for name, pair in beliefs(sequence, learning).items()
        for shape, values in zip("ab", pair, strict=True)
    }


def learner_model(
    sequence: xr.Dataset, learning: str, measures: Measures, samples: int | None = None
) -> pm.Model:
    """Every measure reads the same `v` and `d`. With `samples`, one draw holds that many."""
    coords = {name: sequence[name].values for name in ("trial", "cue")}
    if samples:
        coords["sample"] = np.arange(samples)
    dims = tuple(coords)
    with pm.Model(coords=coords) as graph:
        shapes = {
            name: pt.shape_padright(pm.Data(name, x, dims=dims[:2]), len(dims) - 2)
            for name, x in belief_data(sequence, learning).items()
        }
        belief = {n: pm.Beta(n, shapes[f"{n}_a"], shapes[f"{n}_b"], dims=dims) for n in "vd"}
        tie_break = pm.Uniform("tie_break", dims=dims)
        for name, measure in measures.items():
            score = pm.Deterministic(f"measure_{name}", call(measure, belief), dims=dims)
            pm.Deterministic(f"order_{name}", rank(score, tie_break).astype("int8"), dims=dims)
    return graph


def trial_chunks(sequence: xr.Dataset, samples: int) -> Iterator[slice]:
    step = max(CHUNK_ELEMENTS // (sequence.sizes["cue"] ** 2 * samples), 1)
    return (slice(start, start + step) for start in range(0, sequence.sizes["trial"], step))


class Learners:
    """Draws from the PyMC model, which is built once and given each sequence's counts in turn."""

    def __init__(self, example: xr.Dataset, measures: Measures, samples: int) -> None:
        self.measures, self.samples = measures, samples
        self.graph = learner_model(example, "standard", measures, samples)
        nodes = [self.graph["v"], self.graph["d"], *self.graph.deterministics]
        self.names = [node.name for node in nodes]
        self.streams = pm.pytensorf.find_rng_nodes(nodes)
        self.function = pm.compile([], nodes, mode=UNCOMPILED)

    def draw(
        self, sequence: xr.Dataset, learning: str, rng: np.random.Generator
    ) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
        """Chunks of trials, each node as (trial, cue, sample). Every node has its own random
        stream, spent in order of trial, so a later trial can't disturb an earlier one's draws."""
        for stream, fresh in zip(self.streams, rng.spawn(len(self.streams)), strict=True):
            stream.set_value(fresh)
        data = belief_data(sequence, learning)
        for trials in trial_chunks(sequence, self.samples):
            coords = {"trial": sequence["trial"].values[trials], "cue": sequence["cue"].values}
            pm.set_data({name: x[trials] for name, x in data.items()}, self.graph, coords=coords)
            yield trials, dict(zip(self.names, self.function(), strict=True))
