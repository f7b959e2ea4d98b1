"""The fast sampler for pooled models: BlackJAX's HMC in guided coordinates.

People are independent given the population. So between HMC moves everyone is also offered fresh
offsets from a heavy-tailed distribution, all in one pass, and each picks on their own.
"""

from collections.abc import Callable, Mapping
from functools import partial
from math import lgamma
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.step_size import dual_averaging_adaptation
from blackjax.mcmc.hmc import HMCState

from cuebandit.inference import trajectory
from cuebandit.inference.common import CHAINS
from cuebandit.inference.guide import Array, Density, Guide
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.sampler import BY_PERSON, STATS, Effort, Trace
from cuebandit.inference.tuning import fitted_guide, fitted_scale, slowness
from cuebandit.models.symbolic import jit

ROUND, REPORT = 10, 100  # iterations in one compiled call, and between reports of progress
WINDOWS = (0.05, 0.1, 0.15, 0.25, 0.45, 0.85)  # shares of the tuning after which it is refitted
DURATION, MAX_STEPS = 2.0, 128  # of a trajectory: the least on average, and the most
OFFERS, DEGREES_OF_FREEDOM = 3, 4
# This gives steadier step sizes than the usual gamma, which suits windows so short.
start_step, tune_step, _ = dual_averaging_adaptation(0, gamma=0.2)

type Seen = dict[str, np.ndarray]  # (chain, iteration, ...)


class Chain(NamedTuple):
    shared: Array
    z: Array
    step: Any  # BlackJAX's state for tuning the step size
    key: Array


class Tuning(NamedTuple):
    guide: Guide
    scale: Array  # a root of the covariance of `shared`
    target_accept: float
    max_steps: int
    duration: float = DURATION
    step_size: float = 0.0  # while this is 0, each chain tunes its own


class Guided:
    """Compiled once, to be sampled with any data of the same shape."""

    def __init__(self, density: Density) -> None:
        self.density, self.advance = density, jit(partial(_round, density))
        self.compiled = False

    def runs(
        self,
        seed: int,
        data: Mapping[str, np.ndarray],
        progress: Callable[[float], None],
        last_target: float = 0,
    ) -> Callable[[Effort], Trace]:
        """A longer run takes up the chains where the last one stopped. One with a higher target
        acceptance keeps their tuning, and collects afresh with smaller steps. So below the
        `last_target`, a run ends at its first divergence."""
        arrays, chains, tuned, parts = (
            self.density.arrays(data),
            list[Chain](),
            list[Tuning](),
            list[Seen](),
        )

        def run(effort: Effort) -> Trace:
            if not tuned:
                chains[:], first = self._tuned(effort, seed, arrays)
                tuned.append(first)
            tuning, total = tuned[0], effort.iterations
            if effort.target_accept != tuning.target_accept:
                smaller = np.sqrt((1 - effort.target_accept) / (1 - tuning.target_accept))
                tuning = tuned[0] = tuning._replace(
                    target_accept=effort.target_accept, step_size=tuning.step_size * smaller
                )
                parts.clear()
            while (done := len(parts) * REPORT) < total:
                progress((effort.tune + done) / (effort.tune + total))
                chains[:], seen = self._moved(chains, tuning, arrays, REPORT)
                parts.append(
                    {name: seen[name] for name in ("shared", "z", "retried", BY_PERSON, *STATS)}
                )
                if seen["diverging"].any() and effort.target_accept < last_target:
                    return Trace({}, int(seen["diverging"].sum()), effort)
            seen = {name: np.concatenate([x[name] for x in parts], 1) for name in parts[0]}
            kept = {name: x[:, effort.kept] for name, x in seen.items()}
            draws = self.density.nodes(kept["shared"], kept["z"]) | {BY_PERSON: kept[BY_PERSON]}
            divergences, retries = (int(seen[name].sum()) for name in ("diverging", "retried"))
            return Trace(draws, divergences, effort, {n: kept[n] for n in STATS}, retries)

        return run

    def _moved(
        self, chains: list[Chain], tuning: Tuning, data: list[Array], iterations: int
    ) -> tuple[list[Chain], Seen]:
        def move(chain: Chain) -> tuple[Chain, Seen]:
            rounds = []
            for _ in range(iterations // ROUND):
                chain, seen = self.advance(chain, tuning, data)
                rounds.append(jax.device_get(seen))
            return jax.device_get(chain), jax.tree.map(lambda *x: np.concatenate(x), *rounds)

        tuning = jax.tree.map(lambda x: jax.device_put(np.asarray(x, float)), tuning)
        moved = [] if self.compiled else [move(chains[0])]  # or each thread would compile it
        moved += in_threads(move, chains[len(moved) :])
        self.compiled = True
        return [x[0] for x in moved], jax.tree.map(lambda *x: np.stack(x), *(x[1] for x in moved))

    def _tuned(self, effort: Effort, seed: int, data: list[Array]) -> tuple[list[Chain], Tuning]:
        density, rng = self.density, np.random.default_rng(seed)
        count, cells = density.no_nudge.shape
        flat = Guide(np.zeros((count, count, cells)), np.zeros((count, cells)))
        tuning, step = Tuning(flat, 0.1 * np.eye(density.size), effort.target_accept, 4), 0.1
        chains = [
            Chain(
                density.start + density.jitter * rng.uniform(-1, 1, density.size),
                rng.normal(0, 0.5, density.shape),
                None,
                rng.integers(2**32, size=2, dtype=np.uint32),
            )
            for _ in range(CHAINS)
        ]
        ends = np.round(np.r_[0, WINDOWS, 1] * effort.tune / ROUND).astype(int) * ROUND
        for window, length in enumerate(np.diff(ends).clip(ROUND)):
            fresh = jax.tree.map(np.asarray, start_step(step))._replace(mu=np.log(step))
            chains, seen = self._moved(
                [x._replace(step=fresh) for x in chains], tuning, data, length
            )
            step = float(np.exp(np.mean([chain.step.log_step_size_avg for chain in chains])))
            if window < len(WINDOWS):
                settled = {name: x[:, length // 5 :] for name, x in seen.items()}
                tuning = Tuning(
                    fitted_guide(*(np.vstack(list(settled[x])) for x in ("free", "by_free"))),
                    fitted_scale(settled["shared"], settled["by_shared"]),
                    effort.target_accept,
                    min(2 * tuning.max_steps, MAX_STEPS),  # long ones are wasted until it fits
                )
        # Chains may hold a spread under opposite signs, which is no distance to cross.
        shared = settled["shared"] - settled["shared"].mean(axis=1, keepdims=True)
        duration = DURATION * slowness(shared, settled["free"])
        return chains, tuning._replace(step_size=step, max_steps=MAX_STEPS, duration=duration)


def _round(density: Density, chain: Chain, tuning: Tuning, data: list[Array]) -> tuple[Chain, Any]:
    precision, unscale = density.spread_out(tuning.guide), jnp.linalg.inv(tuning.scale)

    @jax.jit
    def joint(position: tuple[Array, Array], nudge: Array) -> tuple[Array, Array]:
        shared = tuning.scale @ position[0]
        given = density.given(shared, tuning.guide, precision)
        prior, people, free = density.logp(shared, given.z(position[1]), data, nudge)
        return prior + (people + given.log_jacobian).sum(), free

    def iteration(carried: tuple[Chain, Any], _: None) -> tuple[tuple[Chain, Any], dict]:
        chain, given = carried
        key, for_people, for_length, for_move = jax.random.split(chain.key, 4)

        def by_person(offset: Array) -> Array:
            own = density.logp(chain.shared, given.z(offset), data, density.no_nudge)[1]
            return own + given.log_jacobian

        offset, evidence = _offered_afresh(for_people, given.offset(chain.z), by_person)
        position = (unscale @ chain.shared, offset)
        (logp, free), (gradient, by_free) = jax.value_and_grad(joint, (0, 1), has_aux=True)(
            position, density.no_nudge
        )
        size = jnp.where(tuning.step_size, tuning.step_size, jnp.exp(chain.step.log_step_size))
        duration, shorter = jax.random.uniform(for_length, (2,), minval=0.5, maxval=1.5)
        size *= jnp.minimum(shorter, 1)  # some small steps free a chain from a tight corner
        state, energy, chance, retried, diverging = trajectory.move(
            for_move,
            HMCState(position, logp, gradient),
            lambda position: joint(position, density.no_nudge)[0],
            size,
            jnp.minimum(jnp.ceil(tuning.duration * duration / size), tuning.max_steps).astype(int),
            retry=tuning.step_size > 0,
        )
        shared = tuning.scale @ state.position[0]
        given = density.given(shared, tuning.guide, precision)
        z = given.z(state.position[1])
        seen = {
            "shared": shared,
            "z": z.astype("float32"),
            "by_shared": state.logdensity_grad[0] @ unscale,
            "free": free,
            "by_free": by_free,
            BY_PERSON: evidence.astype("float32"),
            "retried": retried,
            "diverging": diverging,
            "energy": energy,
            "lp": state.logdensity,
        }
        step = tune_step(chain.step, chance - tuning.target_accept)
        return (Chain(shared, z, step, key), given), seen

    first = (chain, density.given(chain.shared, tuning.guide, precision))
    (chain, _), seen = jax.lax.scan(iteration, first, length=ROUND)
    return chain, seen


def _offered_afresh(
    key: Array, offset: Array, logp: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Each person's pick, by importance weight, among their offset and some from a Student t. That
    leaves the posterior unchanged (Andrieu et al. 2010). The mean weight estimates the probability
    of the person's data given the population, and its reciprocal is unbiased."""
    for_offers, for_picks = jax.random.split(key)
    size, people = offset.shape
    noise = jax.random.normal(for_offers, (OFFERS, size + DEGREES_OF_FREEDOM, people))
    offers = noise[:, :size] * jax.lax.rsqrt(jnp.square(noise[:, size:]).mean(1, keepdims=True))
    candidates, power = jnp.concatenate([offset[None], offers]), (size + DEGREES_OF_FREEDOM) / 2
    peak = lgamma(power) - lgamma(power - size / 2) - size / 2 * np.log(np.pi * DEGREES_OF_FREEDOM)
    student = peak - power * jnp.log1p(jnp.square(candidates).sum(axis=1) / DEGREES_OF_FREEDOM)
    weights = jax.lax.map(logp, candidates) - student
    weights = jnp.where(jnp.isnan(weights), -jnp.inf, weights)
    picked = jax.random.categorical(for_picks, weights, axis=0)
    mean = jax.nn.logsumexp(weights, axis=0) - np.log(len(candidates))
    return jnp.take_along_axis(candidates, picked[None, None], 0)[0], mean
