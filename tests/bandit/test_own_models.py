"""A user's own model gives right numbers, or a message about the model."""

from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from samples import fitted, played

import cuebandit
from cuebandit import Heuristic, OneOf, StatePerTrial, Uniform
from cuebandit.cli.options import priors
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.history import histories
from cuebandit.models.bandit.likelihood import by_level, pack, side_by_side
from cuebandit.models.bandit.rules import best, evenly, execute, softmax
from cuebandit.models.bandit.terms import arrange, one_hot
from cuebandit.models.symbolic import run

FRAME = played("wsls", gamma=0.8)
LEARNER = {
    "name": "mine",
    "priors": {"rate": Uniform(), "beta": Uniform(0, 5)},
    "start": {"value": 0.5},
    "learn": lambda value, chosen, reward, rate: {
        "value": value + chosen * rate * (reward - value)
    },
    "probability": lambda value, beta: softmax(beta * value),
}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"probability": lambda valeu, beta: softmax(beta * valeu)}, "names 'valeu'"),
        ({"probability": lambda value, beta, reward: softmax(beta * value)}, "names 'reward'"),
        ({"probability": lambda value, beta: beta * value}, "sum to 1"),
        ({"probability": lambda value, beta: softmax(float(beta) * value)}, "fails to run"),
        ({"probability": lambda value, beta: evenly(pt.log(beta - 1) + value)}, "beta = "),
        ({"probability": lambda value: softmax(value)}, "nothing uses its parameter 'beta'"),
        ({"priors": LEARNER["priors"] | {"agreement": 1}}, "use the name 'agreement'"),
        ({"learn": lambda value, rate: value * rate}, "must return a dict"),
        ({"learn": lambda value, rate: {"values": value * rate}}, "must return a dict"),
        ({"features": lambda history: {"peek": history.choice}}, "reads the trial being predicted"),
        ({"features": lambda history: {"odd": history.successes.T}}, "shape"),
        ({"features": lambda history: {"rate": history.rates}}, "names two things"),
        ({"features": lambda history: {"wins": history.wins}}, "no attribute 'wins'"),
        ({"probability": lambda value, beta: softmax(beta * value * value.max())}, "other games"),
    ],
)  # fmt: skip
def test_a_faulty_model_gets_a_message_about_it(changes, words):
    with pytest.raises(cuebandit.InputError, match=f"^Model mine: .*{words}"):
        cuebandit.fit_human(FRAME, models=Heuristic(**LEARNER | changes))


def test_a_prior_that_allows_impossible_values_is_refused():
    with pytest.raises(cuebandit.InputError, match=r"gamma = .*narrow its priors"):
        cuebandit.fit_human(FRAME, models="wsls", priors={"wsls.gamma": pm.Normal.dist(0.5, 0.2)})


@pytest.mark.parametrize("prior", [pm.Gamma.dist(0.001, 0.001), cuebandit.Beta(0.01, 0.01)])
def test_a_prior_that_cannot_be_integrated_is_refused(prior):
    with pytest.raises(cuebandit.InputError, match="piles up"):
        cuebandit.fit_human(FRAME, models=Heuristic(**LEARNER).with_priors(beta=prior))


def test_probabilities_that_fail_only_late_in_a_game_are_refused():
    model = Heuristic(
        name="mine",
        priors={"start": Uniform(0.5, 0.7), "slope": Uniform(0, 0.03)},
        features=lambda history: {"greedy": best(history.rates), "now": history.trial},
        probability=lambda greedy, now, start, slope: execute(greedy, start + slope * now),
    )
    with pytest.raises(cuebandit.InputError, match="go below 0"):
        cuebandit.fit_human(played("epsilon_greedy", 5, (40,), epsilon=0), models=model)


@pytest.mark.parametrize("learns", [False, True])
def test_cells_side_by_side_keep_their_own_likelihoods(learns):
    model = Heuristic(
        name="mine",
        priors={"weight": Uniform(0, 3), "from_trial": cuebandit.AnyTrial()},
        features=lambda history: {"past": history.outcomes, "now": history.trial},
        probability=lambda weight, from_trial, now, past: softmax(
            weight * (now > from_trial) * past.sum(axis=0)
        ),
        **({"start": {"unused": 0}, "learn": lambda unused: {}} if learns else {}),
    )
    cells = histories(cuebandit.bandit_data(played("wsls", 5, (3, 9), gamma=0.8)))
    terms = [arrange(model, history, 9) for history in cells]
    packs = [pack(own, own.count(one_hot(0 * own.choice))) for own in terms]
    likelihood = partial(by_level, model)
    alone = [run(likelihood, own | {"weight": [[1.0]]}) for own in packs]
    together = run(likelihood, side_by_side(model, packs) | {"weight": [[1.0], [1.0]]})
    np.testing.assert_allclose(together, np.concatenate(alone))


def test_a_discrete_parameter_may_be_given_a_continuous_prior():
    frame = played("epsilon_greedy", 25, (16,), people=2, epsilon=0.1, untried=0.45)
    fine = OneOf(tuple((np.arange(500) + 0.5) / 500))
    smooth, steps = (
        fitted(MODELS["epsilon_greedy"].with_priors(untried=x), frame) for x in (Uniform(), fine)
    )
    found, wanted = smooth.tables["scores"], steps.tables["scores"]
    assert "unreliable" not in set(found["method"])
    assert (
        abs(found["log_evidence"] - wanted["log_evidence"]) < 0.02 + 4 * found["log_evidence_se"]
    ).all()
    assert "exploiting" not in fitted("tau_switch", frame, tau=Uniform(1, 8)).tables


def test_a_state_may_start_at_a_parameter_with_a_value_per_arm():
    priors = {"rate": 0.3, "beta": 2, "first": (1, 0)}
    model = Heuristic(**LEARNER | {"priors": priors, "start": lambda first: {"value": first}})
    p = fitted(model, FRAME).by_row["p"][FRAME["trial"] == 1]
    np.testing.assert_allclose(p[:, 0], 1 / (1 + np.exp(-2)), atol=1e-7)


def test_discrete_parameters_of_both_kinds_are_summed_out_together():
    """Given the side and the states, the choices are independent draws."""
    model = Heuristic(
        name="mine",
        priors={"side": OneOf((0, 1), (1, 3)), "awake": StatePerTrial(), "lean": 1.5},
        features=lambda history: {"arm": history.arm},
        probability=lambda arm, side, awake, lean: softmax(lean * awake * pt.eq(arm, side)),
    )
    frame, p = played("guess", 3, (4,)), 1 / (1 + np.exp(-1.5))
    wanted = [
        weight
        * np.prod(
            [
                0.5 * np.prod(np.where(x == side, p, 1 - p)) + 0.5**4
                for _, x in frame.groupby("trial")["choice"]
            ]
        )
        for side, weight in ((1, 0.25), (2, 0.75))
    ]
    result = cuebandit.fit_human(frame, models=model)
    assert result.scores["log_evidence"].item() == pytest.approx(np.log(sum(wanted)))
    assert result.parameters["mean"][0] == pytest.approx(wanted[1] / sum(wanted))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("0.3", "held at 0.3"),
        ("10, 0", "held at 10, held at 0 per arm"),
        ("normal(0,1)", "Normal(mu=0, sigma=1)"),
        ("Half-Normal(2)", "HalfNormal(sigma=2)"),
        ("gamma(2, 0.5)", "Gamma(alpha=2, beta=0.5)"),
        ("truncatednormal(0,1,-1,2)", "TruncatedNormal(mu=0, sigma=1, lower=-1, upper=2)"),
        ("studentt(3,0,1)", "StudentT(nu=3, mu=0, sigma=1)"),
        ("beta(2,2,0,4)", "Beta(2, 2) on (0, 4)"),
    ],
)
def test_priors_as_they_are_typed(text, shown):
    model = MODELS["dual_rate"].with_priors(**priors([f"stickiness={text}"]))
    assert str(model.priors["stickiness"]) == shown


@pytest.mark.parametrize("text", ["", "nan", "normal(0,-1)", "normal()", "nromal(0,1)", "beta(1)"])
def test_a_prior_that_makes_no_sense_is_refused(text):
    with pytest.raises(cuebandit.InputError):
        MODELS["dual_rate"].with_priors(**priors([f"stickiness={text}"]))
