from dataclasses import replace
from itertools import product

import arviz as az
import numpy as np
import oracles
import pandas as pd
import pymc as pm
import pytest
from samples import played
from scipy import stats
from scipy.special import betaln, logsumexp

import cuebandit
from cuebandit.inference.bandit import exact, nuts
from cuebandit.inference.bandit.fit import Settings, fit_model
from cuebandit.inference.sampler import Sampler
from cuebandit.models.bandit import DEFAULT_MODELS, MODELS
from cuebandit.models.bandit.collapse import collapse
from cuebandit.models.bandit.graphs import collapsed_model, pack
from cuebandit.models.bandit.history import histories
from cuebandit.models.symbolic import UNCOMPILED

EXACT = Settings(method="exact")
FRAME = played("tau_switch", 12, (4, 5), tau=4, gamma=0.8)


def every_level(model, horizon):
    if not model.discrete:
        return [{}]
    name, prior = model.discrete
    levels = prior.levels(horizon)
    return [{name: x} for x in (product(levels, repeat=horizon) if prior.per_trial else levels)]


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_the_per_trial_graph_summed_over_its_discrete_nodes_is_the_collapsed_graph(name):
    model, data = MODELS[name], cuebandit.bandit_data(played("wsls", 12, (4,), gamma=0.6))
    graphs = (
        cuebandit.pymc_model(name, data),
        collapsed_model(model, pack([collapse(model, history) for history in histories(data)])),
    )
    per_trial, collapsed = (graph.compile_logp(mode=UNCOMPILED) for graph in graphs)
    for logit in (-2.0, 0.3, 1.7):
        point = {key: np.array([logit]) for key in graphs[1].initial_point()}
        levels = [{k: np.array([v]) for k, v in one.items()} for one in every_level(model, 4)]
        summed = logsumexp([per_trial(point | level) for level in levels])
        assert summed == pytest.approx(float(collapsed(point)))


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_the_exact_posterior_equals_brute_force_quadrature(name):
    model, frame = MODELS[name], FRAME[FRAME["horizon"] == 4]
    ((parameter, prior),) = model.continuous.items()
    nodes, weights = np.polynomial.legendre.leggauss(30)  # the likelihood is a polynomial
    values, levels = prior.stretch((nodes + 1) / 2), every_level(model, 4)
    p = np.array(
        [
            [
                oracles.chosen_probabilities(getattr(oracles, name), frame, 2, **level, **point)
                for point in ({parameter: value} for value in values)
            ]
            for level in levels
        ]
    )
    joint = p.prod(axis=-1) * weights / 2 / len(levels)
    posterior = joint / joint.sum()

    fit = fit_model(model, cuebandit.bandit_data(frame), EXACT)
    means = fit.parameters.set_index("parameter")["mean"]
    assert fit.scores["log_evidence"][0] == pytest.approx(np.log(joint.sum()), abs=1e-6)
    assert fit.scores["agreement"][0] == pytest.approx((posterior * p.mean(axis=-1)).sum())
    assert means[parameter] == pytest.approx(posterior.sum(axis=0) @ values)
    np.testing.assert_allclose(fit.choice_probability, np.tensordot(posterior, p, 2), atol=1e-6)
    if model.discrete:
        wanted = posterior.sum(axis=1) @ np.array([[*level.values()] for level in levels])[:, 0]
        np.testing.assert_allclose(means[means.index.str.match(model.discrete[0])], wanted)


@pytest.mark.parametrize(("games", "gamma"), [(1, 0.5), (30, 1.0), (30, 0.0), (20_000, 0.7)])
def test_the_grid_matches_the_conjugate_posterior_at_any_size_and_on_the_bounds(games, gamma):
    frame = played("wsls", games, (8,), gamma=gamma)
    stayed = frame["choice"] == frame["choice"].shift()
    follows = (stayed == frame["reward"].shift())[frame["trial"] > 1]
    a, b = 1 + follows.sum(), 1 + (~follows).sum()
    fit, truth = fit_model(MODELS["wsls"], cuebandit.bandit_data(frame), EXACT), stats.beta(a, b)
    row = fit.parameters.iloc[0]
    assert fit.scores["log_evidence"][0] == pytest.approx(betaln(a, b) - games * np.log(2))
    assert [row["mean"], row["sd"]] == pytest.approx([truth.mean(), truth.std()], rel=1e-4)
    error_of_4000_draws = 0.042 * truth.std()
    assert [row["lower"], row["upper"]] == pytest.approx(
        truth.interval(0.95), abs=error_of_4000_draws
    )
    assert stats.kstest(fit.tree["posterior"]["gamma"].values.ravel(), truth.cdf).pvalue > 1e-4


@pytest.mark.parametrize("name", DEFAULT_MODELS)
def test_agreement_is_the_match_rate_of_pymcs_posterior_predictive_choices(name):
    data = cuebandit.bandit_data(FRAME)
    fit, graph = fit_model(MODELS[name], data, EXACT), cuebandit.pymc_model(name, data)
    predicted = pm.sample_posterior_predictive(
        fit.tree["posterior"].to_dataset().isel(chain=[0]).reset_coords(drop=True),
        graph,
        random_seed=0,
        progressbar=False,
        compile_kwargs={"mode": UNCOMPILED},
    )["posterior_predictive"]["choice"].values[0]
    matches = predicted == data.trials["choice"].values
    summary = az.summary(fit.tree, var_names=["agreement"], kind="stats", round_to="none")
    for cell, rows in enumerate(data.cell_rows()):
        rate, agreement = matches[:, rows].mean(axis=1), fit.scores["agreement"][cell]
        assert abs(rate.mean() - agreement) < 4 * rate.std() / np.sqrt(len(rate))
        error = summary["sd"].iloc[cell] / np.sqrt(4000)
        assert abs(summary["mean"].iloc[cell] - agreement) < 4 * error


def test_plain_pm_sample_on_the_drawn_graph_finds_the_same_posterior():
    data = cuebandit.bandit_data(FRAME)
    graph = cuebandit.pymc_model("tau_switch", data)
    assert "tau -> choice" in pm.model_to_graphviz(graph).source
    trace = pm.sample(1500, tune=500, chains=2, cores=1, model=graph, random_seed=0, quiet=True)
    ours = fit_model(MODELS["tau_switch"], data, EXACT).parameters
    for name in ("tau", "gamma"):
        error = az.mcse(trace, var_names=[name])[name].values
        gap = trace["posterior"][name].mean(("chain", "draw")).values
        assert (abs(gap - ours["mean"][ours["parameter"] == name]) < 4 * error + 1e-3).all()


def test_a_cell_that_nuts_gets_wrong_is_given_exact_draws_and_marked(monkeypatch):
    honest = Sampler.sample

    def first_cell_is_off(*arguments, **options):
        trace = honest(*arguments, **options)
        return replace(trace, draws={"gamma": trace.draws["gamma"] - [0.03, 0]})

    monkeypatch.setattr(Sampler, "sample", first_cell_is_off)
    result = cuebandit.fit_human(FRAME, models="wsls")
    truth = cuebandit.fit_human(FRAME, models="wsls", method="exact").parameters
    assert list(result.parameters["method"]) == [nuts.MENDED, nuts.NUTS]
    assert result.parameters["mean"][0] == truth["mean"][0]
    assert "NUTS failed a check in 1 fit" in repr(result)


def test_the_check_refuses_draws_that_are_too_narrow_or_unconverged():
    (history,) = histories(cuebandit.bandit_data(played("wsls", gamma=0.7)))
    grid = exact.integrate(MODELS["wsls"], collapse(MODELS["wsls"], history))
    gamma = grid.draw(MODELS["wsls"], 4000, np.random.default_rng(0))["gamma"]

    def passes(values, r_hat=1.0, ess=4000):
        return nuts.passes({"gamma": values}, {"gamma": {"r_hat": r_hat, "ess": ess}}, grid)

    assert passes(gamma)
    assert not passes(gamma.mean() + 0.8 * (gamma - gamma.mean()))
    assert not passes(gamma, r_hat=1.02)
    assert not passes(gamma, ess=390)


@pytest.mark.parametrize("method", ["nuts", "exact"])
def test_the_same_seed_gives_the_same_tables(method):
    first, again, other = (
        cuebandit.fit_human(FRAME, models="wsls", method=method, seed=seed) for seed in (1, 1, 2)
    )
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, again.tables[name], check_exact=True)
    assert not first.scores.equals(other.scores)


def test_every_player_of_the_simulated_cohort_is_recognised(cohort_result):
    from cuebandit.models.bandit.cohort import KNOWN_PLAYERS

    assert list(cohort_result.participants["best_model"]) == [name for name, _ in KNOWN_PLAYERS]
    assert "simulated" in repr(cohort_result)
