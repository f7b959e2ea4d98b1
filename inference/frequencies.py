"""Random-effects model comparison: how common each model is in the population.

Each person's model is a draw from frequencies with a flat Dirichlet prior (Stephan et al. 2009).
Exceedance is protected against the hypothesis that all are equally common (Rigoux et al. 2014).
Those papers use a variational approximation. Here the frequencies are integrated, with each
person's model summed out.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, log_ndtr, ndtri_exp, softmax

from cuebandit.inference import importance
from cuebandit.inference.weighted import log_standard_normal, summarise

NO_MODEL = "none"
EFFORT = 20  # times the usual effective sample, for an error of at most 0.004 in a probability


def model_frequencies(evidence: pd.DataFrame, adequate: pd.Series) -> pd.DataFrame:
    """`evidence` is logs, person × model. People whom no model describes count as `NO_MODEL`."""
    if not adequate.all():
        evidence = evidence.where(adequate, -np.inf, axis=0)
        evidence[NO_MODEL] = np.where(adequate[evidence.index], -np.inf, 0)
    evidence = evidence.dropna()  # people with a fit that failed
    if min(evidence.shape) < 2:
        return pd.DataFrame()
    likelihood, models = softmax(evidence.to_numpy(), axis=1), evidence.shape[1]

    later = np.arange(models - 1, 0, -1)[:, None]  # how many models come after each

    def log_shares(free: np.ndarray) -> np.ndarray:
        """Each model breaks its share off what is left. On this scale the prior is standard normal,
        and the posterior nearly normal, however many models there are."""
        kept, nothing = log_ndtr(-free[:, 0]) / later, np.zeros((1, free.shape[-1]))
        taken = np.log(-np.expm1(np.minimum(kept, -1e-300)))
        return np.vstack([nothing, kept.cumsum(axis=0)]) + np.vstack([taken, nothing])

    def log_density(free: np.ndarray) -> np.ndarray:
        """Relative to all models being equally common."""
        shares = np.exp(log_shares(free))
        parts = np.array_split(likelihood * models, -(-len(likelihood) // 100))
        people = sum(np.log(part @ shares + 1e-300).sum(axis=0) for part in parts)
        return people + log_standard_normal(free)

    counts = 1 + likelihood.sum(axis=0)
    left = np.random.default_rng(0).gamma(counts, size=(2000, models)).T[::-1].cumsum(axis=0)[::-1]
    rough = -ndtri_exp(later * np.diff(np.log(left), axis=0))
    centre, spread = rough.mean(axis=1, keepdims=True), np.ones((models - 1, 1))
    # Its own stream: this is a sum over the evidence, and should not vary with the run's seed.
    found = importance.sample(log_density, centre, spread, np.random.default_rng(0), rough, EFFORT)
    if not found.settled.all():
        return pd.DataFrame()
    shares, all_equal = np.exp(log_shares(found.free)), expit(-found.log_evidence[0])
    exceedance = np.bincount(shares.argmax(axis=0), found.weights[0], models)
    summary = summarise(shares, found.weights)
    return pd.DataFrame(
        {
            "model": evidence.columns,
            "frequency": summary["mean"],
            "lower": summary["lower"],
            "upper": summary["upper"],
            "exceedance": exceedance,
            "protected_exceedance": (1 - all_equal) * exceedance + all_equal / models,
            "p_all_equal": all_equal,
        }
    )
