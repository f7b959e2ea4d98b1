from itertools import permutations

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from oracles import pooled_by_grid
from samples import searched
from scipy import stats
from scipy.special import expit, logit

import cuebandit
from cuebandit.inference.common import quiet
from cuebandit.inference.cue_search import fitting
from cuebandit.inference.cue_search.holdout import _with_lapses
from cuebandit.models.cue_search import decisions
from cuebandit.models.cue_search import parametric_graph as graph
from cuebandit.models.cue_search.cohort import CueDesign, Searcher, by_utility, simulate_searchers
from cuebandit.models.cue_search.parametric import PARAMETERS, choose_priors
from cuebandit.models.cue_search.parametric_graph import Trials
from cuebandit.models.symbolic import run

VALUES = {"sensitivity": 0.7, "w": 0.7, "bias": 0.3, "decay": 0.1, "habit": 3, "habit_decay": 0.4}
PRIORS = {"prior[2]": 0.5, "prior[3]": -1.0, "prior[4]": 0.2}
STOPPING = {"stop": -1.5, "stop_count": 0.4, "stop_evidence": 1.2}


def log_probabilities(sequences, values):
    """Of the orders and of the numbers opened, each (trial, cell)."""
    trials = Trials.of(sequences)

    def logs(arrays):
        own = {name: pt.full(len(sequences), np.float64(x)) for name, x in values.items()}
        own = trials.completed(own, {})
        order = graph.log_order(arrays, graph.utility(arrays, own))
        return pt.stack([order, graph.log_opened(arrays, own)])

    return run(logs, trials.arrays)


def oracle(frame, sensitivity, w, bias, decay, habit, habit_decay, **priors):
    """A trial and a cue at a time, from the raw rows."""
    cues = list(frame["cue"].unique())
    t = n = 0
    seen, differs, valid, early = (dict.fromkeys(cues, 0) for _ in range(4))
    for _, trial in frame.groupby("trial"):
        weight, roots, spreads = {}, {}, {}
        for c in cues:
            v = stats.beta(1 + valid[c], 1 + (1 - bias) * differs[c] + bias * t - valid[c])
            d = stats.beta(1 + differs[c], 1 + (1 - bias) * seen[c] + bias * t - differs[c])
            mean, sd = w * v.mean() + (1 - w) * d.mean(), np.hypot(w * v.std(), (1 - w) * d.std())
            roots[c] = mean**0.5 - (1 - mean) ** 0.5
            spreads[c] = sd * (mean**-0.5 + (1 - mean) ** -0.5) / 2
        for c in cues:
            learned = (roots[c] - np.mean(list(roots.values()))) / spreads[c]
            pull = sensitivity * learned + habit * early[c] / (1 + n)
            weight[c] = np.exp(pull + priors.get(f"prior[{c}]", 0))
        p = 1
        for c in trial.dropna(subset="position").sort_values("position")["cue"]:
            p *= weight[c] / sum(weight.values())
            del weight[c]
        yield np.log(p)
        t, n = (1 - decay) * t + 1, (1 - habit_decay) * n + 1
        for row in trial.itertuples():
            c, opened = row.cue, not np.isnan(row.position)
            differed = opened and row.value_a != row.value_b
            right = differed and (row.value_a == 1) == (row.correct == "a")
            for counts, added in ((seen, opened), (differs, differed), (valid, right)):
                counts[c] = (1 - decay) * counts[c] + added
            early[c] = (1 - habit_decay) * early[c] + (1 / row.position if opened else 0)


@pytest.mark.parametrize("decay", [0, 0.1, 0.99])
def test_the_likelihood_equals_the_oracle_for_sequences_of_unequal_size(decay):
    frames = [searched(people=1, trials=60), searched(people=1, trials=7, cues=3)]
    frames[1].loc[frames[1]["trial"] == 3, "position"] = np.nan
    values = VALUES | PRIORS | {"decay": decay}
    sequences = [own for frame in frames for own in cuebandit.cue_data(frame).sequences.values()]
    found = log_probabilities(sequences, values)[0]
    for cell, frame in enumerate(frames):
        wanted = list(oracle(frame, **values))
        np.testing.assert_allclose(found[: len(wanted), cell], wanted, atol=1e-9)
    assert not found[7:, 1].any()


def every_last_order(sequence, length):
    for order in permutations(range(4), length):
        own = sequence.copy(deep=True)
        own["position"][-1] = [order.index(c) + 1 if c in order else np.nan for c in range(4)]
        yield own


@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_the_probabilities_of_all_orders_of_a_length_sum_to_one(length):
    (sequence,) = cuebandit.cue_data(searched(people=1)).sequences.values()
    orders = list(every_last_order(sequence, length))
    assert np.exp(log_probabilities(orders, VALUES | PRIORS)[0, -1]).sum() == pytest.approx(1)
    for name in ("random", "repeat_last", "most_searched", "true_validity"):
        total = sum(np.exp(_with_lapses(own, name)[-1]) for own in orders)
        assert total == pytest.approx(1)


def test_stopping_is_logistic_in_the_count_the_evidence_and_the_cost_of_what_is_left():
    frame = searched(people=1, opened=2.5).assign(cost=lambda x: x["cue"] ** 2)
    sequences = list(cuebandit.cue_data(frame).sequences.values())
    found = log_probabilities(sequences, STOPPING | {"stop_cost": 0.7})[1, :, 0]
    for trial, rows in frame.groupby("trial"):
        rows, p = rows.sort_values("position"), 1
        opened = rows["position"].count()
        evidence = ((rows["value_a"] - rows["value_b"]) * logit(rows["true_validity"])).to_numpy()
        for k in range(1, min(opened, 3) + 1):
            dearer = rows["cost"].iloc[k:].mean() / frame["cost"].mean() - 1
            stop = expit(-1.5 + 0.4 * (k - 1) + 1.2 * abs(evidence[:k].sum()) + 0.7 * dearer)
            p *= stop if k == opened else 1 - stop
        assert found[trial - 1] == pytest.approx(np.log(p))


def test_take_the_bests_rule_and_exhaustive_search_are_limits_of_stopping():
    def trials(**stopping):
        searcher = Searcher(by_utility, {"stop_count": 0} | stopping)
        frame = simulate_searchers([searcher], CueDesign({"cities": 5}, 100))
        differs = (frame["value_a"] - frame["value_b"]).abs() == 1
        return frame.assign(last=frame["position"].where(differs)).groupby("trial")

    frugal = trials(stop=-30, stop_evidence=1000)
    assert (frugal["position"].max() == frugal["last"].min().fillna(5)).all()
    assert (trials(stop=-30, stop_evidence=0)["position"].count() == 5).all()


def test_simulated_trials_follow_the_likelihood():
    """Each trial's probability under the likelihood, among all that could have happened on it."""
    values = VALUES | PRIORS | STOPPING
    frame = simulate_searchers([Searcher(by_utility, values)] * 300, CueDesign({"cities": 4}, 6))
    sequences = list(cuebandit.cue_data(frame).sequences.values())
    true = log_probabilities(sequences, values).sum(axis=(0, 1))
    for name, x in values.items():
        slope = (
            log_probabilities(sequences, values | {name: x + 1e-5}).sum(axis=(0, 1)) - true
        ) / 1e-5
        assert abs(slope.mean()) < 4 * stats.sem(slope), name  # a right model's score averages 0


def test_a_fit_recovers_simulated_people_and_scores_only_second_halves(tmp_path):
    habits = np.linspace(1, 8, 8)
    held = {
        "w": 0.7,
        "bias": 0.3,
        "decay": 0.1,
        "habit_decay": 0.4,
        "stop_count": 0.4,
        "error": 0.05,
    }
    people = [Searcher(by_utility, VALUES | PRIORS | STOPPING | {"habit": x}) for x in habits]
    frame = simulate_searchers(people, CueDesign({"cities": 4}, trials=81))
    result = cuebandit.cue_search(frame, off=held)
    assert result.pooling["converged"].all(), result.pooling.to_string()
    found = result.parameters
    truth = found["parameter"].map(VALUES | PRIORS | STOPPING).to_numpy(copy=True)
    truth[found["parameter"] == "habit"] = habits
    assert (abs(found["mean"] - truth) < 4 * found["sd"]).all()
    assert found["sd"].max() < 2.5  # the prior's is over 4 for habit

    assert list(result.holdout)[:4] == ["participant", "environment", "model", "tau"]
    assert set(result.holdout["trials"]) == {41}
    group = result.holdout_group.set_index("model")
    later = result.tau_by_trial.query("trial > 40").groupby(["learning", "measure"])["tau"].mean()
    assert group["tau"]["repeat_last"] == pytest.approx(later["baseline", "repeat_last"])
    assert group["tau_drawn"]["biased additive"] == pytest.approx(later["biased", "additive"])
    assert np.isnan(group["log_probability"]["biased additive"])
    assert group["tau_upper"]["fitted"] < 0
    assert group["log_probability_upper"]["without habit or prior"] < 0
    assert group["log_probability_opened_lower"]["fitted"] > 0

    out = result.save(tmp_path / "out")
    assert "Which mechanisms earn their place" in (out / "index.html").read_text()
    assert "preference for cue 2" in (out / "participants" / "simulated-1.html").read_text()
    pd.testing.assert_frame_equal(cuebandit.load(out).holdout, result.holdout)


@pytest.mark.parametrize(("name", "stopping"), [("walsh2016", -0.881), ("newell2003", -0.904)])
def test_held_out_stopping_is_as_good_as_an_independent_fit(public, name, stopping):
    result = cuebandit.cue_search(
        public(name), measures="validity", samples=30, fit=True, hierarchical=False
    )
    fitted = result.holdout_group.set_index("model").loc["fitted"]
    assert fitted["log_probability_opened"] > stopping - 0.02
    assert fitted["tau_upper" if name == "walsh2016" else "tau_gap"] < 0


def test_switching_off_an_unknown_parameter_names_the_known_ones():
    with pytest.raises(cuebandit.InputError, match="Unknown parameter 'habbit'"):
        cuebandit.cue_search(searched(), off=["habbit"])


def test_choices_sum_over_three_strategies_so_that_a_guesser_has_a_high_error():
    frame = searched(people=1, trials=100)
    coins = np.random.default_rng(0).choice(["a", "b"], 101)
    (sequence,) = cuebandit.cue_data(frame.assign(choice=coins[frame["trial"]])).sequences.values()
    agreed, found = decisions.agreement(sequence)[:, :3], {}
    for error in (0.05, 0.45):
        given = Trials.of([sequence]).arrays | {"error": error}
        (found[error],) = run(lambda values: graph.log_choices(values, values), given)
        assert found[error] == pytest.approx(
            np.log(np.prod(0.5 + (0.5 - error) * agreed, 0).mean())
        )
    assert found[0.45] > found[0.05] + 10


def test_a_pooled_fit_matches_a_grid_over_both_learning_rules():
    values = {"sensitivity": 1.0, "w": 0.8, "stop_count": 0.4}
    people = [Searcher(by_utility, values | {"bias": bias}) for bias in (0, 1) * 4]
    data = cuebandit.cue_data(simulate_searchers(people, CueDesign({"cities": 6}, trials=14)))
    off = dict.fromkeys(set(PARAMETERS) - {"w", "bias"}) | {"sensitivity": 1.0}
    searcher = fitting.prepare(data, choose_priors(off, {}))
    tables, _ = fitting.pool(data, searcher, 0, quiet)

    def log_likelihood(given):
        own = searcher.trials.completed({x: given[x] for x in ("w", "bias")}, searcher.held)
        return graph.log_order(given, graph.utility(given, own)).sum(axis=0)

    free, arrays = np.linspace(-16, 16, 321), searcher.trials.arrays
    logs = np.array(
        [
            [run(log_likelihood, arrays | {"w": [w], "bias": [b]}) for w in expit(free)]
            for b in (0, 1)
        ]
    )
    mean, chances = pooled_by_grid(free, np.exp(logs).transpose(0, 2, 1), expit(free), scale=2)
    found, biased = tables["parameters"], tables["learning_rules"].query("learning == 'biased'")
    assert (abs(found["mean"] - mean) < 4.5 * found["sd"] / np.sqrt(found["ess"])).all()
    np.testing.assert_allclose(biased["probability"], chances[1], atol=4.5 * 0.5 / np.sqrt(2000))
    assert list(biased["participant"]) == list(found["participant"])
    assert chances.min(axis=0).max() > 0.2  # or the likelier rule alone would pass


def test_habit_decay_is_given_only_where_there_is_a_habit():
    ends = [(-0.5, 3), (-1, 1), (0.5, 3), (-3, -1)]
    habits = pd.DataFrame(ends, columns=["lower", "upper"]).assign(parameter="habit")
    others = [habits.assign(parameter=name, lower=0.2, upper=0.6) for name in ("habit_decay", "w")]
    found = fitting.reportable(pd.concat([habits, *others])).groupby("parameter").groups
    assert list(found["habit_decay"]) == [2, 3]
    assert len(found["habit"]) == len(found["w"]) == 4


def test_nothing_is_estimated_that_a_persons_trials_cannot_show():
    """The first never searches, and nobody searches enough to show a habit."""
    frame = searched(people=3, trials=5)
    frame.loc[frame["participant"] == "simulated-1", "position"] = np.nan
    off = dict.fromkeys(set(PARAMETERS) - {"habit", "habit_decay", "error"})
    priors = choose_priors(off, {"fitted.habit": cuebandit.Uniform(-0.1, 0.1)})
    data = cuebandit.cue_data(frame)
    tables, _ = fitting.pool(data, fitting.prepare(data, priors), 0, quiet)
    found = tables["parameters"].set_index(["parameter", "participant"])["informed"]
    assert list(found["error"].index) == ["simulated-1", "simulated-2", "simulated-3"]
    assert found["habit"].to_dict() == {"simulated-2": False, "simulated-3": False}
    for name in ("parameters", "population", "correlations"):
        assert "habit_decay" not in tables[name].to_csv()


def test_a_distribution_for_the_learning_rule_is_refused_rather_than_ignored():
    with pytest.raises(cuebandit.InputError, match="0 for standard or 1 for biased"):
        cuebandit.cue_search(searched(), priors={"fitted.bias": cuebandit.Uniform()})
