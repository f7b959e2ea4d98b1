from itertools import product

import numpy as np
import pandas as pd
import pytest
from samples import played
from scipy import stats
from scipy.special import gammaln, logsumexp

import cuebandit
from cuebandit.inference.bandit import exact
from cuebandit.inference.bandit.crossvalidation import leave_one_game_out
from cuebandit.inference.bandit.fit import Settings, fit_model
from cuebandit.inference.bandit.frequencies import PARTICLES, model_frequencies
from cuebandit.inference.bandit.importance import importance_sample
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.collapse import collapse
from cuebandit.models.bandit.history import histories

RIVALS = {
    "wsls_split": {"win_stay": 0.9, "lose_shift": 0.4},
    "delta_softmax": {"learning_rate": 0.3, "inverse_temperature": 6, "stickiness": 1},
    "ucb_softmax": {"bonus": 1, "inverse_temperature": 8, "stickiness": 0.5},
    "knowledge_gradient": {"epsilon": 0.2},
    "optimal_lapse": {"epsilon": 0.2},
    "greedy_prior": {"untried": 0.4, "epsilon": 0.2},
}
PAPER = {
    "wsls": {"gamma": 0.8},
    "epsilon_greedy": {"epsilon": 0.2},
    "epsilon_decreasing": {"epsilon0": 0.7},
    "pi_first": {"pi": 3, "gamma": 0.9},
    "latent_state": {"gamma": 0.9},
    "tau_switch": {"tau": 6, "gamma": 0.9},
}


def one_cell(name, frame):
    (history,) = histories(cuebandit.bandit_data(frame))
    return history, collapse(MODELS[name], history)


@pytest.mark.parametrize("arms", [2, 4])
@pytest.mark.parametrize("name", MODELS)
def test_each_model_recovers_its_parameters_from_its_own_play(name, arms):
    truth = (PAPER | RIVALS)[name]
    data = cuebandit.bandit_data(played(name, 250, (8,), arms=arms, **truth))
    found = fit_model(MODELS[name], data, Settings("exact")).parameters.set_index("parameter")
    for parameter, value in truth.items():
        row, prior = found.loc[parameter], MODELS[name].priors[parameter]
        width = prior.upper - prior.lower if hasattr(prior, "upper") else np.ptp(prior.levels(8))
        assert row["method"] in ("exact", "nuts")
        assert abs(row["mean"] - value) <= 4 * row["sd"] + 1e-6
        assert row["sd"] < width / 12  # a flat posterior would have 0.29


@pytest.mark.parametrize("name", ["wsls_split", "tau_switch", "greedy_prior", "latent_state"])
def test_estimated_evidence_is_the_exact_one_within_its_stated_error(name):
    model, rng = MODELS[name], np.random.default_rng(0)
    _, cell = one_cell(name, played("epsilon_greedy", epsilon=0.1))
    grid = exact.integrate(model, cell)
    runs = [importance_sample(model, cell, grid.draw(model, 4000, rng), rng) for _ in range(30)]
    z = np.array([(run.log_evidence - grid.log_evidence) / run.log_evidence_se for run in runs])
    assert max(run.log_evidence_se for run in runs) < 0.05
    assert 1e-4 < stats.chi2(30).cdf((z**2).sum()) < 1 - 1e-4


@pytest.mark.parametrize("name", ["wsls_split", "tau_switch", "latent_state"])
def test_cross_validation_equals_refitting_without_each_game(name):
    model, frame = MODELS[name], played("tau_switch", 15, tau=4, gamma=0.8)
    history, cell = one_cell(name, frame)
    grid = exact.integrate(model, cell)
    draws = grid.draw(model, 4000, np.random.default_rng(0))
    elpd, pareto_k = leave_one_game_out(model, cell, history.game, draws)
    rest = [one_cell(name, frame[frame["game"] != game])[1] for game in range(1, 16)]
    refitted = [grid.log_evidence - exact.integrate(model, own).log_evidence for own in rest]
    np.testing.assert_allclose(elpd, refitted, atol=4 / np.sqrt(1000))  # weights vary by under 1
    assert np.median(pareto_k) < 0.5


def test_cross_validation_takes_a_game_whose_likelihood_has_a_floor():
    model, frame = MODELS["wsls"], played("wsls", 3, (2,), gamma=1)
    history, cell = one_cell("wsls", frame)
    gamma = np.tile(np.linspace(0, 1, 1000).clip(0.5), 4)
    elpd, pareto_k = leave_one_game_out(model, cell, history.game, {"gamma": gamma})
    np.testing.assert_allclose(elpd, -np.log(np.mean(2 / gamma[::4])))
    assert not pareto_k.any()


def test_model_frequencies_equal_a_sum_over_every_assignment_of_people_to_models():
    rng = np.random.default_rng(0)
    evidence = rng.normal([1.5, 0.5, 0], 1.5, (7, 3))
    assignments = np.array(list(product(range(3), repeat=7)))
    shapes = 1 + (assignments[..., None] == np.arange(3)).sum(axis=1)
    joint = evidence[range(7), assignments].sum(axis=1) + gammaln(shapes).sum(axis=1)
    joint += gammaln(3) - gammaln(10)
    posterior, equal = np.exp(joint - logsumexp(joint)), logsumexp(evidence, 1, 1 / 3).sum()
    risk = 1 / (1 + np.exp(logsumexp(joint) - equal))
    commonest = rng.gamma(rng.choice(shapes, 400_000, p=posterior)).argmax(axis=1)

    table = pd.DataFrame(evidence).rename_axis(index="participant", columns="model").stack()
    found = model_frequencies(table.reset_index(name="log_evidence").assign(ranked=True), rng)
    error = 4 * 0.5 / np.sqrt(PARTICLES)
    np.testing.assert_allclose(found["frequency"], posterior @ shapes / 10, atol=error)
    np.testing.assert_allclose(found["p_all_equal"], risk, atol=error)
    protected = (1 - risk) * np.bincount(commonest) / 400_000 + risk / 3
    np.testing.assert_allclose(found["protected_exceedance"], protected, atol=error)


def test_a_model_that_cannot_apply_is_left_out_with_a_reason():
    frame = played("wsls", gamma=0.9).assign(environment="lab")
    result = cuebandit.fit_human(frame, models="wsls,wsls_split,optimal_lapse", method="exact")
    assert "optimal_lapse was left out: the environment's reward rates are unknown" in repr(result)
    assert result.comparison["elpd"].notna().all()


def test_an_overridden_prior_gives_the_conjugate_posterior(command, tmp_path):
    frame = played("wsls", 1, (2,), gamma=1)
    frame.to_csv(tmp_path / "lab.csv", index=False)
    options = ["--models", "wsls", "--method", "exact", "--no-report", "--out", "out"]
    command("fit-human", "lab.csv", "--prior", "wsls.gamma=beta(2,5)", *options)
    assert cuebandit.load(tmp_path / "out").parameters["mean"].item() == pytest.approx(3 / 8)


def test_the_trial_table_has_regressors_for_every_answered_trial(cohort_result):
    trials = cohort_result.trials
    took_best = [
        str(c) in best for c, best in zip(trials["choice"], trials["optimal_choice"], strict=True)
    ]
    assert list(trials["regret"] == 0) == took_best
    assert set(trials["situation"][trials["trial"] == 1]) == {"same"}
    early = trials[trials["participant"] == "simulated-02"].groupby("trial")["p_exploit_tau_switch"]
    assert early.mean()[4] < 0.1 < 0.9 < early.mean()[6]
    by_cell = trials.groupby(["participant", "environment", "horizon"], sort=False)
    wanted = cohort_result.scores.query("model == 'wsls'")["agreement"]
    np.testing.assert_allclose(by_cell["p_choice_wsls"].mean(), wanted, atol=1e-5)
