"""The 2011 paper's results, on its own data and on optimal play."""

import numpy as np
import pandas as pd
import pytest

import cuebandit

KEYS = ["participant", "environment", "horizon", "model", "quantity"]


def beside(result, reference):
    scores = result.scores.melt(KEYS[:-1], ["agreement", "log_evidence"], "quantity", "mean")
    ours = pd.concat([result.parameters.rename(columns={"parameter": "quantity"}), scores])
    both = reference.merge(ours, on=KEYS, how="left", validate="1:1")
    return both.assign(gap=(both["mean"] - both["value"]).abs())


@pytest.fixture(scope="module")
def lee2011(public):
    return cuebandit.fit_human(public("lee2011"), models="paper", untried=0)


@pytest.fixture(scope="module")
def optimal_run():
    return cuebandit.fit_optimal(method="exact")


def test_exact_fits_of_lee2011_match_an_independent_calculation(lee2011, expected):
    both = beside(lee2011, expected("lee2011-exact.csv"))
    tolerance = np.where(both["quantity"].isin(["tau", "pi", "log_evidence"]), 0.02, 0.002)
    assert (both["gap"] < tolerance).all()


def test_nuts_fits_of_lee2011_converge_to_the_same(public, expected):
    result = cuebandit.fit_human(public("lee2011"), models="paper", untried=0, method="nuts")
    assert set(result.scores["method"]) == {"nuts"}
    both = beside(result, expected("lee2011-exact.csv"))
    smooth = both[both["quantity"].isin(["gamma", "epsilon", "epsilon0"])]
    assert len(smooth) == 360
    assert smooth["r_hat"].max() <= 1.01
    assert smooth["ess"].min() >= 1000
    rounding = 5e-5
    assert (smooth["gap"] < 5 * smooth["sd"] / np.sqrt(smooth["ess"]) + rounding).all()
    discrete = both[both["quantity"].isin(["tau", "pi"])]
    assert (discrete["gap"] < 5 * discrete["sd"] / np.sqrt(1000) + rounding).all()


def test_how_many_people_tau_switch_wins_turns_on_the_untried_arm(lee2011):
    people = lee2011.participants
    assert (people["best_by_agreement"] == "tau_switch").sum() == 6
    agreement = lee2011.comparison.query("ranked").pivot_table("agreement", "participant", "model")
    lead = agreement["tau_switch"] - agreement.drop(columns="tau_switch").max(axis=1)
    assert lead[["3", "7"]].between(0, 0.002).all()
    assert lead[["2", "9"]].between(-0.01, 0).all()
    assert set(agreement["tau_switch"].nsmallest(2).index) == {"1", "8"}
    for untried, wins in ((0.5, 5), (1, 10)):
        people = cuebandit.fit_human("lee2011", models="paper", untried=untried).participants
        assert (people["best_by_agreement"] == "tau_switch").sum() == wins


def test_the_two_scores_and_the_two_conventions_disagree_on_guan2020(public):
    at_zero, at_half = (
        cuebandit.fit_human(public("guan2020"), models="paper", untried=x).participants
        for x in (0, 0.5)
    )
    wins = at_zero["best_model"].value_counts()
    assert list(wins[["epsilon_greedy", "tau_switch", "epsilon_decreasing"]]) == [38, 9, 6]
    assert list(at_half["best_model"].value_counts()[["epsilon_greedy", "tau_switch"]]) == [5, 41]
    assert (at_zero["best_by_agreement"] == "epsilon_decreasing").sum() > 50


def test_wsls_agrees_least_with_optimal_play_and_tau_switch_most(optimal_run):
    scores = optimal_run.scores.query("model != 'latent_state'")
    table = scores.pivot_table("agreement", ["environment", "horizon"], "model")
    assert list(table.idxmin(axis=1)) == ["wsls"] * 6
    assert list(table.idxmax(axis=1)) == ["tau_switch"] * 6


def test_table_1_lies_in_the_range_that_fifty_games_give(optimal_run):
    table = optimal_run.table1.set_index(["parameter", "environment", "horizon"])
    # The paper rounds to two decimals, and an end of our range is uncertain by 3% of its width.
    slack = 0.005 + 0.03 * (table["upper_50"] - table["lower_50"])
    inside = table["paper"].between(table["lower_50"] - slack, table["upper_50"] + slack)
    assert len(table) == 30
    assert set(table.index[~inside]) <= {("tau", "neutral", 8)}


def test_those_ranges_match_an_independent_calculation(optimal_run, expected):
    both = expected("table1.csv").merge(optimal_run.table1)
    assert len(both) == 30
    smooth = both[~both["parameter"].isin(["tau", "pi"])]
    # Two estimates of a 2.5% quantile from 500 sets differ by 0.17 sd; rounding adds 0.005.
    allowed = 0.005 + 4 * 0.17 * (smooth["upper"] - smooth["lower"]) / 3.92
    for end in ("median", "lower", "upper"):
        assert ((smooth[end] - smooth[f"{end}_50"]).abs() < allowed).all()
    assert both["median_50"].round(2).between(both["lower"], both["upper"]).all()
