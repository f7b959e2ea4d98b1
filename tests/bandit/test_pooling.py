import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from scipy.special import expit, logit

import cuebandit
from cuebandit.inference.guide import GuidedPopulation
from cuebandit.inference.population import Pooled, describe_population
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.pooling import Population, shifted
from cuebandit.models.symbolic import UNCOMPILED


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
    assert "Effect of the predictor" in (out / "index.html").read_text()
    assert len(az.summary(az.from_netcdf(out / "posterior" / "tau_switch-population.nc"))) == 2


def test_pooling_finds_no_difference_where_none_was_planted():
    effects = study(tau_gap=0, gamma_gap=0)[0].effects
    assert ((effects["lower"] < 0) & (effects["upper"] > 0)).all()


@pytest.mark.parametrize("people", ["abcde", "aabbb", "abbcc"])
def test_the_guide_leaves_the_model_as_it_is_and_removes_the_funnel(people):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"participant": list(people), "environment": list("xyzxy")})
    population = GuidedPopulation(cells, pd.DataFrame())
    precision, peak = rng.gamma(1, 20, 5), rng.normal(size=5)
    with pm.Model() as graph:
        unit = population.continuous({"p": cuebandit.Uniform()}, {})["p"]
        pm.Normal("data", pm.math.logit(unit), precision**-0.5, observed=peak)
        pm.set_data({"precision": precision[None], "peak": peak[None]})
    nodes = [node for node in graph.basic_RVs if node.name.endswith(("_guided", "data"))]
    density = graph.compile_fn(graph.logp(nodes), inputs=graph.value_vars, mode=UNCOMPILED)
    for _ in range(5):
        point = {name: rng.normal(0, 2, x.shape) for name, x in graph.initial_point().items()}
        person, cell = (point.get(f"{x}_spread_signed", 0) ** 2 for x in ("person", "cell"))
        same = np.equal.outer(list(people), list(people))
        marginal = stats.multivariate_normal(
            point["typical_0_interval__"][[0, 1, 2, 0, 1]],
            person * same + np.diag(cell + 1 / precision),
        )
        standard = sum(
            stats.norm.logpdf(x).sum() for name, x in point.items() if name.endswith("_guided")
        )
        assert density(point) == pytest.approx(marginal.logpdf(peak) + standard)


def test_a_shifted_distribution_has_proportional_odds():
    share = np.random.default_rng(0).dirichlet(np.ones(6))
    below = np.append(expit(logit(share.cumsum()[:-1]) + np.log(0.2)), 1)
    np.testing.assert_allclose(shifted(share, 0.2), np.diff(below, prepend=0))


def test_natural_scale_summaries_equal_those_of_simulated_people():
    cells = pd.DataFrame({"participant": list("aabbcc"), "environment": list("xy") * 3})
    population = Population(cells, pd.DataFrame({"age": [20.0, 30, 70]}, index=list("abc")))
    known = {
        "typical": logit([[0.3, 0.8]]),
        "effect": [[0.4]],
        "person_spread": [0.9],
        "cell_spread": [1.2],
    }
    draws = {name: np.repeat(np.array(x)[..., None], 4, -1) for name, x in known.items()}
    pooled = Pooled(population, {"p": cuebandit.Uniform(2, 4)}, draws, 0)
    tables, _ = describe_population(population, {"p": lambda x: pooled.mean("p", x)}, {})

    people = logit([[0.3], [0.8]]) + np.random.default_rng(0).normal(0, 1.5, 1_000_000)
    mean = [(2 + 2 * expit(people + 0.4 * x)).mean(axis=1) for x in (-0.5, 0, 0.5)]
    error = 4 * 0.5 / 1000
    np.testing.assert_allclose(tables["population"]["mean"], mean[1], atol=error)
    np.testing.assert_allclose(tables["contrasts"]["mean"], np.diff(mean[1]), atol=error)
    per_year = (mean[2] - mean[0]).mean() / np.std([20, 30, 70] * 2, ddof=1)
    np.testing.assert_allclose(tables["effects"]["mean"], per_year, rtol=error)


def test_a_predictor_that_is_also_the_condition_is_refused():
    cells = pd.DataFrame({"participant": list("ab"), "environment": list("xy")})
    with pytest.raises(cuebandit.InputError, match="can't be told"):
        Population(cells, pd.DataFrame({"group": ["old", "young"]}, index=list("ab")))
