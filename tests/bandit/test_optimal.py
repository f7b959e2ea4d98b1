from functools import partial

import numpy as np
import oracles
import pytest
from samples import played, with_missed_trials
from scipy.io import loadmat

import cuebandit
from cuebandit.datasets.bandit import ENVIRONMENTS
from cuebandit.datasets.public import PUBLIC_SETS
from cuebandit.inference.bandit.advice import rule_regret
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.history import Tally, histories
from cuebandit.models.bandit.play import play
from cuebandit.models.bandit.schedule import draw_schedule
from cuebandit.models.bandit.task import Task


@pytest.mark.parametrize("environment", ENVIRONMENTS)
@pytest.mark.parametrize(("arms", "horizon"), [(2, 6), (3, 4), (4, 4)])
def test_action_values_and_ties_equal_brute_force(environment, arms, horizon):
    shape = ENVIRONMENTS[environment]
    frame = played("wsls", 25, (horizon,), arms=arms, shapes={environment: shape}, gamma=0.5)
    frame = with_missed_trials(frame)
    (history,) = histories(cuebandit.bandit_data(frame, arms=list("1234"[:arms])))
    wanted = [
        oracles.action_values(past, horizon - trial + 1, arms, *shape)
        for past, trial, _ in oracles.each_trial(frame)
    ]
    np.testing.assert_allclose(optimal.action_values(history).T, np.array(wanted, float))
    assert list(optimal.optimal_policy(history).argmax(0)) == [v.index(max(v)) for v in wanted]
    assert (optimal.regret(history).T == 0).tolist() == [[x == max(v) for x in v] for v in wanted]


@pytest.mark.parametrize(
    ("horizon", "rewards"),
    [(8, (5.678497, 4.759524, 2.983039)), (16, (11.562998, 9.853666, 6.173730))],
)
def test_expected_reward_in_the_papers_design(horizon, rewards):
    ours = [optimal.optimal_reward(Task(horizon, 2, shape)) for shape in ENVIRONMENTS.values()]
    assert ours == pytest.approx(rewards, abs=1e-6)


def test_a_hundred_trials_of_play_earn_the_computed_reward():
    task = Task(100, 2, (0.5, 1.5))
    rng = np.random.default_rng(0)
    earned = play(optimal.optimal_policy, task, draw_schedule(task, 2000, rng), rng).rewarded.sum(1)
    assert abs(earned.mean() - optimal.optimal_reward(task)) < 4 * earned.std() / np.sqrt(2000)


@pytest.mark.parametrize(("environment", "fitted", "better"), [("scarce", 2, 7), ("neutral", 5, 8)])
def test_the_fitted_switch_point_is_not_the_one_that_earns_most(environment, fitted, better):
    task = Task(16, 2, ENVIRONMENTS[environment])
    earned = optimal.optimal_reward(task) - rule_regret(task)[0][:, -1]
    for tau in (fitted, better):
        rule = partial(oracles.tau_switch, arms=2, tau=tau, gamma=1)
        assert earned[tau - 1] == pytest.approx(
            oracles.expected_reward(rule, 16, *task.environment)
        )
    assert earned[better - 1] > earned[fitted - 1] + 0.05


def test_all_optimal_decisions_published_with_guan2020_match(public):
    study = loadmat(PUBLIC_SETS[public("guan2020")].path, simplify_cells=True)["Bandit"]
    matches = []
    for condition, (horizon, shape) in enumerate(
        [(8, (1, 1)), (8, (4, 2)), (16, (1, 1)), (16, (4, 2))]
    ):
        rewards = np.array([study[side][0, :, condition] for side in ("rewardLeft", "rewardRight")])
        counts, games = np.zeros((2, 2, 40), int), np.arange(40)
        for trial in range(horizon):
            tally = Tally(Task(horizon, 2, shape), np.full(40, trial + 1), *counts)
            arm = optimal.optimal_policy(tally).argmax(axis=0)
            matches += list((arm == 0) == study["optimalDecLeft"][:, condition, trial])
            counts[1 - rewards[arm, games, trial].astype(int), arm, games] += 1
    assert sum(matches) == len(matches) == 1920
