"""Learning the environment, and practice."""

import numpy as np
import oracles
import pandas as pd
import pytest
from samples import fitted, played
from scipy import stats

import cuebandit
from cuebandit.models.bandit import environment_learner
from cuebandit.models.bandit.history import histories

SHAPES = 2 ** (np.arange(11) / 2 - 1)


def assumed_after(games):
    """The Beta that a learner plays for, from each earlier game's past."""
    a, b = (x.ravel() for x in np.meshgrid(SHAPES, SHAPES))
    belief = np.ones(len(a))
    for past in games:
        for wins, losses in zip(*oracles.counts(past, 2), strict=True):
            belief *= stats.betabinom(wins + losses, a, b).pmf(wins)
    mean, square = (np.average(stats.beta(a, b).moment(k), weights=belief) for k in (1, 2))
    total = mean * (1 - mean) / (square - mean**2) - 1
    return [2 ** (round(2 * np.log2(x * total)) / 2) for x in (mean, 1 - mean)]


def learners_choices(frame, horizon):
    games = []
    for _, game in frame.groupby("game"):
        shape, whole = (
            assumed_after(games),
            tuple(zip(game["choice"] - 1, game["reward"], strict=True)),
        )
        for trial in range(horizon):
            yield oracles.best_arms(whole[:trial], horizon - trial, 2, *shape)
        games.append(whole)


def test_the_learner_is_fitted_and_played_by_the_oracles_rule():
    options = {"games": 12, "horizons": (5,), "people": 2, "shapes": {"scarce": (2, 4)}}
    frame = played("environment_learner", **options, epsilon=0)
    wanted = np.vstack([list(learners_choices(own, 5)) for _, own in frame.groupby("participant")])
    assert (wanted[range(len(frame)), frame["choice"] - 1] > 0).all()
    found = fitted("environment_learner", frame, epsilon=0.2).by_row["p"]
    np.testing.assert_allclose(found, 0.8 * wanted + 0.1, atol=1e-6)


@pytest.mark.parametrize("shape", [(4, 2), (1, 1), (2, 4)])
def test_the_learner_tends_to_the_player_who_knows(shape):
    frame = played("environment_learner", 400, (8,), people=4, shapes={"own": shape}, epsilon=0)
    result = cuebandit.fit_human(frame, models="guess", environments={"own": shape})
    regret = result.trials.groupby(frame["game"].to_numpy())["regret"].sum() / 4
    assert regret[200:].mean() < min(regret[:5].mean(), 0.002) + 1e-4
    ends = [
        environment_learner.assumed(x.carrying(environment_learner.carry).carried)[:, -1]
        for x in histories(cuebandit.bandit_data(frame))
    ]
    assert abs(np.log2(np.median(ends, axis=0) / shape)).max() <= 0.5


def test_the_learner_falls_short_of_itself_by_nothing_whether_or_not_the_environment_is_named():
    frame = played("environment_learner", 4, (12,), 300, shapes={"own": (8, 1)}, epsilon=0)
    named = cuebandit.fit_human(frame, models="guess", environments={"own": (8, 1)})
    assert named.shortfall["shortfall"].mean() > 5 * named.shortfall["shortfall"].sem()
    unnamed = cuebandit.fit_human(frame, models="guess")
    assert "shortfall" not in unnamed.tables
    for gaps in (named.learner_shortfall["shortfall"], unnamed.learner_shortfall["shortfall"]):
        assert abs(gaps.mean()) < 4 * gaps.sem()


@pytest.mark.parametrize("name", ["gamma", "tau"])
def test_a_formula_finds_a_change_with_practice_in_the_parameter_that_has_one(name):
    values = {"gamma": np.linspace(0.7, 0.95, 10), "tau": np.arange(10) // 2 + 4}[name]
    frame = pd.concat(
        played("tau_switch", 2, (10,), 12, seed=i, **{"tau": 6, "gamma": 0.95} | {name: x}).assign(
            game=lambda own, i=i: own["game"] + 2 * i
        )
        for i, x in enumerate(values)
    )
    result = cuebandit.fit_human(frame, models="tau_switch", formula="game")
    effects = result.effects.set_index("parameter")
    planted = pd.Series(
        {"gamma": 0, "tau": 0} | {name: np.polyfit(range(20), values.repeat(2), 1)[0]}
    )
    assert (abs(effects["mean"] - planted) < 3 * effects["sd"]).all()
    assert effects["lower"][name] > 0
    assert set(effects["contrast"]) == {"per unit of game"}
    assert "practice-tau_switch" in result.figures()
