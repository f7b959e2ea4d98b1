"""Run a PyTensor graph on NumPy arrays: at once and uncompiled, or compiled through JAX.

PyTensor's own functions keep their inputs in shared storage. Those made here keep nothing, so
several threads may call one at a time.
"""

import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph import Constant
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan

type Tensor = Any
type Expression = Callable[..., Any]
type Values = Mapping[str, Any]
type Runner = Callable[..., Sequence[np.ndarray]]

UNCOMPILED = Mode(linker="py", optimizer=None)
CACHE_BYTES = 200_000_000  # of compiled code, kept for later runs
# Our arrays are too small to repay XLA's own threads, and we fill the cores with whole calls.
XLA_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}
BUILDING = threading.RLock()  # PyTensor builds and rewrites one graph at a time
# Uncompiled, PyTensor would run these an element at a time.
VECTORISED: dict[str, Expression] = {
    "Softplus": lambda x: np.logaddexp(0, x),
    "Second": lambda like, x: np.broadcast_arrays(like, x)[1],
    "Cast": np.asarray,
    "Identity": np.asarray,
    "Clip": np.clip,
}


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
    # PyTensor broadcasts only along axes that are declared to have length 1, and JAX compiles
    # for one shape.
    shapes = tuple(
        (name, tuple(n if compiled or n == 1 else None for n in array.shape))
        for name, array in arrays.items()
    )
    names, runner = _prepared(graph, shapes, compiled)
    with np.errstate(all="ignore"):
        outputs = [np.asarray(output) for output in runner(*arrays.values())]
    return outputs[0] if names is None else dict(zip(names, outputs, strict=True))


@lru_cache(maxsize=1024)
def _prepared(
    graph: Callable[[Values], Any], shapes: tuple, compiled: bool
) -> tuple[list[str] | None, Runner]:
    with BUILDING:
        inputs = {name: pt.tensor(name, shape=shape) for name, shape in shapes}
        built = graph(inputs)
        names = list(built) if isinstance(built, Mapping) else None
        outputs = [pt.cast(x, "float64") for x in ([built] if names is None else built.values())]
        if compiled:
            return names, jit(through_jax(list(inputs.values()), outputs))
        return names, _interpreted(list(inputs.values()), outputs)


def jit(function: Expression) -> Expression:
    """Compiled by JAX, to run on one thread."""
    import jax

    return jax.jit(function, compiler_options=_known_options())


@cache
def _known_options() -> dict[str, Any]:
    """XLA renames its options now and then, and none of these changes a result."""
    import jax

    try:
        jax.jit(lambda: 0, compiler_options=XLA_OPTIONS)()
    except jax.errors.JaxRuntimeError:
        return {}
    return XLA_OPTIONS


def through_jax(inputs: list[Tensor], outputs: list[Tensor]) -> Runner:
    """A function for JAX to trace."""
    import jax

    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", f"{pytensor.config.base_compiledir}/jax")
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    return pytensor.function(inputs, outputs, mode="JAX", on_unused_input="ignore").vm.jit_fn


def _interpreted(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Runner:
    nodes = list(toposort(outputs, blockers=inputs))
    last_use = {x: node for node in nodes for x in node.inputs if x not in outputs}
    constants = {x: x.data for x in (*last_use, *outputs) if isinstance(x, Constant)}
    steps = [
        (node, _operation(node), {x for x in node.inputs if last_use.get(x) is node})
        for node in nodes
    ]

    def runner(*arrays: np.ndarray) -> list[np.ndarray]:
        known = constants | dict(zip(inputs, arrays, strict=True))
        for node, operation, spent in steps:
            known.update(zip(node.outputs, operation(*map(known.get, node.inputs)), strict=True))
            for variable in spent:
                del known[variable]
        return [known[output] for output in outputs]

    return runner


def _operation(node: Any) -> Runner:
    op = node.op
    if isinstance(op, OpFromGraph):
        return _interpreted(op.inner_inputs, op.inner_outputs)
    if isinstance(op, Scan):
        return _loop(op)
    if isinstance(op, pt.elemwise.Elemwise) and type(op.scalar_op).__name__ in VECTORISED:
        function, dtype = VECTORISED[type(op.scalar_op).__name__], node.outputs[0].dtype
        return lambda *arrays: [np.asarray(function(*arrays), dtype)]
    if op == pt.math._matmul:
        return lambda left, right: [left @ right]
    op.prepare_node(node, None, None, "py")

    def perform(*arrays: np.ndarray) -> list[np.ndarray]:
        storage: list[list[Any]] = [[None] for _ in node.outputs]
        op.perform(node, list(arrays), storage)
        return [cell[0] for cell in storage]

    return perform


def _loop(op: Any) -> Runner:
    """For a scan whose states look back one step."""
    step = _interpreted(op.inner_inputs, op.inner_outputs)

    def scan(*arrays: np.ndarray) -> list[np.ndarray]:
        sequences, constants = op.outer_seqs(arrays), op.outer_non_seqs(arrays)
        states, readings = [[start[0]] for start in op.outer_sitsot(arrays)], []
        for index in range(int(arrays[0])):
            found = step(*(x[index] for x in sequences), *(x[-1] for x in states), *constants)
            for state, value in zip(states, found, strict=False):
                state.append(value)
            readings.append(found[len(states) :])
        return [np.array(x) for x in (*states, *zip(*readings, strict=True))]

    return scan
