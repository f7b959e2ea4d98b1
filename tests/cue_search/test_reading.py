import numpy as np
import pandas as pd
import pytest
from samples import searched

import cuebandit

FRAME = searched(opened=4).astype(object)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("position", FRAME["position"][4], "row 6: position .* two cues .* its own position"),
        ("value_a", 2, "row 6: value_a '2' is not binary.* 0/1"),
        ("correct", "left", "row 6: correct 'left' is unknown. Write a or b"),
        ("cue", 1, "row 6: cue '1' is repeated .* Delete the repeated row"),
        ("true_validity", 80, "row 6: true_validity '80' is not a rate"),
    ],
)
def test_a_bad_row_is_named_with_its_remedy(column, value, message):
    frame = FRAME.copy()
    frame.loc[5, column] = value
    with pytest.raises(cuebandit.InputError, match=message):
        cuebandit.cue_data(frame)


def test_environments_keep_their_own_cues_and_counts():
    other = searched(cues=3, trials=7).assign(
        environment="rivers", cue=lambda f: "r" + f["cue"].astype(str)
    )
    both = cuebandit.cue_search(pd.concat([searched(), other]))
    assert list(both.cues["cue"]) == ["1", "2", "3", "4", "r1", "r2", "r3"]
    alone = cuebandit.cue_search(other).tau
    np.testing.assert_array_equal(both.tau.query("environment == 'rivers'")["tau"], alone["tau"])


def test_a_half_seen_cue_has_a_position_but_adds_no_counts_and_an_empty_trial_advances_t():
    rows = [
        (1, "x", 3, 1, None), (1, "y", 7, 1, 0),
        (5, "x", None, None, None), (5, "y", None, None, None),
        (6, "x", 1, 0, 1),
    ]  # fmt: skip
    frame = pd.DataFrame(rows, columns=["trial", "cue", "position", "value_a", "value_b"])
    result = cuebandit.cue_search(frame.assign(participant="p", correct="A"))
    assert set(result.tau_by_trial["trial"]) == {1, 3}
    np.testing.assert_allclose(result.learned["d"], [1 / 2, 2 / 3, 1 / 4, 2 / 4])


def test_the_command_runs_on_a_file(command, tmp_path):
    searched().to_csv(tmp_path / "lab.csv", index=False)
    done = command("cue-search", "lab.csv", "--out", "out", "--no-report", "--samples", 10)
    assert "repeat last (baseline)" in done.stdout, done.stderr
    tau = pd.read_csv(tmp_path / "out" / "tau.csv")
    assert list(tau)[:6] == [
        "participant",
        "environment",
        "learning",
        "measure",
        "tau",
        "delta_tau",
    ]
    assert tau["learning"].value_counts().to_dict() == {
        "standard": 16,
        "biased": 16,
        "baseline": 10,
    }
