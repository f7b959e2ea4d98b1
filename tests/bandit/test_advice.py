import numpy as np
import pytest
from samples import played

import cuebandit
from cuebandit.datasets.bandit import ENVIRONMENTS
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import optimal_rows
from cuebandit.models.bandit.play import play, policy_of
from cuebandit.models.bandit.schedule import draw_schedule
from cuebandit.models.bandit.task import Task

GAMES = 60_000


def analysed(frame, **options):
    return cuebandit.fit_human(frame, models="tau_switch", method="exact", **options)


def earnings(environment, model, **parameters):
    """By playing, not by the dynamic programme that the advice uses."""
    task, rng = Task(16, 2, ENVIRONMENTS[environment]), np.random.default_rng(1)
    totals = play(
        policy_of(MODELS[model], parameters), task, draw_schedule(task, GAMES, rng), rng
    ).rewarded.sum(axis=1)
    return totals.mean(), totals.std() / np.sqrt(GAMES)


@pytest.mark.parametrize(
    ("environment", "tau", "kind", "cause"),
    [
        ("plentiful", 2, "switch_later", "exploiting_too_early"),
        ("neutral", 2, "switch_later", "exploiting_too_early"),
        ("neutral", 16, "switch_earlier", "exploring_too_long"),
    ],
)
def test_early_and_late_switchers_earn_more_by_following_their_advice(
    environment, tau, kind, cause
):
    shapes = {environment: ENVIRONMENTS[environment]}
    result = analysed(played("tau_switch", 300, (16,), shapes=shapes, tau=tau, gamma=1))
    (piece,) = result.advice.itertuples()
    assert piece.kind == kind
    before, after = (earnings(environment, "tau_switch", tau=t, gamma=1) for t in (tau, piece.tau))
    gain, error = after[0] - before[0], np.hypot(before[1], after[1])
    assert gain > 3 * error
    assert piece.lower - 3 * error < gain < piece.upper + 3 * error
    assert result.shortfall.iloc[0, -4:].astype(float).idxmax() == cause


def test_shortfall_is_the_reward_lost_and_splits_into_its_causes():
    row = analysed(played("wsls", 2000, (16,), gamma=0.8)).shortfall.iloc[0]
    earned, error = earnings("neutral", "wsls", gamma=0.8)
    own_error = (row["upper"] - row["lower"]) / 3.92
    assert abs(row["optimal"] - row["shortfall"] - earned) < 4 * np.hypot(error, own_error)
    assert row.iloc[-4:].sum() == pytest.approx(row["shortfall"])


@pytest.mark.parametrize("games", [10, 50, 1000])
def test_an_optimal_player_is_told_to_change_nothing(games):
    result = analysed(optimal_rows(cuebandit.Design(games=games, people=1), seed=games))
    assert list(result.advice["kind"]) == ["none"] * 6
    assert (result.shortfall["shortfall"] == 0).all()


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (played("epsilon_greedy", 50, epsilon=1), "better than guessing"),
        (played("tau_switch", 3, tau=2, gamma=1), "the data can't tell"),
        (played("tau_switch", 50, tau=2, gamma=1).assign(environment="hard"), "unknown"),
    ],
)
def test_advice_is_withheld_with_the_reason(frame, reason):
    (piece,) = analysed(frame).advice.itertuples()
    assert piece.kind == "withheld"
    assert reason in piece.reason
