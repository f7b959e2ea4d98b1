"""No strategy is claimed for a person whom no model describes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import played

import cuebandit
from cuebandit.inference.bandit import adequacy, density
from cuebandit.models.bandit import PAPER_MODELS


def test_learners_are_not_taken_for_the_papers_heuristics():
    frame = played("dual_rate", 25, (16,), people=16).assign(environment="lab")
    usual, paper = (cuebandit.fit_human(frame, models=x, loo=False) for x in (None, "paper"))
    assert usual.participants["best_model"].isin(PAPER_MODELS).sum() <= 2
    assert (~usual.participants["adequate"]).sum() <= 3
    assert (~paper.participants["adequate"]).sum() >= 12
    assert (paper.participants["adequate"] == (paper.participants["misfit"] == "")).all()
    assert "commonest" not in repr(paper)


def test_guessers_get_guess_or_no_strategy():
    frame = played("guess", 25, (8,), people=20)
    usual, paper = (cuebandit.fit_human(frame, models=x, loo=False) for x in (None, "paper"))
    # Chance gives some other model a Bayes factor of 10 for under a tenth of guessers.
    assert (usual.participants["best_model"] == "guess").sum() >= 17
    assert "guessing is probably the commonest" in repr(usual)
    assert not paper.participants["adequate"].any()
    assert "commonest" not in repr(paper)


def test_many_trials_alone_do_not_make_a_model_inadequate():
    """The misfit is certain here, and too small to matter."""
    frame = played("wsls_split", 4000, (10,), win_stay=0.88, lose_shift=0.82)
    (person,) = cuebandit.fit_human(frame, models="wsls").participants.itertuples()
    assert person.yardstick_gain * len(frame) > 10 * adequacy.CLEAR_GAIN
    assert person.adequate


@pytest.mark.parametrize(
    ("player", "parameters", "fitted", "missed"),
    [
        ("perseveration", {"stickiness": 0, "bias_1": 2}, "guess", adequacy.SIDE),
        ("perseveration", {"stickiness": 2, "bias_1": 0, "bias_2": 0}, "guess", adequacy.HABIT),
        ("wsls", {"gamma": 0.85}, "perseveration", adequacy.LAST_OUTCOME),
    ],
)
def test_the_misfit_says_what_is_missed(player, parameters, fitted, missed):
    frame = played(player, 40, (10,), **parameters)
    assert missed in cuebandit.fit_human(frame, models=fitted).participants["misfit"].item()


def test_someone_who_never_changes_arm_gets_no_strategy_advice_or_learning_rate(tmp_path):
    frame = played("guess", 20, (8,), people=2)
    frame.loc[frame["participant"] == "simulated-2", "choice"] = 1
    result = cuebandit.fit_human(frame, models="tau_switch,delta_softmax,perseveration,guess")
    assert list(result.participants["misfit"]) == ["", adequacy.ONE_ARM]
    assert set(result.advice["kind"]) == {"withheld"}
    assert set(result.switch["verdict"]) == {"poor fit"}
    informed = result.parameters.query("model == 'delta_softmax'").set_index("parameter")[
        "informed"
    ]
    assert not informed["learning_rate"].any()
    assert informed["stickiness"].all()
    page = (result.save(tmp_path / "out") / "participants" / "simulated-2.html").read_text()
    assert "never changes arm" in page
    assert "†" in page


def test_a_verdict_on_tau_needs_tau_switch_to_be_fitted_and_to_describe_the_person():
    scarce = {"scarce": (2, 4)}
    frame = played("tau_switch", 50, (8,), shapes=scarce, tau=2, gamma=0.95)
    assert "switch" not in cuebandit.fit_human(frame, models="wsls").tables
    assert cuebandit.fit_human(frame, models="paper").switch["verdict"].item() == "never explores"
    other = cuebandit.fit_human(played("wsls", 50, (8,), shapes=scarce, gamma=0.9), models="paper")
    assert other.switch["verdict"].item() == "poor fit"
    assert other.advice["kind"].item() == "withheld"


def test_a_fit_that_fails_is_not_compared(monkeypatch, tmp_path):
    honest = density.integrate

    def integrate(model, *arguments, **options):
        found = honest(model, *arguments, **options)
        return replace(found, settled=found.settled & (np.arange(len(found.settled)) > 0))

    monkeypatch.setattr(density, "integrate", integrate)
    frame = played("wsls", people=2, gamma=0.9).assign(environment="lab")
    result = cuebandit.fit_human(frame, models="wsls")
    assert result.scores["method"][0] == "unreliable"
    assert list(result.comparison["participant"]) == ["simulated-2"]
    assert list(result.participants["misfit"]) == [adequacy.NO_FIT, ""]
    saved = result.save(tmp_path / "out")
    assert pd.read_csv(saved / "participants.csv")["adequate"].tolist() == [False, True]
