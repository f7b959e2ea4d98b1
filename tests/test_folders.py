"""Results are written whole or not at all, and nothing of the user's is lost."""

import errno
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import played

import cuebandit
from cuebandit.cli.running import default_folder
from cuebandit.reports import pages

FRAME = played("wsls", 6, (4,), people=2, gamma=0.9)


@pytest.fixture(scope="module")
def result():
    return cuebandit.fit_human(FRAME, models="wsls", method="exact")


@pytest.fixture
def out(result, tmp_path):
    return result.save(tmp_path / "results" / "out", report=False)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "Disk full")])
def test_a_failure_while_writing_leaves_the_previous_results(result, out, monkeypatch, failure):
    def fail(*arguments):
        raise failure

    before = snapshot(out.parent)
    monkeypatch.setattr(pages, "write", fail)
    with pytest.raises(type(failure)):
        result.save(out)
    assert snapshot(out.parent) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_midway_leaves_the_previous_results(out, stop):
    before, program = snapshot(out), Path(sys.executable).with_name("cuebandit")
    with subprocess.Popen([program, "report", out], stderr=subprocess.PIPE, text=True) as running:
        while running.poll() is None and not list(out.parent.glob(".out.partial-*/new/run.json")):
            time.sleep(0.02)
        running.send_signal(stop)
        assert "Traceback" not in running.stderr.read()
    assert running.returncode != 0
    assert snapshot(out) == before


def test_a_rerun_drops_stale_pages_and_keeps_the_users_files(result, out):
    result.save(out)
    (out / "participants" / "notes.txt").write_text("mine")
    cuebandit.fit_human(FRAME[:24], models="wsls", method="exact").save(out)
    assert {p.name for p in (out / "participants").iterdir()} == {"simulated-1.html", "notes.txt"}


def test_what_we_did_not_write_is_never_overwritten(result, out):
    (out / "scores.csv").write_text("edited")
    before = snapshot(out.parent)
    with pytest.raises(cuebandit.InputError, match="was changed after"):
        result.save(out)
    with pytest.raises(cuebandit.InputError, match="not a cuebandit result"):
        result.save(out.parent)
    assert snapshot(out.parent) == before


def test_two_files_with_one_name_get_two_default_folders(tmp_path):
    folders = set()
    for lab, rows in (("a", FRAME[:24]), ("b", FRAME[24:])):
        (tmp_path / lab).mkdir()
        rows.to_csv(tmp_path / lab / "data.csv", index=False)
        folders.add(default_folder(cuebandit.bandit_data(tmp_path / lab / "data.csv").source))
    assert len(folders) == 2
