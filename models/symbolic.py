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

from cuebandit.models.interpreter import Runner, interpreted

type Tensor = Any
type Expression = Callable[..., Any]
type Values = Mapping[str, Any]

UNCOMPILED = Mode(linker="py", optimizer=None)
CACHE_BYTES = 200_000_000  # of compiled code, kept for later runs
# Our arrays are too small to repay XLA's own threads, and we fill the cores with whole calls.
XLA_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}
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
        runner = interpreted(list(inputs.values()), outputs, compiled)
        return names, jit(runner) if compiled else runner


def jit(function: Expression) -> Expression:
    """Compiled by JAX, to run on one thread."""
    import jax

    return jax.jit(function, compiler_options=_jax_options())


@cache
def _jax_options() -> dict[str, Any]:
    """XLA renames its options now and then, and none of these changes a result."""
    import jax

    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", f"{pytensor.config.base_compiledir}/jax")
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    try:
        jax.jit(lambda: 0, compiler_options=XLA_OPTIONS)()
    except jax.errors.JaxRuntimeError:
        return {}
    return XLA_OPTIONS


def through_jax(inputs: list[Tensor], outputs: list[Tensor]) -> Runner:
    """A function for JAX to trace and differentiate. PyTensor's rewrites keep its slope stable."""
    _jax_options()
    return pytensor.function(inputs, outputs, mode="JAX", on_unused_input="ignore").vm.jit_fn
