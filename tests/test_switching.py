from itertools import pairwise, product

import numpy as np
import oracles
import pandas as pd
import pytest
from samples import played
from scipy import stats
from scipy.special import betaln, logsumexp, softmax

import cuebandit
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.changing import _strategy
from cuebandit.models.bandit.selection import choose_models
from cuebandit.models.bandit.task import tasks
from cuebandit.models.switching import draw_paths, forward, smoothed


def changes(path):
    return sum(a != b for a, b in pairwise(path))


@pytest.mark.parametrize("rate", [1e-6, 0.2, 0.9])
def test_the_forward_algorithm_equals_the_sum_over_all_paths(rate):
    rng, paths = np.random.default_rng(0), np.array(list(product(range(3), repeat=5)))
    logs, count = rng.normal(-800, 1.5, (5, 3)), np.array(list(map(changes, paths)))
    joint = logs[range(5), paths].sum(axis=1) - np.log(3)
    joint += count * np.log(rate / 2) + (4 - count) * np.log1p(-rate)
    total, beliefs = forward(logs[..., None].repeat(4000, -1), np.full(4000, rate))
    np.testing.assert_allclose(total, logsumexp(joint), rtol=1e-12)
    wanted = np.tensordot(softmax(joint), paths[..., None] == range(3), 1)
    np.testing.assert_allclose(smoothed(beliefs, np.full(4000, rate))[..., 0], wanted, atol=1e-9)
    drawn = draw_paths(beliefs, np.full(4000, rate), rng)
    assert abs((np.diff(drawn, axis=0) != 0).sum(0).mean() - softmax(joint) @ count) < 4 / 63


def in_turn(first, second):
    later = second.assign(game=second["game"] + first["game"].max())
    return pd.concat([first, later]).sort_values(["participant", "game", "trial"])


def test_evidence_and_strategies_equal_brute_force_with_each_models_own_parameters():
    frame = in_turn(
        played("wsls", 3, (8,), gamma=0.9), played("tau_switch", 3, (8,), tau=5, gamma=0.9)
    )
    result = cuebandit.fit_human(frame, models="wsls_split,tau_switch,guess", switching=True)
    grid = (np.arange(30) + 0.5) / 30
    points = {
        "wsls_split": [{"win_stay": a, "lose_shift": b} for a, b in product(grid, grid)],
        "tau_switch": [{"tau": t, "gamma": g} for t, g in product(range(1, 9), 0.5 + grid / 2)],
        "guess": [{}],
    }
    rows, logs = list(oracles.each_trial(frame)), []
    for name, values in points.items():
        rule = getattr(oracles, name)
        p = [[rule(past, t, 2, **x)[arm] for past, t, arm in rows] for x in values]
        logs.append(np.log(p).reshape(len(values), 6, 8).sum(axis=2))
    paths = np.array(list(product(range(3), repeat=6)))
    count = np.array(list(map(changes, paths)))
    given = sum(logsumexp(x @ (paths == k).T, 0) - np.log(len(x)) for k, x in enumerate(logs))
    joint = given + betaln(1 + count, 24 - count) - betaln(1, 19) - count * np.log(2) - np.log(3)
    found = result.switching.iloc[0]
    never = logsumexp(given[count == 0]) - np.log(3)
    assert abs(found["log_bayes_factor"] - logsumexp(joint) + never) < 4 * found["log_evidence_se"]
    wanted = np.tensordot(softmax(joint), paths[..., None] == range(3), 1).ravel()
    error = 4 * 0.5 * found["log_evidence_se"]
    np.testing.assert_allclose(result.strategies["probability"], wanted, atol=error)


MODELS = "wsls,epsilon_greedy,optimal_lapse,guess"
DESIGN = {"games": 25, "horizons": (16,), "people": 10}


def test_people_who_go_from_wsls_to_noisy_optimal_play_are_followed(tmp_path):
    frame = in_turn(
        played("wsls", **DESIGN, gamma=0.9), played("optimal_lapse", **DESIGN, epsilon=0.2, seed=1)
    )
    result = cuebandit.fit_human(frame, models=MODELS, switching=True, loo=False)
    best = result.strategies.sort_values("probability").groupby(["participant", "game"]).tail(1)
    true = np.where(best["game"].astype(int) <= 25, "wsls", "optimal_lapse")
    assert (best["model"] == true).mean() >= 0.95
    assert result.switching["changes"].all()
    assert list(result.common_changes.iloc[0][["before", "after"]]) == ["wsls", "optimal_lapse"]
    points = result.change_points.query("before == 'wsls'").astype({"lower": int, "upper": int})
    assert ((points["lower"] <= 26) & (points["upper"] >= 26)).sum() >= 8
    out = result.save(tmp_path / "out")
    for page in ("index.html", "participants/simulated-01.html"):
        assert "Strategy, game by game" in (out / page).read_text()


def test_people_who_never_change_are_not_said_to():
    players = {
        "wsls": {"gamma": 0.8},
        "epsilon_greedy": {"epsilon": 0.2},
        "optimal_lapse": {"epsilon": 0.3},
        "guess": {},
    }
    frame = pd.concat(
        played(name, **DESIGN, **given).assign(
            participant=lambda x, name=name: x["participant"] + name
        )
        for name, given in players.items()
    )
    found = cuebandit.fit_human(frame, models=MODELS, switching=True, loo=False).switching
    assert found["log_bayes_factor"].notna().all()
    assert found["changes"].mean() <= 0.05


def test_in_one_long_game_the_chain_runs_over_trials_and_finds_a_lapse_of_attention():
    given = {"learning_rate": 0.5, "inverse_temperature": 10, "stickiness": 1}
    frame = cuebandit.simulate("delta_softmax", given, people=1, rates="reversal")
    away = frame["trial"] > 140
    frame.loc[away, "choice"] = np.random.default_rng(0).integers(1, 3, away.sum())
    result = cuebandit.fit_human(frame, models="delta_softmax,guess", switching=True, loo=False)
    guessing = result.strategies.query("model == 'guess'").set_index("trial")["probability"]
    assert ((guessing > 0.5) == away.to_numpy()).mean() > 0.9


def test_with_one_shared_accuracy_36_cells_of_lee2011_change(public):
    data, factors = cuebandit.bandit_data(public("lee2011")), []
    models = choose_models("wsls,epsilon_greedy,tau_switch", untried=0)
    gamma, rates = (
        0.5 + (np.arange(100) + 0.5) / 200,
        stats.beta(1, 19).ppf((np.arange(40) + 0.5) / 40),
    )
    for cell, task in enumerate(tasks(data)):
        level, accuracy = (x.ravel() for x in np.meshgrid(np.arange(task.horizon), gamma))
        logs = []
        for model in models:
            batch = Batch.for_model(model, data, task, np.array([cell]))
            values = (
                {"epsilon": 2 * (1 - accuracy)}
                if "epsilon" in model.priors
                else {"gamma": accuracy}
            )
            own = _strategy(batch, batch.history.game)
            logs.append(own.log_likelihood(values, level * ("tau" in model.priors)))
        logs = np.stack(logs, 1)
        changing = logsumexp([forward(logs, rate)[0] for rate in rates]) - np.log(len(rates))
        factors.append(changing - logsumexp(logs.sum(axis=0)) + np.log(3))
    assert (np.array(factors) > np.log(10)).sum() == 36


def test_games_are_in_the_files_order_if_they_follow_each_other_whole():
    frame = played("wsls", 12, people=2)

    def order(rows):
        return list(cuebandit.bandit_data(rows).to_frame()["game"].astype(int)[:72:6])

    problems = np.random.default_rng(0).permutation(12) + 1
    assert order(frame.assign(game=problems[frame["game"] - 1])) == list(problems)
    as_text = frame.sort_values(["participant", "game"], key=lambda x: x.astype(str), kind="stable")
    for rows in (as_text, frame.sample(frac=1, random_state=0), frame[::-1]):
        assert order(rows) == list(range(1, 13))
