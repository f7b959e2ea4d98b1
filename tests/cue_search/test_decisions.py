import numpy as np
import pandas as pd
import pytest
from samples import searched
from scipy.special import betainc, betaln

import cuebandit
from cuebandit.datasets.public import PUBLIC_SETS
from cuebandit.models.cue_search.decisions import take_the_best
from cuebandit.models.cue_search.parametric_graph import Trials

QUICKLY = {"measures": "validity", "samples": 2}


def shown_at_once(strategy="tally", people=3, trials=60):
    design = {"people": people, "trials": trials, "environments": {"cities": 4}, "opened": 4}
    return cuebandit.simulate(strategy, {"error": 0.1}, **design).drop(columns="position")


@pytest.mark.parametrize(
    ("name", "changing"), [("walsh2016", 4), ("rieskamp2006", 22), ("newell2003", 8)]
)
def test_decisions_match_an_independent_calculation(public, expected, name, changing):
    result = cuebandit.cue_search(public(name), **QUICKLY)
    wanted = expected("decision-strategies.csv").query("set == @name").set_index("participant")
    gaps = (
        result.decisions.pivot(index="participant", columns="model")["log_evidence"] - wanted
    ).abs()
    assert (
        gaps[["take_the_best", "tally", "weighted", "guess"]].max(axis=None, skipna=False) < 0.001
    )
    assert gaps["switching"].max() < 0.3
    assert result.switching["changes"].sum() == changing
    assert not result.run["doubts"]
    trends = result.strategy_trends.query("model == 'take_the_best' and lower > 0")
    assert list(trends["environment"]) == ["non-compensatory"] * (name == "rieskamp2006")


@pytest.mark.parametrize("strategy", ["take_the_best", "tally", "weighted"])
def test_a_study_that_shows_every_cue_has_its_decisions_modelled_alone(strategy, tmp_path):
    frame = shown_at_once(strategy, trials=400)
    result = cuebandit.cue_search(frame, switching=strategy == "tally")
    assert "tau" not in result.tables
    assert (
        (result.deciders["best_model"] + " " + result.deciders["tied_with"])
        .str.contains(strategy)
        .all()
    )
    assert result.deciders["error"].mean() == pytest.approx(0.1, abs=4 * 0.3 / np.sqrt(700))
    if strategy == "tally":
        page = result.save(tmp_path / "out") / "participants" / "simulated-1.html"
        assert "tallying" in page.read_text()


def test_training_trials_teach_and_are_not_scored():
    frame = searched(people=1, trials=40)
    whole = cuebandit.cue_search(frame, **QUICKLY)
    trained = cuebandit.cue_search(frame.assign(training=frame["trial"] <= 10), **QUICKLY)
    later = whole.tau_by_trial.query("trial > 10 and learning != 'baseline'")
    np.testing.assert_array_equal(
        trained.tau_by_trial.query("learning != 'baseline'")["tau"], later["tau"]
    )
    assert trained.decisions.set_index("model")["log_evidence"]["guess"] == pytest.approx(
        30 * np.log(0.5)
    )


def test_values_of_unopened_cues_teach_nothing_but_the_strategies_read_them():
    frame = searched(people=1, trials=40)
    filled = frame.fillna({"value_a": 1, "value_b": 0})
    blank, given = (cuebandit.cue_search(x, **QUICKLY) for x in (frame, filled))
    pd.testing.assert_frame_equal(blank.beliefs, given.beliefs)
    trials = filled.assign(lead=filled["value_a"] - filled["value_b"]).groupby("trial")
    agrees = np.sign(trials["lead"].sum()) * np.where(trials["choice"].first() == "a", 1, -1)
    right, wrong = (agrees > 0).sum() + 1, (agrees < 0).sum() + 1
    wanted = (
        np.log(2 * betainc(wrong, right, 0.5))
        + betaln(wrong, right)
        - (agrees == 0).sum() * np.log(2)
    )
    assert given.decisions.set_index("model")["log_evidence"]["tally"] == pytest.approx(wanted)


def test_without_stated_validities_cues_weigh_what_could_be_learned_or_nothing():
    frame = shown_at_once("take_the_best", trials=300).drop(columns="true_validity")
    assert set(cuebandit.cue_search(frame, switching=False).deciders["best_model"]) <= {
        "take_the_best",
        "weighted",
    }
    result = cuebandit.cue_search(frame.drop(columns="correct"), switching=False)
    assert set(result.decisions["model"]) == {"tally", "guess"}
    assert "only tallying and guessing" in repr(result)


def test_items_that_cannot_tell_two_strategies_apart_are_said_to():
    result = cuebandit.cue_search(shown_at_once().query("cue <= 2"), switching=False)
    assert "take-the-best from weighted sum for 3 people" in repr(result)


def test_conditions_keep_their_columns_and_may_be_in_a_formula():
    frame = searched(people=4)
    frame = frame.assign(
        visit=1 + (frame["trial"] > 10), group=frame["participant"].str[-1].astype(int) % 2
    )
    assert cuebandit.cue_data(frame, formula="group * visit").regression.factors == [
        "group",
        "visit",
    ]
    result = cuebandit.cue_search(frame, by=["visit"], **QUICKLY)
    for table in (result.decisions, result.tau, result.strategies):
        assert list(table)[:3] == ["participant", "environment", "visit"]
    assert list(result.cells["group"]) == [1, 1, 0, 0, 1, 1, 0, 0]


def test_check_sees_a_misaligned_file(public):
    frame = PUBLIC_SETS[public("walsh2016")].parse(PUBLIC_SETS["walsh2016"].path)
    assert "misaligned" not in repr(cuebandit.check(frame))
    searches = (
        frame[["position", "seen"]].to_numpy(object).reshape(-1, 4, 2)[:, ::-1].reshape(-1, 2)
    )
    frame["position"], frame["seen"] = searches[:, 0], searches[:, 1]
    assert "misaligned" in repr(cuebandit.check(frame))


def test_take_the_best_follows_the_most_valid_cue_however_poor_another_is():
    lead, weight = np.array([[1, 1], [1, -1], [0, -1]]), np.log([[0.7 / 0.3, 0.2 / 0.8]])
    assert list(take_the_best(lead, weight)) == [1, 1, -1]


def test_costs_that_are_listed_only_for_opened_cues_do_not_give_away_the_stop():
    frame = searched(people=1, trials=40).assign(cost=lambda x: x["cue"].clip(upper=2))
    dense, sparse = (
        Trials.of(list(cuebandit.cue_data(x).sequences.values())).arrays["cost"]
        for x in (frame, frame.dropna(subset="position"))
    )
    np.testing.assert_allclose(dense, sparse)


def test_a_group_that_saw_every_cue_is_kept_beside_one_that_searched(tmp_path):
    shown = (
        shown_at_once(people=2)
        .assign(seen=1, environment="shown")
        .drop(columns=["correct", "true_validity"])
    )
    frame = pd.concat(
        [
            searched().assign(training=lambda x: x["trial"] < 11),
            shown.replace({"simulated-1": "simulated-3"}),
        ]
    )
    result = cuebandit.cue_search(
        frame, fit=True, hierarchical=False, off=["sensitivity", "prior"], **QUICKLY
    )
    fitted = result.decisions.groupby("environment")["model"].nunique()
    assert (dict(fitted), len(result.deciders)) == ({"cities": 5, "shown": 3}, 4)
    later = frame[(frame["environment"] == "cities") & (frame["trial"] > 10)]
    assert result.orders["mean_opened"].item() == pytest.approx(later["position"].count() / 20)
    assert len(list(result.save(tmp_path / "out").glob("participants/*"))) == 3
