import jax
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from cuebandit.models.tracing import traced


def with_a_constant_state(x):
    def step(new, total, fresh):
        return total + new * (1 + fresh), pt.zeros((3,))

    return pytensor.scan(step, [x], [pt.zeros((3,)), pt.ones((3,))], return_updates=False)[0]


CASES = {
    "a constant state": (with_a_constant_state, lambda x: x.cumsum(axis=0) + x[0]),
    "set by a mask": (lambda x: pt.set_subtensor(x[x > 0.5], 0), lambda x: x * (x <= 0.5)),
    "added to by a mask": (lambda x: pt.inc_subtensor(x[x > 0.5], 2), lambda x: x + 2 * (x > 0.5)),
    "first axes": (lambda x: x.sum(0) + x[:2].max(0), lambda x: x.sum(0) + x[:2].max(0)),
    "a floor": (lambda x: pt.maximum(0 * x, 1e-300) > 0, np.ones_like),
}


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_a_traced_graph_gives_what_numpy_does(case, single):
    (graph, oracle), x = CASES[case], pt.tensor(shape=(None, 3))
    values = np.random.default_rng(0).random((7, 3))
    (found,) = jax.jit(traced([x], [graph(x)], single))(values)
    np.testing.assert_allclose(found, oracle(values), rtol=1e-6 if single else 1e-14)
