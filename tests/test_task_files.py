"""Points, forced trials, forgone outcomes, losses, offers, archives and a file per day."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from cuebandit import InputError, bandit_data, check
from cuebandit.datasets import files
from cuebandit.datasets.rewards import Rewards
from cuebandit.inference.bandit.against_learner import behind_learner

RNG = np.random.default_rng(0)
PERSON, GAME, TRIAL = np.indices((2, 3, 10)).reshape(3, -1) + 1
LAB = pd.DataFrame({"participant": PERSON, "game": GAME, "trial": TRIAL}).assign(
    choice=RNG.integers(1, 3, 60), reward=RNG.integers(0, 2, 60)
)
POINTS = LAB.assign(reward=RNG.normal(3, 5, 60))
PAIR = np.tile([1, 3, 5], 20)
PAIRS = LAB.assign(choice=PAIR + LAB["choice"] - 1)


def content(data):
    return data.to_frame().astype(str).to_numpy().tolist()


def with_cell(frame, row, **cells):
    frame = frame.astype(object)
    frame.loc[row, list(cells)] = list(cells.values())
    return frame


@pytest.mark.parametrize("coding", [(-25, 25), (1, 2), (-1, 0), (5000, 5100)])
def test_any_two_values_are_binary_unless_said_to_be_points(coding):
    frame = LAB.assign(reward=np.take(coding, LAB["reward"]))
    data = bandit_data(frame)
    assert (data.rewards, data.trials["reward"].dtype) == (Rewards(), np.float32)
    assert content(data) == content(bandit_data(LAB))
    assert list(bandit_data(frame, rewards="points").trials["reward"]) == list(frame["reward"])


def test_the_scale_of_points_follows_their_units():
    frame = pd.DataFrame({"participant": 1, "choice": [1, 2, 1, 2, 1], "reward": [1, 5, 3, 9, 7]})
    assert bandit_data(frame).rewards == Rewards(False, 5, 2 * np.sqrt(8), (4 + 16 + 16) / 6)
    plain = bandit_data(POINTS)
    assert list(plain.trials["reward"].values) == list(POINTS["reward"])
    a, b = plain.rewards, bandit_data(POINTS.eval("reward = 100 * reward + 5000")).rewards
    expected = [100 * a.centre + 5000, 100 * a.span, 1e4 * a.noise]
    np.testing.assert_allclose([b.centre, b.span, b.noise], expected)


def test_noise_has_a_floor():
    rewards = bandit_data(LAB.assign(reward=LAB["choice"]), rewards="points").rewards
    assert rewards.noise == pytest.approx(0.01 * (rewards.span / 2) ** 2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (100, 5000)])
@pytest.mark.parametrize(("rows", "stray"), [([4], 7), ([4], -1), (range(4, 60, 4), 99)])
def test_a_stray_reward_is_an_error_in_any_units(rows, stray, scale, shift):
    frame = LAB.assign(reward=LAB["reward"].mask(LAB.index.isin(rows), stray) * scale + shift)
    with pytest.raises(InputError, match=r"row 5: reward .* is not binary.*--rewards points"):
        bandit_data(frame)
    assert not bandit_data(frame, rewards="points").rewards.binary


def test_games_of_gains_and_of_losses_are_points_but_two_codings_are_a_question():
    losses = np.where(GAME == 2, -1 * (TRIAL < 3), LAB["reward"])
    assert not bandit_data(LAB.assign(reward=losses)).rewards.binary
    with pytest.raises(InputError, match="coded differently"):
        bandit_data(LAB.assign(reward=LAB["reward"].mask(PERSON == 2, 2 * LAB["reward"] - 1)))


def test_points_raise_no_false_errors():
    frame = POINTS.assign(choice=LAB.index % 3, reward=POINTS["reward"] - 20 * (LAB.index % 3))
    assert bandit_data(with_cell(frame, 4, choice=None, reward=0)).sizes()["missed"].sum() == 1


def test_points_may_have_decimal_commas(tmp_path):
    frame = POINTS.round(3)
    frame.assign(rt=frame["reward"]).to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    rows = bandit_data(tmp_path / "a.csv").inputs
    assert list(rows["reward"]) == list(rows["rt"]) == list(frame["reward"])


@pytest.mark.parametrize("sign", [1, -1])
def test_a_loss_is_a_magnitude_beside_the_gain(sign):
    loss = 1 * (TRIAL % 3 == 0)
    data = bandit_data(LAB.rename(columns={"reward": "gain"}).assign(loss=sign * loss))
    assert list(data.trials["loss"].values) == list(loss)
    assert not data.rewards.binary
    assert data.rewards.centre == pytest.approx((LAB["reward"] - loss).mean())


def test_a_gain_column_beside_the_reward_is_not_a_rival():
    assert content(bandit_data(LAB.assign(gain=TRIAL % 2))) == content(bandit_data(LAB))


def test_a_forgone_outcome_is_coded_like_the_reward():
    other = (1 - LAB["reward"]).where(GAME == 2)
    data = bandit_data(LAB.assign(reward=50 * LAB["reward"] - 25, forgone=50 * other - 25))
    np.testing.assert_array_equal(data.trials["forgone"], other)


@pytest.mark.parametrize(
    ("columns", "scored"),
    [
        ({"forced": TRIAL <= 4}, None),
        ({}, "TRIAL > 4"),
        ({"Phase": np.where(TRIAL > 4, "Free", "shown")}, "phase == 'free'"),
        ({"forced": 1 * (TRIAL < 3)}, ["trial != 3", "trial!=4"]),
    ],
)
def test_forced_trials_are_kept_but_not_scored(columns, scored):
    data = bandit_data(LAB.assign(**columns).drop(index=6), scored=scored)
    assert list(data.trials["scored"].values) == list(np.delete(TRIAL, 6) > 4)
    sizes = data.sizes()[["trials", "forced", "missed"]]
    assert sizes.to_numpy().tolist() == [[17, 12, 1], [18, 12, 0]]


def test_a_cell_with_nothing_scored_is_left_out():
    data = bandit_data(LAB, scored="participant = 2")
    assert (list(data.cells["participant"]), data.people) == (["2"], ["2"])
    assert "Left out, with no scored trial: 1 / unknown / 10." in data.source.notes
    assert ("forced" in data.sizes(), len(data.inputs)) == (False, 60)


@pytest.mark.parametrize(
    ("columns", "named"),
    [
        *(({"offered": [f"{a}{x}{a + 1}" for a in PAIR]}, {}) for x in ("", " ", "|", ", ")),
        ({"offered1": PAIR + 1, "offered2": PAIR}, {}),
        ({"type": 11 * PAIR + 1}, {"offered": "type"}),
        ({"left": PAIR + TRIAL % 2, "right": PAIR + 1 - TRIAL % 2}, {"offered": "left+right"}),
    ],
)
def test_the_arms_on_offer(columns, named):
    frame = PAIRS.assign(**columns, forgone=1)
    if named:
        with pytest.raises(InputError, match="offered=" + named["offered"].replace("+", ".")):
            bandit_data(frame)
    offered = bandit_data(frame[::-1], columns=named).trials["offered"]
    assert offered.dims == ("arm", "row")
    np.testing.assert_array_equal(offered, np.arange(6)[:, None] // 2 == PAIR // 2)


def test_an_arm_may_be_offered_and_never_chosen_and_a_lone_arm_is_no_choice():
    assert "offered" not in bandit_data(LAB.assign(offered=21)).trials
    data = bandit_data(LAB.assign(offered=np.where(TRIAL == 1, LAB["choice"], 123)))
    assert (data.arms, list(data.trials["scored"].values)) == (["1", "2", "3"], list(TRIAL > 1))


def test_games_of_unknown_length_share_a_cell():
    frame = with_cell(LAB, 3, choice=None, reward=None)[TRIAL <= 2 * GAME + 2].drop(index=12)
    data = bandit_data(frame, horizon="none")
    assert not data.known_horizon
    sizes = data.sizes()[["horizon", "games", "trials", "missed"]]
    assert sizes.to_numpy().tolist() == [[8, 3, 16, 2], [8, 3, 18, 0]]


def test_interleaved_games_need_no_trial_column():
    frame = LAB.sort_values(["participant", "trial"]).drop(columns="trial")
    assert content(bandit_data(frame)) == content(bandit_data(LAB))
    with pytest.raises(InputError, match="comes back"):
        bandit_data(LAB.assign(game=GAME % 2).drop(columns="trial"))


def learners(people, trials, rates, speed=0.4, seed=0):
    """Delta-rule players of two arms, whose rates on a trial are `rates(trial)`."""
    rng, rows, each = np.random.default_rng(seed), [], np.arange(people)
    value = np.full((people, 2), 0.5)
    for trial in range(trials):
        choice = (8 * value + rng.gumbel(size=value.shape)).argmax(1)
        reward = rng.random(people) < np.broadcast_to(rates(trial), value.shape)[each, choice]
        value[each, choice] += speed * (reward - value[each, choice])
        rows.append(np.c_[each, np.full(people, trial), choice, reward])
    return pd.DataFrame(np.concatenate(rows), columns=["subject", "trial", "choice", "reward"])


@pytest.mark.parametrize("speed", [0, 0.1, 0.9])
@pytest.mark.parametrize(("people", "trials"), [(1, 5000), (1, 150), (2000, 16), (100, 100)])
def test_fixed_rates_are_not_taken_to_change(people, trials, speed):
    for rates in (0.5, (0, 1), np.random.default_rng(1).random((people, 2))):
        assert bandit_data(learners(people, trials, lambda _, p=rates: p, speed)).fixed_rates


@pytest.mark.parametrize(
    ("people", "rates"),
    [
        (1, lambda t: np.roll([0.9, 0.1], t // 25)),
        (10, lambda t: np.roll([0.7, 0.3], t // 25)),
        (5, lambda t: 0.5 + 0.35 * np.sin([t / 15, t / 25])),
    ],
)
def test_reversals_and_drift_are_seen_in_any_units(people, rates):
    frame = learners(people, 200, rates)
    data = bandit_data(frame.eval("reward = 100 * reward + 5000"), rewards="points")
    assert not data.fixed_rates
    assert any("--rates fixed" in note for note in data.source.notes)
    assert not bandit_data(frame).fixed_rates
    assert bandit_data(frame, rates="fixed").fixed_rates
    assert not bandit_data(LAB, rates="changing").fixed_rates


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_inputs_keep_every_row_and_the_users_own_values(suffix, renumber, tmp_path):
    own = {"onset": RNG.random(60) * 1e3, "stamp": 10**17 + np.arange(60), "code": "007"}
    frame = LAB.assign(**own, regret=TRIAL % 2, drug="on", age=PERSON + 20)
    frame = frame.assign(choice=LAB["choice"].mask(LAB.index == 5), reward=LAB["reward"].drop(5))
    frame, path = frame.sample(frac=1, random_state=0), tmp_path / f"lab{suffix}"
    (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
    data = bandit_data(path, by=["drug"], renumber=renumber)
    data.inputs.to_parquet(tmp_path / "inputs.parquet")
    rows = pd.read_parquet(tmp_path / "inputs.parquet")
    ours = [*data.cells, "game", "trial", "choice", "reward"]
    assert list(rows) == [*ours, *["trial_input"] * renumber, *own, "regret_input", "age"]
    assert all(list(rows[name]) == list(frame[name]) for name in (*own, "age"))
    assert list(rows["choice"].isna()) == list(rows["reward"].isna()) == list(frame.index == 5)
    answered = rows.iloc[data.trials["input_row"].values][ours].astype({"reward": int})
    assert answered.astype(str).to_numpy().tolist() == content(data)


def test_archives_are_opened_and_held_to_the_limit(tmp_path, monkeypatch):
    (tmp_path / "lab.csv.gz").write_bytes(gzip.compress(LAB.to_csv(index=False).encode()))
    with zipfile.ZipFile(tmp_path / "lab.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/lab/._1.csv", b"\0\5")
        for person, own in LAB.groupby("participant"):
            archive.writestr(f"lab/{person}.csv", own.iloc[:, 1:].to_csv(index=False))
    for name in ("lab.csv.gz", "lab.zip", ""):
        assert content(bandit_data(tmp_path / name)) == content(bandit_data(LAB))
    monkeypatch.setattr(files, "MAX_BYTES", 500)
    for name in ("lab.csv.gz", "lab.zip"):
        with pytest.raises(InputError, match="unpacked, the input is past the limit"):
            bandit_data(tmp_path / name)


@pytest.mark.parametrize("name", ["a.zip", "a.csv.gz", "a.mat"])
def test_a_damaged_file_is_one_message(name, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(b"choice,reward\n" * 50)[:20])
    with pytest.raises(InputError, match="can't be read"):
        bandit_data(tmp_path / name)


def test_matlab_vectors_and_cell_arrays(tmp_path):
    cells = {name: np.empty(2, object) for name in LAB.columns[1:]}
    for name, cell in cells.items():
        cell[:] = [LAB[name][:30].to_numpy(), LAB[name][30:50].to_numpy()]
    savemat(tmp_path / "all.mat", cells | {"age": [20, 30], "screen": np.eye(3)})
    data = bandit_data(tmp_path / "all.mat")
    assert (content(data), list(data.inputs["age"].unique())) == (
        content(bandit_data(LAB[:50])),
        [20, 30],
    )
    vectors = {name: cell[0] for name, cell in cells.items()}
    savemat(tmp_path / "1.mat", vectors)
    assert content(bandit_data(tmp_path / "1.mat")) == content(bandit_data(LAB[:30]))
    savemat(tmp_path / "1.mat", vectors | {"reward": vectors["reward"][1:]})
    with pytest.raises(InputError, match=r"'reward' and .* differ in length"):
        bandit_data(tmp_path / "1.mat")


def test_a_file_per_person_and_day(tmp_path):
    for (person, day), own in LAB.groupby(["participant", "game"]):
        own[["choice", "reward"]].to_csv(tmp_path / f"rat_{person}_day{day}.csv", index=False)
    with pytest.raises(InputError, match=r"--files.*--columns participant="):
        bandit_data(tmp_path)
    assert len(bandit_data(tmp_path, columns={"participant": ""}).cells) == 6
    pattern = "rat_{participant}_day{day}"
    data = bandit_data(tmp_path, files=pattern, columns={"game": "day"})
    assert content(data) == content(bandit_data(LAB))
    assert list(bandit_data(tmp_path, files=pattern + ".csv").sizes()["games"]) == [3, 3]
    assert list(bandit_data(tmp_path, files=pattern, by=["day"]).cells["day"]) == list("123123")
    for wrong, fault in [("{participant}_{day}", "more than one way"), ("m{day}", "doesn't fit")]:
        with pytest.raises(InputError, match=fault):
            bandit_data(tmp_path, files=wrong)


def test_a_lone_file_is_not_one_person_if_a_column_may_hold_ids(tmp_path):
    LAB.rename(columns={"participant": "ID"}).assign(game=GAME + 3 * PERSON).to_csv(tmp_path / "a")
    with pytest.raises(InputError, match="--columns participant=NAME"):
        bandit_data(tmp_path / "a")


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (POINTS, {"rewards": "binary"}, "is not binary"),
        (with_cell(POINTS, 2, reward="lots"), {}, "row 3: reward 'lots' is not a usable number"),
        (LAB.assign(reward=3), {"rewards": "points"}, "Every outcome is 3"),
        (LAB, {"rates": "slow"}, "Choose from: fixed, changing"),
        (with_cell(LAB.assign(loss=-1), 2, loss=1), {}, "row 3: loss '1' has the opposite sign"),
        (LAB.assign(reward=2 * LAB["reward"] - 1, loss=1 - LAB["reward"]), {}, "count twice"),
        (LAB.assign(choice=TRIAL % 3, forgone=1), {}, "weren't exactly two on offer"),
        (with_cell(LAB.assign(forgone=0), 2, forgone=99), {}, "row 3: forgone '99' is not binary"),
        (LAB.assign(forced=TRIAL), {}, "row 2: forced '2' is not yes or no"),
        (LAB, {"scored": "trial > 4 and game > 1"}, "compare one column with one value"),
        (LAB, {"scored": "rt < 9"}, "no 'rt' column"),
        (LAB, {"scored": "game != practice"}, "is never 'practice'"),
        (LAB, {"scored": "trial > 10"}, "no trial is scored"),
        (LAB.assign(offered=11 * PAIR + 1), {}, "is not among the arms on offer"),
        (PAIRS.assign(offered=11 * PAIR + 1), {"arms": list("12345")}, "is not among --arms"),
    ],
)
def test_bad_input_names_its_cause(frame, options, words):
    with pytest.raises(InputError, match=words):
        bandit_data(frame, **options)


def test_check_shows_the_task():
    frame = PAIRS.assign(offered=11 * PAIR + 1, reward=POINTS["reward"], forgone=2.5)
    shown = repr(check(frame, scored="trial > 1", rates="changing", horizon="none"))
    for words in ("points", "changing", "unknown", "Forced trials: 6", "on 60", "2 of the 6"):
        assert words in shown


@pytest.mark.parametrize(
    ("frame", "cause", "settled"),
    [
        (with_cell(POINTS, slice(20, 25), choice=0, reward=0), "always pays", {"arms": [0, 1, 2]}),
        (with_cell(POINTS, 7, reward=-999), "far from every", {"rewards": "points"}),
        (LAB.assign(loss=1 - LAB["reward"]), "only to mark", {"columns": {"loss": ""}}),
        (LAB.assign(loss=GAME % 2), "only to mark", {"columns": {"loss": "loss"}}),
        (POINTS.assign(loss=TRIAL, forgone=1), "no loss of its own", {"columns": {"loss": ""}}),
    ],
)
def test_codes_and_labels_are_not_taken_for_points(frame, cause, settled):
    with pytest.raises(InputError, match=cause):
        bandit_data(frame)
    assert bandit_data(frame, **settled).trials.sizes["row"] == 60


def test_recoded_trial_numbers_and_rewards_are_kept_as_they_were_given():
    frame = LAB.assign(trial=TRIAL + 10 * (GAME - 1), reward=50 * LAB["reward"] - 25)
    kept = bandit_data(frame).inputs
    assert list(kept["trial_input"]) == list(frame["trial"])
    assert list(kept["reward_input"]) == list(frame["reward"])
    assert not bandit_data(POINTS).inputs.columns.str.endswith("_input").any()


def test_no_benchmark_rests_on_fixed_rates_that_the_data_are_too_few_to_show():
    """Short games with one reversal, which the test of the rewards alone mostly misses."""
    missed = 0
    for seed in range(10):
        frame = learners(4, 20, lambda t: (0.8, 0.2) if t < 10 else (0.2, 0.8), seed=seed)
        data = bandit_data(frame)
        missed += data.fixed_rates
        assert behind_learner(data).empty
        told = frame.assign(good=np.sort(frame["choice"].unique())[1 * (frame["trial"] >= 10)])
        assert not bandit_data(told, columns={"best_arm": "good"}).fixed_rates
    assert missed > 5
    assert len(behind_learner(bandit_data(frame, rates="fixed"))) == 4
