"""Results are written whole or not at all, and nothing of the user's is lost."""

import errno
import json
import os
import signal
import stat
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import played

import cuebandit
from cuebandit.cli.running import default_folder, run, show
from cuebandit.inference.scratch import scratch_beside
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


def permissions(folder):
    return {
        path: (path.stat().st_mode, path.stat().st_gid) for path in [folder, *folder.rglob("*")]
    }


def never(*arguments):
    pytest.fail("The work began before the folder was refused.")


@pytest.fixture
def quick_pages(monkeypatch):
    def write(result, folder, progress):
        assert stat.S_IMODE(folder.parent.stat().st_mode) == 0o700  # nobody else sees it staged
        (folder / "participants").mkdir()
        for name in ("index.html", "participants/a.html", "participants/b.html"):
            (folder / name).write_text("page")

    monkeypatch.setattr(pages, "write", write)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "Disk full")])
@pytest.mark.parametrize("step", ["write_bytes", "rename"])
def test_a_failure_while_saving_fits_leaves_the_previous_results(
    result, out, monkeypatch, failure, step
):
    def fail(path, argument):
        if "new" in path.parts[-3:]:
            raise failure
        return real(path, argument)

    before, real = snapshot(out.parent), getattr(Path, step)
    monkeypatch.setattr(Path, step, fail)
    with pytest.raises(type(failure)):
        result.save(out)
    assert snapshot(out.parent) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_stopped_while_drawing_is_finished_by_report(result, out, quick_pages, stop):
    result.save(out)
    FRAME[:24].to_csv(data := out.parent.with_name("one.csv"), index=False)
    program = Path(sys.executable).with_name("cuebandit")
    fit = [program, "fit-human", data, "--models", "wsls", "--method", "exact", "--out", out]
    with subprocess.Popen(fit, stderr=subprocess.PIPE, text=True) as running:
        assert any(f"cuebandit report {out}" in line for line in running.stderr)
        while running.poll() is None and not list(out.parent.glob(".out.partial-*/new/figures")):
            time.sleep(0.02)
        running.send_signal(stop)
        assert "Traceback" not in running.stderr.read()
    assert running.returncode != 0
    assert not list(out.rglob("*.html"))
    assert len(cuebandit.report(out).participants) == 1
    assert (out / "index.html").exists()
    assert os.listdir(out.parent) == ["out"]


def test_report_changes_nothing_but_pages(result, out, quick_pages):
    def fits():
        files = [path for path in out.rglob("*") if path.suffix in (".csv", ".parquet", ".nc")]
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    (out / "scores.csv").write_text("edited")
    before, described = fits(), json.loads((out / "run.json").read_text())
    cuebandit.report(out)
    show(cuebandit.load(out), out, report=True)
    assert fits() == before
    assert cuebandit.load(out).run | {"files": {}} == described | {"files": {}}
    with pytest.raises(cuebandit.InputError, match=r"scores\.csv was changed after"):
        result.save(out)


@pytest.mark.parametrize("drawn", [True, False])
def test_report_overwrites_no_page_of_the_users(result, out, quick_pages, drawn):
    result.save(out, report=drawn)
    (out / "index.html").write_text("mine")
    before = snapshot(out.parent)
    with pytest.raises(cuebandit.InputError, match="Rename it"):
        cuebandit.report(out)
    assert snapshot(out.parent) == before


def test_pages_never_land_beside_the_fits_of_another_run(result, out, monkeypatch):
    other = cuebandit.fit_human(FRAME[:24], models="wsls", method="exact")
    monkeypatch.setattr(pages, "write", lambda *_: other.save(out, report=False))
    with pytest.raises(cuebandit.InputError, match="Another run saved"):
        result.save(out)


@pytest.mark.parametrize("protected", [".", "..", "posterior", "scores.csv", "run.json"])
def test_a_write_protected_result_is_refused_before_fitting(out, protected):
    (out / protected).chmod(0o555)
    with pytest.raises(cuebandit.InputError, match="write-protected"):
        run(never, out, report=True)
    (out / protected).chmod(0o755)


def test_a_new_folder_that_cannot_be_made_is_refused_before_fitting(out):
    with pytest.raises(cuebandit.InputError, match="inside a file"):
        run(never, out / "scores.csv" / "new", report=True)
    out.chmod(0o555)
    with pytest.raises(cuebandit.InputError, match="write-protected"):
        run(never, out / "deeper" / "new", report=True)
    out.chmod(0o755)


@pytest.mark.parametrize("at_once", [True, False])
def test_a_rerun_keeps_every_permission_and_group(result, out, quick_pages, at_once):
    result.save(out)
    (out / "raw").mkdir()
    (out / "raw" / "names.txt").write_text("mine")
    group = 4242 if os.geteuid() == 0 else os.getgroups()[-1]
    modes = {".": 0o2750, "participants": 0o700, "posterior": 0o710, "raw": 0o500}
    files = ["index.html", "participants/a.html", "trials.csv", "run.json", "raw/names.txt"]
    for name, mode in (modes | dict.fromkeys(files, 0o640)).items():
        os.chown(out / name, -1, group)
        (out / name).chmod(mode)
    before = permissions(out)
    result.save(out, report=at_once)
    cuebandit.report(out)
    assert permissions(out) == before
    assert os.listdir(out.parent) == ["out"]


def test_a_rerun_keeps_an_access_list(result, out):
    """Without its list, this folder's mode would let the whole group in."""
    entries = [(1, 7, -1), (2, 5, 4242), (4, 0, -1), (16, 5, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(out, "system.posix_acl_access", acl)
    except (AttributeError, OSError):
        pytest.skip("this disk has no POSIX access lists")
    result.save(out, report=False)
    assert os.getxattr(out, "system.posix_acl_access") == acl


def test_leftovers_are_cleared_unless_their_run_is_alive(result, out):
    (out / "notes.txt").write_text("mine")
    with scratch_beside(out) as alive:
        dead = out.with_name(".out.partial-dead")  # killed between its two renames
        (dead / "new").mkdir(parents=True)
        out.rename(dead / "old")
        result.save(out, report=False)
        assert set(out.parent.iterdir()) == {out, alive}
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["posterior/wsls.nc", "tables/scores.parquet"])
@pytest.mark.parametrize("length", [0, 1000])
def test_the_rerun_advised_for_a_damaged_file_mends_it(result, out, name, length):
    os.truncate(out / name, length)
    with pytest.raises(cuebandit.InputError, match="Run the analysis again"):
        cuebandit.report(out)
    result.save(out, report=False)
    cuebandit.load(out)
    assert [path.stat().st_size for path in out.glob(f"{name}.damaged-*")] == [length]


def test_an_edited_table_is_not_taken_for_a_damaged_one(result, out):
    result.scores.head(1).to_parquet(out / "tables" / "scores.parquet")
    with pytest.raises(cuebandit.InputError, match="was changed after"):
        result.save(out)


def test_a_folder_that_a_file_manager_has_looked_at_counts_as_empty(result, tmp_path):
    for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
        (tmp_path / name).write_text("view")
    assert cuebandit.load(result.save(tmp_path, report=False)).tables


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
