"""The fast sampler against brute force, NUTS and its own prior, on simulated people."""

from functools import cache

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracles import pooled_by_grid
from scipy import stats
from scipy.special import expit, log_expit, logsumexp, softmax

from cuebandit import InputError, Uniform
from cuebandit.datasets.formulas import read_formulas
from cuebandit.datasets.regression import Regression
from cuebandit.inference.bandit.crossvalidation import smoothed
from cuebandit.inference.effects import effects
from cuebandit.inference.population import GUIDED_PLAN, Pooled, PooledSampler
from cuebandit.inference.sampler import BY_PERSON
from cuebandit.models.pooling import Population

RNG = np.random.default_rng(0)
# Each person's logit of success, and their trials.
HARD = {
    "20 trials a person": (RNG.normal(1, 0.7, 16), np.full(16, 20)),
    "no spread": (np.ones(16), np.full(16, 200)),
    "unequal trials": (RNG.normal(1, 0.7, 16), np.geomspace(2, 5000, 16).astype(int)),
    "guessers among learners": (np.r_[np.zeros(4), RNG.normal(3, 0.2, 12)], np.full(16, 200)),
    "five people": (RNG.normal(1, 0.7, 5), np.full(5, 200)),
}


def binomial_sampler(regression, rate=lambda p: p):
    population, cells = Population("model", regression, {"p": Uniform()}), len(regression.frame)
    with pm.Model() as graph:
        trials, won = (pm.Data(x, np.ones(cells, int), shape=(cells,)) for x in ("trials", "won"))
        pm.Binomial("choice", trials, rate(population.nodes()["p"]), observed=won)
    return PooledSampler(graph, population)


@cache
def sampler_for(people):
    cells = pd.DataFrame({"participant": np.arange(people), "environment": "x"})
    return binomial_sampler(Regression.of(cells))


def brute_force(won, trials):
    """The posterior means of the typical logit, the spread and each person's logit, on a grid; and
    the log probability of each person given the rest."""
    x, spread = np.linspace(-8, 10, 3601), (np.arange(150) + 0.5) * 0.025
    logs = stats.binom.logpmf(won[:, None], trials[:, None], expit(x))
    likelihood, typical = np.exp(logs), x[800:2800:4]
    shifts = [softmax(-(((x - typical[:, None]) / sd) ** 2) / 2, axis=1) for sd in spread]
    own = np.array([likelihood @ shift.T for shift in shifts]).swapaxes(0, 1) + 1e-300
    means = np.array([(likelihood * x) @ shift.T for shift in shifts]).swapaxes(0, 1) / own
    joint = np.log(own).sum(0) + log_expit(typical) + log_expit(-typical) - spread[:, None] ** 2 / 2
    weights = softmax(joint)
    exact = [weights.sum(0) @ typical, weights.sum(1) @ spread, *(weights * means).sum((1, 2))]
    return np.array(exact), logsumexp(joint) - logsumexp(joint - np.log(own), (1, 2))


@pytest.mark.parametrize("case", HARD)
def test_both_samplers_match_brute_force_on_hard_cases(case):
    logits, trials = HARD[case]
    won = np.random.default_rng(1).binomial(trials, expit(logits))
    exact, new_person = brute_force(won, trials)
    for method in ("auto", "nuts")[: 1 + (len(won) > 5)]:  # NUTS is slow to compile for each size
        fit = sampler_for(len(won)).fit(
            np.random.default_rng(2), {"trials": trials, "won": won}, method
        )
        assert fit.converged
        assert fit.sampler == {"auto": "guided HMC", "nuts": "NUTS"}[method]
        typical = Uniform().to_free(fit.draws["p_typical"])
        draws = np.vstack([typical, fit.draws["spread"][0], fit.draws["free"][0]])
        error = [az.mcse(x.reshape(4, -1)) for x in draws]
        assert (abs(draws.mean(axis=1) - exact) < 4.5 * np.array(error)).all()
        if method == "auto":
            scores, pareto_k = smoothed(fit.draws[BY_PERSON])
            np.testing.assert_allclose(scores[pareto_k < 0.5], new_person[pareto_k < 0.5], atol=0.2)
            assert (pareto_k < 0.5).mean() >= 0.4


def test_people_move_between_classes_whose_peaks_lie_far_apart():
    """In the second class the rate is p², so p must jump by many standard deviations."""
    cells = pd.DataFrame({"participant": np.arange(12), "environment": "x"})
    population = Population("model", Regression.of(cells), {"p": Uniform()}, classes=2)
    won = np.random.default_rng(1).binomial(500, np.linspace(0.1, 0.9, 12))
    with pm.Model() as graph:
        rate = population.nodes()["p"] ** (1.0 + population.membership())
        pm.Binomial("choice", 500, rate, observed=won)
    fit = PooledSampler(graph, population).fit(np.random.default_rng(2))
    free = np.linspace(-10, 10, 1001)
    likelihood = [stats.binom.pmf(won[:, None], 500, expit(free) ** power) for power in (1, 2)]
    mean, chances = pooled_by_grid(free, np.array(likelihood), free)
    error = np.array([az.mcse(x.reshape(4, -1)) for x in fit.draws["free"][0]])
    assert fit.converged
    assert (abs(fit.draws["free"][0].mean(axis=1) - mean) < 4.5 * error).all()
    np.testing.assert_allclose(fit.class_probabilities, chances, atol=4.5 * 0.5 / np.sqrt(2000))
    assert np.ptp(chances[1]) > 0.4


def test_a_model_that_overflows_in_single_precision_is_steered_in_double():
    logits, trials = HARD["20 trials a person"]
    won = np.random.default_rng(1).binomial(trials, expit(logits))
    cells = pd.DataFrame({"participant": np.arange(len(won)), "environment": "x"})
    sampler = binomial_sampler(Regression.of(cells), lambda p: pt.log(1 + pt.exp(600 * p)) / 600)
    fit = sampler.fit(np.random.default_rng(2), {"trials": trials, "won": won})
    assert (fit.converged, fit.sampler, sampler._guided.single) == (True, "guided HMC", False)
    error = np.array([az.mcse(x.reshape(4, -1)) for x in fit.draws["free"][0]])
    assert (
        abs(fit.draws["free"][0].mean(axis=1) - brute_force(won, trials)[0][2:]) < 4.5 * error
    ).all()


def test_ranks_are_uniform_and_intervals_cover_in_studies_drawn_from_the_prior():
    people, studies, rng = 12, 60, np.random.default_rng(0)
    cells = pd.DataFrame({"participant": np.arange(people).repeat(2), "visit": ["1", "2"] * people})
    group = np.array(["a", "a", "b", "b"] * (people // 2))
    regression = Regression.of(cells, read_formulas("group * visit", None, ()), {"group": group})
    sampler, trials = binomial_sampler(regression), np.full(2 * people, 40)
    signs = np.where([group == "b", cells["visit"] == "2"], 1, -1) / np.sqrt(2)
    ranks, covered, z = [], [], rng.normal(size=100_000)
    for _ in range(studies):
        typical, slopes = rng.logistic(), rng.normal(size=3)
        spread, r = abs(rng.normal(size=2)), rng.uniform(-1, 1)
        centre = typical + slopes @ np.vstack([signs, signs.prod(axis=0)])
        shifts = spread * rng.multivariate_normal([0, 0], [[1, r], [r, 1]], people)
        data = {"trials": trials, "won": rng.binomial(trials, expit(centre + shifts.ravel()))}
        run = sampler._guided.runs(int(rng.integers(2**31)), data, lambda done: None)
        fit = Pooled(sampler.population, run(GUIDED_PLAN.first), "")
        draws = [fit.draws["p_typical"][0], *fit.draws["spread"][0], fit.draws["stability"][0, 0]]
        ranks.append(([expit(typical), *spread, (r + 1) / 2] > np.array(draws).T).mean(axis=0))
        means = [expit(centre[cell] + spread[cell % 2] * z).mean() for cell in range(4)]
        *_, interaction = effects(fit, "p")
        covered.append(interaction["lower"] < np.dot(means, [1, -1, -1, 1]) < interaction["upper"])
    assert sampler._guided.single
    assert all(stats.kstest(x, "uniform").pvalue > 0.001 for x in np.transpose(ranks))
    assert stats.binomtest(sum(covered), studies, 0.95).pvalue > 0.001


def test_a_model_with_no_slope_is_refused_with_the_likely_cause():
    cells = pd.DataFrame({"participant": np.arange(3), "environment": "x"})
    sampler = binomial_sampler(Regression.of(cells), lambda p: p + pt.sqrt(0 * p))
    with pytest.raises(InputError, match="a power or a log of 0"):
        sampler.fit(np.random.default_rng(0))
