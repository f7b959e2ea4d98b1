"""Random-effects model comparison: how common each model is in the population.

Each person's model is a draw from frequencies with a flat Dirichlet prior (Stephan et al. 2009).
Exceedance is protected against the hypothesis that all are equally common (Rigoux et al. 2014).
Those papers use a variational approximation. Here a particle filter over the Dirichlet's counts
gives the posterior and its marginal likelihood, to within Monte Carlo error.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from cuebandit.inference.common import TAILS, normalise

PARTICLES = 50_000


def model_frequencies(comparison: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    ranked = comparison[comparison["ranked"]]
    evidence = ranked.pivot_table("log_evidence", "participant", "model", sort=False)
    evidence = evidence.dropna()  # people with a fit that failed
    models = evidence.shape[1]
    counts, log_bayes_factor = np.ones((PARTICLES, models)), 0.0
    for own in rng.permutation(normalise(evidence.to_numpy(), axis=1)):
        joint = np.cumsum(counts * own)  # over particle × this person's model
        log_bayes_factor += np.log(joint[-1] / counts.sum() * models)
        strata = (np.arange(PARTICLES) + rng.random(PARTICLES)) / PARTICLES * joint[-1]
        particle, model = np.divmod(np.searchsorted(joint, strata), models)
        counts = counts[particle] + np.eye(models)[model]
    draws = rng.gamma(counts)
    draws /= draws.sum(axis=1, keepdims=True)
    exceedance = np.bincount(draws.argmax(axis=1), minlength=models) / PARTICLES
    all_equal, (lower, upper) = expit(-log_bayes_factor), np.quantile(draws, TAILS, axis=0)
    return pd.DataFrame(
        {
            "model": evidence.columns,
            "frequency": counts.mean(axis=0) / counts[0].sum(),
            "lower": lower,
            "upper": upper,
            "exceedance": exceedance,
            "protected_exceedance": (1 - all_equal) * exceedance + all_equal / models,
            "p_all_equal": all_equal,
        }
    )
