"""A lab's own files: the same result as a clean one, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import fitted, played, searched, with_missed_trials

import cuebandit
from cuebandit.datasets import files

BANDIT = played("tau_switch", 6, (5,), people=2, tau=4, gamma=0.8).iloc[:, :7]
CUES = searched(trials=8).iloc[:, :8]
KINDS = {"bandit": (BANDIT, cuebandit.bandit_data), "cues": (CUES, cuebandit.cue_data)}


def content(data):
    if hasattr(data, "sequences"):
        return {cell: repr(own.to_dict()) for cell, own in data.sequences.items()}
    return data.to_frame().astype(str).to_numpy().tolist()


def text(change=lambda csv: csv, encoding="utf-8", **options):
    return lambda frame, path: path.write_bytes(
        change(frame.to_csv(index=False, **options)).encode(encoding)
    )


def edited(change):
    return lambda frame, path: change(frame).to_csv(path, index=False)


SAVED_AS = {
    "semicolons.csv": text(sep=";", decimal=","),
    "tabs.txt": text(sep="\t"),
    "unicode.txt": text(sep="\t", encoding="utf-16"),
    "bom-crlf.csv": text(encoding="utf-8-sig", lineterminator="\r\n"),
    "empty-rows.csv": text(lambda csv: csv.replace("\n", "\n\n,,\n", 5)),
    "title.csv": text(lambda csv: "Study 2, all participants\n\n" + csv),
    "spaces.csv": text(lambda csv: csv.replace(",", " , ")),
    "joined.csv": text(lambda csv: csv + csv.splitlines()[0]),
    "capitals.csv": edited(lambda f: f.rename(columns=str.upper)),
    "extra.csv": edited(lambda f: f.assign(rt=np.where(f.index % 3, 0.4, np.nan))),
    "shuffled.csv": edited(lambda f: f.sample(frac=1, random_state=0)),
    "from-zero.csv": edited(lambda f: f.assign(trial=f["trial"] - 1)),
    "label-case.csv": edited(
        lambda f: f.assign(
            environment=f["environment"].mask(f.index == 3, f.environment.str.upper())
        )
    ),
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(kind, name, tmp_path):
    frame, read = KINDS[kind]
    SAVED_AS[name](frame, tmp_path / name)
    assert content(read(tmp_path / name)) == content(read(frame))


@pytest.mark.parametrize("kind", KINDS)
def test_a_folder_has_a_file_per_participant(kind, tmp_path):
    frame, read = KINDS[kind]
    for person, own in frame.groupby("participant"):
        own.drop(columns="participant").to_csv(tmp_path / f"{person}.csv", index=False)
    assert content(read(tmp_path)) == content(read(frame))
    assert content(read(sorted(tmp_path.iterdir()))) == content(read(frame))


@pytest.mark.parametrize("person", ["subjID", "subject", "participant_id", "subj_idx", "ppt"])
@pytest.mark.parametrize(("game", "reward"), [("block", "outcome"), ("problem", "feedback")])
def test_peers_column_names_need_no_options(person, game, reward):
    names = {"participant": person, "game": game, "choice": "response", "reward": reward}
    renamed = cuebandit.bandit_data(BANDIT.rename(columns=names))
    assert content(renamed) == content(cuebandit.bandit_data(BANDIT))


def test_two_candidates_for_a_role_are_a_question():
    frame = BANDIT.assign(outcome=1 - BANDIT["reward"])
    with pytest.raises(cuebandit.InputError, match="'reward' and 'outcome' could each be"):
        cuebandit.bandit_data(frame)
    named = cuebandit.bandit_data(frame, columns={"reward": "outcome"})
    assert list(named.to_frame()["reward"]) == list(frame["outcome"])


@pytest.mark.parametrize("coding", [(-1, "+1"), ("FALSE", "true"), ("0.0", "1.0"), ("−1", 1)])
def test_rewards_in_any_binary_coding(coding):
    frame = BANDIT.assign(reward=BANDIT["reward"].map(dict(enumerate(coding))))
    assert content(cuebandit.bandit_data(frame)) == content(cuebandit.bandit_data(BANDIT))


def test_ids_stay_text_from_the_file_to_the_result(tmp_path):
    ids, one = ["007", "7", "=1+1", "NA"], BANDIT[:30]
    pd.concat(one.assign(participant=i) for i in ids).to_csv(tmp_path / "lab.csv", index=False)
    result = cuebandit.fit_human(tmp_path / "lab.csv", models="wsls", method="exact")
    out = result.save(tmp_path / "out", report=False)
    assert sorted(cuebandit.load(out).scores["participant"]) == ids
    written = pd.read_csv(out / "scores.csv", dtype=str, na_filter=False)["participant"]
    assert sorted(written) == ["'=1+1", "007", "7", "NA"]


@pytest.mark.parametrize(
    ("kind", "role", "slip"),
    [
        ("bandit", "environment", "neutral."),
        ("bandit", "participant", "simulated-\n1"),
        ("bandit", "game", "11"),
        ("bandit", "choice", "12"),
        ("bandit", "horizon", "50"),
        ("cues", "environment", "cities."),
        ("cues", "participant", "simulated\t1"),
    ],
)
@pytest.mark.parametrize("row", [0, 2])
def test_a_slip_in_one_row_is_named_rather_than_made_a_group_of_its_own(kind, role, slip, row):
    frame, read = KINDS[kind]
    frame = frame.astype(object)
    frame.loc[row, role] = slip
    with pytest.raises(cuebandit.InputError, match=f"row {row + 1}: {role}"):
        read(frame)


def test_someone_who_gave_up_after_one_trial_is_not_a_slip():
    frame = pd.concat([BANDIT, BANDIT[:1].assign(participant="left early")])
    assert cuebandit.bandit_data(frame).sizes()["trials"].min() == 1


def test_absent_game_trial_and_horizon_columns():
    bare = cuebandit.bandit_data(BANDIT.drop(columns=["trial", "horizon"]))
    assert content(bare) == content(cuebandit.bandit_data(BANDIT))
    assert any("longest game, 5 trials" in note for note in bare.source.notes)
    with pytest.raises(cuebandit.InputError, match="--columns game=NAME"):
        cuebandit.bandit_data(BANDIT.drop(columns="game"))
    short = BANDIT[:-2].drop(columns="horizon")
    with pytest.raises(cuebandit.InputError, match="--horizon 5"):
        cuebandit.bandit_data(short)
    assert set(cuebandit.bandit_data(short, horizon=5).cells["horizon"]) == {5}
    assert set(cuebandit.bandit_data(short, horizon="game").cells["horizon"]) == {3, 5}


def test_an_empty_choice_is_a_gap_in_the_numbering():
    gaps = with_missed_trials(BANDIT)
    emptied = BANDIT.assign(choice=gaps["choice"], reward=gaps["reward"])
    assert content(cuebandit.bandit_data(emptied)) == content(cuebandit.bandit_data(gaps))
    result = cuebandit.fit_human(emptied, models="wsls", method="exact")
    assert f"missed {len(BANDIT) - len(gaps)} trials" in repr(result)


def test_own_environments_and_conditions_with_unequal_cells(tmp_path):
    frame = BANDIT.assign(environment="hard", drug=np.where(BANDIT["game"] > 5, "on", "off"))[:-5]
    plain = cuebandit.fit_human(frame, by=["drug"], models="paper")
    assert list(plain.cells["games"]) == [5, 1, 5]
    assert "shortfall" not in plain.tables
    known = cuebandit.fit_human(frame, by=["drug"], environments={"Hard": (1, 3)}, models="paper")
    assert list(known.shortfall["drug"]) == ["off", "on", "off"]
    assert len(list(known.save(tmp_path / "out").glob("participants/*"))) == 2


def test_a_game_too_long_for_the_optimal_player_is_still_fitted():
    result = cuebandit.fit_human(played("wsls", 2, (150,), gamma=0.9), models="paper")
    assert result.participants["best_model"].item() == "wsls"
    assert "too long" in result.advice["reason"].item()


def test_a_file_in_hbayesdms_layout_fits_with_no_options(command, tmp_path):
    game = played("wsls", 1, (100,), gamma=0.9)
    columns = {"trial": game["trial"], "choice": game["choice"], "outcome": 2 * game["reward"] - 1}
    pd.DataFrame({"subjID": 1} | columns).to_csv(tmp_path / "lab.txt", sep="\t", index=False)
    done = command("fit-human", "lab.txt", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert cuebandit.load(tmp_path / "out").participants["best_model"].item() == "wsls"


@pytest.mark.parametrize(
    ("frame", "limit"),
    [
        (BANDIT.assign(horizon=5001), "limit of 5,000"),
        (BANDIT.assign(choice=BANDIT.index % 9), "limit of 8 arms"),
        (CUES.assign(cue=CUES.index), "2 to 30"),
    ],
)
def test_input_past_a_limit_is_refused(frame, limit):
    with pytest.raises(cuebandit.InputError, match=limit):
        cuebandit.check(frame)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROWS", 50)
    BANDIT.to_csv(tmp_path / "lab.csv", index=False)
    with pytest.raises(cuebandit.InputError, match="60 rows is past the limit of 50"):
        cuebandit.bandit_data(tmp_path / "lab.csv")


def test_check_lists_every_problem_with_its_rows(command, tmp_path):
    frame = BANDIT.astype(object)
    frame.loc[[1, 7], "reward"], frame.loc[12, "trial"], frame.loc[21, "trial"] = 5, "x", 1
    frame.to_csv(tmp_path / "lab.csv", index=False)
    done = command("check", "lab.csv")
    assert done.returncode == 1
    for words in ("row 3: reward '5'", "Likewise row 9", "row 14: trial 'x'", "row 23: trial '1'"):
        assert words in done.stderr


def test_check_shows_a_reverse_coded_cue():
    frame = searched(trials=100, opened=4)
    frame.loc[frame["cue"] == 1, ["value_a", "value_b"]] = 1 - frame[["value_a", "value_b"]]
    assert "Cue '1' in cities has its 1 on the wrong option" in repr(cuebandit.check(frame))


def test_a_terminal_without_unicode_still_gets_its_output(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    BANDIT[:30].assign(participant="Zoë").to_csv(tmp_path / "lab.csv", index=False)
    done = command("fit-human", "lab.csv", "--method", "exact", "--no-report")
    assert (done.returncode, "Zo" in done.stdout) == (0, True), done.stderr


def exact_results(frame, names):
    from cuebandit.models.bandit import PAPER_MODELS

    data, found = cuebandit.bandit_data(frame), {}
    for model in PAPER_MODELS:
        tables = fitted(model, data).tables
        for person, scores in tables["scores"].set_index("participant").iterrows():
            found[model, names.index(person)] = [
                *scores[["agreement", "log_evidence"]],
                *tables["parameters"]["mean"][tables["parameters"]["participant"] == person],
            ]
    return np.concatenate([found[key] for key in sorted(found)])


@given(
    st.integers(0, 1000),
    st.permutations(["left", "right", "0", "F"]),
    st.permutations(["b", "A", "10", "9"]),
)
def test_row_order_arm_labels_and_participant_order_change_nothing(seed, arms, people):
    frame = with_missed_trials(played("wsls", 5, (4,), people=2, seed=seed, gamma=0.6), seed)
    ids = list(frame["participant"].unique())
    other = frame.sample(frac=1, random_state=seed).assign(
        choice=frame["choice"].map({1: arms[0], 2: arms[1]}),
        participant=frame["participant"].map(dict(zip(ids, people, strict=False))),
    )
    np.testing.assert_allclose(exact_results(other, people), exact_results(frame, ids), rtol=1e-9)
