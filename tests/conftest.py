import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import cuebandit
from cuebandit.datasets.public import PUBLIC_SETS

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("quick")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts by ignoring it

if "PYTEST_XDIST_WORKER" in os.environ:  # which fills the cores already; test_helpers.py undoes it
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"

if "CUEBANDIT_DATA" in os.environ:  # some tests change folder
    os.environ["CUEBANDIT_DATA"] = str(Path(os.environ["CUEBANDIT_DATA"]).resolve())


@pytest.fixture(scope="session")
def public():
    """A public set's name if it is in the cache. Tests never download."""

    def at_hand(name):
        if not PUBLIC_SETS[name].path.exists():
            pytest.skip(f"{name} is not in the cache folder that CUEBANDIT_DATA names")
        return name

    return at_hand


@pytest.fixture(scope="session")
def expected():
    """Independently computed tables, kept in `expected` beside the cache folder."""

    def table(name):
        path = PUBLIC_SETS["lee2011"].path.parents[2] / "expected" / name
        if not path.exists():
            pytest.skip(f"the reference table {name} is not beside the cache folder")
        return pd.read_csv(path, dtype={"participant": str})

    return table


@pytest.fixture
def command(tmp_path):
    """Run the installed command in an empty folder."""

    def run(*arguments):
        program = Path(sys.executable).with_name("cuebandit")
        return subprocess.run(
            [program, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True
        )

    return run


@pytest.fixture(scope="session")
def cohort_result():
    return cuebandit.fit_human(models="paper")
