"""One move of Hamiltonian Monte Carlo, with delayed rejection (Modi, Barnett & Carpenter 2024).

A posterior may have a rare corner that needs small steps. Rather than take them everywhere, a
trajectory that breaks down is run again in finer steps. That second try may be accepted only if the
way back from its end would have broken down too, which leaves the posterior unchanged.

Any slope may steer a trajectory, since the log probability at its ends decides on acceptance.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from blackjax.mcmc.hmc import flip_momentum
from blackjax.mcmc.integrators import IntegratorState, velocity_verlet
from blackjax.mcmc.trajectory import hmc_energy, static_integration
from blackjax.util import generate_gaussian_noise

type Array = Any

BROKEN, DIVERGENT = 10.0, 1000.0  # changes in energy; the second is Stan's and PyMC's
FINER = 4
AT_REST, FIRST, FINE, BACK = range(4)


class Move(NamedTuple):
    position: Any
    logp: Array
    slopes: tuple[Any, Array]  # of `steering`, for the position and for the probe
    steering_error: Array  # its gap to `logp`
    energy: Array
    first_chance: Array  # that the first try had of being accepted
    retried: Array
    diverging: Array  # even in the finer steps


def move(
    key: Array,
    position: Any,
    probe: Array,
    logp: Callable[[Any], Array],
    steering: Callable[[Any, Array], Array],
    size: Array,
    steps: Array,
    retry: Array,
) -> Move:
    """`steering` is nearly `logp`. It also takes a `probe`, which stays as it is."""
    for_momentum, for_accepting = jax.random.split(key)
    integrate = static_integration(velocity_verlet(lambda x: steering(*x), _kinetic_energy))
    energy, place = hmc_energy(_kinetic_energy), (position, probe)
    momentum = generate_gaussian_noise(for_momentum, place)
    unknown = IntegratorState(place, momentum, jnp.zeros(()), jax.tree.map(jnp.zeros_like, place))

    # One loop finds the slope at the start, by a step of size 0, and then runs the first try, the
    # finer one and the way back. So the model compiles once.
    def attempt(done: tuple) -> tuple:
        stage, start, proposal, rises, error = done
        origin = _either(stage == BACK, flip_momentum(proposal), start)
        finer, resting = jnp.where(stage == FINE, FINER, 1), stage == AT_REST
        rough = integrate(origin, ~resting * size / finer, jnp.where(resting, 1, steps * finer))
        end = rough._replace(logdensity=logp(rough.position[0]))
        rise = energy(end) - energy(origin)
        return (
            stage + 1,
            _either(resting, end, start),
            _either(stage == BACK, proposal, end),
            rises.at[stage].set(jnp.where(jnp.isnan(rise), jnp.inf, rise)),
            jnp.where(resting, rough.logdensity - end.logdensity, error),
        )

    def unfinished(done: tuple) -> Array:
        stage, _, _, rises, _ = done
        return (stage <= FIRST) | (retry & (stage <= BACK) & (abs(rises[FIRST]) > BROKEN))

    stages, start, proposal, (_, first, fine, back), error = jax.lax.while_loop(
        unfinished, attempt, (AT_REST, unknown, unknown, jnp.zeros(4), jnp.zeros(()))
    )
    retried, chance = stages > FINE, jnp.minimum(jnp.exp(-first), 1)
    second_chance = (abs(back) > BROKEN) * jnp.exp(-fine)
    accepted = jax.random.uniform(for_accepting) < jnp.where(retried, second_chance, chance)
    state = _either(accepted, proposal, start)
    diverging = jnp.where(retried, fine, first) > DIVERGENT
    found = state.position[0], state.logdensity, state.logdensity_grad, error, energy(state)
    return Move(*found, chance, retried, diverging)


def _kinetic_energy(momentum: Any, position: Any = None) -> Array:
    """The probe has none, so it never moves."""
    return sum(jnp.square(x).sum() for x in jax.tree.leaves(momentum[0])) / 2


def _either(condition: Array, this: Any, that: Any) -> Any:
    return jax.tree.map(lambda x, y: jnp.where(condition, x, y), this, that)
