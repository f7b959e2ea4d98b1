import importlib
import os
import threading
import time
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from samples import played

import cuebandit
from cuebandit.inference import helpers
from cuebandit.inference.bandit import fit
from cuebandit.models.bandit import MODELS


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(helpers, "cpu_count", lambda: 2)
    monkeypatch.setattr(helpers, "LIBRARIES", helpers.LIBRARIES | {__name__.partition(".")[0]})


def with_a_helper(job, module="os"):
    """This process waits on its first job until a helper has taken the other."""
    taken = threading.Event()

    def jobs(item):
        if item == "wait":
            return partial(taken.wait, 60)
        taken.set()
        return job

    return dict(helpers.shared_out(jobs, ["wait", "job"], module, 0))["job"]


def test_a_job_that_fails_in_a_helper_is_done_here():
    here, unsendable = os.getpid(), threading.Lock()
    assert with_a_helper(os.getpid) != here
    assert with_a_helper(lambda: unsendable and os.getpid()) == here
    assert with_a_helper(lambda: here if os.getpid() == here else os._exit(1)) == here
    assert with_a_helper(os.getpid) != here  # the helper that died has a successor
    with pytest.raises(ZeroDivisionError):
        with_a_helper(lambda: 1 / 0)


def test_helpers_stop_when_this_process_fails(tmp_path):
    def job(item):
        def fail():
            deadline = time.monotonic() + 60
            while not (tmp_path / "started").exists() and time.monotonic() < deadline:
                time.sleep(0.01)
            raise KeyboardInterrupt

        def write_late():
            (tmp_path / "started").touch()
            time.sleep(1)
            (tmp_path / "late").touch()

        return write_late if item else fail

    with pytest.raises(KeyboardInterrupt):
        dict(helpers.shared_out(job, [0, 1], "os", 0))
    time.sleep(1.5)
    assert [path.name for path in tmp_path.iterdir()] == ["started"]


def test_a_helper_gives_the_same_numbers():
    frame, models = played("tau_switch", 2), "tau_switch,dual_rate"
    here = cuebandit.fit_human(frame, models=models)
    there = with_a_helper(partial(cuebandit.fit_human, frame, models=models), fit.__name__)
    for name, table in here.tables.items():
        pd.testing.assert_frame_equal(there.tables[name], table)


def test_every_built_in_model_can_go_to_a_helper_but_none_with_a_users_code(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("def features(history):\n    return {}\n")
    monkeypatch.syspath_prepend(tmp_path)
    own = replace(MODELS["wsls"], features=importlib.import_module("mine").features)
    here = os.getpid()
    assert with_a_helper(lambda built_in=MODELS: os.getpid()) != here
    assert with_a_helper(lambda model=own: os.getpid()) == here
