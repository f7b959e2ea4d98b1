import numpy as np
import pandas as pd
import pymc as pm
import pytest
from samples import searched
from scipy import integrate, stats

import cuebandit
from cuebandit.inference.cue_search.bayes_factor import log_bayes_factor, paired_test
from cuebandit.models.cue_search import graph
from cuebandit.models.cue_search.baselines import BASELINES
from cuebandit.models.cue_search.measures import MEASURES
from cuebandit.models.symbolic import UNCOMPILED, evaluate

PERSON = "simulated-1"


def table_1():
    """Thirty trials that end in the paper's counts, and one more on which to predict."""
    rows = [
        {
            "participant": "example",
            "trial": t + 1,
            "cue": cue,
            "position": cue if t < seen else None,
            "value_a": int(t < valid) if t < seen else None,
            "value_b": int(valid <= t < differs) if t < seen else None,
            "correct": "a",
        }
        for cue, (seen, differs, valid) in enumerate([(16, 10, 8), (26, 25, 16), (15, 4, 3)], 1)
        for t in range(31)
    ]
    return pd.DataFrame(rows)


def test_the_papers_table_1_orders():
    rates = cuebandit.cue_data(table_1()).cue_rates()
    belief = {"v": rates["hit_rate"], "d": rates["discrimination_rate"]}
    orders = [
        list(np.argsort(-evaluate(MEASURES[name], belief)) + 1)
        for name in ("validity", "discriminability", "success_rate")
    ]
    assert orders == [[1, 3, 2], [2, 1, 3], [1, 2, 3]]


@pytest.mark.parametrize(
    ("learning", "v", "d"),
    [
        ("standard", ([9, 17, 4], [3, 10, 2]), ([11, 26, 5], [7, 2, 12])),
        ("biased", ([9, 17, 4], [23, 15, 28]), ([11, 26, 5], [21, 6, 27])),
    ],
)
def test_beliefs_and_position_probabilities_follow_the_beta_distributions(learning, v, d):
    result = cuebandit.cue_search(table_1(), samples=2).learned.query("learning == @learning")
    predicted = cuebandit.predict_orders(table_1(), "example", learning=learning, samples=4000)
    for name, measure, shapes in (("v", "validity", v), ("d", "discriminability", d)):
        belief, x = stats.beta(*shapes), np.linspace(0.0005, 0.9995, 1000)[:, None]
        np.testing.assert_allclose(result[name], belief.mean(), rtol=1e-6)
        np.testing.assert_allclose(result[f"{name}_sd"], belief.std(), rtol=1e-6)
        np.testing.assert_allclose(result[f"{name}_upper"], belief.ppf(0.975), rtol=1e-6)
        others_lower = belief.cdf(x).prod(axis=1, keepdims=True) / belief.cdf(x)
        first = (belief.pdf(x) * others_lower).mean(axis=0)
        np.testing.assert_allclose(predicted.positions(31, measure)[1], first, atol=4 * 0.5 / 63)
        orders = predicted.orders(31, measure)
        leads = orders.groupby(orders["order"].str[0])["probability"].sum()
        assert leads["2"] == pytest.approx(predicted.positions(31, measure)[1]["2"])
    assert set(result["v_reference_is"]) == {"rate in the data"}


def test_the_four_verbal_measures_follow_from_their_definitions():
    v, d = np.random.default_rng(0).random((2, 50))
    chance = np.array([d / 2, d / 2, 1 - d])  # the cue points to A, to B, to neither
    a = np.array([v, 1 - v, np.full(50, 0.5)])  # the probability that A is right, given that
    wanted = {
        "information_gain": 1 - stats.entropy([a, 1 - a], base=2),
        "probability_gain": np.maximum(a, 1 - a) - 0.5,
        "impact": abs(a - 0.5),
        "diagnosticity": np.maximum(a / (1 - a), (1 - a) / a),
        "success_rate": np.array([v, v, a[2]]),
    }
    for name, value in wanted.items():
        np.testing.assert_allclose(
            evaluate(MEASURES[name], {"v": v, "d": d}), (chance * value).sum(0)
        )


def test_the_model_is_plain_pymc_and_all_measures_share_its_draws():
    predicted = cuebandit.predict_orders(searched(), PERSON)
    assert [node.name for node in predicted.model.free_RVs] == ["v", "d", "tie_break"]
    own = pm.sample_prior_predictive(5, predicted.model, compile_kwargs={"mode": UNCOMPILED})
    for prior in (own["prior"], predicted.draws["prior"]):
        assert prior["v"].dims == ("chain", "draw", "trial", "cue")
        ranks = stats.rankdata(-(prior["v"] + prior["d"]), axis=-1)
        np.testing.assert_array_equal(prior["order_additive"], ranks)


def test_the_tables_score_those_same_draws(monkeypatch):
    frame = searched(people=1)
    prior = cuebandit.predict_orders(frame, PERSON, seed=3).draws
    taus = cuebandit.partial_tau(
        prior["prior"]["order_validity"][0], prior["observed_data"]["position"], 0.7
    )
    monkeypatch.setattr(graph, "CHUNK_ELEMENTS", 5000)
    result = cuebandit.cue_search(frame, seed=3, penalty=0.7)
    for table in (result.tau_by_trial, result.group_by_trial):
        rows = table.query("learning == 'biased' and measure == 'validity'")
        np.testing.assert_allclose(rows["tau"], taus.mean(axis=0))
        ends = np.quantile(taus, [0.025, 0.975], axis=0, method="inverted_cdf")
        np.testing.assert_allclose(rows[["lower", "upper"]].T, ends)
    biased = result.tau_by_trial.query("learning == 'biased'")
    lowest = biased.groupby("trial")["tau"].transform("min")
    np.testing.assert_allclose(biased["delta_tau"], biased["tau"] - lowest)


@pytest.mark.parametrize("learning", ["standard", "biased"])
def test_changing_a_trial_changes_no_prediction_at_or_before_it(learning):
    frame = searched(people=1)
    changed = frame.copy()
    changed.loc[changed["trial"] == 10, ["position", "value_a", "value_b"]] = [
        [4 - i, 1, 0] for i in range(4)
    ]
    before, after = (
        cuebandit.predict_orders(f, PERSON, learning=learning).draws for f in (frame, changed)
    )
    for name, values in before["prior"].items():
        assert values.sel(trial=slice(10)).equals(after["prior"][name].sel(trial=slice(10)))
    assert not before["prior"]["d"].sel(trial=11).equals(after["prior"]["d"].sel(trial=11))
    for rule in BASELINES.values():
        np.testing.assert_array_equal(
            *(
                rule(cuebandit.cue_data(f).sequences[PERSON, "cities"])[:10]
                for f in (frame, changed)
            )
        )


@pytest.mark.parametrize(
    "learner",
    [
        ("biased", "additive"),
        ("biased", "validity"),
        ("standard", "additive"),
        ("standard", "diagnosticity"),
    ],
)
def test_the_energy_score_finds_the_learner_that_was_simulated(learner):
    frame = searched(*learner, people=12, trials=100, cues=8, opened=4)
    group = cuebandit.cue_search(frame, samples=40).group.query("learning != 'baseline'")
    scores = group.set_index(["learning", "measure"])
    assert scores["energy"].idxmin() == scores["best"].idxmax() == learner
    assert scores["tau"].idxmin()[0] == "biased"  # as the docs warn, whatever was simulated


def test_a_users_measure_is_one_function_and_its_ties_fall_at_random(tmp_path):
    (tmp_path / "mine.py").write_text("def flat(v, d):\n    return 0 * v\n")
    predicted = cuebandit.predict_orders(
        searched(), PERSON, measures=str(tmp_path / "mine.py"), samples=2000
    )
    np.testing.assert_allclose(
        predicted.positions(20, "flat"), 0.25, atol=4 * np.sqrt(3 / 16 / 2000)
    )

    def undefined(v, d):
        return (v - d) ** 0.5

    with pytest.raises(cuebandit.InputError, match="must give a number"):
        cuebandit.cue_search(searched(), measures=undefined)


@pytest.mark.parametrize(("t", "pairs"), [(0.0, 5), (2.1, 20), (-3.0, 24), (6.5, 38), (1.0, 2)])
def test_the_one_sided_bayes_factor_equals_its_defining_integral(t, pairs):
    def density(effect):
        return stats.nct.pdf(t, pairs - 1, effect * np.sqrt(pairs)) * stats.halfcauchy.pdf(
            effect, scale=0.707
        )

    top = (abs(t) + 12) / np.sqrt(pairs) * (1 if t > 0 else 0.4)
    wanted = integrate.quad(density, 0, top, epsabs=0)[0] / stats.t.pdf(t, pairs - 1)
    assert log_bayes_factor(t, pairs) == pytest.approx(np.log(wanted), abs=1e-4)


def test_the_paired_test_has_the_direction_it_names():
    lower, higher = np.random.default_rng(0).normal([[0], [1]], 1, (2, 30))
    test = paired_test(lower, higher)
    assert test["t"] == pytest.approx(stats.ttest_rel(higher, lower).statistic)
    assert test["log_bayes_factor"] > 0 > paired_test(higher, lower)["log_bayes_factor"]


@pytest.fixture(scope="module")
def walsh2016(public):
    return cuebandit.cue_search(public("walsh2016"))


def test_walsh2016_matches_an_independent_calculation(walsh2016, expected):
    both = expected("walsh2016-tau.csv").merge(
        walsh2016.tau.groupby(["learning", "measure"], as_index=False)["tau"].mean(),
        on=["learning", "measure"],
    )
    assert len(both) == 16
    assert (both["tau_x"] - both["tau_y"]).abs().max() < 0.02


def test_habit_beats_all_sixteen_learners_on_walsh2016(walsh2016):
    assert list(walsh2016.orders.iloc[0][["trials", "scored_trials"]]) == [4557, 4507]
    tau = walsh2016.group.set_index(["learning", "measure"])["tau"].sort_values()
    wanted = {
        "floor": 0.700,
        "repeat_last": 1.265,
        "most_searched": 1.298,
        "random": 3.000,
        "true_validity": 1.576,
    }
    assert tau["baseline"].to_dict() == pytest.approx(wanted, abs=0.01)
    order = list(tau.drop("baseline", level=0).index)
    assert order[:3] == [("biased", m) for m in ("additive", "discriminability", "validity")]
    assert order[-2:] == [("biased", "success_rate"), ("biased", "diagnosticity")]
    assert "beats all 16 learners" in repr(walsh2016)
    assert set(walsh2016.cues["v_reference_is"]) == {"true value"}
