"""Run a PyTensor graph on NumPy arrays: at once and uncompiled, or compiled through JAX."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode

from cuebandit.models.interpreter import Runner, in_numpy, interpreted

type Tensor = Any
type Expression = Callable[..., Any]
type Values = Mapping[str, Any]

UNCOMPILED = Mode(linker="py", optimizer=None)
_BUILDER = threading.RLock()


@contextmanager
def building() -> Iterator[None]:
    """PyTensor builds and rewrites one graph at a time, and faster if it keeps no tracebacks."""
    with _BUILDER, pytensor.config.change_flags(traceback__limit=0):
        yield


@cache
def arguments(expression: Expression) -> tuple[str, ...]:
    return tuple(inspect.signature(expression).parameters)


def call(expression: Expression, available: Values) -> Any:
    """Call with just the values that the function names."""
    return expression(**{name: available[name] for name in arguments(expression)})


def evaluate(expression: Expression, available: Values) -> Any:
    """The same for NumPy arrays."""
    return run(bound(call, expression), {name: available[name] for name in arguments(expression)})


@lru_cache(maxsize=1024)
def bound(graph: Callable[..., Any], *leading: Any) -> Callable[[Values], Any]:
    """The same object for the same arguments, so that `run` prepares its graph only once."""
    return partial(graph, *leading)


def run(graph: Callable[[Values], Any], values: Values, compiled: bool = False) -> Any:
    """`graph` turns named tensors into a tensor, or into named tensors. This runs it on arrays."""
    arrays = {name: np.asarray(value, float) for name, value in values.items()}
    # PyTensor broadcasts only along axes that are declared to have length 1.
    shapes = tuple(
        (name, tuple(n if n == 1 else None for n in x.shape)) for name, x in arrays.items()
    )
    names, runner = _prepared(graph, shapes, compiled)
    with np.errstate(all="ignore"):
        outputs = [np.asarray(output) for output in runner(*arrays.values())]
    return outputs[0] if names is None else dict(zip(names, outputs, strict=True))


@lru_cache(maxsize=1024)
def _prepared(
    graph: Callable[[Values], Any], shapes: tuple, compiled: bool
) -> tuple[list[str] | None, Runner]:
    with building():
        inputs = {name: pt.tensor(name, shape=shape) for name, shape in shapes}
        built = graph(inputs)
        names = list(built) if isinstance(built, Mapping) else None
        outputs = [pt.cast(x, "float64") for x in ([built] if names is None else built.values())]
        if not compiled:
            return names, interpreted(list(inputs.values()), outputs, in_numpy)
        from cuebandit.models.tracing import jit, traced

        return names, jit(traced(list(inputs.values()), outputs))
