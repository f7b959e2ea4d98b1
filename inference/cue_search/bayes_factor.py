"""The one-sided paired Bayesian t-test, with the default Cauchy prior on the effect size."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp

SCALE = 0.707
Student = stats.make_distribution(stats.t)  # unlike stats.t, its log tail never underflows


def paired_test(lower: np.ndarray, higher: np.ndarray) -> dict[str, float]:
    """Evidence that `lower` has the lower mean, against no difference. NaN without spread."""
    gap, pairs = higher - lower, len(lower)
    varies = np.ptp(gap) > 1e-12
    t = gap.mean() / gap.std(ddof=1) * np.sqrt(pairs) if varies else np.nan
    evidence = log_bayes_factor(t, pairs) if varies else np.nan
    return {"people": pairs, "difference": gap.mean(), "t": t, "log_bayes_factor": evidence}


def log_bayes_factor(t: float, pairs: int) -> float:
    """A Cauchy effect is Normal(0, g) with g inverse-gamma. Given g, the Bayes factor is a ratio
    of t densities, and restricting the sign multiplies it by twice the posterior mass above 0,
    which is a t probability. So one integral over g is exact, however extreme t is."""
    log_g, step = np.linspace(-15, 70, 1000, retstep=True)
    g, df = np.exp(log_g), pairs - 1
    spread = 1 + pairs * g
    two_sided = stats.t.logpdf(t, df, scale=np.sqrt(spread)) - stats.t.logpdf(t, df)
    positive = t * np.sqrt((1 - 1 / spread) * (df + 1) / (df + t**2 / spread))
    prior = stats.invgamma.logpdf(g, 0.5, scale=SCALE**2 / 2) + log_g
    with np.errstate(divide="ignore"):
        terms = two_sided + np.log(2) + Student(df=df + 1).logcdf(positive) + prior
    return float(logsumexp(terms, 0) + np.log(step))
