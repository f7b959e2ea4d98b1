import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from samples import played

import cuebandit
from cuebandit.datasets import public as sets


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the download host, on loopback."""
    folder = tmp_path / "host"
    folder.mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(sets, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("CUEBANDIT_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_and_then_served_from_the_cache(served):
    (served / "x.mat").write_bytes(b"simulated")
    wrong = replace(sets.PUBLIC_SETS["guan2020"], address="/x.mat")
    with pytest.raises(cuebandit.InputError, match="checksum is wrong"):
        wrong.fetch()
    assert not wrong.path.exists()
    right = replace(wrong, sha256=hashlib.sha256(b"simulated").hexdigest())
    assert right.fetch().read_bytes() == b"simulated"
    (served / "x.mat").unlink()
    assert right.fetch().read_bytes() == b"simulated"


def test_a_failed_download_is_one_message_and_no_folder(served, tmp_path, monkeypatch):
    from cuebandit.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["cuebandit", "fit-human", "lee2011"])
    with pytest.raises(SystemExit, match=r"Could not download lee2011 .* Check the connection"):
        main()
    assert not (tmp_path / "results").exists()


def test_a_file_that_is_not_lee2011_is_refused(served):
    path = served / sets.PUBLIC_SETS["lee2011"].address
    path.parent.mkdir(parents=True)
    played("wsls").to_csv(path)
    with pytest.raises(cuebandit.InputError, match="not lee2011's 10 people"):
        cuebandit.bandit_data("lee2011")


def parsed(name):
    return sets.PUBLIC_SETS[name].parse(sets.PUBLIC_SETS[name].path)


@pytest.mark.parametrize("name", ["lee2011", "guan2020"])
def test_people_in_a_bandit_set_respond_to_their_own_last_reward(name, public):
    """Staying follows it more closely than a later reward, or another game's or person's."""
    frame = cuebandit.bandit_data(public(name)).to_frame()
    stayed = (frame["choice"] == frame["choice"].shift())[frame["trial"] > 2]
    person = len(frame) // frame["participant"].nunique()
    rivals = [-1, 1 + 16, 1 + person, 1 - person]
    own, *others = (stayed.corr(frame["reward"].shift(rows)) for rows in [1, *rivals])
    assert own > max(others) + 4 * np.sqrt(2 / len(stayed))


@pytest.mark.parametrize("name", ["lee2011", "guan2020"])
def test_a_bandit_sets_first_choices_pay_as_their_environments_should(name, public):
    data = cuebandit.bandit_data(public(name))
    first = data.to_frame().query("trial == 1")
    for (environment, _), rows in first.groupby(["environment", "horizon"]):
        a, b = data.environments[environment]
        # Everyone played the same problems, each with two arms.
        error = 0.5 / np.sqrt(2 * rows["game"].nunique())
        assert abs(rows["reward"].mean() - a / (a + b)) < 2.5 * error


def test_guan2020_pays_each_choice_what_the_chosen_side_held(public):
    frame = parsed(public("guan2020"))
    study = sets._struct(sets.PUBLIC_SETS["guan2020"].path, "Bandit")
    assert (len(frame), frame["participant"].nunique()) == (107_520, 56)
    place = (
        np.searchsorted(study["participants"], frame["participant"]),
        frame["game"] - 1,
        (frame["environment"] == "plentiful") + 2 * (frame["horizon"] == 16),
        frame["trial"] - 1,
    )
    left, right = study["rewardLeft"][place], study["rewardRight"][place]
    assert (frame["reward"] == np.where(frame["choice"] == "left", left, right)).all()


def test_choices_in_walsh2016_follow_the_values_that_were_seen(public):
    """With screen rows taken for cues, 71% would."""
    frame = parsed(public("walsh2016"))
    odds = np.log(frame["true_validity"] / (1 - frame["true_validity"])) * frame["seen"]
    trials = frame.assign(evidence=(frame["value_a"] - frame["value_b"]) * odds).groupby(
        ["participant", "trial"]
    )
    evidence, took_a = trials["evidence"].sum(), trials["choice"].first() == "a"
    assert ((evidence > 0) == took_a)[evidence != 0].mean() > 0.9
    opened = cuebandit.cue_data("walsh2016").cue_rates()["opened"]
    assert list(opened.round(3)) == [0.878, 0.561, 0.329, 0.252]


PALMINTERI = {"game": "sta", "choice": "cho", "reward": "out"}
ORIGINALS = {  # the documented options; people, scored trials, binary, fixed rates
    "gershman2018-1": ({}, (45, 9000, False, True)),
    "gershman2018-2": ({}, (44, 8800, False, True)),
    "speekenbrink2015": (
        {"columns": {"participant": "id2", "game": "", "choice": "deck", "reward": "payoff"}},
        (80, 16_000, False, False),
    ),
    "palminteri2017-partial": (
        {"columns": PALMINTERI, "rates": "changing"},
        (20, 3840, True, False),
    ),
    "palminteri2017-complete": (
        {"columns": PALMINTERI | {"forgone": "cou"}, "rates": "changing"},
        (20, 3840, True, False),
    ),
    "zaller": ({"scored": "Trial > 4"}, (99, 27_720, False, True)),
}


@pytest.mark.parametrize("name", ORIGINALS)
def test_a_set_reads_like_its_original_file(name, public):
    options, design = ORIGINALS[name]
    data = cuebandit.bandit_data(public(name))
    original = cuebandit.bandit_data(sets.PUBLIC_SETS[name].path, **options)
    assert data.trials.identical(original.trials)
    assert data.inputs.equals(original.inputs)
    scored = data.sizes()["trials"].sum()
    assert (len(data.people), scored, data.rewards.binary, data.fixed_rates) == design


@pytest.mark.parametrize("name", ["lee2011", "guan2020"])
def test_shared_reward_sequences_are_not_changing_rates(name, public):
    assert cuebandit.bandit_data(public(name)).fixed_rates


def in_order(name):
    data = cuebandit.bandit_data(name)
    return data.inputs.iloc[data.trials["input_row"].values].assign(game=data.game_of_row)


@pytest.mark.parametrize(
    ("name", "arm", "means", "noise"),
    [
        ("gershman2018-1", "1", ["mu1", "mu2"], 1.1),
        ("gershman2018-2", "1", ["mu1", "mu2"], 1.1),
        ("zaller", "1", ["mu_L", "mu_R"], 8.5),
    ],
)
def test_points_scatter_around_the_chosen_arms_mean(name, arm, means, noise, public):
    rows = in_order(public(name))
    mean = rows[means[0]].where(rows["choice"] == arm, rows[means[1]])
    assert (rows["reward"] - mean).std() < noise


@pytest.mark.parametrize(
    ("name", "column", "sign"),
    [
        ("speekenbrink2015", "reward", 1),
        ("palminteri2017-partial", "reward", 1),
        ("palminteri2017-complete", "reward", 1),
        ("palminteri2017-complete", "forgone", -1),
    ],
)
def test_staying_follows_the_last_outcome_of_the_same_game(name, column, sign, public):
    """More closely than the next one, or the same trial's in another game."""
    rows = in_order(public(name))
    stayed = (rows["choice"] == rows["choice"].shift())[rows["trial"] > 2]
    # Less an earlier outcome, since a rich game raises staying and every outcome alike.
    outcome = sign * (rows[column] - rows.groupby("game")[column].shift(2))
    own, *others = (stayed.corr(outcome.shift(n)) for n in (1, -1, 1 + rows["trial"].max()))
    assert own > max(others) + 3 * np.sqrt(2 / len(stayed))


def test_further_options_add_to_a_sets_own(public):
    data = cuebandit.bandit_data(public("zaller"), by=["info"], scored="Trial < 6")
    assert (data.sizes()["trials"].sum(), "info" in data.cells) == (99 * 80, True)
    data = cuebandit.bandit_data(public("speekenbrink2015"), predictor="cond")
    assert data.regression.frame["cond"].nunique() == 4
    data = cuebandit.bandit_data(public("palminteri2017-complete"), columns={"forgone": ""})
    assert ("forgone" in data.trials, "cou" in data.inputs) == (False, True)
