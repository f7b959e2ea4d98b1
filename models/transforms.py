"""Coordinates in which samplers move well. They leave the priors as they are."""

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from cuebandit.models.symbolic import Tensor


class Between(Transform):
    """PyMC's interval transform for two finite bounds. Its own tests the bounds on every call."""

    name, ndim_supp = "interval", 0

    def __init__(self, lower: float, upper: float) -> None:
        self.lower, self.upper = np.float64(lower), np.float64(upper)

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(value - self.lower) - pt.log(self.upper - value)

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        share = pt.sigmoid(value)
        return share * self.upper + (1 - share) * self.lower

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return np.log(self.upper - self.lower) - 2 * pt.softplus(-value) - value


class _KeepsVolume(Transform):
    ndim_supp = 0

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.zeros_like(value)


class Folded(_KeepsVolume):
    """Lets a spread pass through 0 and out the other side. On the usual log scale, samplers are
    slow near 0 and diverge in the upper tail."""

    name = "folded"

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return value

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return abs(value)


class Nested(_KeepsVolume):
    """Log odds of ordered levels (axis 0), as their mean and then each one's against all below it.
    Where neighbouring levels predict nearly alike, the data fix only their sum, which is otherwise
    a thin curved ridge."""

    name = "nested"

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        below = pt.log(pt.exp(value).cumsum(axis=0))[:-1]
        return pt.concatenate([value.mean(axis=0, keepdims=True), value[1:] - below])

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        growth = pt.softplus(value[1:])
        logs = pt.concatenate([0 * value[:1], value[1:] + growth.cumsum(axis=0) - growth])
        return logs - logs.mean(axis=0) + value[0]
