"""A move in which each person picks, on their own, among fresh offsets in every class."""

from collections.abc import Callable
from math import lgamma

import jax
import jax.numpy as jnp
import numpy as np
from jax.nn import logsumexp

from cuebandit.inference.guide import Array

OFFERS, LEAST_FREEDOM = 3, 4


def offered_afresh(
    key: Array, offset: Array, membership: Array, logp: Callable[[Array], Array]
) -> tuple[Array, Array, Array]:
    """Each person's new offset and class, picked by importance weight among their own offset and
    some from a Student t. That leaves the posterior unchanged (Andrieu et al. 2010). The mean
    weight estimates the probability of the person's data given the population, and its reciprocal
    is unbiased. Its log is returned as `logp` gives its own, (class, person)."""
    for_offers, for_picks = jax.random.split(key)
    size, people = offset.shape
    freedom = max(LEAST_FREEDOM, size)  # with fewer, most offers would be too near or too far
    noise = jax.random.normal(for_offers, (OFFERS, size + freedom, people))
    offers = noise[:, :size] * jax.lax.rsqrt(jnp.square(noise[:, size:]).mean(1, keepdims=True))
    candidates, power = jnp.concatenate([offset[None], offers]), (size + freedom) / 2
    peak = lgamma(power) - lgamma(freedom / 2) - size / 2 * np.log(np.pi * freedom)
    student = peak - power * jnp.log1p(jnp.square(candidates).sum(axis=1) / freedom)
    weights = jax.lax.map(logp, candidates) - student[:, None]
    weights = jnp.where(jnp.isnan(weights), -jnp.inf, weights)
    pick = _another(for_picks, weights.reshape(-1, people), membership)
    picked, membership = jnp.divmod(pick, weights.shape[1])
    mean = logsumexp(weights, axis=0) - np.log(len(candidates))
    return jnp.take_along_axis(candidates, picked[None, None], 0)[0], membership, mean


def _another(key: Array, log_weights: Array, current: Array) -> Array:
    """Metropolised Gibbs (Liu 1996) along axis 0. It moves more often than a plain draw would."""

    def without(index: Array) -> Array:
        return jnp.where(jnp.arange(len(log_weights))[:, None] == index, -jnp.inf, log_weights)

    for_proposing, for_accepting = jax.random.split(key)
    proposed = jax.random.categorical(for_proposing, without(current), axis=0)
    chance = jnp.exp(logsumexp(without(current), 0) - logsumexp(without(proposed), 0))
    return jnp.where(jax.random.uniform(for_accepting, current.shape) < chance, proposed, current)
