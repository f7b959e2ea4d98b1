"""PyTensor graphs as functions that JAX can compile and differentiate."""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytensor
from pytensor.compile.builders import OpFromGraph
from pytensor.link.jax.dispatch import jax_funcify  # also turns on JAX's double precision
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar.math import Softplus
from pytensor.scan.op import Scan
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Max, Sum
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.subtensor import AdvancedIncSubtensor

from cuebandit.models.interpreter import Runner, in_numpy, interpreted, looped

CACHE_BYTES = 200_000_000  # of compiled code, kept for later runs
# Our arrays are too small to repay XLA's own threads, and we fill the cores with whole calls.
XLA_OPTIONS = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}
FEW = 4  # slices, which are best combined one by one
SINGLE_RANGE = (1e-30, 1e30)  # with room to spare, so that a floor such as 1e-300 stays a floor


def traced(inputs: Sequence[Any], outputs: Sequence[Any], single: bool = False) -> Runner:
    """With `single`, in single precision."""
    return interpreted(inputs, outputs, partial(_operation, single=single))


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled to run on one thread."""
    return jax.jit(function, compiler_options=_options())


def in_single(array: Any) -> Any:
    if array.dtype != np.float64:
        return array
    if not isinstance(array, jax.Array):
        array = np.where(array == 0, 0, np.copysign(np.clip(abs(array), *SINGLE_RANGE), array))
    return array.astype(np.float32)


@cache
def _options() -> dict[str, Any]:
    """XLA renames its options now and then, and none of these changes a result."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", f"{pytensor.config.base_compiledir}/jax")
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    try:
        jax.jit(lambda: 0, compiler_options=XLA_OPTIONS)()
    except jax.errors.JaxRuntimeError:
        return {}
    return XLA_OPTIONS


def _operation(node: Any, single: bool) -> Runner:
    """What follows from constants and shapes alone stays in NumPy, so that it can be a shape."""
    op, narrowed = node.op, in_single if single else lambda x: x
    if isinstance(op, CheckAndRaise | SpecifyShape):
        return lambda checked, *_: [checked]
    if isinstance(op, OpFromGraph):
        return traced(op.inner_inputs, op.inner_outputs, single)
    if isinstance(op, Scan):
        step = traced(op.inner_inputs, op.inner_outputs, single)
        loop = looped(op, lambda *x: [*map(narrowed, step(*x))], jax.lax.scan, jnp.concatenate)
        return lambda *arrays: loop(*map(narrowed, arrays))
    known = in_numpy(node)
    if isinstance(op, Shape | Shape_i | Reshape | JoinDims | SplitDims):
        return known

    def operation(*arrays: Any) -> Sequence[Any]:
        if not any(isinstance(x, jax.Array) for x in arrays):
            return known(*arrays)
        return list(map(narrowed, _in_jax(node, *map(narrowed, arrays))))

    return operation


def _in_jax(node: Any, *arrays: Any) -> Sequence[Any]:
    op, first = node.op, arrays[0]
    if isinstance(op, Elemwise) and isinstance(op.scalar_op, Softplus):
        return [jax.nn.softplus(first)]  # PyTensor's would go back to double precision
    if isinstance(op, Elemwise):  # as a plain number, an exponent is far faster
        plain = (x if isinstance(x, jax.Array) or x.size != 1 else x.flat[0] for x in arrays)
        return [jax_funcify(op.scalar_op, node=node)(*plain)]
    if isinstance(op, AdvancedIncSubtensor) and arrays[-1].dtype == bool and arrays[1].size == 1:
        value, mask = arrays[1].reshape(()), arrays[-1]
        if len(arrays) == 3 and mask.ndim == first.ndim:  # JAX can't index by a mask
            return [jnp.where(mask, value if op.set_instead_of_inc else first + value, first)]
    # XLA is slow to reduce a first axis, which is where arms and trials are.
    if isinstance(op, Sum | Max) and op.axis == (0,) and first.dtype.kind == "f":
        if 0 < len(first) <= FEW:
            return [reduce(jnp.add if isinstance(op, Sum) else jnp.maximum, first)]
        if isinstance(op, Sum):
            return [jnp.tensordot(jnp.ones(len(first), first.dtype), first, 1)]
    found = jax_funcify(op, node=node)(jnp.asarray(first), *arrays[1:])
    return found if len(node.outputs) > 1 else [found]
