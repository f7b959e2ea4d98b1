"""Every combination of a model's discrete parameters, as axes to sum out."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

import numpy as np

from cuebandit.models.priors import Discrete

IMPOSSIBLE = -1e30  # a log probability that, unlike −inf, has a gradient


@dataclass(frozen=True)
class Axis:
    """The combinations of some discrete parameters. With none, there is a single one."""

    priors: Mapping[str, Discrete]
    horizon: int
    longest: int  # cells that are fitted together share the levels of the longest game

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(prior.levels(self.longest)) for prior in self.priors.values())

    def __len__(self) -> int:
        return prod(self.shape)

    @property
    def indices(self) -> dict[str, np.ndarray]:
        """Each parameter's level in each combination."""
        return {n: x.ravel() for n, x in zip(self.priors, np.indices(self.shape), strict=True)}

    @property
    def values(self) -> dict[str, np.ndarray]:
        return {n: self.priors[n].levels(self.longest)[x] for n, x in self.indices.items()}

    @property
    def log_prior(self) -> np.ndarray:
        total = np.zeros(len(self))
        for name, index in self.indices.items():
            logs = np.append(np.log(self.priors[name].chances(self.horizon)), IMPOSSIBLE)
            total += logs.take(index, mode="clip")
        return total

    def margin(self, name: str, mass: np.ndarray) -> np.ndarray:
        """From (..., combination) to (..., level of one parameter)."""
        index = self.indices[name]
        return mass @ (index[:, None] == np.arange(index.max() + 1))
