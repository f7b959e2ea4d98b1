import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from cuebandit.inference import trajectory

SPREAD, CHAINS = 1.5, 20_000


def funnel(x):
    """x[0] is normal, and sets the log scale of the rest."""
    return -((x[0] / SPREAD) ** 2 + jnp.square(x[1:] * jnp.exp(-x[0])).sum()) / 2 - 3 * x[0]


def moved(retry, steering=lambda x, probe: funnel(x)):
    """Exact draws, and the same after moves whose steps are far too long for the funnel's neck."""
    exact = np.random.default_rng(0).normal(size=(CHAINS, 4))
    exact[:, 0] *= SPREAD
    exact[:, 1:] *= np.exp(exact[:, :1])

    def once(x, key):
        found = trajectory.move(key, x, 0.0, funnel, steering, 0.6, 5, retry)
        return found.position, found.diverging

    keys = jax.random.split(jax.random.key(0), (CHAINS, 20))
    with jax.enable_x64():
        return exact, *map(np.asarray, jax.vmap(lambda *x: jax.lax.scan(once, *x))(exact, keys))


def test_finer_retries_leave_the_target_unchanged_and_reach_into_a_funnel():
    before, after, diverging = moved(retry=True)
    assert stats.kstest(after[:, 0] / SPREAD, "norm").pvalue > 0.001
    assert stats.kstest(after[:, 1] * np.exp(-after[:, 0]), "norm").pvalue > 0.001
    _, plain, plain_diverging = moved(retry=False)
    neck = (before[:, 0] < -1.7) & (before[:, 0] > -2.2)
    assert (after != before)[neck].mean() > 0.9
    assert (plain != before)[neck].mean() < 0.1
    # The very tip is past the finer steps too, and is still reported.
    assert 0 < diverging.mean() < plain_diverging.mean() / 2
    assert diverging[before[:, 0] < -4, 0].all()


def test_a_wrong_slope_leaves_the_target_unchanged():
    before, after, _ = moved(True, lambda x, probe: funnel(0.8 * x + 0.1))
    assert (after != before).mean() > 0.8
    assert stats.kstest(after[:, 0] / SPREAD, "norm").pvalue > 0.001
    assert stats.kstest(after[:, 1] * np.exp(-after[:, 0]), "norm").pvalue > 0.001
