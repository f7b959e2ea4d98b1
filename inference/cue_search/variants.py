"""The searcher at every cell's own posterior mode, with each mechanism switched off in turn.

Without the mechanism that they rely on, people's posteriors have far-apart peaks, between which
no sampler moves. The highest peak is enough to say what the mechanism adds to a prediction.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from scipy.optimize import minimize

from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.parametric import FITTED, ORDER, family, held_values
from cuebandit.models.cue_search.parametric_graph import Trials, separate_model
from cuebandit.models.priors import Continuous
from cuebandit.models.symbolic import building
from cuebandit.models.tracing import jit, traced

# Where the search for a mode starts, as quantiles of the priors: with habit, and with learning.
STARTS: tuple[dict[str, float], ...] = ({}, {"sensitivity": 0.8, "habit": 0.1, "decay": 0.03})


class Modes:
    """Free values are (parameter, cell)."""

    def __init__(
        self, trials: Trials, priors: Mapping[str, Continuous], held: Mapping[str, float]
    ) -> None:
        self.names, self.held, self.shape = list(priors), held, (len(priors), len(trials.sequences))
        with building():
            graph = separate_model(trials, priors, held)
            graph.check_bounds, free = False, pt.tensor(shape=self.shape)
            data = {x: x.type() for x in graph.data_vars}
            given = {x: x.type.filter_variable(free[i]) for i, x in enumerate(graph.value_vars)}
            by_cell = graph_replace(sum(graph.logp(sum=False)), given | data, strict=False)
            logp = traced([free, *data.values()], [by_cell])

        def loss(free: Any, arrays: list) -> tuple[Any, Any]:
            (each,) = logp(free, *arrays)
            return -each.sum(), each

        self.arrays = {x.name: jax.device_put(x.get_value()) for x in graph.data_vars}
        self.slope = jit(jax.value_and_grad(loss, has_aux=True))
        self.width = np.array([[prior.free_bulk[1]] for prior in priors.values()])
        self.starts = [
            [x.to_free(x.quantile(np.array([own.get(name, 0.5)]))) for name, x in priors.items()]
            for own in STARTS
        ]

    def _data(self, on: np.ndarray, bias: float) -> list:
        return list((self.arrays | {"on": on, "bias": np.float64(bias)}).values())

    def _peaks(self, data: list) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's highest, and its log probability."""

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            (value, _), gradient = self.slope(scaled.reshape(self.shape) * self.width, data)
            return float(value), (np.asarray(gradient) * self.width).ravel()

        peaks = []
        for start in self.starts:
            first = (start / self.width).repeat(self.shape[1])
            found = minimize(loss, first, jac=True, method="L-BFGS-B", tol=1e-7).x
            peaks.append(found.reshape(self.shape) * self.width)
        heights = np.array([self.slope(x, data)[0][1] for x in peaks])
        return np.choose(heights.argmax(axis=0), peaks), heights.max(axis=0)

    def variants(self) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
        """Each one's name, which parameters are on in it, and each cell's mode and `bias`."""
        mechanisms = [(name,) for name in ORDER if name not in self.held]
        both = [("habit", "prior")] * (not {"habit", "prior"} & set(self.held))
        for off in ((), *mechanisms, *both):
            fixed = held_values(off) | dict(self.held)
            on = np.array([family(name) not in fixed for name in self.names], float)
            ends = np.array([fixed["bias"]] if "bias" in fixed else list(BIAS.values()), float)
            peaks, heights = zip(*(self._peaks(self._data(on, x)) for x in ends), strict=True)
            best = np.argmax(heights, axis=0)
            name = f"without {' or '.join(off)}" if off else FITTED
            yield name, on, np.choose(best, peaks), ends[best]
