"""The fast sampler for pooled models: BlackJAX's HMC in guided coordinates.

People are independent given the population. So between HMC moves everyone is also offered fresh
offsets from a heavy-tailed distribution, all in one pass, and each picks on their own.

Where people fall into classes, each class has its own guide, and every offset is offered in every
class. So a person who changes class lands where that class's parameters fit them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from blackjax.adaptation.step_size import dual_averaging_adaptation

from cuebandit.datasets.errors import InputError
from cuebandit.inference import trajectory
from cuebandit.inference.common import CHAINS
from cuebandit.inference.guide import Array, Data, Density, Given, Guide
from cuebandit.inference.offers import offered_afresh
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.sampler import BY_CLASS, BY_PERSON, STATS, Effort, Trace
from cuebandit.inference.tuning import fitted_guides, fitted_scale, slowness
from cuebandit.models.tracing import jit

ROUND, REPORT = 10, 100  # iterations in one compiled call, and between reports of progress
WINDOWS = (0.05, 0.1, 0.15, 0.25, 0.45, 0.85)  # shares of the tuning after which it is refitted
# Windows in which only people move. Until they fit, a spread would collapse to 0 and may stick.
STILL = 2
CONFINED = 5  # windows in which people stay in their first classes, so that each gets a guide
DURATION, MAX_STEPS = 2.0, 128  # of a trajectory: the least on average, and the most
CLOSE = 1e-5  # single precision's error, as a share of the log probability
# This gives steadier step sizes than the usual gamma, which suits windows so short.
start_step, tune_step, _ = dual_averaging_adaptation(0, gamma=0.2)
PLACE, EVIDENCE = ("shared", "z", "membership"), (BY_PERSON, BY_CLASS)

type Seen = dict[str, np.ndarray]  # (chain, iteration, ...)


class Chain(NamedTuple):
    shared: Array
    z: Array
    membership: Array
    step: Any  # BlackJAX's state for tuning the step size
    key: Array


class Tuning(NamedTuple):
    guides: Guide  # with a first axis for the class
    scale: Array  # a root of the covariance of `shared`
    target_accept: float
    max_steps: int
    confined: bool = True
    duration: float = DURATION
    step_size: float = 0.0  # while this is 0, each chain tunes its own


class Guided:
    """Compiled once, to be sampled with any data of the same shape."""

    def __init__(self, density: Density) -> None:
        self.density = density
        self.steer(single=True)

    def steer(self, single: bool) -> None:
        """Slopes in single precision are faster, and serve unless a model's numbers are extreme."""
        self.single, self.compiled = single, False
        self.advance = jit(partial(_round, self.density, single))

    def runs(
        self,
        seed: int,
        data: Mapping[str, np.ndarray],
        progress: Callable[[float], None],
        last_target: float = 0,
    ) -> "Runs":
        return Runs(self, seed, self.density.arrays(data), progress, last_target)

    def moved(
        self, chains: list[Chain], tuning: Tuning, data: Data, iterations: int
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

    def tuned(self, effort: Effort, seed: int, data: Data) -> tuple[list[Chain], Tuning]:
        density, rng, step = self.density, np.random.default_rng(seed), 0.1
        tuning = _untuned(density, effort.target_accept)
        chains = [
            Chain(
                density.start + density.jitter * rng.uniform(-1, 1, density.size),
                rng.normal(0, 0.5, density.shape),
                (np.arange(density.people) + chain) % density.classes,
                None,
                rng.integers(2**32, size=2, dtype=np.uint32),
            )
            for chain in range(CHAINS)
        ]
        ends = np.round(np.r_[0, WINDOWS, 1] * effort.tune / ROUND).astype(int) * ROUND
        for window, length in enumerate(np.diff(ends).clip(ROUND)):
            fresh = jax.tree.map(np.asarray, start_step(step))._replace(mu=np.log(step))
            chains, seen = self.moved(
                [x._replace(step=fresh) for x in chains], tuning, data, length
            )
            close = abs(seen["error"]) < CLOSE * (1 + abs(seen["lp"]))
            if self.single and window and close.mean() < 0.9:
                self.steer(single=False)
                return self.tuned(effort, seed, data)
            if window and np.isinf(seen["error"]).all():
                raise InputError(
                    "Pooling needs the model's slope, and that is not a number. Look for a root, a "
                    "power or a log of 0, and add a little to it, as in (value + 1e-9) ** power."
                )
            step = float(np.exp(np.mean([chain.step.log_step_size_avg for chain in chains])))
            if window < len(WINDOWS):
                settled = {name: x[:, length // 5 :] for name, x in seen.items()}
                tuning = _retuned(density, tuning, settled, window + 1)
        # Chains may hold a spread under opposite signs, which is no distance to cross.
        shared = settled["shared"] - settled["shared"].mean(axis=1, keepdims=True)
        duration = DURATION * slowness(shared, settled["free"])
        return chains, tuning._replace(step_size=step, max_steps=MAX_STEPS, duration=duration)


def _untuned(density: Density, target_accept: float) -> Tuning:
    flat = np.zeros((density.classes, len(density.no_nudge), *density.no_nudge.shape))
    still = 1e-6 * np.eye(density.size)  # on this scale the population hardly moves
    return Tuning(Guide(flat, flat[:, 0]), still, target_accept, max_steps=4)


def _retuned(density: Density, tuning: Tuning, seen: Seen, window: int) -> Tuning:
    """For this window, from what was `seen` in the last."""
    free, slopes, membership = (np.vstack(list(seen[x])) for x in ("free", "by_free", "membership"))
    if window > STILL:
        tuning = tuning._replace(scale=fitted_scale(seen["shared"], seen["by_shared"]))
    elif window == STILL:
        tuning = tuning._replace(scale=0.1 * np.eye(density.size))
    return tuning._replace(
        guides=fitted_guides(free, slopes, membership[:, density.person], tuning.guides),
        max_steps=min(2 * tuning.max_steps, MAX_STEPS),  # long ones are wasted until it fits
        confined=window < CONFINED,
    )


@dataclass
class Runs:
    """A longer run takes up the chains where the last one stopped. One with a higher target
    acceptance keeps their tuning, and collects afresh with smaller steps. So below the
    `last_target`, a run ends at its first divergence."""

    sampler: Guided
    seed: int
    data: Data
    progress: Callable[[float], None]
    last_target: float
    tuning: Tuning | None = None
    chains: list[Chain] = field(default_factory=list)
    parts: list[Seen] = field(default_factory=list)

    def __call__(self, effort: Effort) -> Trace:
        tuning, total = self._tuned_for(effort), effort.iterations
        while (done := len(self.parts) * REPORT) < total:
            self.progress((effort.tune + done) / (effort.tune + total))
            self.chains, seen = self.sampler.moved(self.chains, tuning, self.data, REPORT)
            self.parts.append({name: seen[name] for name in (*PLACE, *EVIDENCE, "retried", *STATS)})
            if seen["diverging"].any() and effort.target_accept < self.last_target:
                return Trace({}, int(seen["diverging"].sum()), effort)
        seen = {name: np.concatenate([x[name] for x in self.parts], 1) for name in self.parts[0]}
        kept = {name: x[:, effort.kept] for name, x in seen.items()}
        draws = self.sampler.density.nodes(*(kept[name] for name in PLACE))
        draws |= {name: kept[name] for name in EVIDENCE}
        divergences, retries = (int(seen[name].sum()) for name in ("diverging", "retried"))
        return Trace(draws, divergences, effort, {n: kept[n] for n in STATS}, retries)

    def _tuned_for(self, effort: Effort) -> Tuning:
        if not self.tuning:
            self.chains, self.tuning = self.sampler.tuned(effort, self.seed, self.data)
        if (target := effort.target_accept) != self.tuning.target_accept:
            smaller = np.sqrt((1 - target) / (1 - self.tuning.target_accept))
            step_size, self.parts = self.tuning.step_size * smaller, []
            self.tuning = self.tuning._replace(target_accept=target, step_size=step_size)
            if target >= self.last_target and self.sampler.single:  # in case that was the cause
                self.sampler.steer(single=False)
        return self.tuning


def _round(
    density: Density, single: bool, chain: Chain, tuning: Tuning, data: Data
) -> tuple[Chain, Any]:
    precisions, unscale = jax.vmap(density.spread_out)(tuning.guides), jnp.linalg.inv(tuning.scale)
    classes = jnp.arange(density.classes)[:, None].repeat(density.people, axis=1)

    def in_each_class(shared: Array) -> Given:
        return jax.vmap(partial(density.given, shared))(tuning.guides, precisions)

    def iteration(carried: tuple[Chain, Given], _: None) -> tuple[tuple[Chain, Given], dict]:
        chain, givens = carried
        key, for_people, for_length, for_move = jax.random.split(chain.key, 4)

        def by_class(offset: Array) -> Array:
            def logp(own: tuple[Given, Array]) -> Array:
                given, membership = own
                _, people = density.logp(chain.shared, given.z(offset), membership, data)
                return people + given.log_jacobian

            barred = jnp.logical_and(tuning.confined, classes != chain.membership)
            return jnp.where(barred, -jnp.inf, jax.lax.map(logp, (givens, classes)))

        offset = _own(chain.membership, jax.vmap(lambda given: given.offset(chain.z))(givens))
        offset, membership, evidence = offered_afresh(
            for_people, offset, chain.membership, by_class
        )
        guide = Guide(*(_own(membership[density.person], x) for x in tuning.guides))
        precision = _own(membership[:, None, None], precisions)

        def joint(position: tuple[Array, Array], nudge: Array = 0, single: bool = False) -> Array:
            shared = tuning.scale @ position[0]
            given = density.given(shared, guide, precision)
            z = given.z(position[1])
            prior, people = density.logp(shared, z, membership, data, nudge, single)
            return prior + (people + given.log_jacobian).sum()

        size = jnp.where(tuning.step_size, tuning.step_size, jnp.exp(chain.step.log_step_size))
        duration, shorter = jax.random.uniform(for_length, (2,), minval=0.5, maxval=1.5)
        size *= jnp.minimum(shorter, 1)  # some small steps free a chain from a tight corner
        moved = trajectory.move(
            for_move,
            (unscale @ chain.shared, offset),
            density.no_nudge,
            joint,
            partial(joint, single=single),
            size,
            jnp.minimum(jnp.ceil(tuning.duration * duration / size), tuning.max_steps).astype(int),
            retry=tuning.step_size > 0,
        )
        shared = tuning.scale @ moved.position[0]
        givens = in_each_class(shared)
        z = _own(membership, jax.vmap(lambda given: given.z(moved.position[1]))(givens))
        seen = {
            "shared": shared,
            "z": z.astype("float32"),
            "membership": membership,
            "by_shared": moved.slopes[0][0] @ unscale,
            "free": density.free(shared, z),
            "by_free": moved.slopes[1],
            "error": jnp.where(jnp.isfinite(moved.slopes[1]).all(), moved.steering_error, jnp.inf),
            BY_PERSON: jax.nn.logsumexp(evidence, 0, 1 / density.classes).astype("float32"),
            BY_CLASS: (evidence - evidence.mean(axis=0)).astype("float32"),
            "retried": moved.retried,
            "diverging": moved.diverging,
            "energy": moved.energy,
            "lp": moved.logp,
        }
        step = tune_step(chain.step, moved.first_chance - tuning.target_accept)
        return (Chain(shared, z, membership, step, key), givens), seen

    (chain, _), seen = jax.lax.scan(iteration, (chain, in_each_class(chain.shared)), length=ROUND)
    return chain, seen


def _own(membership: Array, by_class: Array) -> Array:
    """From the first axis, each element's own class."""
    return jax.lax.select_n(jnp.broadcast_to(membership, by_class.shape[1:]), *by_class)
