"""Files that could be read in two ways: the right reading, or a question whose answers work."""

import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import played, searched

import cuebandit
from cuebandit import InputError, bandit_data, cli
from cuebandit.datasets import files

COLUMNS = ["participant", "game", "trial", "choice", "reward"]
LAB = played("wsls", 4, (6,), people=3, gamma=0.7)[COLUMNS]
ONE, LAST = LAB[:24], LAB["participant"] == "simulated-3"
COUNTER = LAB.index % 24 + 1
SCREENS = pd.concat([LAB, LAB.assign(choice=None, reward=None)]).sort_index(kind="stable")
BETTER = LAB["choice"].where(LAB["game"] % 2 == 1, 3 - LAB["choice"])


def design(data):
    """Horizons, games and missed trials."""
    sizes = data.sizes()
    return sorted(set(sizes["horizon"])), sizes["games"].sum(), sizes["missed"].sum()


def content(data):
    return data.to_frame()[["trial", "choice", "reward"]].to_numpy().tolist()


def game(name):
    return {"columns": {"game": name}}


AS_PLAYED, ONE_GAME, RENUMBER = ([6], 12, 0), ([24], 3, 0), {"renumber": True}
QUESTIONS = {
    "second day": (
        LAB.assign(trial=COUNTER, day=(LAB["game"] + 1) // 2, game=LAB["game"] % 2),
        "row 13: a game's label comes back.*--by.*--renumber",
        [({"by": ["day"]}, AS_PLAYED), (RENUMBER, ([12], 6, 0))],
    ),
    "game column with another name": (
        LAB.rename(columns={"game": "round", "trial": "number"}),
        "row 7: the unused column 'round' changes.*game=round",
        [(game("round"), AS_PLAYED), (game(""), ONE_GAME)],
    ),
    "the same, written as 1.0 and 2.0": (
        LAB.assign(round=LAB["game"].map("{:.1f}".format)).drop(columns=["game", "trial"]),
        "'round' changes.*game=round",
        [(game("round"), AS_PLAYED)],
    ),
    "the same, in shuffled rows with text labels": (
        LAB.assign(trial=COUNTER, deck=LAB["game"].map(" wxyz".__getitem__))
        .drop(columns="game")
        .sample(frac=1, random_state=0),
        "'deck' changes.*game=deck",
        [(game("deck"), AS_PLAYED)],
    ),
    "a count that restarts inside a game": (
        LAB.rename(columns={"trial": "n"}).assign(game=(LAB["game"] + 1) // 2),
        "row 7: the unused column 'n' restarts.*game=game",
        [(game("game"), ([12], 6, 0))],
    ),
    "blocks": (
        LAB.rename(columns={"game": "block"}).assign(trial=COUNTER),
        "run on from one block.*game=block.*game= ",
        [(game("block"), AS_PLAYED), (game(""), ONE_GAME)],
    ),
    "feedback rows": (
        SCREENS.drop(columns="trial"),
        "one trial in every 2.*--renumber.*--horizon 12",
        [(RENUMBER, AS_PLAYED), ({"horizon": 12}, ([12], 12, 72))],
    ),
    "numbers that count screens": (
        LAB.assign(trial=3 * LAB["trial"] - 2),
        "one trial in every 3.*--renumber",
        [(RENUMBER, AS_PLAYED)],
    ),
    "one person's numbers include practice": (
        LAB.assign(trial=LAB["trial"] + LAST),
        "starts at trial 2.*--renumber",
        [(RENUMBER, AS_PLAYED)],
    ),
    "one person has shorter games": (
        LAB[~LAST | (LAB["trial"] < 6)],
        "trial 6 has no choice in any of this person's games.*--horizon game.*--horizon 6",
        [({"horizon": "game"}, ([5, 6], 12, 0)), ({"horizon": 6}, ([6], 12, 4))],
    ),
    "interleaved, with a row missing": (
        ONE.assign(trial=4 * (ONE["trial"] - 1) + ONE["game"]).drop(index=2),
        "interleaved.*--renumber",
        [(RENUMBER, ([6], 4, 1))],
    ),
    "pairs that take turns": (
        LAB.assign(trial=4 * (LAB["trial"] - 1) + LAB["game"]).rename(columns={"game": "pair"}),
        "pairs of arms seem to take turns.*'pair'.*game=pair",
        [(game("pair"), AS_PLAYED), (game(""), ONE_GAME)],
    ),
    "pairs known by their labels, within games": (
        LAB.assign(type=np.where(LAB["trial"] % 2, 12, 34)),
        "take turns.*--by type --renumber.*game=game",
        [({"by": ["type"]} | RENUMBER, ([3], 24, 0)), (game("game"), AS_PLAYED)],
    ),
    "people coded differently": (
        LAB.assign(choice=LAB["choice"] - LAST, reward=LAB.index % 2),
        "different arms.*--arms 0,1,2",
        [({"arms": ["0", "1", "2"]}, AS_PLAYED)],
    ),
    "one-trial games": (
        LAB.assign(game=COUNTER).drop(columns="trial"),
        "no game has more than one choice",
        [(game(""), None)],
    ),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_an_implausible_design_is_a_question_that_an_option_settles(case):
    frame, question, answers = QUESTIONS[case]
    with pytest.raises(InputError, match=question) as asked:
        bandit_data(frame)
    assert len(asked.value.problems) == 1
    for options, expected in answers:
        assert design(bandit_data(frame, **options)) == (expected or ONE_GAME)


@pytest.mark.parametrize(
    "trial",
    [
        LAB["trial"] - LAST,
        LAB["trial"].mask(LAST, COUNTER),
        (LAB["trial"] - 1).mask(LAST, COUNTER),
        4 * (LAB["trial"] - 1) + LAB["game"],
    ],
    ids=["from 0 and 1", "one runs on", "from 0, and one runs on", "interleaved"],
)
def test_each_persons_numbering_is_read_on_its_own(trial):
    data = bandit_data(LAB.assign(trial=trial).sample(frac=1, random_state=0))
    assert (design(data), content(data)) == (AS_PLAYED, content(bandit_data(LAB)))


@pytest.mark.parametrize(
    ("name", "choice"), [("key", BETTER), ("key", BETTER - 1), ("picked", BETTER)]
)
def test_a_rival_for_the_choice_column_is_a_question(name, choice):
    frame = LAB.assign(**{name: LAB["choice"]}, choice=choice)
    with pytest.raises(InputError, match=f"choice={name} or --columns choice=choice"):
        bandit_data(frame)
    assert content(bandit_data(frame, columns={"choice": name})) == content(bandit_data(LAB))
    kept = bandit_data(frame, columns={"choice": "choice"})
    assert list(kept.to_frame()["choice"]) == list(choice.astype(str))


def ordinary(seed, games, trials, people=6, lapses=0.1):
    """A lab's file with every usual extra column, a one-key player and missed trials."""
    rng = np.random.default_rng(seed)
    person, game, trial = np.indices((people, games, trials)).reshape(3, -1)
    better = (game + person + (trial >= trials / 2) * (games == 1)) % 2
    choice = np.where(person == 0, 0, np.where(rng.random(len(game)) < 0.8, better, 1 - better))
    reward = (rng.random(len(game)) < np.where(choice == better, 0.7, 0.2)).astype(int)
    frame = pd.DataFrame(
        {"subject": person, "trial": trial + 1, "choice": choice, "reward": reward}
    )
    frame = frame.assign(
        rt=rng.integers(200, 900, len(game)),
        onset=np.arange(len(game)) * 2.5,
        accuracy=(choice == better).astype(int),
        key=np.where(choice, "f", "j"),
        age=20 + person,
        sex=person % 2,
        session=1,
        p_left=np.where(better, 0.2, 0.8),
        percent_right=np.where(better, 80, 20),
        score=frame.groupby("subject")["reward"].cumsum(),
        row=np.arange(len(game)),
        **({"block": game + 1} if games > 1 else {}),
    )
    missed = rng.random(len(game)) < lapses
    if seed % 2:
        return frame[~missed]
    return frame.assign(choice=frame["choice"].mask(missed), reward=frame["reward"].mask(missed))


@pytest.mark.parametrize(("games", "trials"), [(1, 100), (2, 40), (5, 20)])
@pytest.mark.parametrize("seed", range(4))
def test_an_ordinary_file_needs_no_options(seed, games, trials):
    frame = ordinary(seed, games, trials)
    missed = 6 * games * trials - frame["choice"].count()
    assert design(bandit_data(frame)) == ([trials], 6 * games, missed)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        *((name, np.repeat(["l", "r"], 15)) for name in ("correct_side", "rich", "high_prob_arm")),
        *(("p1", np.repeat(x, 15)) for x in (["80%", "20%"], ["0,8", "0,2"], ["80/20", "20/80"])),
        ("prob_left", np.repeat([67, 33], 15)),
        ("trials_since_reversal", np.tile(range(15), 2)),
        ("time", np.repeat(["10:58", "10:59", "11:00"], 10)),
        ("ratio", np.tile([1, 2, np.inf], 10)),
        ("cue", np.tile(["hi", "lo"], 15)),
    ],
)
def test_a_reversal_or_a_clock_is_not_a_new_game(name, column):
    frame = ordinary(0, games=1, trials=30, people=1, lapses=0).assign(**{name: column})
    assert design(bandit_data(frame)) == ([30], 1, 0)


def test_an_accuracy_coded_like_the_arms_is_no_rival_for_the_choice():
    assert content(bandit_data(LAB.assign(accuracy=BETTER))) == content(bandit_data(LAB))


def test_files_with_one_name_take_their_folders_as_ids(tmp_path):
    for person, own in LAB.groupby("participant"):
        (tmp_path / person).mkdir()
        own.drop(columns="participant").to_csv(tmp_path / person / "data.csv", index=False)
    assert bandit_data(tmp_path).to_frame().equals(bandit_data(LAB).to_frame())
    (tmp_path / "simulated-3/data.csv").rename(tmp_path / "simulated-3/other.csv")
    with pytest.raises(InputError, match="would both be participant 'data'"):
        bandit_data(tmp_path)


@pytest.mark.parametrize("how", [{}, {"sep": " "}, {"sep": ";", "decimal": ","}, None])
def test_a_file_with_no_header_takes_columns_by_number(how, tmp_path):
    frame, path = ONE.iloc[:, 1:].assign(rt=0.5), tmp_path / ("p.xlsx" if how is None else "p.txt")
    (frame.to_excel if how is None else frame.to_csv)(path, header=False, index=False, **how or {})
    with pytest.raises(InputError, match=r"there is no header.*--columns"):
        bandit_data(path)
    data = bandit_data(path, columns={"game": "1", "choice": "3", "reward": "4"})
    assert (content(data), data.cells["participant"].item()) == (content(bandit_data(ONE)), "p")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
@pytest.mark.parametrize(("frame", "role"), [(LAB, "choice"), (searched(trials=3), "position")])
def test_a_spreadsheets_error_is_not_an_empty_cell(frame, role, error, suffix, tmp_path):
    frame, path = frame.astype(object), tmp_path / f"lab{suffix}"
    frame.loc[3, role] = error
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(path, index=False)
    with pytest.raises(InputError, match=f"lab.*row 5: {role} '{error}' is a spreadsheet's error"):
        cuebandit.check(path)


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576"])
def test_a_far_off_cell_is_refused_unless_it_is_only_formatted(cell, tmp_path):
    LAB.to_excel(tmp_path / "lab.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "lab.xlsx")
    book.active[cell].number_format = "0.0"
    book.save(tmp_path / "lab.xlsx")
    assert design(bandit_data(tmp_path / "lab.xlsx")) == AS_PLAYED
    book.active[cell] = 1
    book.save(tmp_path / "lab.xlsx")
    with pytest.raises(InputError, match="a stray cell stretches a sheet to row 1,048,576"):
        bandit_data(tmp_path / "lab.xlsx")


def test_a_workbook_is_held_to_the_limit_when_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "lab.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", "<row/>" * 10**6)
    with pytest.raises(InputError, match="unpacked, the input is past the limit of 1 MB"):
        bandit_data(tmp_path / "lab.xlsx")


@pytest.mark.parametrize("frame", [LAB, searched(people=3)], ids=["bandit", "cues"])
def test_a_predictor_with_decimal_commas_is_a_number(frame):
    def traits(*scores):
        given = frame.assign(
            score=frame["participant"].str[-1].map(dict(zip("123", scores, strict=True)))
        )
        read = cuebandit.cue_data if "cue" in frame else bandit_data
        return list(read(given, predictor="score").regression.frame["score"])

    assert traits("0,523", "1,250", "-2,1234") == [0.523, 1.25, -2.1234]
    with pytest.raises(InputError, match="row 1: score '1,523' could be a decimal or thousands"):
        traits("1,523", "2,250", "900")
    with pytest.raises(InputError, match="only one person has score '21 years'"):
        traits("21 years", "30 years", "44 years")


def test_people_with_different_labels_for_the_cues_are_a_question():
    frame = searched().iloc[:, :8]
    frame["cue"] -= frame["participant"] == "simulated-2"
    with pytest.raises(InputError, match="nobody has all the cues"):
        cuebandit.cue_data(frame)


def test_check_applies_the_limit_on_cells():
    frame = pd.DataFrame({"participant": np.arange(20_001).repeat(2), "choice": 1, "reward": 1})
    with pytest.raises(InputError, match=r"20,001 cells .* past the limit of 20,000"):
        cuebandit.check(frame)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Everything that a command prints, in this process."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["cuebandit", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return "".join(capsys.readouterr()) + str(stopped.value.code or "")

    return run


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit-human --horizon 8 --horizon 9", "--horizon is given 2 times"),
        ("fit-human --loo --no-loo", "--loo or --no-loo is given 2 times"),
        ("recover --games=5 --games=10", "--games is given 2 times"),
        ("simulate wsls --seed 1 --seed 2", "--seed is given 2 times"),
        ("check x --columns game=a --columns game=b", "--columns gives 'game' two different"),
        ("fit-optimal --environment a=1,3 --environment a=2,2", "gives 'a' two different"),
        ("fit-optimal --prior wsls.gamma=beta(2,2) --prior wsls.gamma=beta(1,2)", "two different"),
        ("cue-search --off bias=1,bias=2", "--off gives 'bias' two different"),
    ],
)
def test_a_repeated_option_that_cannot_be_honoured_is_refused(run, line, words):
    assert words in run(line)


def test_check_takes_every_reading_option(run):
    frame = SCREENS.rename(columns={"game": "s", "choice": "arm"}).drop(columns="trial")
    frame.assign(age=frame["participant"].str[-1], site="x").to_csv("lab.csv", index=False)
    options = "check lab.csv --columns game=s --columns choice=arm --renumber --predictor"
    assert "Read as simulated bandit data" in run(f"{options} age")
    assert "The term site does not differ" in run(f"{options} site")


def test_control_characters_never_reach_the_terminal(run):
    frame = ONE.assign(participant="a\x1b[2Jb", environment="\x9b1m", **{"note\x07": 1})
    frame.to_csv("lab.csv", index=False)
    shown = [
        run("check lab.csv"),
        run("check lab.csv --environment other=1,1"),
        run("check gone\x1b.csv"),
        run("fit-human lab.csv --models wsls --method exact --no-report --out out"),
        repr(cuebandit.load("out")),
    ]
    assert r"a\x1b[2Jb" in shown[3]
    assert not set("".join(shown)) & set("\x1b\x9b\x07")


def test_an_unused_column_that_numbers_shuffled_trials_is_asked_about():
    frame = played("wsls", 2, (30,), people=3)[COLUMNS].rename(columns={"trial": "TrialNo"})
    truth = bandit_data(frame).trials
    as_text = frame.sort_values(["participant", "game", "TrialNo"], key=lambda x: x.astype(str))
    with pytest.raises(InputError, match="give --columns trial=TrialNo"):
        bandit_data(as_text)
    mended = bandit_data(as_text, columns={"trial": "TrialNo"}).trials
    assert (mended["choice"] == truth["choice"]).all()
    assert (bandit_data(as_text, columns={"trial": ""}).trials["choice"] != truth["choice"]).any()
