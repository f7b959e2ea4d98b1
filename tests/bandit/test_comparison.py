from itertools import product

import numpy as np
import pandas as pd
import pytest
from samples import BINARY_MODELS, fitted, played
from scipy.special import gammaln, logsumexp

import cuebandit
from cuebandit.inference.frequencies import model_frequencies
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.task import Task

CHOOSING = {"inverse_temperature": 6, "stickiness": 1}
RIVALS = {
    "wsls_split": {"win_stay": 0.9, "lose_shift": 0.4},
    "delta_softmax": {"learning_rate": 0.3, "inverse_temperature": 6, "stickiness": 1},
    "ucb_softmax": {"bonus": 1, "inverse_temperature": 8, "stickiness": 0.5},
    "knowledge_gradient": {"epsilon": 0.2},
    "optimal_lapse": {"epsilon": 0.2},
    "environment_learner": {"epsilon": 0.2},
    "assumed_environment": {"optimism": 0.7, "epsilon": 0.1},
    "dual_rate": {"gain_rate": 0.5, "loss_rate": 0.2, **CHOOSING},
    "forgetting": {"learning_rate": 0.4, "decay": 0.2, **CHOOSING},
    "dynamic_belief": {"change_rate": 0.1, **CHOOSING},
    "hidden_state": {"change_rate": 0.1, "accuracy": 0.75, **CHOOSING},
    "perseveration": {"trace_rate": 0.5, "stickiness": 3},
}
PAPER = {
    "wsls": {"gamma": 0.8},
    "epsilon_greedy": {"untried": 0.4, "epsilon": 0.2},
    "epsilon_decreasing": {"epsilon0": 0.7},
    "pi_first": {"pi": 3, "gamma": 0.9},
    "latent_state": {"gamma": 0.9},
    "tau_switch": {"tau": 6, "gamma": 0.9},
}


@pytest.mark.parametrize("arms", [2, 4])
@pytest.mark.parametrize("name", [name for name in BINARY_MODELS if MODELS[name].priors])
def test_each_model_recovers_its_parameters_from_its_own_play(name, arms):
    truth = (PAPER | RIVALS)[name]
    level = {f"bias_{arm + 1}": 0 for arm in range(arms) if "bias" in MODELS[name].priors}
    horizon = 24 if MODELS[name].learn else 8  # rates of learning show only in longer games
    fit = fitted(name, played(name, 250, (horizon,), arms=arms, **truth, **level))
    found = fit.tables["parameters"].set_index("parameter")
    for parameter, value in truth.items():
        row, prior = found.loc[parameter], MODELS[name].for_task(Task(8, arms)).priors[parameter]
        width = prior.upper - prior.lower if hasattr(prior, "upper") else np.ptp(prior.levels(8))
        assert row["method"] in ("exact", "importance")
        assert abs(row["mean"] - value) <= 4 * row["sd"] + 1e-6
        assert row["sd"] < width / 12  # a flat posterior would have 0.29
        assert row["informed"]


@pytest.mark.parametrize("games", [2, 8])
@pytest.mark.parametrize("name", ["wsls_split", "tau_switch", "pi_first", "ucb_softmax"])
def test_cross_validation_equals_refitting_without_each_game(name, games):
    frame = played("tau_switch", games, (8,), tau=4, gamma=0.8)
    fit = fitted(name, frame, loo=True)
    rest = [frame[frame["game"] != game].assign(participant=game) for game in range(1, games + 1)]
    whole, without = fit.tables["scores"].iloc[0], fitted(name, pd.concat(rest)).tables["scores"]
    refitted = whole["log_evidence"] - without["log_evidence"]
    error = 1e-5 + 4 * 2 * whole["log_evidence_se"]  # three estimates, each about that uncertain
    np.testing.assert_allclose(fit.tables["games"]["elpd"], refitted, atol=error)
    in_sample = np.log(fit.by_row["p"][np.arange(len(frame)), frame["choice"] - 1]).sum()
    assert in_sample - refitted.sum() > error


@pytest.mark.parametrize("name", ["wsls", "delta_softmax"])
def test_a_lone_game_is_scored_by_its_evidence_and_by_its_later_trials(name):
    frame = played("delta_softmax", 1, (200,), people=2, **RIVALS["delta_softmax"])
    found = cuebandit.fit_human(frame.assign(environment="lab"), models=name, loo=True).comparison
    np.testing.assert_allclose(found["elpd"], found["log_evidence"])
    first = fitted(name, frame[frame["trial"] <= 100]).tables["scores"]
    later = found["log_evidence"] - first["log_evidence"]
    error = 1e-5 + 4 * np.sqrt(2) * first["log_evidence_se"].max()
    np.testing.assert_allclose(found["elpd_later_trials"], later, atol=error)


def test_the_gap_to_the_best_model_is_paired_by_game():
    frame = played("wsls", gamma=0.9)
    found = cuebandit.fit_human(frame, models="wsls,guess").comparison.set_index("model")
    gaps = fitted("wsls", frame, loo=True).tables["games"]["elpd"] - 6 * np.log(0.5)
    assert found["elpd_gap"].to_dict() == pytest.approx({"wsls": 0, "guess": gaps.sum()}, 1e-5)
    assert found["elpd_gap_se"]["guess"] == pytest.approx(gaps.std(ddof=0) * np.sqrt(20), 1e-5)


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

    found = model_frequencies(pd.DataFrame(evidence), pd.Series(True, range(7)))
    error = 4 * 0.5 / np.sqrt(20_000)
    np.testing.assert_allclose(found["frequency"], posterior @ shapes / 10, atol=error)
    np.testing.assert_allclose(found["p_all_equal"], risk, atol=error)
    protected = (1 - risk) * np.bincount(commonest) / 400_000 + risk / 3
    np.testing.assert_allclose(found["protected_exceedance"], protected, atol=error)


def test_exceedance_among_500_people_equals_quadrature():
    evidence = np.random.default_rng(0).normal(0, 1, (500, 2))
    share = (np.arange(4000) + 0.5) / 4000
    logs = np.log(np.exp(evidence) @ [share, 1 - share]).sum(axis=0)
    risk = 1 / (1 + np.exp(logsumexp(logs) - np.log(4000) - logsumexp(evidence, 1, 0.5).sum()))
    above = np.exp(logsumexp(logs[2000:]) - logsumexp(logs))
    found = model_frequencies(pd.DataFrame(evidence), pd.Series(True, range(500))).iloc[0]
    wanted = [above, (1 - risk) * above + risk / 2]
    assert list(found[["exceedance", "protected_exceedance"]]) == pytest.approx(wanted, abs=0.014)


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
