from itertools import permutations

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from samples import searched
from scipy import stats

import cuebandit
from cuebandit.inference.cue_search.holdout import _with_lapses
from cuebandit.models.cue_search import parametric
from cuebandit.models.cue_search.cohort import CueDesign, simulate_searchers
from cuebandit.models.cue_search.learning import BIAS, beliefs, counts_before, events
from cuebandit.models.cue_search.parametric_graph import Searches, decayed
from cuebandit.models.symbolic import UNCOMPILED

VALUES = {"sensitivity": 6, "w": 0.7, "bias": 0.3, "decay": 0.1, "habit": 3, "habit_decay": 0.4}
PRIORS = {"prior[2]": 0.5, "prior[3]": -1.0, "prior[4]": 0.2}


def log_probabilities(sequences, values):
    searches = Searches(sequences)
    fitted = {name: pt.full(len(sequences), np.float64(x)) for name, x in values.items()}
    return searches.log_probability(searches.utility(fitted, {})).eval(mode=UNCOMPILED)


def oracle(frame, sensitivity, w, bias, decay, habit, habit_decay, **priors):
    """A trial and a cue at a time, from the raw rows."""
    cues = list(frame["cue"].unique())
    t = n = 0
    seen, differs, valid, early = (dict.fromkeys(cues, 0) for _ in range(4))
    for _, trial in frame.groupby("trial"):
        weight = {}
        for c in cues:
            v = (1 + valid[c]) / (2 + (1 - bias) * differs[c] + bias * t)
            d = (1 + differs[c]) / (2 + (1 - bias) * seen[c] + bias * t)
            pull = sensitivity * (w * v + (1 - w) * d) + habit * early[c] / (1 + n)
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
    frames = [searched(people=1, trials=300), searched(people=1, trials=7, cues=3)]
    frames[1].loc[frames[1]["trial"] == 3, "position"] = np.nan
    values = VALUES | PRIORS | {"decay": decay}
    sequences = [own for frame in frames for own in cuebandit.cue_data(frame).sequences.values()]
    found = log_probabilities(sequences, values)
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
    assert np.exp(log_probabilities(orders, VALUES | PRIORS)[-1]).sum() == pytest.approx(1)
    drawn = np.random.default_rng(0).random((20, 4, 50)).argsort(axis=1) + 1
    for name in ("random", "any other"):
        total = sum(np.exp(_with_lapses(own, drawn, name)[-1]) for own in orders)
        assert total == pytest.approx(1)


def test_simulated_orders_follow_the_likelihood():
    (sequence,) = cuebandit.cue_data(searched(people=1)).sequences.values()
    past, rng = sequence.isel(trial=slice(-1)), np.random.default_rng(0)
    search, added = parametric.searcher(VALUES | PRIORS), events(past)
    drawn = [
        tuple(np.argsort(-search(added, past["position"].values, rng))[:2]) for _ in range(4000)
    ]
    p = np.exp(log_probabilities(list(every_last_order(sequence, 2)), VALUES | PRIORS)[-1])
    counts = [drawn.count(order) for order in permutations(range(4), 2)]
    assert stats.chisquare(counts, 4000 * p).pvalue > 1e-3


@pytest.mark.parametrize("learning", BIAS)
def test_at_their_limits_beliefs_are_the_papers(learning):
    (sequence,) = cuebandit.cue_data(searched(people=1)).sequences.values()
    counts = [decayed(x[..., None], np.zeros(1)).eval(mode=UNCOMPILED) for x in events(sequence)]
    means = parametric.belief_means(counts, BIAS[learning])
    for name, shapes in beliefs(counts_before(sequence), learning).items():
        np.testing.assert_allclose(means[name][..., 0], stats.beta(*shapes).mean())


def test_a_fit_recovers_simulated_people_and_scores_only_second_halves(tmp_path):
    habits, held = np.linspace(1, 8, 8), {"w": 0.7, "bias": 0.3, "decay": 0.1, "habit_decay": 0.4}
    people = [(parametric.searcher(VALUES | PRIORS | {"habit": x}), {}) for x in habits]
    frame = simulate_searchers(people, CueDesign({"cities": 4}, trials=81, opened=3))
    result = cuebandit.cue_search(frame, off=held, samples=400)
    assert result.pooling["converged"].all(), result.pooling.to_string()
    found = result.parameters
    truth = found["parameter"].map(VALUES | PRIORS).to_numpy(copy=True)
    truth[found["parameter"] == "habit"] = habits
    assert (abs(found["mean"] - truth) < 4 * found["sd"]).all()
    assert found["sd"].max() < 2.5  # the priors' are over 4

    assert list(result.holdout)[:4] == ["participant", "environment", "model", "tau"]
    assert set(result.holdout["trials"]) == {41}
    group = result.holdout_group.set_index("model")
    later = result.tau_by_trial.query("trial > 40").groupby(["learning", "measure"])["tau"].mean()
    error = 4 * 1.5 / np.sqrt(8 * 41 * 133)  # 200 draws against 400
    assert group["tau"]["repeat_last"] == pytest.approx(later["baseline", "repeat_last"], abs=error)
    assert group["tau_drawn"]["biased additive"] == pytest.approx(
        later["biased", "additive"], abs=error
    )
    assert group["tau_upper"]["fitted"] < 0
    assert group["log_probability_upper"]["without habit or prior"] < 0

    out = result.save(tmp_path / "out")
    assert "Which mechanisms earn their place" in (out / "index.html").read_text()
    assert "prior[2]" in (out / "participants" / "simulated-1.html").read_text()
    pd.testing.assert_frame_equal(cuebandit.load(out).holdout, result.holdout)


def test_switching_off_an_unknown_parameter_names_the_known_ones():
    with pytest.raises(cuebandit.InputError, match="Unknown parameter 'habbit'"):
        cuebandit.cue_search(searched(), off=["habbit"])
