"""`make bench`: the race against JAGS, the tau kernel, growth with people, and cue-search recovery.

Name parts to run only those: `make bench ARGS="race kernel"`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from timeit import repeat

import cue_recovery
import jags_models
import jags_run
import numpy as np
import pandas as pd
from scipy.stats import kendalltau

import cuebandit
from cuebandit.datasets.public import PUBLIC_SETS
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import KNOWN_PLAYERS, simulate_players

CORES = len(os.sched_getaffinity(0))


def fit_human(*arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds and peak megabytes of the whole process, without reports."""
    command = [Path(sys.executable).with_name("cuebandit"), "fit-human", "--no-report", *arguments]
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, jags_run.megabytes(process))
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return time.perf_counter() - started, peak


def show(title: str, rows: list[dict]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:,.3f}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)


def race(folder: Path) -> None:
    if not shutil.which("jags"):
        sys.exit("The race needs JAGS (Debian: apt install jags).")
    source = ["lee2011"] if PUBLIC_SETS["lee2011"].path.exists() else []
    data, rows = cuebandit.bandit_data(*source), []
    caches = {"PYTENSOR_FLAGS": f"base_compiledir={folder / 'compiled'}"}
    for method in ("exact", "nuts"):
        for state in ("cold", "warm"):
            seconds, peak = fit_human(
                *source, "--method", method, "--out", folder / method, **caches
            )
            rows.append({"run": f"{method}, {state}", "seconds": seconds, "MB": peak})
    exact, nuts = (cuebandit.load(folder / method).parameters for method in ("exact", "nuts"))

    jags_models.write_data(data.to_frame(), folder / "data.R")
    models = []
    for name in jags_models.MODELS:
        run = jags_run.run(name, folder, CORES)
        own, sampled = (table[table["model"] == name] for table in (exact, nuts))
        gaps = jags_run.differences(run, data.cells, own)
        models.append(
            {
                "model": name,
                "seconds": run.seconds,
                "MB": run.megabytes,
                "draws": next(iter(run.draws.values())).size,
                "means": len(gaps),
                "largest gap to exact": gaps["difference"].abs().max(),
                "to NUTS": jags_run.differences(run, data.cells, sampled)["difference"].abs().max(),
                "largest |z|": gaps["z"].abs().max(),
                "RMS z": np.sqrt((gaps["z"] ** 2).mean()),
            }
        )
    total = sum(model["seconds"] for model in models)
    show(f"JAGS on {data.source.name}, {CORES} cores, to an ESS of 1,000 in the worst cell", models)
    rows.append({"run": "JAGS", "seconds": total, "MB": max(model["MB"] for model in models)})
    show("All six models", [row | {"times faster": total / row["seconds"]} for row in rows])


def kernel(folder: Path) -> None:
    rng = np.random.default_rng(0)
    orders = rng.random((2, 1_000_000, 9)).argsort().astype(np.int8)
    few = orders[:, :2000]
    cases = {
        "many orders against one": (lambda: cuebandit.partial_tau(orders[0], orders[1, 0]), 10**6),
        "order by order": (lambda: cuebandit.partial_tau(*orders), 10**6),
        "SciPy's kendalltau in a loop": (lambda: list(map(kendalltau, *few)), 2000),
    }
    rows = [
        {"case": name, "orders a second": f"{count / min(repeat(work, number=1, repeat=3)):,.0f}"}
        for name, (work, count) in cases.items()
    ]
    show("Partial tau of 9-cue orders, one core", rows)


def growth(folder: Path) -> None:
    rows, players = [], [(MODELS[name], given) for name, given in KNOWN_PLAYERS]
    for times in (1, 10, 100):
        file = folder / "simulated.csv"
        simulate_players(players * times, cuebandit.Design()).iloc[:, :7].to_csv(file, index=False)
        seconds, peak = fit_human(file, "--out", folder / "growth")
        rows.append({"people": 10 * times, "seconds": seconds, "MB": peak})
    show("Six models by NUTS, simulated people in the paper's design", rows)


def recovery(folder: Path) -> None:
    fits, found = zip(*map(cue_recovery.cohort, range(4)), strict=True)
    show("The fitted learner on simulated cohorts in the paper's design", list(fits))
    show("Posterior means and 95% intervals", cue_recovery.summarise(pd.concat(found)))


PARTS = {part.__name__: part for part in (race, kernel, growth, recovery)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part {min(unknown)!r}. Choose from: {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
