"""Random-effects model comparison: how common each model is in the population.

Each person's model is a draw from frequencies with a flat Dirichlet prior (Stephan et al. 2009).
Exceedance is protected against the hypothesis that all are equally common (Rigoux et al. 2014).
Those papers use a variational approximation. Here the frequencies are integrated, with each
person's model summed out.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, gammaln, log_softmax, softmax

from cuebandit.inference import importance
from cuebandit.inference.weighted import summarise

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

    def log_shares(free: np.ndarray) -> np.ndarray:
        return log_softmax(np.vstack([free[:, 0], np.zeros(free.shape[-1])]), axis=0)

    def log_density(free: np.ndarray) -> np.ndarray:
        """Relative to all models being equally common."""
        logs = log_shares(free)
        parts = np.array_split(likelihood * models, -(-len(likelihood) // 100))
        people = sum(np.log(part @ np.exp(logs) + 1e-300).sum(axis=0) for part in parts)
        return (gammaln(models) + logs.sum(axis=0) + people)[None]

    counts = 1 + likelihood.sum(axis=0)
    rough = np.log(np.random.default_rng(0).gamma(counts, size=(2000, models)).T)
    rough = rough[:-1] - rough[-1]
    centre, spread = rough.mean(axis=1, keepdims=True), np.full((models - 1, 1), 2.0)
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
