"""One move of Hamiltonian Monte Carlo, with delayed rejection (Modi, Barnett & Carpenter 2024).

A posterior may have a rare corner that needs small steps. Rather than take them everywhere, a
trajectory that breaks down is run again in finer steps. That second try may be accepted only if the
way back from its end would have broken down too, which leaves the posterior unchanged.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from blackjax.mcmc.hmc import HMCState, flip_momentum
from blackjax.mcmc.integrators import IntegratorState, velocity_verlet
from blackjax.mcmc.metrics import default_metric
from blackjax.mcmc.trajectory import hmc_energy, static_integration

type Array = Any

BROKEN, DIVERGENT = 10.0, 1000.0  # changes in energy; the second is Stan's and PyMC's
FINER = 4


class Move(NamedTuple):
    state: IntegratorState
    energy: Array
    first_chance: Array  # that the first try had of being accepted
    retried: Array
    diverging: Array  # even in the finer steps


def move(
    key: Array, state: HMCState, logp: Callable, size: Array, steps: Array, retry: Array
) -> Move:
    for_momentum, for_accepting = jax.random.split(key)
    metric = default_metric(jnp.ones(sum(x.size for x in jax.tree.leaves(state.position))))
    integrate = static_integration(velocity_verlet(logp, metric.kinetic_energy))
    energy = hmc_energy(metric.kinetic_energy)
    start = IntegratorState(
        state.position, metric.sample_momentum(for_momentum, state.position), *state[1:]
    )

    # One loop runs the first try, the finer one and the way back, so the model compiles once.
    def attempt(done: tuple) -> tuple:
        stage, proposal, rises = done
        origin = _either(stage == 2, flip_momentum(proposal), start)
        finer = jnp.where(stage == 1, FINER, 1)
        end = integrate(origin, size / finer, steps * finer)
        rise = energy(end) - energy(origin)
        rises = rises.at[stage].set(jnp.where(jnp.isnan(rise), jnp.inf, rise))
        return stage + 1, _either(stage == 2, proposal, end), rises

    def unfinished(done: tuple) -> Array:
        stage, _, rises = done
        return (stage == 0) | (retry & (stage < 3) & (abs(rises[0]) > BROKEN))

    stages, proposal, (first, fine, back) = jax.lax.while_loop(
        unfinished, attempt, (0, start, jnp.zeros(3))
    )
    retried, chance = stages > 1, jnp.minimum(jnp.exp(-first), 1)
    second_chance = (abs(back) > BROKEN) * jnp.exp(-fine)
    accepted = jax.random.uniform(for_accepting) < jnp.where(retried, second_chance, chance)
    state = _either(accepted, proposal, start)
    return Move(state, energy(state), chance, retried, jnp.where(retried, fine, first) > DIVERGENT)


def _either(condition: Array, this: Any, that: Any) -> Any:
    return jax.tree.map(lambda x, y: jnp.where(condition, x, y), this, that)
