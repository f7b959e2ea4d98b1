import json
import subprocess
import sys

import arviz as az
import pandas as pd
import pytest
from samples import played

FRAME = played("tau_switch", people=2, tau=4, gamma=0.9)


def test_fit_human_writes_the_result_files(command, tmp_path):
    FRAME.to_csv(tmp_path / "lab.csv", index=False)
    done = command("fit-human", "lab.csv", "--models", "paper", "--out", "out", "--seed", 3)
    assert done.returncode == 0, done.stderr
    for phrase in ("Best model per person", "optimal play", "simulated"):
        assert phrase in done.stdout
    out, keys = tmp_path / "out", ["participant", "environment", "horizon", "model"]
    estimates = ["parameter", "mean", "sd", "lower", "upper", "r_hat", "ess"]
    assert list(pd.read_csv(out / "parameters.csv"))[:11] == keys + estimates
    scores = pd.read_csv(out / "scores.csv")
    assert len(scores[[*keys, "agreement", "log_evidence"]].dropna()) == 12
    tree = az.from_netcdf(out / "posterior" / "tau_switch.nc")
    assert list(tree["posterior"]["participant"].values) == ["simulated-1", "simulated-2"]
    assert len(az.summary(tree)) == 6
    run = json.loads((out / "run.json").read_text())
    assert (run["format"], run["seed"], len(run["input"]["checksum"])) == (2, 3, 64)
    assert (out / "index.html").exists()


def test_fit_optimal_prints_table_1_and_calls_its_folder_simulated(command, tmp_path):
    done = command("fit-optimal", "--games", 200, "--method", "exact", "--no-report")
    assert "Table 1 of Lee et al. (2011)" in done.stdout
    (folder,) = (tmp_path / "results").iterdir()
    assert folder.name.startswith("simulated")
    assert not list(folder.rglob("*.html"))


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (FRAME.drop(columns="reward"), ["no 'reward' column", "--columns reward=NAME"]),
        (FRAME.assign(reward=FRAME["reward"].mask(FRAME.index == 4, 7)), ["row 6", "'7'", "0/1"]),
        (pd.concat([FRAME, FRAME[3:4]]), ["row 242", "duplicate", "Delete"]),
    ],
)
def test_bad_data_give_one_message_and_no_folder(command, tmp_path, frame, words):
    frame.to_csv(tmp_path / "lab.csv", index=False)
    done = command("fit-human", "lab.csv")
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert all(word in message for word in ["lab.csv", *words])
    assert not (tmp_path / "results").exists()


def test_the_command_line_loads_without_the_modelling_stack():
    code = "import sys, cuebandit.cli; print({'pymc', 'arviz', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
