"""Walk a PyTensor graph node by node, with NumPy or another library's operations.

Nothing is rewritten first. That would take longer than most of our fits, and XLA simplifies what
it compiles. PyTensor's own functions keep their inputs in shared storage. Those made here keep
nothing, so several threads may call one at a time.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import Constant
from pytensor.graph.traversal import toposort
from pytensor.scan.op import Scan

type Runner = Callable[..., Sequence[Any]]


# Uncompiled, PyTensor would run these an element at a time.
VECTORISED: dict[str, Callable[..., Any]] = {
    "Softplus": lambda x: np.logaddexp(0, x),
    "Second": lambda like, x: np.broadcast_arrays(like, x)[1],
    "Cast": np.asarray,
    "Identity": np.asarray,
    "Clip": np.clip,
}


def interpreted(
    inputs: Sequence[Any], outputs: Sequence[Any], operation_of: Callable[[Any], Runner]
) -> Runner:
    nodes = list(toposort(outputs, blockers=inputs))
    last_use = {x: node for node in nodes for x in node.inputs if x not in outputs}
    constants = {x: x.data for x in (*last_use, *outputs) if isinstance(x, Constant)}
    steps = []
    for node in nodes:
        if all(x in constants for x in node.inputs):  # worked out once, rather than on each call
            with np.errstate(all="ignore"):
                found = in_numpy(node)(*map(constants.get, node.inputs))
            constants.update(zip(node.outputs, found, strict=True))
        else:
            spent = {x for x in node.inputs if last_use.get(x) is node}
            steps.append((node, operation_of(node), spent))

    def runner(*arrays: Any) -> list[Any]:
        known = constants | dict(zip(inputs, arrays, strict=True))
        for node, operation, spent in steps:
            known.update(zip(node.outputs, operation(*map(known.get, node.inputs)), strict=True))
            for variable in spent:
                del known[variable]
        return [known[output] for output in outputs]

    return runner


def in_numpy(node: Any) -> Runner:
    op = node.op
    if isinstance(op, OpFromGraph | Scan):
        inner = interpreted(op.inner_inputs, op.inner_outputs, in_numpy)
        return looped(op, inner, _scan, np.concatenate) if isinstance(op, Scan) else inner
    if isinstance(op, pt.elemwise.Elemwise) and type(op.scalar_op).__name__ in VECTORISED:
        function, dtype = VECTORISED[type(op.scalar_op).__name__], node.outputs[0].dtype
        return lambda *arrays: [np.asarray(function(*arrays), dtype)]
    if isinstance(op, pt.basic.AllocEmpty):  # stray bytes would end up in the compiled code
        return lambda *shape: [np.zeros(shape, op.dtype)]
    if op == pt.math._matmul:
        return lambda left, right: [left @ right]
    op.prepare_node(node, None, None, "py")

    def perform(*arrays: np.ndarray) -> list[np.ndarray]:
        storage: list[list[Any]] = [[None] for _ in node.outputs]
        op.perform(node, list(arrays), storage)
        return [cell[0] for cell in storage]

    return perform


def looped(op: Any, step: Runner, scan: Callable[..., Any], join: Callable[..., Any]) -> Runner:
    """For a scan whose states look back one step."""

    def loop(*arrays: Any) -> list[Any]:
        def advance(states: Sequence[Any], now: Sequence[Any]) -> tuple[Any, Any]:
            found = step(*now, *states, *op.outer_non_seqs(arrays))
            return found[: len(states)], found

        starts, steps = [x[0] for x in op.outer_sitsot(arrays)], int(arrays[0])
        _, found = scan(advance, starts, [x[:steps] for x in op.outer_seqs(arrays)], steps)
        states = (join([start[None], later]) for start, later in zip(starts, found, strict=False))
        return [*states, *found[len(starts) :]]

    return loop


def _scan(advance: Any, states: Any, sequences: Any, steps: int) -> tuple[Any, Any]:
    readings = []
    for index in range(steps):
        states, found = advance(states, [x[index] for x in sequences])
        readings.append(found)
    return states, [np.array(x) for x in zip(*readings, strict=True)]
