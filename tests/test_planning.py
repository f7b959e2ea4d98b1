import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cuebandit
from cuebandit import Design
from cuebandit.inference.recovery import replication
from cuebandit.models.bandit import MODELS, PAPER_MODELS
from cuebandit.models.bandit.rules import lapse

SMALL = Design({"neutral": (1, 1)}, (6,), games=10, people=30)


def same_tables(first, second):
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], rtol=1e-9)


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_calibration_ranks_are_uniform_and_intervals_cover(name):
    found = cuebandit.recover(
        replace(SMALL, people=400), models=name, players="prior", workers=1
    ).recovery
    assert len(found) == len(MODELS[name].priors)
    assert (found["calibration_p"] > 0.01 / 12).all()  # twelve parameters in all
    assert (found["coverage"] > 0.95 - 4 * np.sqrt(0.95 * 0.05 / 400)).all()


def test_calibration_catches_a_wrong_likelihood(monkeypatch):
    """The fit takes epsilon for the chance of the worse arm, twice what the players have."""
    right = MODELS["epsilon_greedy"]
    wrong = replace(right, probability=lambda epsilon, target: lapse(target, 2 * epsilon))
    fit = replication.fit_models
    monkeypatch.setattr(replication, "fit_models", lambda _, *rest: fit([wrong], *rest))
    result = cuebandit.recover(replace(SMALL, people=60), models=right, players="prior", workers=1)
    assert result.recovery.set_index("parameter")["miscalibrated"]["epsilon"]
    assert "Calibration fails for epsilon" in repr(result)


def test_an_interrupted_sweep_resumes_and_a_changed_model_starts_afresh(tmp_path):
    def interrupt(stage, done):
        if done > 0.5:
            raise KeyboardInterrupt

    options = {"models": "wsls", "keep": tmp_path, "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        cuebandit.recover(SMALL, progress=interrupt, **options)
    shares = []
    resumed = cuebandit.recover(SMALL, progress=lambda _, done: shares.append(done), **options)
    assert shares == [2 / 3, 1]
    same_tables(resumed, cuebandit.recover(SMALL, models="wsls", workers=1))
    edited = replace(
        MODELS["wsls"], features=lambda h: {"last_choice": h.last_choice, "won": h.trial > 0}
    )
    cuebandit.recover(SMALL, **options | {"models": edited})
    assert len(list(tmp_path.iterdir())) == 6


def test_damaged_task_files_are_computed_again(tmp_path):
    options = {"models": "wsls", "keep": tmp_path, "workers": 1}
    first = cuebandit.recover(SMALL, **options)
    cut, flipped, _ = tmp_path.iterdir()
    whole = {path: path.read_bytes() for path in (cut, flipped)}
    cut.write_bytes(whole[cut][:100])
    flipped.write_bytes(whole[flipped][:30] + b"?" + whole[flipped][31:])
    same_tables(first, cuebandit.recover(SMALL, **options))
    assert {path: path.read_bytes() for path in whole} == whole


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_a_sweep_that_is_killed(stop):
    script = (
        "import time; from cuebandit.inference.sweep import sweep\n"
        "def task(): print('working', flush=True); time.sleep(120)\n"
        "sweep({'a': task, 'b': task}, None, None, 2, lambda *_: None)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as running:
        assert b"working" in running.stdout.readline()
        running.send_signal(stop)
        running.communicate(timeout=100)  # the pipe closes once every worker has ended


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_numbers():
    distributed = pytest.importorskip("distributed")
    design, models, lost = replace(SMALL, people=80), "wsls,tau_switch", []
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:

        def kill_a_worker(stage, done):
            busy = [w for w in list(cluster.scheduler.workers.values()) if w.processing]
            if done > 0 and busy and not lost:
                lost.append(busy[0].address)
                os.kill(busy[0].pid, signal.SIGKILL)

        address = cluster.scheduler_address
        remote = cuebandit.recover(design, models=models, scheduler=address, progress=kill_a_worker)
        assert len(lost) == 1
        assert lost[0] not in cluster.scheduler.workers
    same_tables(remote, cuebandit.recover(design, models=models))


def test_recover_says_how_many_games_are_needed(command, tmp_path):
    models = [
        "--models",
        "tau_switch,epsilon_decreasing",
        "--prior",
        "tau_switch.gamma=uniform(.9,1)",
    ]
    design = ["--games", "200,1", "--people", 20, "--environment", "neutral", "--horizons", 8]
    done = command("recover", *models, *design, "--out", "out")
    assert "tau of τ-switch within one trial you need 200 games" in done.stdout, done.stderr
    assert "τ-switch from ε-decreasing: you need 200 games" in done.stdout
    confusion = cuebandit.load(tmp_path / "out").confusion
    np.testing.assert_allclose(confusion.groupby(["design", "model"])["best"].sum(), 1)
    assert "Confusion matrix" in (tmp_path / "out" / "index.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "rows", "kind"),
    [
        (["tau_switch", "--parameters", "tau=4", "--games", 3, "--arms", 3], 432, "bandit"),
        (["optimal", "--games", 3, "--environment", "hard=1,3", "--horizons", 5], 30, "bandit"),
        (["biased:additive", "--trials", 5], 170, "cue-search"),
        (["fitted", "--parameters", "habit=3", "--cues", 4, "--trials", 5], 40, "cue-search"),
    ],
)
def test_simulate_writes_a_file_that_reads_back_as_simulated(
    command, tmp_path, arguments, rows, kind
):
    done = command("simulate", *arguments, "--people", 2)
    (file,) = (tmp_path / "results").iterdir()
    assert (len(pd.read_csv(file)), file.name[:9]) == (rows, "simulated"), done.stderr
    assert f"Read as simulated {kind} data" in repr(cuebandit.check(file))


def test_simulate_overwrites_nothing_and_refuses_impossible_parameters(command, tmp_path):
    (tmp_path / "lab.csv").write_text("mine")
    assert command("simulate", "wsls", "--out", "lab.csv").returncode == 1
    assert (tmp_path / "lab.csv").read_text() == "mine"
    with pytest.raises(cuebandit.InputError, match="tau is 12, which a game of 8 trials"):
        cuebandit.simulate("tau_switch", {"tau": 12})


def test_power_is_high_for_a_large_effect_and_the_planted_effect_is_the_one_stated(tmp_path):
    design = cuebandit.Design({"neutral": (1, 1)}, (8,), games=20, people=24)
    result = cuebandit.recover(design, models="wsls", effect={"gamma": -0.15}, studies=5, workers=1)
    power, studies = result.power.iloc[0], result.studies
    assert (power["power"], power["failed"], len(studies)) == (1, 0, 5)
    error = (studies["upper"] - studies["lower"]).mean() / 4 / np.sqrt(5)
    assert abs(power["estimate"] + 0.15) < 3 * error
    assert (
        "has 80% power at 24 people" in (result.save(tmp_path / "out") / "index.html").read_text()
    )
    with pytest.raises(cuebandit.InputError, match="The effect on gamma is 1"):
        cuebandit.recover(design, models="wsls", effect={"gamma": 1.5})
