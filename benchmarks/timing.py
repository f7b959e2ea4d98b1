"""Time whole runs of the command, today's and the first release's."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

import jags_run
import pandas as pd
import psutil

from cuebandit.datasets.public import PUBLIC_SETS

CORES = len(os.sched_getaffinity(0))
RELEASE = "19ded7b"


def timed(*arguments: object, **environment: str) -> tuple[float, float]:
    return measured([Path(sys.executable).with_name("cuebandit"), *arguments], environment)


def measured(
    command: list, environment: dict[str, str], output: IO | int = subprocess.DEVNULL
) -> tuple[float, float]:
    """Seconds, and peak megabytes of the process with its workers."""
    started = time.perf_counter()
    process = psutil.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=output,
        stderr=subprocess.DEVNULL,
    )
    peak = 0.0
    while process.poll() is None:
        with suppress(psutil.Error, OSError):
            workers = sum(child.memory_info().rss for child in process.children()) / 1e6
            peak = max(peak, jags_run.megabytes(process), process.memory_info().rss / 1e6 + workers)
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return time.perf_counter() - started, peak


def nothing_compiled(folder: Path) -> dict[str, str]:
    cache = tempfile.mkdtemp(dir=folder)
    return {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}


def versions(folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """What makes the command the first release's, and today's, each with nothing compiled yet."""
    if not (old := folder / "old").exists():
        root = Path(__file__).parents[1]
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", root, old], check=True)
        subprocess.run(["git", "-C", old, "checkout", "--quiet", RELEASE], check=True)
    return nothing_compiled(folder) | {"PYTHONPATH": str(old / "src")}, nothing_compiled(folder)


def against_release(folder: Path, job: str, *arguments: object) -> None:
    """Each version with its own defaults."""
    outs = (tempfile.mkdtemp(dir=folder) for _ in range(2))
    compare(job, *(timed(*arguments, "--out", next(outs), **x) for x in versions(folder)))


def compare(job: str, then: tuple[float, float], now: tuple[float, float]) -> None:
    times = {"then": then[0], "now": now[0], "times faster": then[0] / now[0]}
    show(f"Against {RELEASE}: {job}", [times | {"MB then": then[1], "MB now": now[1]}])


def at_hand(name: str) -> list[str]:
    """A public set if it is in the cache; otherwise the simulated cohort stands in for it."""
    return [name] if PUBLIC_SETS[name].path.exists() else []


def show(title: str, rows: list[dict]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:,.3f}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)
