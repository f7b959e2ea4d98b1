from functools import partial

import numpy as np
import oracles
import pytest
from samples import played, with_missed_trials

import cuebandit
from cuebandit.inference.bandit.likelihood import by_level, probabilities
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.collapse import collapse
from cuebandit.models.bandit.history import histories
from cuebandit.models.bandit.play import draw_parameters, policy_of
from cuebandit.models.bandit.rules import SITUATIONS, situation


def random_cell(arms):
    task = {"horizons": (oracles.HORIZON,), "shapes": {"scarce": oracles.SHAPE}, "arms": arms}
    frame = with_missed_trials(played("epsilon_greedy", 15, epsilon=0.7, **task))
    (history,) = histories(cuebandit.bandit_data(frame, arms=list("1234"[:arms])))
    return frame, history


@pytest.mark.parametrize("arms", [2, 4])
@pytest.mark.parametrize("name", MODELS)
def test_choice_probabilities_and_collapsed_likelihood_equal_the_oracle(name, arms):
    model, (frame, history) = MODELS[name], random_cell(arms)
    rng, cell = np.random.default_rng(1), collapse(model, history)
    for _ in range(4):
        values = draw_parameters(model, oracles.HORIZON, rng)
        rule = partial(getattr(oracles, name), arms=arms, **values)
        wanted = np.array([rule(past, trial) for past, trial, _ in oracles.each_trial(frame)])
        np.testing.assert_allclose(policy_of(model, values)(history).T, wanted, atol=1e-12)

        point = {key: np.array([values[key]]) for key in model.continuous}
        ((_, p),) = probabilities(model, cell, point)
        level = np.searchsorted(cell.levels, values[model.discrete[0]]) if model.discrete else 0
        total = by_level(cell.counts, p)[np.arange(len(cell.counts)), level].sum()
        assert total == pytest.approx(np.log(wanted[np.arange(len(frame)), history.choice]).sum())


def test_no_dilemma_comes_before_the_third_trial():
    (history,) = histories(cuebandit.bandit_data(played("wsls", 300, gamma=0.5)))
    dilemma = situation(history) == SITUATIONS.index("explore-exploit")
    assert history.trial[dilemma].min() == 3


@pytest.mark.parametrize("untried", [0, 0.5, 1])
def test_the_untried_arm_takes_the_value_given(untried):
    frame = played("wsls", gamma=0.5)
    (history,) = histories(cuebandit.bandit_data(frame), untried)
    wanted = [oracles.greedy(past, 2, untried) for past, _, _ in oracles.each_trial(frame)]
    np.testing.assert_array_equal(MODELS["epsilon_greedy"].features(history)["greedy"].T, wanted)
