"""Points, reversals, drift, losses, forced trials, forgone outcomes and changing offers."""

import numpy as np
import oracles
import pandas as pd
import pymc as pm
import pytest
from samples import fitted, played, with_missed_trials
from scipy import stats
from scipy.special import softmax

import cuebandit
from cuebandit import Design
from cuebandit.models.bandit.kalman_thompson import chance_of_highest
from cuebandit.models.symbolic import UNCOMPILED, evaluate

FILTER = {"start": 40, "start_variance": 300, "noise_variance": 50, "drift_variance": 20}
CHOOSING = {"inverse_temperature": 0.1, "stickiness": 0.4}


def simulated(model="guess", parameters=None, **design):
    design = {"people": 1, "games": 3, "horizons": [12], "rates": "drift"} | design
    frame = cuebandit.simulate(model, parameters, **design)
    return frame.loc[:, ~frame.columns.str.startswith("true_")]


def read(frame, **options):
    return cuebandit.bandit_data(frame, **{"rates": "changing"} | options)


def kalman_beliefs(frame, arms):
    for _, game in frame.groupby("game"):
        past = []
        for trial, choice, reward in game[["trial", "choice", "reward"]].itertuples(index=False):
            yield *oracles.kalman_beliefs(past, trial, arms, **FILTER), past[-1][1] if past else -1
            past.append((trial, choice - 1, reward))


@pytest.mark.parametrize("arms", [2, 4])
def test_the_kalman_learners_equal_the_exact_normal_posterior(arms):
    frame = with_missed_trials(simulated(points=True, arms=arms))
    data, (mean, sd, last) = (
        read(frame),
        map(np.array, zip(*kalman_beliefs(frame, arms), strict=True)),
    )
    chosen = (np.arange(len(frame)), frame["choice"] - 1)

    fit = fitted("kalman_ucb", data, bonus=0.7, **FILTER, **CHOOSING).by_row
    wanted = softmax(0.1 * (mean + 0.7 * sd) + 0.4 * (last[:, None] == np.arange(arms)), axis=1)
    np.testing.assert_allclose(fit["p"], wanted, atol=1e-6)
    np.testing.assert_allclose(fit["uncertainty"][:, 0], sd[chosen], rtol=1e-6)
    np.testing.assert_allclose(
        fit["prediction_error"][:, 0], frame["reward"] - mean[chosen], atol=1e-4
    )

    highest = np.array(list(map(oracles.chance_of_highest, mean, sd)))
    found = fitted("kalman_thompson", data, lapse=0.1, **FILTER).by_row["p"]
    np.testing.assert_allclose(found, 0.9 * highest + 0.1 / arms, atol=1e-3)

    if arms == 2:
        gap, total = mean[:, 0] - mean[:, 1], np.hypot(*sd.T)
        wanted = stats.norm.cdf(0.02 * gap + 0.05 * (sd[:, 0] - sd[:, 1]) + 0.6 * gap / total)
        fit = fitted("kalman_hybrid", data, value=0.02, directed=0.05, random=0.6, **FILTER)
        np.testing.assert_allclose(fit.by_row["p"][:, 0], wanted, atol=1e-6)


def test_the_chance_of_the_highest_draw_holds_for_very_unequal_beliefs():
    rng = np.random.default_rng(0)
    mean, sd = rng.normal(0, 10, (4, 40)), np.exp(rng.uniform(0, np.log(50), (4, 40)))
    wanted = list(map(oracles.chance_of_highest, mean.T, sd.T))
    np.testing.assert_allclose(
        evaluate(chance_of_highest, {"mean": mean, "sd": sd}).T, wanted, atol=1e-3
    )


def test_dynamic_belief_stays_close_to_the_exact_filter():
    frame = simulated(rates="reversal", games=1, horizons=[200])
    found = fitted("dynamic_belief", read(frame), change_rate=0.1, **CHOOSING).by_row["value"][:, 0]
    rate = (np.arange(1000) + 0.5) / 1000
    belief, exact = np.ones((2, 1000)), []
    for arm, reward in zip(frame["choice"] - 1, frame["reward"], strict=True):
        exact.append(np.mean(belief[arm] * rate))
        belief[arm] *= rate if reward else 1 - rate
        belief = 0.9 * belief / belief.mean(axis=1, keepdims=True) + 0.1
    assert np.corrcoef(found, exact)[0, 1] > 0.99
    assert np.abs(found - exact).mean() < 0.02


def value_learner(
    frame, arms, start, loss_weight=1, opposite=None, bias=0, trace_weight=0, lapse=0
):
    """A dual-rate learner with every extra, a row at a time."""
    for _, game in frame.groupby("game"):
        value, trace = np.full(arms, float(start)), np.zeros(arms)
        for row in game.to_dict("records"):
            offered = (
                [int(x) - 1 for x in row["offered"].split()]
                if "offered" in row
                else list(range(arms))
            )
            p = np.zeros(arms)
            p[offered] = (1 - lapse) * softmax(
                (0.1 * value + bias + trace_weight * trace)[offered]
            ) + lapse / len(offered)
            yield p
            taken, reward = row["choice"] - 1, row["reward"] - loss_weight * row.get("loss", 0)
            value[taken] += (0.5 if reward > value[taken] else 0.2) * (reward - value[taken])
            trace += 0.3 * ((np.arange(arms) == taken) - trace)
            other = row.get("forgone", None if opposite is None else 2 * opposite - reward)
            for arm in set(offered) - {taken} if other is not None else ():
                value[arm] += (0.2 if other > value[arm] else 0.5) * (other - value[arm])


@pytest.mark.parametrize(
    ("design", "add_ons", "held", "extras"),
    [
        ({"forced": 4}, "", {}, {}),
        ({"forgone": True}, "", {}, {}),
        ({"losses": True, "arms": 4}, "", {"loss_weight": 2}, {"loss_weight": 2}),
        ({"arms": 4, "offered": 2, "forgone": True}, "+lapse", {"lapse": 0.2}, {"lapse": 0.2}),
        ({"arms": 4, "offered": 3}, "+opposite", {"mirror": 45}, {"opposite": 45}),
        (
            {},
            "+lapse+trace+bias",
            {"lapse": 0.2, "bias": (1, 0), "trace_rate": 0.3, "trace_weight": 2},
            {"lapse": 0.2, "bias": np.array([1, 0]), "trace_weight": 2},
        ),
    ],
)
def test_a_value_learner_equals_the_oracle_on_every_task(design, add_ons, held, extras):
    frame, name = simulated(points=True, **design), "dual_rate" + add_ons
    held = held | {
        "gain_rate": 0.5,
        "loss_rate": 0.2,
        "inverse_temperature": 0.1,
        "stickiness": 0,
        "start": 40,
    }
    options = {"priors": {f"{name}.{key}": x for key, x in held.items()}}
    result = cuebandit.fit_human(read(frame), models=name, **options)
    p = np.array(list(value_learner(frame, design.get("arms", 2), 40, **extras)))
    wanted = p[np.arange(len(p)), frame["choice"] - 1]
    free = frame.get("forced", 0 * frame["trial"]) == 0
    np.testing.assert_allclose(
        result.trials[f"p_choice_{name}"], np.where(free, wanted, np.nan), atol=1e-6
    )
    assert result.scores["log_evidence"].item() == pytest.approx(np.log(wanted[free]).sum())
    assert result.scores["agreement"].item() == pytest.approx(wanted[free].mean())
    graph = cuebandit.pymc_model(name, read(frame), **options)
    assert graph.logp().eval(mode=UNCOMPILED) == pytest.approx(np.log(wanted[free]).sum())


def test_the_simulator_plays_those_tasks_by_the_same_rule():
    given = {"gain_rate": 0.5, "loss_rate": 0.2, "inverse_temperature": 0.1, "stickiness": 0}
    design = {"points": True, "arms": 4, "offered": 2, "forgone": True, "games": 400}
    frame = simulated("dual_rate", given, **design)
    p = np.array(list(value_learner(frame, 4, 50)))
    took_likeliest, chance = frame["choice"] - 1 == p.argmax(axis=1), p.max(axis=1)
    assert abs((took_likeliest - chance).sum()) < 4 * np.sqrt((chance * (1 - chance)).sum())


def test_a_saved_tree_with_forced_trials_holds_only_the_free_ones():
    data = read(simulated(forced=4, points=True))
    tree = cuebandit.fit_human(data, models="kalman_ucb").posterior["kalman_ucb"]
    few = type(tree).from_dict({"posterior": tree["posterior"].to_dataset().sel(draw=[0, 2])})
    graph, quietly = (
        cuebandit.pymc_model("kalman_ucb", data),
        {"compile_kwargs": {"mode": UNCOMPILED}},
    )
    theirs = pm.compute_log_likelihood(few, model=graph, progressbar=False, **quietly)[
        "log_likelihood"
    ]["choice"]
    assert theirs.sizes["row"] == tree["observed_data"].sizes["row"] == 24
    np.testing.assert_allclose(
        theirs.sum("row"), tree["log_likelihood"]["choice"][:, :2].sum("game"), rtol=1e-4
    )


@pytest.mark.parametrize("design", [{"points": True}, {"losses": True}])
def test_the_units_of_reward_change_no_conclusion(design):
    frame = simulated(
        "kalman_ucb", {"inverse_temperature": 0.1, "stickiness": 0}, horizons=[20], **design
    )
    other = frame.assign(
        reward=100 * frame["reward"] + 5000, **{c: 100 * frame[c] for c in {"loss"} & set(frame)}
    )
    models = "dual_rate+opposite,forgetting,kalman_ucb,kalman_thompson,kalman_hybrid,guess"
    first, second = (cuebandit.fit_human(read(x), models=models, loo=False) for x in (frame, other))
    np.testing.assert_allclose(
        first.comparison["log_evidence"], second.comparison["log_evidence"], atol=1e-5
    )
    np.testing.assert_allclose(
        first.participants["yardstick_gain"], second.participants["yardstick_gain"], atol=1e-5
    )


@pytest.mark.parametrize(
    ("model", "design"),
    [
        ("dual_rate", {"rates": "reversal"}),
        ("delta_softmax+opposite+bias", {"rates": "reversal"}),
        ("delta_softmax", {"rates": "drift", "losses": True, "arms": 4}),
        ("dynamic_belief", {"rates": "reversal"}),
        ("hidden_state", {"rates": "reversal"}),
        ("kalman_ucb", {"rates": "drift", "points": True, "arms": 4}),
        ("kalman_thompson", {"rates": "drift", "points": True}),
        (
            "kalman_hybrid",
            {"environments": {"lab": (1, 1)}, "points": True, "games": 80, "horizons": [10]},
        ),
    ],
)
def test_each_learner_recovers_its_parameters_on_its_task(model, design):
    study = Design(**{"people": 10, "games": 8, "horizons": [100]} | design)
    told = {f"{model}.start": 50} if study.points else {}  # or it is confounded with a bonus
    found = cuebandit.recover(study, models=model, priors=told, workers=1)
    assert (found.recovery["coverage"] >= 0.7).all()  # fewer than 7 of 10 has a chance of 0.001
    learning = found.estimates.groupby("parameter")[["true", "mean"]].corr()["mean"][:, "true"]
    assert learning.median() > 0.7


def test_a_bonus_is_not_pinned_by_a_guess_at_the_starting_value():
    truth = {"bonus": 1, "start": 50, "drift_variance": 0} | CHOOSING
    design = {"rates": "fixed", "environments": {"lab": (1, 1)}, "games": 300, "horizons": [10]}
    frame = simulated("kalman_ucb", truth, points=True, **design)
    assert frame["reward"].mean() > 55  # the player earns more than it first expects
    found = cuebandit.fit_human(frame, models="kalman_ucb", loo=False).parameters
    bonus = found.set_index("parameter").loc["bonus"]
    assert bonus["lower"] < 1 < bonus["upper"]


def test_a_reversal_task_gets_no_optimal_player_and_says_what_was_left_out(tmp_path):
    frame = simulated("hidden_state", rates="reversal", games=1, horizons=[100], people=2)
    frame = frame.assign(environment="neutral", onset=np.arange(200) * 2.5).sample(
        frac=1, random_state=0
    )
    frame.loc[[7, 120], ["choice", "reward"]] = np.nan
    result = cuebandit.fit_human(frame, rates="changing")
    assert not {"shortfall", "advice", "switch", "table1", "optimal_scores"} & set(result.tables)
    assert "never change" in result.run["left_out"]["tau_switch"]
    assert "points" in result.run["left_out"]["kalman_ucb"]
    trials = result.trials
    assert list(trials["onset"]) == list(frame["onset"])
    assert list(trials["value_dual_rate"].isna()) == list(frame["choice"].isna())
    errors = trials["reward"] - trials["value_hidden_state"]
    np.testing.assert_allclose(trials["prediction_error_hidden_state"], errors, atol=1e-6)
    page = (result.save(tmp_path / "out") / "participants" / "simulated-1.html").read_text()
    assert "optimal" not in page.casefold()


def test_a_long_game_is_fitted_by_every_learner():
    frame = played("guess", 1, (5000,))
    result = cuebandit.fit_human(frame, models="pi_first,hidden_state,guess", loo=False)
    assert "limit is 1,000" in result.run["left_out"]["pi_first"]
    assert result.participants["best_model"].item() == "guess"


def test_a_design_like_a_file_keeps_its_games_offers_and_forced_choices():
    frame = simulated(points=True, arms=4, offered=2, forced=3, people=2).drop(columns="horizon")
    frame = frame[frame["trial"] <= 6 + 2 * frame["game"]]
    again = cuebandit.simulate("delta_softmax", like=read(frame, horizon="none"), people=2)
    same = ["game", "trial", "forced", "offered"]
    pd.testing.assert_frame_equal(again[same], frame[same].reset_index(drop=True))
    assert list(again["choice"][again["forced"] == 1]) == list(
        frame["choice"][frame["forced"] == 1]
    )
    paid = frame.groupby(["participant", "game", "choice"])["reward"].agg(set)
    rows = again.join(paid.rename("real"), on=paid.index.names, how="inner")
    assert all(reward in real for reward, real in zip(rows["reward"], rows["real"], strict=True))


def test_a_design_like_a_file_replays_forgone_outcomes_and_can_be_recovered():
    frame = simulated(forgone=True, rates="reversal", horizons=[60])
    data = read(frame)
    again = cuebandit.simulate("guess", like=data, people=1, seed=1)
    same = again["choice"] == frame["choice"]
    assert 0 < same.mean() < 1
    assert list(again["reward"]) == list(frame["reward"].where(same, frame["forgone"]))
    found = cuebandit.recover(Design(like=data, people=3), models="wsls,guess", workers=1)
    assert set(found.confusion["design"]) == {"180 trials"}
    with pytest.raises(cuebandit.InputError, match="bandit_data"):
        Design(like=frame)


def test_an_arm_that_failed_twice_may_still_pay_in_a_design_like_its_file():
    choice = np.r_[2, 2, np.ones(22, int)]
    data = read(
        pd.DataFrame({"participant": "a", "choice": choice, "reward": 2 - choice}), rates="fixed"
    )
    again = cuebandit.simulate("guess", like=data, people=100).query("choice == 2 and trial > 2")
    wanted = 22 / 24 / 3
    assert again["reward"].mean() == pytest.approx(wanted, abs=4 * np.sqrt(wanted / len(again)))


def test_thompson_sampling_beside_a_safe_arm_is_exact():
    frame = simulated(points=True)
    held = {"start": 40, "start_variance": (300, 0), "noise_variance": 50, "drift_variance": 0}
    priors = {f"kalman_thompson.{name}": x for name, x in (held | {"lapse": 0}).items()}
    second = cuebandit.fit_human(read(frame), models="kalman_thompson", priors=priors).trials
    before = frame.groupby("game").nth(0).query("choice == 1")
    z = (before["reward"] - 40) * 300 / 350 / np.sqrt(300 * 50 / 350)
    stayed = frame["choice"][before.index + 1].to_numpy() == 1
    assert len(before)
    np.testing.assert_allclose(
        second["p_choice_kalman_thompson"][before.index + 1],
        stats.norm.cdf(np.where(stayed, z, -z)),
        atol=1e-6,
    )


def test_one_bias_is_measured_from_the_last_arm():
    result = cuebandit.fit_human(
        read(simulated()), models="guess+bias", priors={"guess+bias.bias": 2}
    )
    first = result.trials.query("choice == '1'")["p_choice_guess+bias"]
    np.testing.assert_allclose(first, softmax([2, 0])[0], atol=1e-6)


GERSHMAN = {"start": 0, "start_variance": 100, "noise_variance": 10, "drift_variance": 0}
RESTLESS = {
    "start": 0,
    "start_variance": 1000,
    "noise_variance": 16,
    "drift_variance": 16,
    "stickiness": 0,
}
HORIZON = {
    "start": 50,
    "start_variance": 400,
    "noise_variance": 64,
    "drift_variance": 0,
    "stickiness": 0,
}


@pytest.mark.parametrize(
    ("name", "person", "model", "held", "wanted"),
    [
        (
            "speekenbrink2015",
            "4",
            "kalman_ucb",
            RESTLESS | {"inverse_temperature": 0.3501026, "bonus": 0},
            -42.9656,
        ),
        (
            "speekenbrink2015",
            None,
            "kalman_ucb",
            RESTLESS | {"inverse_temperature": 0.06, "bonus": 0.5},
            -12814.51,
        ),
        (
            "gershman2018-2",
            None,
            "kalman_hybrid",
            GERSHMAN | {"value": 0.0437, "directed": 0.0333, "random": 0.5595},
            -3329.49,
        ),
        (
            "zaller",
            None,
            "kalman_ucb",
            HORIZON | {"inverse_temperature": 0.1, "bonus": 0.5},
            -14393.91,
        ),
        (
            "palminteri2017-partial",
            None,
            "dual_rate",
            {"gain_rate": 0.342, "loss_rate": 0.17, "inverse_temperature": 7.17, "stickiness": 0},
            -2188.09,
        ),
        (
            "palminteri2017-complete",
            None,
            "dual_rate",
            {"gain_rate": 0.524, "loss_rate": 0.148, "inverse_temperature": 4.188, "stickiness": 0},
            -1602.11,
        ),
    ],
)
def test_log_likelihoods_of_public_sets_match_an_independent_calculation(
    name, person, model, held, wanted, public
):
    scores = fitted(model, public(name), **held).tables["scores"]
    own = scores if person is None else scores[scores["participant"] == person]
    assert own["log_evidence"].sum() == pytest.approx(wanted, abs=0.05)
