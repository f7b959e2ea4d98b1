"""Run a PyTensor expression on NumPy arrays, with no compiler to wait for."""

import inspect
import threading
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode

type Tensor = Any
type Expression = Callable[..., Any]

UNCOMPILED = Mode(linker="py", optimizer=None)
_ONE_AT_A_TIME = threading.Lock()  # a PyTensor function keeps its inputs in shared storage


@cache
def arguments(expression: Expression) -> tuple[str, ...]:
    return tuple(inspect.signature(expression).parameters)


def call(expression: Expression, available: Mapping[str, Any]) -> Any:
    """Call with just the values that the function names."""
    return expression(**{name: available[name] for name in arguments(expression)})


def evaluate(expression: Expression, available: Mapping[str, Any]) -> np.ndarray:
    arrays = [np.asarray(available[name], float) for name in arguments(expression)]
    # PyTensor broadcasts only along axes that are declared to have length 1.
    shapes = tuple(tuple(1 if n == 1 else None for n in array.shape) for array in arrays)
    with _ONE_AT_A_TIME:
        return _interpreter(expression, shapes)(*arrays)


@lru_cache(maxsize=512)
def _interpreter(expression: Expression, shapes: tuple[tuple[int | None, ...], ...]) -> Expression:
    inputs = {
        name: pt.tensor(name, shape=s)
        for name, s in zip(arguments(expression), shapes, strict=True)
    }
    output = pt.cast(expression(**inputs), "float64")
    return pytensor.function(
        list(inputs.values()), output, mode=UNCOMPILED, on_unused_input="ignore", trust_input=True
    )
