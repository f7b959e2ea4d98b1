"""Past the grid's reach: adaptive importance sampling, which gives a posterior and its evidence.

Rounds of points shape a mixture of Student t distributions to the posterior (Cappé et al. 2008),
with the largest weights clipped while it is still far off (Koblents & Míguez 2015). The answer
comes only from points drawn once the mixture is fixed. It always includes wider copies of its
components and the starting distribution, so that no tail is missed and the weights stay bounded.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from cuebandit.inference.weighted import LogDensity, Weighted, effective_size

WANTED_ESS, ROUND = 1000, 512
HEAVIEST = 0.01  # the largest share of the weight that one point may have
MAX_ROUNDS = 600  # they take seconds, and the alternative is minutes of NUTS
MAX_COMPONENTS, DEGREES_OF_FREEDOM = 8, 6
# Shares of the points: the fitted components, the same widened, the broad cover and the start.
SHARES, WIDENED = (0.6, 0.3, 0.07, 0.03), 3.0


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray
    means: np.ndarray  # (component, parameter)
    roots: np.ndarray  # of the scale matrices

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        sizes = rng.multinomial(count, self.shares)
        stretch = np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, count))
        noise = np.split(rng.normal(size=(self.means.shape[1], count)) * stretch, sizes.cumsum(), 1)
        parts = zip(self.means, self.roots, noise, strict=False)
        return np.hstack([mean[:, None] + root @ own for mean, root, own in parts])

    def densities(self, points: np.ndarray) -> np.ndarray:
        """(component, point), each times its share."""
        dimensions, power = len(points), (DEGREES_OF_FREEDOM + len(points)) / 2
        standard = np.linalg.inv(self.roots) @ (points - self.means[..., None])
        constant = gammaln(power) - gammaln(DEGREES_OF_FREEDOM / 2)
        height = np.exp(constant) / (np.pi * DEGREES_OF_FREEDOM) ** (dimensions / 2)
        height *= self.shares / np.linalg.det(self.roots)
        return (
            height[:, None] * (1 + np.square(standard).sum(axis=1) / DEGREES_OF_FREEDOM) ** -power
        )


def sample(
    log_density: LogDensity,
    centre: np.ndarray,
    spread: np.ndarray,
    rng: np.random.Generator,
    guide: np.ndarray | None = None,
    scale: int = 1,
) -> Weighted:
    """For one cell. `guide` is draws from a sampler (parameter, draw), to start from instead.
    `scale` multiplies the effort, and the effective sample size."""
    start = Mixture(np.ones(1), centre.T, np.diag(spread[:, 0])[None])
    mixture = start if guide is None else fitted_mixture(guide, np.ones(guide.shape[1]), start, rng)
    rounds: list[tuple[np.ndarray, np.ndarray]] = []
    fixed_since = 0
    for done in range(1, MAX_ROUNDS + 1):
        points = mixture.draw(ROUND * scale, rng)
        parts = np.array_split(points, scale, axis=1)
        log_proposal = np.log(np.hstack([mixture.densities(x).sum(axis=0) for x in parts]))
        rounds.append((points, log_density(points[:, None])[0] - log_proposal))
        points, logs = map(np.hstack, zip(*rounds[fixed_since:], strict=True))
        weights = softmax(logs)
        ess = effective_size(weights)
        settled = ess >= WANTED_ESS * scale and weights.max() <= HEAVIEST / scale
        if settled:
            break
        if ess / len(weights) < 2.5 / (4 + done):  # ask less of a posterior that resists
            mixture, fixed_since = _adapted(rounds, start, rng), done
    log_evidence = logs.max() - np.log(weights.max() * len(weights))
    facts = (log_evidence, weights.std() * np.sqrt(len(weights)), settled)
    return Weighted(points[:, None], weights[None], *map(np.atleast_1d, facts))


def _adapted(
    rounds: list[tuple[np.ndarray, np.ndarray]], start: Mixture, rng: np.random.Generator
) -> Mixture:
    points, logs = map(np.hstack, zip(*rounds[-8:], strict=True))
    order = np.argsort(-logs)
    weights = np.exp(np.minimum(logs[order] - logs[order[16 + 5 * len(points)]], 0))
    return fitted_mixture(points[:, order[weights > 0.003]], weights[weights > 0.003], start, rng)


def fitted_mixture(
    points: np.ndarray, weights: np.ndarray, start: Mixture, rng: np.random.Generator
) -> Mixture:
    """By expectation–maximisation, each component shrunk a little towards the whole."""
    dimensions, ess = len(points), effective_size(weights)
    weights = weights * ess / weights.sum()
    centre = points @ weights / ess
    whole = np.cov(points, aweights=weights, bias=True) + 1e-10 * np.eye(dimensions)
    cover = np.linalg.cholesky(whole)
    count = int(np.clip(ess / (4 * dimensions + dimensions**2 / 2), 1, MAX_COMPONENTS))
    seeds = points.T[rng.choice(len(weights), count, p=weights / ess)]
    mixture = Mixture(np.full(count, 1 / count), seeds, np.tile(0.7 * cover, (count, 1, 1)))
    for _ in range(6 if count > 1 else 1):
        owned = mixture.densities(points)
        owned *= weights / owned.sum(axis=0)
        mass = owned.sum(axis=1) + 1e-9
        means = owned @ points.T / mass[:, None]
        gaps = points - means[..., None]
        scatter = (gaps * owned[:, None]) @ gaps.swapaxes(1, 2) + whole * dimensions / 2
        scales = 0.85 * scatter / (mass + dimensions / 2)[:, None, None]
        mixture = Mixture(mass / mass.sum(), means, np.linalg.cholesky(scales))
    return Mixture(
        np.r_[np.outer(SHARES[:2], mixture.shares).ravel(), SHARES[2:]],
        np.vstack([mixture.means, mixture.means, centre, start.means]),
        np.vstack([mixture.roots, WIDENED * mixture.roots, 1.5 * cover[None], start.roots]),
    )
