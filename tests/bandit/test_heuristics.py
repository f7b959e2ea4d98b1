from functools import partial

import numpy as np
import oracles
import pytest
from samples import GAME_BY_GAME, fitted, played, with_missed_trials

import cuebandit
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.history import histories
from cuebandit.models.bandit.play import as_rows, draw_parameters, play, policy_of
from cuebandit.models.bandit.rules import SITUATIONS, situation, softmax
from cuebandit.models.bandit.schedule import draw_schedule
from cuebandit.models.bandit.task import Task
from cuebandit.models.symbolic import UNCOMPILED, evaluate

TASK = {"horizons": (oracles.HORIZON,), "shapes": {"scarce": oracles.SHAPE}}


def random_games(arms):
    return with_missed_trials(played("epsilon_greedy", 15, epsilon=0.7, arms=arms, **TASK))


@pytest.mark.parametrize("arms", [2, 4])
@pytest.mark.parametrize("name", GAME_BY_GAME)
def test_the_simulator_plays_by_the_oracles_probabilities(name, arms):
    model, rng = MODELS[name].for_task(Task(oracles.HORIZON, arms)), np.random.default_rng(1)
    task = Task(oracles.HORIZON, arms, oracles.SHAPE)
    for _ in range(3):
        values, used = draw_parameters(model, oracles.HORIZON, rng), []
        policy = policy_of(model, values)

        def watched(history, policy=policy, used=used):
            used.append(policy(history))
            return used[-1]

        history = play(watched, task, draw_schedule(task, 10, rng), rng)
        rule = partial(getattr(oracles, name), arms=arms, **model.held, **values)
        wanted = [rule(past, t) for past, t, _ in oracles.each_trial(as_rows(history, {}))]
        found = np.transpose(used, (2, 0, 1)).reshape(-1, arms)
        np.testing.assert_allclose(found, wanted, atol=1e-12)


@pytest.mark.parametrize("arms", [2, 4])
@pytest.mark.parametrize("name", [name for name in GAME_BY_GAME if not MODELS[name].per_trial])
def test_with_every_parameter_held_the_evidence_is_the_oracles_likelihood(name, arms):
    model, frame = MODELS[name].for_task(Task(oracles.HORIZON, arms)), random_games(arms)
    values = draw_parameters(model, oracles.HORIZON, np.random.default_rng(1))
    rule = partial(getattr(oracles, name), arms=arms, **model.held, **values)
    wanted = np.array([rule(past, trial) for past, trial, _ in oracles.each_trial(frame)])
    fit = fitted(model.with_priors(**values), frame)
    np.testing.assert_allclose(fit.by_row["p"], wanted, atol=1e-7)
    chosen = wanted[np.arange(len(frame)), frame["choice"] - 1]
    assert fit.tables["scores"]["log_evidence"].item() == pytest.approx(np.log(chosen).sum())


@pytest.mark.parametrize("name", GAME_BY_GAME)
def test_the_per_trial_graph_has_the_oracles_probabilities(name):
    model, frame = MODELS[name].for_task(Task(oracles.HORIZON, 4)), random_games(4)
    values = draw_parameters(model, oracles.HORIZON, np.random.default_rng(2))
    graph = cuebandit.pymc_model(name, frame)
    p = graph["choice"].owner.inputs[-1]
    given = {graph[key]: np.array([x], graph[key].dtype) for key, x in values.items()}
    rule = partial(getattr(oracles, name), arms=4, **model.held, **values)
    wanted = [rule(past, trial) for past, trial, _ in oracles.each_trial(frame)]
    np.testing.assert_allclose(p.eval(given, mode=UNCOMPILED), wanted, atol=1e-12)


def test_a_learners_regressors_are_its_state():
    frame, rates = random_games(2), {"gain_rate": 0.6, "loss_rate": 0.2}
    fit = fitted("dual_rate", frame, inverse_temperature=3, stickiness=0, **rates)
    trials = oracles.each_trial(frame)
    value = np.array([oracles.learned_values(past, 2, **rates)[arm] for past, _, arm in trials])
    np.testing.assert_allclose(fit.by_row["value"][:, 0], value, atol=1e-7)
    np.testing.assert_allclose(
        fit.by_row["prediction_error"][:, 0], frame["reward"] - value, atol=1e-7
    )


@pytest.mark.parametrize("name", ["forgetting", "ucb_softmax"])
def test_compiling_changes_no_result(name, monkeypatch):
    frame = random_games(2)
    plain = fitted(name, frame)
    monkeypatch.setattr("cuebandit.inference.bandit.batches.COMPILING_COST", 0)
    compiled = fitted(name, frame)
    np.testing.assert_allclose(compiled.by_row["p"], plain.by_row["p"], atol=1e-6)
    evidence = [fit.tables["scores"]["log_evidence"].item() for fit in (plain, compiled)]
    assert evidence[0] == pytest.approx(evidence[1], abs=1e-8)


def test_softmax_takes_any_gap():
    p = evaluate(softmax, {"utility": [[0, 800], [750, 0]]})
    np.testing.assert_array_equal(p, [[0, 1], [1, 0]])


def test_no_dilemma_comes_before_the_third_trial():
    (history,) = histories(cuebandit.bandit_data(played("wsls", 300, gamma=0.5)))
    dilemma = situation(history) == SITUATIONS.index("explore-exploit")
    assert history.trial[dilemma].min() == 3


@pytest.mark.parametrize("untried", [0, 0.5, 1])
def test_the_untried_arm_takes_the_value_given(untried):
    frame = played("wsls", gamma=0.5)
    wanted = [oracles.greedy(past, 2, untried) for past, _, _ in oracles.each_trial(frame)]
    found = fitted("epsilon_greedy", frame, untried=untried, epsilon=0).by_row["p"]
    np.testing.assert_array_equal(found, wanted)
