from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import cuebandit
from cuebandit.inference.bandit.behaviour import _band
from cuebandit.reports.bandit.summary import conclusion


def by_loops(frame, changing):
    """For each kind of curve and place on it, whether each choice counted."""
    found = defaultdict(list)
    for _, game in frame.dropna(subset="choice").groupby(["participant", "game"]):
        rows, paid = list(game.itertuples()), defaultdict(list)
        for before, row in zip([None, *rows], rows, strict=False):
            means = {arm: np.mean(x[-5:] if changing else x) for arm, x in paid.items()}
            top = [arm for arm, mean in means.items() if mean > max(means.values()) - 1e-9]
            if len(means) > 1 and len(top) == 1:
                found["leading arm", row.trial].append(row.choice == top[0])
            if before:
                kind = "stay after a win" if before.reward else "stay after a loss"
                found[kind, row.trial].append(row.choice == before.choice)
            paid[row.choice].append(row.reward)
    return found


@pytest.mark.parametrize("rates", ["fixed", "changing"])
def test_observed_curves_equal_a_count_by_loops(rates):
    design = {"people": 3, "games": 6, "horizons": [20], "arms": 3, "environments": {"x": (2, 2)}}
    frame = cuebandit.simulate("wsls", {"gamma": 0.7}, **design)
    frame.loc[[7, 45, 46, 200], ["choice", "reward"]] = np.nan
    table = cuebandit.fit_human(frame, models="wsls", rates=rates).behaviour
    wanted = by_loops(frame, rates == "changing")
    assert {(x.kind, x.trial): (x.trials, x.observed) for x in table.itertuples()} == {
        key: (len(x), pytest.approx(np.mean(x))) for key, x in wanted.items()
    }


@pytest.fixture(scope="module")
def reversals():
    return cuebandit.simulate("wsls", {"gamma": 0.8}, rates="reversal", people=12)


def test_curves_around_reversals_count_the_arm_that_becomes_best(reversals):
    result = cuebandit.fit_human(reversals, models="wsls", columns={"best_arm": "best_arm"})
    curve = result.behaviour.query("kind == 'reversal'").set_index("trial")
    choice, best = (reversals[name].to_numpy().reshape(12, 200) for name in ("choice", "best_arm"))
    changes = np.arange(25, 200, 25)
    wanted = [(choice[:, changes + lag] == best[:, changes]).mean() for lag in range(-5, 11)]
    np.testing.assert_allclose(curve["observed"], wanted)
    assert set(curve["trials"]) == {12 * 7}


@pytest.mark.parametrize("model", ["wsls", "guess"])
def test_bands_hold_the_data_for_the_true_model_alone(reversals, model):
    table = cuebandit.fit_human(reversals, models=model).behaviour
    inside = table["observed"].between(table["lower"], table["upper"])[
        table["kind"] != "leading arm"
    ]
    error = np.sqrt(0.95 * 0.05 / len(inside))
    assert (inside.mean() > 0.95 - 4 * error) == (model == "wsls")


def test_a_best_arm_is_read_only_when_named_and_must_be_an_arm(reversals):
    flagged = reversals.assign(best_arm=(reversals["best_arm"] == reversals["choice"]).astype(int))
    assert "best_arm" not in cuebandit.bandit_data(flagged).trials
    with pytest.raises(cuebandit.InputError, match="is not an arm"):
        cuebandit.bandit_data(flagged, columns={"best_arm": "best_arm"})


def test_a_change_of_offer_is_no_reversal():
    frame = cuebandit.simulate("guess", arms=4, offered=2, rates="drift", people=2)
    frame["best_arm"] = frame["offered"].str[0]
    result = cuebandit.fit_human(frame, models="guess", columns={"best_arm": "best_arm"})
    assert "reversal" not in set(result.behaviour["kind"])


def test_losing_nothing_in_a_game_of_losses_is_a_win():
    frame = cuebandit.simulate(
        "wsls", {"gamma": 1}, rates="drift", horizons=[20], games=6, people=2
    )
    frame["reward"] -= frame["game"] % 2
    table = cuebandit.fit_human(frame, models="guess").behaviour
    stayed = table.groupby("kind")["observed"].agg(set)
    assert (stayed["stay after a win"], stayed["stay after a loss"]) == ({1}, {0})


def test_a_band_from_few_replicates_holds_95_percent_of_new_ones():
    shares = np.random.default_rng(0).binomial(5000, 0.7, (4000, 9)) / 5000
    lower, upper = _band(shares[:, 1:])
    inside = (lower < shares[:, 0]) & (shares[:, 0] < upper)
    assert inside.mean() == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / 4000))


def test_a_condition_may_share_its_name_with_a_column_of_the_curves(reversals):
    frame = reversals.assign(observed=reversals["participant"].str[-1].astype(int) % 2)
    table = cuebandit.fit_human(frame, models="wsls", by=["observed"]).behaviour
    assert set(table["observed_input"]) == {"0", "1"}


def test_the_conclusion_claims_no_winner_where_people_and_population_disagree():
    one = cuebandit.simulate("wsls", {"gamma": 1}, horizons=[6], games=1, people=1, rates="drift")
    frame = pd.concat([one.assign(participant=f"simulated-{copy}") for copy in range(12)])
    result = cuebandit.fit_human(frame, models="wsls,guess")  # each has a Bayes factor of 32/6
    assert set(result.participants["best_model"]) == {"guess"}
    assert conclusion(result)[0].startswith("No one model leads")


def test_the_conclusion_says_when_people_change_strategy():
    design = {"people": 2, "games": 20, "horizons": [16], "environments": {"neutral": (1, 1)}}
    first = cuebandit.simulate("wsls", {"gamma": 0.95}, **design)
    then = cuebandit.simulate("optimal_lapse", {"epsilon": 0.1}, seed=1, **design)
    frame = pd.concat([first, then.assign(game=then["game"] + 20)]).iloc[:, :7]
    said = " ".join(
        conclusion(cuebandit.fit_human(frame, models="wsls,optimal_lapse", switching=True))
    )
    assert "No single model is adequate for 2 of 2" in said
    assert "The commonest change is from WSLS to optimal with lapses" in said
