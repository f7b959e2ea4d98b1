from dataclasses import replace
from itertools import product

import numpy as np
import oracles
import pandas as pd
import pymc as pm
import pytest
from samples import fitted, played, with_missed_trials
from scipy import stats
from scipy.special import betaln, logsumexp, softmax

import cuebandit
from cuebandit.inference import grid, importance
from cuebandit.inference.bandit.posterior import passes
from cuebandit.inference.sampler import Sampler
from cuebandit.models.bandit import MODELS, PAPER_MODELS
from cuebandit.models.bandit.task import Task

FRAME = played("tau_switch", 12, (4, 5), tau=4, gamma=0.8)
FEW_UNTRIED = cuebandit.OneOf((0, 0.5, 1))


def every_level(model, horizon):
    levels = [
        product(prior.levels(horizon), repeat=horizon) if prior.per_trial else prior.levels(horizon)
        for prior in model.discrete.values()
    ]
    return [dict(zip(model.discrete, level, strict=True)) for level in product(*levels)]


def quadrature(model, frame, nodes):
    """Each point's values, log prior weight and probabilities of the choices, from the oracle."""
    place, weight = np.polynomial.legendre.leggauss(nodes)
    axes = []
    for prior in model.continuous.values():
        density = stats.beta(prior.a, prior.b).pdf((place + 1) / 2) * weight / 2
        axes.append(
            zip(prior.lower + (prior.upper - prior.lower) * (place + 1) / 2, density, strict=True)
        )
    levels, rule = every_level(model, frame["horizon"].max()), getattr(oracles, model.name)
    points, logs = [], []
    for level, own in product(levels, product(*axes)):
        points.append(level | {name: x for name, (x, _) in zip(model.continuous, own, strict=True)})
        logs.append(np.log([w for _, w in own]).sum() - np.log(len(levels)))
    p = [oracles.chosen_probabilities(rule, frame, 2, **model.held, **point) for point in points]
    return points, np.array(logs), np.array(p)


def assert_matches_quadrature(model, frame, nodes):
    points, logs, p = quadrature(model, frame, nodes)
    joint, fit = logs + np.log(p).sum(axis=1), fitted(model, frame)
    posterior, scores = softmax(joint), fit.tables["scores"].iloc[0]
    assert scores["method"] == "exact"
    assert scores["log_evidence"] == pytest.approx(logsumexp(joint), abs=1e-6)
    assert scores["agreement"] == pytest.approx(posterior @ p.mean(axis=1))
    chosen = fit.by_row["p"][np.arange(len(frame)), frame["choice"] - 1]
    np.testing.assert_allclose(chosen, posterior @ p, atol=1e-6)
    means = fit.tables["parameters"].set_index("parameter")["mean"]
    for name in points[0]:
        wanted = posterior @ np.array([point[name] for point in points])
        np.testing.assert_allclose(
            means[means.index.str.fullmatch(rf"{name}(\[.*)?")], wanted, 1e-6
        )


@pytest.mark.parametrize("name", [*PAPER_MODELS, "wsls_split"])
def test_the_exact_posterior_equals_brute_force_quadrature(name):
    model = MODELS[name]
    model = model.with_priors(untried=FEW_UNTRIED) if "untried" in model.priors else model
    assert_matches_quadrature(model, FRAME[FRAME["horizon"] == 4], 30)  # exact for a polynomial


def test_so_does_that_of_a_learner_with_two_discrete_parameters():
    priors = {"stickiness": cuebandit.OneOf((0, 1)), "loss_rate": cuebandit.OneOf((0.1, 0.5, 0.9))}
    model = MODELS["dual_rate"].with_priors(inverse_temperature=3, **priors).for_task(Task(5))
    assert_matches_quadrature(model, with_missed_trials(FRAME[FRAME["horizon"] == 5]), 40)


def test_importance_sampling_of_a_learner_matches_quadrature_within_its_error():
    frame = played("delta_softmax", 4, (6,), learning_rate=0.5, inverse_temperature=4, stickiness=0)
    narrow = {
        "inverse_temperature": cuebandit.Uniform(0, 8),
        "stickiness": cuebandit.Uniform(-2, 2),
    }
    model = MODELS["delta_softmax"].with_priors(**narrow).for_task(Task(6))
    points, logs, p = quadrature(model, frame, 12)
    joint, fit = logs + np.log(p).sum(axis=1), fitted(model, frame)
    scores = fit.tables["scores"].iloc[0]
    assert scores["method"] == "importance"
    assert abs(scores["log_evidence"] - logsumexp(joint)) < 4 * scores["log_evidence_se"] < 0.15
    for row in fit.tables["parameters"].itertuples():
        wanted = softmax(joint) @ [point[row.parameter] for point in points]
        assert abs(row.mean - wanted) < 4 * row.sd / np.sqrt(row.ess)


def banana(free):
    """Curved, narrow and far from the start. It is a density, so its evidence is 1."""
    first = stats.norm.logpdf(free[0], 2, 0.3)
    return first + stats.norm.logpdf(free[1:], (free[0] - 2) ** 2 * 2 - 1, 0.08).sum(axis=0)


def test_importance_samplings_stated_error_is_its_real_error():
    rng, start = np.random.default_rng(0), (np.zeros((3, 1)), np.ones((3, 1)))
    runs = [importance.sample(banana, *start, rng) for _ in range(30)]
    assert all(run.settled.all() for run in runs)
    z = np.array([run.log_evidence / run.log_evidence_se for run in runs])
    assert 1e-4 < stats.chi2(30).cdf((z**2).sum()) < 1 - 1e-4


def test_the_grid_finds_a_curved_or_a_two_peaked_posterior():
    found = grid.integrate(banana, np.zeros((2, 1)), np.ones((2, 1)))
    assert found.settled.all()
    assert found.log_evidence[0] == pytest.approx(0, abs=1e-3)

    def two_peaks(free):
        return logsumexp([stats.norm.logpdf(free[0], x, 0.1) for x in (-1, 2)], axis=0)

    found = grid.integrate(two_peaks, np.zeros((1, 1)), np.ones((1, 1)))
    assert found.log_evidence[0] == pytest.approx(np.log(2), abs=1e-6)


@pytest.mark.parametrize(("games", "gamma"), [(1, 0.5), (30, 1.0), (30, 0.0), (20_000, 0.7)])
def test_the_grid_matches_the_conjugate_posterior_at_any_size_and_on_the_bounds(games, gamma):
    frame = played("wsls", games, (8,), gamma=gamma)
    stayed = frame["choice"] == frame["choice"].shift()
    follows = (stayed == frame["reward"].shift())[frame["trial"] > 1]
    a, b = 1 + follows.sum(), 1 + (~follows).sum()
    fit, truth = fitted("wsls", frame), stats.beta(a, b)
    row = fit.tables["parameters"].iloc[0]
    evidence = fit.tables["scores"]["log_evidence"][0]
    assert evidence == pytest.approx(betaln(a, b) - games * np.log(2))
    assert [row["mean"], row["sd"]] == pytest.approx([truth.mean(), truth.std()], rel=1e-4)
    error_of_4000_draws = 0.042 * truth.std()
    assert [row["lower"], row["upper"]] == pytest.approx(
        truth.interval(0.95), abs=error_of_4000_draws
    )
    assert stats.kstest(fit.tree["posterior"]["gamma"].values.ravel(), truth.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (pm.Normal.dist(1, 2), stats.norm(1, 2)),
        (pm.HalfCauchy.dist(2), stats.halfcauchy(scale=2)),
        (pm.Gamma.dist(2, 0.5), stats.gamma(2, scale=2)),
        (pm.TruncatedNormal.dist(3, 2, lower=1, upper=4), stats.truncnorm(-1, 0.5, 3, 2)),
    ],
)
def test_any_of_pymcs_distributions_is_a_prior(prior, density):
    frame, held = FRAME[FRAME["horizon"] == 4], {"bonus": 0, "stickiness": 0}
    frame = frame.assign(environment="scarce")
    values = density.ppf((np.arange(20_000) + 0.5) / 20_000)
    gaps = np.log(
        oracles.chosen_probabilities(oracles.ucb_softmax, frame, 2, inverse_temperature=1, **held)
    )
    logs = -np.logaddexp(0, np.outer(values, np.log(-np.expm1(gaps)) - gaps)).sum(axis=1)
    fit = fitted("ucb_softmax", frame, inverse_temperature=prior, **held)
    wanted = logsumexp(logs) - np.log(len(values))
    assert fit.tables["scores"]["log_evidence"][0] == pytest.approx(wanted, abs=1e-3)
    assert fit.tables["parameters"]["mean"][0] == pytest.approx(softmax(logs) @ values, rel=2e-3)


def test_a_cell_that_nuts_gets_wrong_is_given_exact_draws_and_marked(monkeypatch):
    honest = Sampler.sample

    def first_cell_is_off(*arguments, **options):
        trace = honest(*arguments, **options)
        return replace(trace, draws={"gamma": trace.draws["gamma"] - [[0.03], [0]]})

    monkeypatch.setattr(Sampler, "sample", first_cell_is_off)
    frame = played("wsls", 12, people=2, gamma=0.7)
    result = cuebandit.fit_human(frame, models="wsls", method="nuts")
    truth = cuebandit.fit_human(frame, models="wsls").parameters
    assert list(result.parameters["method"]) == ["exact (NUTS failed)", "nuts"]
    assert result.parameters["mean"][0] == truth["mean"][0]
    assert "1 fit by NUTS failed a check" in repr(result)


def test_where_importance_sampling_fails_nuts_takes_over(monkeypatch):
    honest = importance.sample

    def needs_a_guide(density, centre, spread, rng, guide=None, scale=1):
        found = honest(density, centre, spread, rng, guide, scale)
        return replace(found, settled=found.settled & (guide is not None))

    frame = played(
        "dual_rate", 10, gain_rate=0.6, loss_rate=0.3, inverse_temperature=4, stickiness=0
    )
    usual = fitted("delta_softmax", frame).tables["scores"].iloc[0]
    monkeypatch.setattr(importance, "sample", needs_a_guide)
    fit = fitted("delta_softmax", frame)
    found = fit.tables["scores"].iloc[0]
    assert found["method"] == "nuts"
    assert not fit.tree["sample_stats"]["diverging"].any()
    error = np.hypot(found["log_evidence_se"], usual["log_evidence_se"])
    assert abs(found["log_evidence"] - usual["log_evidence"]) < 4 * error


def test_the_check_refuses_draws_that_are_too_narrow_or_unconverged():
    reference = grid.integrate(lambda x: -(x[0] ** 2) / 2, np.zeros((1, 1)), np.ones((1, 1)))
    draws = np.random.default_rng(0).normal(size=(1, 4000))

    def passed(values, r_hat=1.0, ess=4000, divergences=0):
        checks = {"x": {"r_hat": r_hat, "ess": ess}}
        return passes(
            {"x": values}, checks, divergences, {"x": reference.free[0]}, reference
        ).item()

    assert passed(draws)
    assert not passed(0.8 * draws)
    assert not passed(draws + 0.1)
    assert not passed(draws, r_hat=1.02)
    assert not passed(draws, ess=390)
    assert not passed(draws, divergences=1)


@pytest.mark.parametrize(("models", "method"), [("wsls", "nuts"), ("wsls,delta_softmax", "auto")])
def test_the_same_seed_gives_the_same_tables(models, method):
    first, again, other = (
        cuebandit.fit_human(FRAME, models=models, method=method, seed=seed) for seed in (1, 1, 2)
    )
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, again.tables[name], check_exact=True)
    assert not first.scores.equals(other.scores)


def test_every_player_of_the_simulated_cohort_is_recognised(cohort_result):
    from cuebandit.models.bandit.cohort import KNOWN_PLAYERS

    assert list(cohort_result.participants["best_model"]) == [name for name, _ in KNOWN_PLAYERS]
    assert cohort_result.participants["adequate"].all()
    assert "simulated" in repr(cohort_result)
