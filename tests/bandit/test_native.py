"""PyMC and ArviZ take a saved tree as their own."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from matplotlib import pyplot
from samples import BINARY_MODELS, played

import cuebandit
from cuebandit.models.bandit import MODELS
from cuebandit.models.symbolic import UNCOMPILED

FRAME = played("tau_switch", 12, (4, 5), people=2, tau=4, gamma=0.8)
QUIETLY = {"progressbar": False, "compile_kwargs": {"mode": UNCOMPILED}}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = cuebandit.fit_human(FRAME).save(
        tmp_path_factory.mktemp("native") / "out", report=False
    )
    trees = {name: az.from_netcdf(folder / "posterior" / f"{name}.nc") for name in BINARY_MODELS}
    return cuebandit.load(folder), trees


def assert_pymc_agrees(tree, graph):
    """On the draws that have a saved log likelihood."""
    ours, game = tree["log_likelihood"]["choice"], tree["constant_data"]["game_of_row"]
    few = tree["posterior"].to_dataset().sel(draw=ours["draw"][:25])
    few = type(tree).from_dict({"posterior": few})
    theirs = pm.compute_log_likelihood(few, model=graph, **QUIETLY)["log_likelihood"]["choice"]
    by_game = theirs.groupby(game.rename("game")).sum().transpose(..., "game")
    np.testing.assert_allclose(ours[:, :25], by_game, rtol=1e-4, atol=1e-4)

    predicted = pm.sample_posterior_predictive(few, graph, random_seed=0, **QUIETLY)
    matches = predicted["posterior_predictive"]["choice"] == tree["observed_data"]["choice"]
    assert abs(matches.mean() - np.exp(theirs).mean()) < 4 * 0.5 / np.sqrt(matches.size)


@pytest.mark.parametrize("name", [name for name in BINARY_MODELS if MODELS[name].priors])
def test_pymc_gives_the_saved_log_likelihood_and_predicts_from_the_posterior(saved, name):
    assert_pymc_agrees(saved[1][name], cuebandit.pymc_model(name, FRAME))


@pytest.mark.parametrize("name", BINARY_MODELS)
def test_arviz_gives_the_agreement_that_is_reported(saved, name):
    result, trees = saved
    own = result.draws(name, "simulated-2")
    assert own["observed_data"].sizes["row"] == 108
    cells = result.scores.query("model == @name and participant == 'simulated-2'")
    found = 1 - az.metrics(own, kind="mae", round_to="none").mean
    error = np.hypot(0.5 / np.sqrt(108), cells["agreement_sd"].max()) / np.sqrt(200)
    assert abs(found - np.average(cells["agreement"], weights=cells["horizon"])) < 4 * error
    drawn = trees[name]["posterior"]["agreement"].mean(("chain", "draw"))
    scores = result.scores.query("model == @name")
    assert (
        abs(drawn - scores["agreement"]) <= 4 * scores["agreement_sd"] / np.sqrt(1000) + 1e-6
    ).all()


@pytest.mark.filterwarnings("ignore")
def test_arviz_compares_and_plots_saved_trees(saved):
    result, trees = saved
    table = az.compare(trees, round_to="none")
    ours = result.comparison.groupby("model")["elpd"].sum()
    for name in ("guess", "wsls", "wsls_split", "knowledge_gradient"):
        # Each of the four cells' sums has an error of about its number of parameters ÷ √draws.
        assert table["elpd"][name] == pytest.approx(ours[name], abs=4 * 2 * 2 / np.sqrt(500))
    for plot in (az.plot_ppc_pava, az.plot_ppc_rootogram, az.plot_ppc_tstat):
        plot(trees["dual_rate"], backend="matplotlib")
    pyplot.close("all")


def test_plain_pm_sample_on_the_drawn_graph_finds_the_same_posterior(saved):
    graph = cuebandit.pymc_model("tau_switch", FRAME)
    assert "tau -> choice" in pm.model_to_graphviz(graph).source
    trace = pm.sample(1500, tune=500, chains=2, cores=1, model=graph, random_seed=0, quiet=True)
    ours = saved[0].parameters.query("model == 'tau_switch'")
    for name in ("tau", "gamma"):
        error = az.mcse(trace, var_names=[name])[name].values
        gap = trace["posterior"][name].mean(("chain", "draw")).values
        assert (abs(gap - ours["mean"][ours["parameter"] == name]) < 4 * error + 1e-3).all()


@pytest.mark.parametrize("name", ["pi_first", "delta_softmax"])
def test_the_same_holds_for_a_pooled_fit(name):
    priors = {
        "pi_first": {"pi_first.untried": cuebandit.OneOf((0, 0.5))},
        "delta_softmax": {"delta_softmax.stickiness": 0, "delta_softmax.learning_rate": 0.4},
    }[name]
    result = cuebandit.fit_human(FRAME, models=name, priors=priors, hierarchical=True)
    tree = result.posterior[name]
    assert result.pooling["converged"].item()
    assert not tree["sample_stats"]["diverging"].any()
    assert_pymc_agrees(tree, cuebandit.pymc_model(name, FRAME, priors=priors, hierarchical=True))
