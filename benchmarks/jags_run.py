"""Run JAGS, a chain per core, until the worst cell has an ESS of 1,000."""

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import jags_models
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

BURN_IN, ROUND, WANTED_ESS = 100, 250, 1000
CONTINUOUS = ("gamma", "epsilon", "epsilon0")


@dataclass
class Run:
    seconds: float
    megabytes: float
    draws: dict[str, np.ndarray]  # by JAGS's name for a node, (chain, draw)


def run(name: str, folder: Path, cores: int) -> Run:
    """The clock runs from the start of the processes, and stops while the ESS is worked out."""
    (folder / "model.bug").write_text(jags_models.script(name))
    started, seconds = time.perf_counter(), 0.0
    chains = [_start(name, folder, chain) for chain in range(cores)]
    while True:
        for chain, process in enumerate(chains):
            (folder / f"done{chain}").unlink(missing_ok=True)
            _tell(
                process, f"update {ROUND}", f"coda *, stem(c{chain}_)", f"parameters to done{chain}"
            )
        while not all((folder / f"done{chain}").exists() for chain in range(cores)):
            if any(process.poll() is not None for process in chains):
                raise RuntimeError(f"JAGS stopped on {name}")
            time.sleep(0.01)
        seconds += time.perf_counter() - started
        draws = _read(folder, cores)
        smooth = [x for node, x in draws.items() if node.startswith(CONTINUOUS)]
        if min(map(array_stats.ess, smooth)) >= WANTED_ESS:
            break
        started = time.perf_counter()
    peak = sum(megabytes(process) for process in chains)
    for process in chains:
        process.communicate("exit\n")
    return Run(seconds, peak, draws)


def megabytes(process: subprocess.Popen) -> float:
    """Peak memory so far. Unlike getrusage's, it leaves out the parent's from before exec."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else 0


def _start(name: str, folder: Path, chain: int) -> subprocess.Popen:
    seed = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain + 1}\n'
    (folder / f"seed{chain}").write_text(seed)
    process = subprocess.Popen(
        ["jags"],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    setup = ["model in model.bug", "data in data.R", "compile", f"parameters in seed{chain}"]
    monitors = [f"monitor {node}" for node in jags_models.monitored(name)]
    _tell(process, *setup, "initialize", f"adapt {BURN_IN}", *monitors)
    return process


def _tell(process: subprocess.Popen, *commands: str) -> None:
    # JAGS reads a pipe a buffer at a time, so blank lines push the commands through.
    print(*commands, "\n" * 17_000, sep="\n", file=process.stdin, flush=True)


def _read(folder: Path, cores: int) -> dict[str, np.ndarray]:
    nodes = pd.read_csv(folder / "c0_index.txt", sep=r"\s+", header=None)[0]
    chains = [
        pd.read_csv(folder / f"c{chain}_chain1.txt", sep=r"\s+", header=None)[1].to_numpy(float)
        for chain in range(cores)
    ]
    return dict(zip(nodes, np.reshape(chains, (cores, len(nodes), -1)).swapaxes(0, 1), strict=True))


def differences(run: Run, cells: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """JAGS's posterior means less ours, as they are and in its Monte Carlo standard errors."""
    estimates, rows = ours.set_index([*cells, "parameter"]), []
    for node, draws in run.draws.items():
        name, _, place = node[:-1].partition("[")
        cell, *trial = place.split(",")
        key = (
            *cells.iloc[int(cell) - 1],
            jags_models.NAMES[name] + "".join(f"[{t}]" for t in trial),
        )
        if key in estimates.index:  # no state is reported past a cell's horizon
            mean, sd = estimates.loc[key, ["mean", "sd"]]
            ess = array_stats.ess(draws, method="mean") if np.ptp(draws) else draws.size
            # A rare value of a discrete node moves its mean a whole draw at a time.
            error = np.hypot(max(sd, draws.std()) / np.sqrt(ess), (name not in CONTINUOUS) / ess)
            rows.append((node, draws.mean() - mean, (draws.mean() - mean) / error))
    return pd.DataFrame(rows, columns=["node", "difference", "z"])
