import numpy as np
import pandas as pd
import pytest
from samples import played

import cuebandit
from cuebandit import InputError, bandit_data
from cuebandit.datasets.formulas import read_formulas, terms_of

FRAME = played("wsls", games=4, people=6)
PERSON, LATER = FRAME["participant"].str[-1].astype(int), FRAME["game"] > 2
STUDY = FRAME.assign(
    Group=np.where(PERSON % 2, "patient", "control"),
    visit=LATER + 1,
    age=20 + PERSON**2,
    mood=PERSON * 3 + LATER * (PERSON > 4),
)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("x ~ a * b + c", "a b c a:b"),
        ("x ~ a:b", "a b a:b"),
        ("a * b - a:b + (1 | subject)", "a b"),
        ("x, y ~ (a + b + c)**2", "a b c a:b a:c b:c"),
        ("x ~ C(a) + A", "a"),
        ("x ~ 1", ""),
    ],
)
def test_terms(text, terms):
    assert " ".join(map(":".join, terms_of(read_formulas(text, None, ())))) == terms


def test_a_column_that_changes_within_people_becomes_a_condition():
    data = bandit_data(STUDY, formula="gamma ~ group * visit + age + mood")
    assert list(data.cells) == ["participant", "environment", "horizon", "visit"]
    assert (data.regression.factors, data.regression.slopes) == (
        ["group", "visit"],
        ["age", "mood"],
    )
    assert "group, between people: control (3 people)" in repr(
        cuebandit.check(STUDY, formula="group")
    )


def test_the_usual_references_come_first_and_labels_may_mix_words_and_numbers():
    frame = STUDY.assign(
        time=np.where(LATER, "post", "pre"), dose=np.array(["placebo", "10", "20"])[PERSON % 3]
    )
    data = bandit_data(frame, formula="time + C(dose)")
    assert (
        list(data.cells["time"][:2])
        == list(data.regression.frame["time"].cat.categories)
        == ["pre", "post"]
    )
    assert list(data.regression.frame["dose"].cat.categories) == ["placebo", "10", "20"]


def test_numbered_conditions_keep_their_own_means_and_give_the_slope_through_them():
    truth = {1: 0.65, 2: 0.92, 4: 0.65}
    frame = pd.concat(
        played("wsls", people=8, seed=v, gamma=x).assign(visit=v) for v, x in truth.items()
    )
    result = cuebandit.fit_human(frame, models="wsls", formula="visit")
    means = result.population
    assert (abs(means["mean"] - list(truth.values())) < 3 * means["sd"]).all()
    slope = result.effects.set_index("contrast")["mean"]["per unit of visit"]
    assert slope == pytest.approx(np.polyfit(list(truth), means["mean"], 1)[0])


def test_predictors_are_short_for_a_formula():
    short, long = (
        bandit_data(STUDY, predictor=["group", "age"]),
        bandit_data(STUDY, formula="group+age"),
    )
    assert short.regression.terms("wsls", "gamma") == long.regression.terms("wsls", "gamma")


@pytest.mark.parametrize(
    ("formula", "columns", "words"),
    [
        (
            "group + site",
            {"site": STUDY["Group"].str.upper()},
            "site does not differ apart from group",
        ),
        ("site", {"environment": STUDY["Group"], "site": PERSON % 2}, "apart from environment"),
        (
            "group * site",
            {"site": np.where(PERSON % 2 * (PERSON > 1), "x", "y")},
            "only one person",
        ),
        ("group * dose", {"dose": PERSON * (PERSON % 2)}, "group:dose can't be estimated"),
        ("site", {"site": np.where(PERSON == 1, "typo", "x")}, "only one person has site 'typo'"),
        (
            "site",
            {"site": np.where((PERSON == 1) & LATER, "x", "y")},
            "varies within a participant",
        ),
        ("site", {"site": np.where(PERSON < 3, "NA", "y")}, "is a missing value"),
        ("site", {"site": np.where(PERSON < 3, ".", "y")}, "is a missing value"),
        ("score", {"score": PERSON + LATER}, "name the condition that it changes with"),
        ("(visit | participant)", {}, "only participants vary at random"),
        ("group[control]", {}, "no reference level"),
        ("trial", {}, "The term trial"),
        ("height", {}, "no 'height' column"),
        ("group age", {}, "backticks"),
        ("group +", {}, "can't be read"),
        ("log(age)", {}, "log.age. is not a column"),
        ("(1 | group)", {}, "only participants vary at random"),
        ("gama ~ group", {}, "Unknown fitted parameter in --formula 'gama'"),
    ],
)
def test_what_cannot_be_estimated_is_named_before_fitting(formula, columns, words):
    def progress(stage, done):
        pytest.fail("fitting began")

    with pytest.raises(InputError, match=words):
        cuebandit.fit_human(
            STUDY.assign(**columns), models="wsls", formula=formula, progress=progress
        )


def test_no_text_of_the_file_or_the_formula_is_run(tmp_path):
    code = f"open('{tmp_path / 'ran'}', 'w')"
    frame = STUDY.assign(**{code: np.where(PERSON % 2, code, "other")})
    for naming in ({"predictor": code}, {"formula": f"gamma ~ `{code}`"}):
        assert set(bandit_data(frame, **naming).regression.frame[code]) == {code, "other"}
    with pytest.raises(InputError):
        bandit_data(frame, formula=f"gamma ~ I({code})")
    assert not list(tmp_path.iterdir())
