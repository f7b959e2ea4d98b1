"""The pooled dual-rate model in CmdStan."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from timing import CORES

from cuebandit.inference.common import CHAINS
from cuebandit.inference.sampler import converged, diagnose

WARM_UP, LENGTHS = 500, (500, 750, 1000, 1500, 2000)


def compiled(folder: Path) -> Path:
    if not Path(os.environ.get("CMDSTAN", "-"), "makefile").exists():
        sys.exit("This part needs CMDSTAN to name CmdStan's folder, as conda-forge's cmdstan does.")
    shutil.copy(Path(__file__).with_name("dual_rate.stan"), folder)
    build = ["make", "-s", "-C", os.environ["CMDSTAN"], "STANCFLAGS=--O1", folder / "dual_rate"]
    subprocess.run(build, check=True, capture_output=True)
    return folder / "dual_rate"


def run(program: Path, frame: pd.DataFrame) -> tuple[dict, pd.DataFrame]:
    """How it went, and its draws. Stan is charged only for the shortest length that passes."""
    shape = [frame[name].nunique() for name in ("participant", "game", "trial")]
    data = dict(zip(("people", "games", "trials"), shape, strict=True))
    for name, values in {"side": 3 - 2 * frame["choice"], "reward": frame["reward"]}.items():
        data[name] = values.to_numpy().reshape(shape).tolist()
    (file := program.with_suffix(".json")).write_text(json.dumps(data))

    def chain(number: int) -> tuple[pd.DataFrame, list[float]]:
        out = program.with_suffix(f".{number}.csv")
        options = f"sample num_warmup={WARM_UP} num_samples={LENGTHS[-1]} init=0.5 id={number + 1}"
        words = [
            *options.split(),
            "random",
            "seed=1",
            "data",
            f"file={file}",
            "output",
            f"file={out}",
        ]
        subprocess.run([program, *words], check=True, capture_output=True)
        seconds = re.findall(r"([\d.]+) seconds", out.read_text())
        return pd.read_csv(out, comment="#"), list(map(float, seconds[:2]))

    with ThreadPoolExecutor(CORES) as pool:
        chains, seconds = zip(*pool.map(chain, range(CHAINS)), strict=True)
    watched = chains[0].filter(regex=r"^(typical|spread|root|free)\.").loc[:, lambda x: x.std() > 0]
    draws = np.array([own[watched.columns] for own in chains])
    for length in LENGTHS:
        checks = diagnose(draws[:, :length])
        worst = {"r_hat": checks["r_hat"].max(), "ess": checks["ess"].min()}
        if passed := bool(converged(**worst, divergences=0)):
            break
    total = np.sum(seconds, axis=0) @ [1, length / LENGTHS[-1]] / min(CORES, CHAINS)
    return {"seconds": total, "draws": length, **worst, "passed": passed}, pd.concat(chains)
