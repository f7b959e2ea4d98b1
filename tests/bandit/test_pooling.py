import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from samples import played
from scipy import stats
from scipy.special import expit, logit

import cuebandit
from cuebandit.datasets.formulas import read_formulas
from cuebandit.datasets.regression import Regression
from cuebandit.inference.effects import null_bayes_factor
from cuebandit.inference.population import Pooled
from cuebandit.inference.population_tables import describe_population
from cuebandit.inference.sampler import Effort, Trace
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.pooling import Population, shifted
from cuebandit.models.symbolic import UNCOMPILED

NAMES = ["gain_rate", "loss_rate", "inverse_temperature", "stickiness"]


def study(tau_gap, gamma_gap):
    """Two simulated groups of 20, with 10 games a person."""
    rng, treated = np.random.default_rng(0), np.arange(40) % 2
    tau = rng.choice([4, 5, 6], 40) + tau_gap * treated
    gamma = 0.5 + expit(rng.normal(0.5 + gamma_gap * treated, 0.3)) / 2
    players = [
        (MODELS["tau_switch"], {"tau": t, "gamma": g}) for t, g in zip(tau, gamma, strict=True)
    ]
    frame = simulate_players(players, cuebandit.Design({"neutral": (1, 1)}, (12,), games=10))
    group = np.where(pd.factorize(frame["participant"])[0] % 2, "treated", "control")
    result = cuebandit.fit_human(frame.assign(group=group), models="tau_switch", predictor="group")
    assert result.pooling["converged"].item()
    return result, {"tau": tau, "gamma": gamma}


def test_pooling_lowers_the_error_and_finds_a_planted_difference(tmp_path):
    result, truth = study(tau_gap=4, gamma_gap=1)
    for name, values in truth.items():
        pooled, separate = (
            np.mean((table["mean"][table["parameter"] == name] - values) ** 2)
            for table in (result.parameters, result.separate_parameters)
        )
        assert pooled < separate
        effect = result.effects.set_index("parameter").loc[name]
        assert effect["contrast"] == "group: treated − control"
        assert effect["lower"] > 0
        assert abs(effect["mean"] - (values[1::2] - values[::2]).mean()) < 3 * effect["sd"]
    assert result.population_levels["mean"].sum() == pytest.approx(1)
    out = result.save(tmp_path / "out")
    assert "Effects in τ-switch" in (out / "index.html").read_text()
    assert len(az.summary(az.from_netcdf(out / "posterior" / "tau_switch-population.nc"))) == 2


def test_pooling_finds_no_difference_where_none_was_planted():
    effects = study(tau_gap=0, gamma_gap=0)[0].effects
    assert ((effects["lower"] < 0) & (effects["upper"] > 0)).all()


def two_visits(people=60, trials=200):
    """Simulated patients learn less from gains at the second visit. Reliability is 0.8."""
    rng, patient = np.random.default_rng(0), np.arange(people) % 2
    first, noise = rng.normal(size=(2, people, 4))
    age, parts, truth = rng.integers(18, 70, people), [], []
    for visit, z in enumerate([first, 0.8 * first + 0.6 * noise], start=1):
        free = logit([0.45, 0.25, 0.1, 0.525]) + [0.7, 0.7, 0.45, 0.1] * z
        free[:, 0] -= 1.2 * patient * (visit == 2)
        truth.append(pd.DataFrame(expit(free) * [1, 1, 50, 20] - [0, 0, 0, 10], columns=NAMES))
        players = [(MODELS["dual_rate"], own) for own in truth[-1].to_dict("records")]
        design = cuebandit.Design(horizons=(trials,), rates="reversal")
        frame = simulate_players(players, design, visit)
        person = pd.factorize(frame["participant"])[0]
        group = np.where(patient[person], "patient", "control")
        parts.append(frame.assign(visit=visit, group=group, age=age[person]))
    return pd.concat(parts), truth


def test_a_study_of_two_visits_gives_its_one_interaction_and_its_reliability(tmp_path):
    frame, (first, second) = two_visits()
    result = cuebandit.fit_human(
        frame, models="dual_rate", formula="group * visit + age", rates="changing", loo=False
    )
    effects = result.effects.query("at == ''").set_index(["term", "parameter"]).sort_index()
    change = second - first
    planted = change[1::2].mean() - change[::2].mean()
    found = effects.loc["group:visit"]
    assert (abs(found["mean"] - planted) < 3 * found["sd"]).all()
    assert found["upper"]["gain_rate"] < 0
    assert found["bayes_factor_null"]["gain_rate"] < 1 / 3
    assert effects.loc["age", "bayes_factor_null"].median() > 1
    # No interval that excludes 0 comes with evidence for none, however wide a parameter's range.
    clear = result.effects.query("lower > 0 or upper < 0")
    assert (clear["bayes_factor_null"] < 3).all()
    assert "group: patient − control, at visit 2" in set(result.effects["contrast"])

    reliability = result.reliability.set_index("parameter")
    assert set(reliability["contrast"]) == {"visit 1 and visit 2"}
    assert (abs(reliability["mean"] - 0.8) < 3 * reliability["sd"]).all()
    separate = result.separate_parameters.pivot_table("mean", "participant", ["visit", "parameter"])
    assert separate["1"].corrwith(separate["2"]).mean() < reliability["mean"].mean() - 0.15
    for name in ("means", "effects", "reliability"):
        result.figure(f"{name}-dual_rate").savefig(tmp_path / "figure.pdf")


def test_pooled_models_are_compared_on_new_people_and_on_held_out_games():
    frame = played("wsls", games=12, people=8, gamma=0.85)
    result = cuebandit.fit_human(frame, models="wsls,guess", hierarchical=True, loo=False)
    table = result.pooled_comparison.set_index(["predicting", "model"])
    assert list(table.index.get_level_values("model")) == ["wsls", "guess"] * 2
    assert table["elpd"]["a new person", "guess"] == pytest.approx(8 * 72 * np.log(0.5))
    held_out = result.trials[result.trials["game"].astype(int) % 4 == 0]
    assert table["elpd"]["held-out choices", "guess"] == pytest.approx(len(held_out) * np.log(0.5))
    in_sample = np.log(held_out["p_choice_wsls"]).sum()
    assert in_sample - 5 < table["elpd"]["held-out choices", "wsls"] < in_sample


def test_the_gain_rate_is_above_the_loss_rate_in_palminteri2017(public):
    name = public("palminteri2017-complete")
    result = cuebandit.fit_human(name, models="dual_rate", hierarchical=True, loo=False)
    means = result.population.set_index("parameter")
    assert means["lower"]["gain_rate"] > means["upper"]["loss_rate"]


def test_a_shifted_distribution_has_proportional_odds():
    share = np.random.default_rng(0).dirichlet(np.ones(6))
    below = np.append(expit(logit(share.cumsum()[:-1]) + np.log(0.2)), 1)
    np.testing.assert_allclose(shifted(share, 0.2), np.diff(below, prepend=0))


def test_natural_scale_summaries_equal_those_of_simulated_people():
    cells = pd.DataFrame({"participant": list("aabbcc"), "environment": list("xy") * 3})
    ages = np.array([20.0, 30, 70]).repeat(2)
    regression = Regression.of(cells, read_formulas("age", None, ()), {"age": ages})
    population = Population("model", regression, {"p": cuebandit.Uniform(2, 4)})
    known = {"p_typical": [2.6, 3.6], "p_effects": [0.4], "root": [[1.5, 0], [0.6, 0.8]]}
    noise = 1 + 1e-9 * np.random.default_rng(0).normal(size=(4, 500, 1))
    draws = {name: (noise * np.ravel(x)).reshape(4, 500, *np.shape(x)) for name, x in known.items()}
    pooled = Pooled(population, Trace(draws, 0, Effort(0, 0)), "")
    tables, _ = describe_population(pooled, cells[["environment"]])

    z = np.random.default_rng(0).normal(size=(2, 1_000_000))
    people = logit([[0.3], [0.8]]) + known["root"] @ z
    mean = [(2 + 2 * expit(people + 0.4 * x)).mean(axis=1) for x in (-0.5, 0, 0.5)]
    error = 4 * 0.5 / 1000
    np.testing.assert_allclose(tables["population"]["mean"], mean[1], atol=error)
    np.testing.assert_allclose(tables["contrasts"]["mean"], np.diff(mean[1]), atol=error)
    per_year = (mean[2] - mean[0]).mean() / ages.std(ddof=1)
    np.testing.assert_allclose(tables["effects"]["mean"], per_year, rtol=error)
    assert tables["reliability"]["mean"].item() == pytest.approx(
        np.corrcoef(people)[0, 1], abs=0.003
    )


@pytest.mark.parametrize("faint", ["", "qp"])
def test_parameters_have_the_correlations_of_lkj_and_each_its_own_spread(faint):
    cells = pd.DataFrame({"participant": list("aaabbb"), "environment": list("xyz") * 2})
    priors = dict.fromkeys("pqrs", cuebandit.Uniform())
    with pm.Model() as graph:
        Population("model", Regression.of(cells), priors, faint=list(faint)).nodes()
    root, spread = pm.draw([graph["root"], graph["spread"]], 600, random_seed=0, mode=UNCOMPILED)
    covariance, spread = root @ root.swapaxes(1, 2), spread.reshape(600, -1)
    np.testing.assert_allclose(np.diagonal(covariance, axis1=1, axis2=2), spread**2)
    correlation = covariance / (spread[:, None] * spread[..., None])
    for pair, shape in {(0, 3): 3, (6, 9): 3, (3, 9): 3, (0, 1): 1, (9, 11): 1}.items():
        assert (
            stats.kstest(correlation[:, *pair], stats.beta(shape, shape, -1, 2).cdf).pvalue > 1e-3
        )


@pytest.mark.parametrize("estimate", [0, 0.1, 0.25, 0.6])
def test_the_evidence_for_no_effect_is_a_ratio_of_marginal_likelihoods(estimate):
    error, fitted, tested = 0.1, 2.0, np.array([0.01, 0.04, 0.2])
    variance = 1 / (error**-2 + 1 / fitted)
    draws = stats.norm(variance * estimate / error**2, variance**0.5).ppf(np.arange(0.5, 1e5) / 1e5)
    under = stats.norm.pdf(estimate, 0, np.sqrt(error**2 + np.r_[0, tested]))
    found = null_bayes_factor(draws, fitted, tested)
    assert found == pytest.approx(under[0] / under[1:].mean(), rel=1e-3)
