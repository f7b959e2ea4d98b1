"""Past the grid's reach: the marginal likelihood by importance sampling, with its error."""

import numpy as np

from cuebandit.inference.bandit.exact import Weighted
from cuebandit.inference.bandit.likelihood import Points, from_logits, log_joint
from cuebandit.inference.common import log_sum_exp, normalise
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic

POINTS = 4000
DEGREES_OF_FREEDOM = 4


def importance_sample(
    model: Heuristic, cell: Collapsed, draws: Points, rng: np.random.Generator
) -> Weighted:
    """The proposal is a Student t over logits, shaped like the draws. Its tails are heavier than
    any posterior's here, so the weights are bounded and the standard error can be trusted."""
    from scipy.stats import multivariate_t

    sample = np.array([p.to_logit(draws[name].ravel()) for name, p in model.continuous.items()])
    shape = np.cov(sample) + 1e-9 * np.eye(len(sample))
    proposal = multivariate_t(sample.mean(axis=1), shape, DEGREES_OF_FREEDOM)
    logits = proposal.rvs(POINTS, random_state=rng).reshape(POINTS, -1)
    log_weights = log_joint(model, cell, logits.T) - proposal.logpdf(logits)
    weights = normalise(log_weights)
    log_evidence = float(log_sum_exp(log_weights, 0) - np.log(POINTS))
    error = float(weights.std() * np.sqrt(POINTS))
    return Weighted(from_logits(model, logits.T), weights, log_evidence, error)
