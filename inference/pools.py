"""The posterior of a chain of strategies that each have their own parameters.

Each strategy's prior is stood in for by a *pool* of weighted points, at which its likelihood of
every step is worked out once. Given a path, the strategies' posteriors over their pools are then
independent and exact. A mixture of those, over likely paths, proposes a point from every pool, and
the forward algorithm weighs it (Celeux, Marin & Robert 2006). The likelihood is let in by degrees,
while the paths and the pools close in on the posterior. The answer comes only from later rounds.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from cuebandit.inference.importance import Mixture, fitted_mixture
from cuebandit.inference.weighted import effective_size, log_standard_normal, pick
from cuebandit.models.priors import Continuous
from cuebandit.models.switching import draw_paths, forward

type Points = dict[str, np.ndarray]

POOL, PATHS, DRAWS, RATES = 1024, 96, 512, 128
WANTED_ESS, POOL_ESS, MAX_ROUNDS = 400, 100, 60
FROM_PRIOR = 0.25  # of a pool, so that a strategy that is never used keeps its prior
SELDOM = 0.05  # a strategy that is in fewer of the paths keeps the pool that it has
FIRST_WORTH, GROWTH = 8.0, 1.8  # the trials that the likelihood counts as, in the first round on


@dataclass(frozen=True)
class Strategy:
    priors: Mapping[str, Continuous]
    level_prior: np.ndarray  # of the combinations of its discrete parameters
    log_likelihood: Callable[[Points, np.ndarray], np.ndarray]  # and levels, to (step, point)


@dataclass(frozen=True)
class Pool:
    normal: np.ndarray  # (parameter, point), on the scale where the prior is standard normal
    values: Points
    level: np.ndarray
    log_prior: np.ndarray  # weights that sum to 1
    log_likelihood: np.ndarray

    @classmethod
    def drawn(
        cls,
        strategy: Strategy,
        rng: np.random.Generator,
        like: "tuple[Pool, np.ndarray] | None" = None,
    ) -> "Pool":
        """From the prior, and around the weighted points of an earlier pool."""
        dimensions, chances = len(strategy.priors), strategy.level_prior
        if not dimensions:
            normal, level, logs = (
                np.zeros((0, len(chances))),
                np.arange(len(chances)),
                np.log(chances),
            )
        else:
            size = POOL * (1 + (dimensions > 1))
            normal, logs = rng.normal(size=(dimensions, size)), np.zeros(size)
            level = rng.choice(len(chances), size, p=chances)
            if like:
                (old, weights), rest = like, int(size * (1 - FROM_PRIOR))
                kept = weights > 0.01 * weights.mean()
                start = Mixture(np.ones(1), np.zeros((1, dimensions)), np.eye(dimensions)[None])
                mixture = fitted_mixture(old.normal[:, kept], weights[kept], start, rng)
                shares = 0.9 * np.bincount(old.level, weights, len(chances)) + 0.1 * chances
                normal[:, :rest] = mixture.draw(rest, rng).clip(-30, 30)
                level[:rest] = rng.choice(len(chances), rest, p=shares / shares.sum())
                own = np.log(mixture.densities(normal).sum(axis=0) * shares[level] / chances[level])
                prior = log_standard_normal(normal)
                logs = -np.logaddexp(np.log(FROM_PRIOR), np.log(1 - FROM_PRIOR) + own - prior)
        shares = ndtr(normal).clip(1e-9, 1 - 1e-9)
        values = {
            n: p.quantile(x) for (n, p), x in zip(strategy.priors.items(), shares, strict=True)
        }
        logs = logs - logsumexp(logs)
        return cls(normal, values, level, logs, strategy.log_likelihood(values, level))


@dataclass(frozen=True)
class Chain:
    """Equally weighted draws, and the evidence."""

    pools: Sequence[Pool]
    points: np.ndarray  # (strategy, draw): places in the pools
    rate: np.ndarray
    log_evidence: float
    log_evidence_se: float
    ess: float
    settled: bool

    @property
    def log_likelihood(self) -> np.ndarray:
        return _by_step(self.pools, self.points)


def _by_step(pools: Sequence[Pool], points: np.ndarray) -> np.ndarray:
    return np.stack([own.log_likelihood[:, x] for own, x in zip(pools, points, strict=True)], 1)


def integrate(
    strategies: Sequence[Strategy], rate_prior: Continuous, trials: int, rng: np.random.Generator
) -> Chain:
    """`trials` is how many choices all the steps hold."""
    pools = [Pool.drawn(strategy, rng) for strategy in strategies]
    steps, count = len(pools[0].log_likelihood), len(pools)
    normal = np.linspace(-5, 6, RATES)
    rates = rate_prior.quantile(ndtr(normal)).clip(1e-12, 1 - 1e-12)
    grid = (rates, -(normal**2) / 2 - logsumexp(-(normal**2) / 2))
    staying = np.tile(np.arange(count), (steps, 1))  # always among the paths that propose
    paths, worth = staying, FIRST_WORTH
    rounds: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    for _ in range(MAX_ROUNDS):
        power, worth = min(worth / trials, 1), worth * GROWTH
        points, rate, log_ratio = _proposed(pools, grid, np.hstack([paths, staying]), power, rng)
        logs, beliefs = forward(power * _by_step(pools, points), rate)
        logs += log_ratio
        # Clipping the heaviest keeps the paths varied while the proposal is still far off.
        likely = _resampled(np.minimum(logs, np.sort(logs)[-PATHS // 8]), PATHS, rng)
        paths = draw_paths(beliefs[..., likely], rate[likely], rng)
        use = {i: (paths == i).any(axis=0).mean() for i, x in enumerate(strategies) if x.priors}
        learned = {i: _given_use(pools[i], paths == i, power) for i in use if use[i] > SELDOM}
        if thin := [index for index, x in learned.items() if effective_size(x) < POOL_ESS]:
            for index in thin:
                pools[index] = Pool.drawn(strategies[index], rng, (pools[index], learned[index]))
            rounds.clear()
        elif power == 1:
            rounds.append((points, rate, logs))
            if len(rounds) > 1 and effective_size(softmax(_later(rounds)[2])) >= WANTED_ESS:
                break
    if len(rounds) < 2:
        return Chain(pools, points * 0, rate, np.nan, np.nan, 0, False)
    points, rate, logs = _later(rounds)
    ess, kept = float(effective_size(softmax(logs))), _resampled(logs, 2 * DRAWS, rng)
    of_pools = sum(use[i] ** 2 * (1 / effective_size(x) + 1 / POOL) for i, x in learned.items())
    evidence, error = logsumexp(logs) - np.log(len(logs)), np.sqrt(1 / ess + of_pools)
    return Chain(pools, points[:, kept], rate[kept], evidence, error, ess, ess >= WANTED_ESS / 4)


def _later(rounds: Sequence[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    """Without the first quarter, whose proposals were still settling."""
    return list(map(np.hstack, zip(*rounds[1 + len(rounds) // 4 :], strict=True)))


def _resampled(logs: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    chance = (np.arange(count) + rng.random()) / count
    return pick(softmax(logs)[None], np.zeros(count, int), chance)


def _proposed(
    pools: Sequence[Pool],
    grid: tuple[np.ndarray, np.ndarray],
    paths: np.ndarray,
    power: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Places in the pools, switch rates, and the log of their prior over their proposal."""
    (rates, rate_prior), changes = grid, (np.diff(paths, axis=0) != 0).sum(axis=0)[:, None]
    factors = [
        (power * (paths == index).T @ own.log_likelihood, own.log_prior)
        for index, own in enumerate(pools)
    ]
    stays = len(paths) - 1 - changes
    factors.append((changes * np.log(rates) + stays * np.log1p(-rates), rate_prior))
    source, places, gain = rng.integers(paths.shape[1], size=DRAWS), [], 0
    for likelihood, prior in factors:
        joint = likelihood + prior
        top = joint.max(axis=1, keepdims=True)
        shares = np.exp(joint - top)
        total = shares.sum(axis=1, keepdims=True)
        places.append(pick(shares / total, source, rng.random(DRAWS)))
        gain += likelihood[:, places[-1]] - top - np.log(total)
    return np.array(places[:-1]), rates[places[-1]], np.log(len(changes)) - logsumexp(gain, axis=0)


def _given_use(pool: Pool, used: np.ndarray, power: float) -> np.ndarray:
    """The pool's posterior weights, over those of the paths (step, path) that use it."""
    joint = power * used[:, used.any(axis=0)].T @ pool.log_likelihood + pool.log_prior
    return softmax(joint, axis=1).mean(axis=0)
