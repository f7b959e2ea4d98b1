"""`make bench`: races against JAGS, Stan and the first release, and checks too slow for the tests.

Name parts to run only those: `make bench ARGS="race kernel"`.
"""

import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path
from timeit import repeat

import cue_recovery
import jags_models
import jags_run
import numpy as np
import pandas as pd
import pooled
from everything import everything
from scipy.stats import kendalltau
from timing import CORES, against_release, at_hand, compare, nothing_compiled, show, timed, versions

import cuebandit
from cuebandit.datasets.public import PUBLIC_SETS
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import KNOWN_PLAYERS, simulate_players

SHARED_MODELS = "paper,wsls_split,delta_softmax,ucb_softmax,knowledge_gradient,optimal_lapse"


def race(folder: Path) -> None:
    if not shutil.which("jags"):
        sys.exit("The race needs JAGS (Debian: apt install jags).")
    source, caches = at_hand("lee2011"), nothing_compiled(folder)
    data, rows = cuebandit.bandit_data(*source), []
    for chosen, method in product(("paper", "tau_switch"), ("auto", "nuts")):
        options = ["--models", chosen, "--method", method, "--untried", 0, "--no-report"]
        for state in ("cold", "warm") if chosen == "paper" else ("warm",):
            out = folder / f"{chosen}-{method}"
            seconds, peak = timed("fit-human", *source, *options, "--out", out, **caches)
            rows.append(
                {"models": chosen, "run": f"{method}, {state}", "seconds": seconds, "MB": peak}
            )
    exact, nuts = (cuebandit.load(folder / f"paper-{x}").parameters for x in ("auto", "nuts"))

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
    jags = {model["model"]: model["seconds"] for model in models}
    jags["paper"] = sum(jags.values())
    show(f"JAGS on {data.source.name}, {CORES} cores, to an ESS of 1,000 in the worst cell", models)
    for row in rows:
        row |= {"JAGS": jags[row["models"]], "times faster": jags[row["models"]] / row["seconds"]}
    show("cuebandit against JAGS", rows)
    print(f"The lowest ESS by NUTS is {nuts['ess'].min():,.0f}.")


def default(folder: Path) -> None:
    against_release(folder, "the simulated cohort, default models, with pages", "fit-human")


def eleven(folder: Path) -> None:
    options = [*at_hand("guan2020"), "--models", SHARED_MODELS]
    against_release(folder, "eleven models, with pages", "fit-human", *options)


def crowd(folder: Path) -> None:
    players, file = [(MODELS[name], given) for name, given in KNOWN_PLAYERS], folder / "crowd.csv"
    simulate_players(players * 100, cuebandit.Design()).iloc[:, :7].to_csv(file, index=False)
    options = [file, "--models", "paper", "--no-report"]
    against_release(folder, "1,000 simulated people, the paper's six", "fit-human", *options)


def pages(folder: Path) -> None:
    fit, alone, added = ["fit-human", *at_hand("lee2011"), "--models", "paper"], [], []
    for number, version in enumerate(versions(folder)):
        options = [*fit, "--method", "exact", "--out", out := folder / str(number)]
        timed(*options, **version)  # so that both of the next runs are warm
        (whole, peak), (bare, _) = (timed(*options, *x, **version) for x in ([], ["--no-report"]))
        added.append((whole - bare, peak))
        alone.append(timed("report", out, **version))
    compare("what pages add to a fit of the paper's six", *added)
    compare("the same pages from `cuebandit report`", *alone)


def searcher(folder: Path) -> None:
    against_release(folder, "walsh2016 --fit", "cue-search", "walsh2016", "--fit")


def design(folder: Path) -> None:
    cuebandit.simulate("fitted").to_csv(file := folder / "searches.csv", index=False)
    against_release(folder, "--fit in the paper's design", "cue-search", file, "--fit")


def sets(folder: Path) -> None:
    rows = []
    for name in (x.name for x in PUBLIC_SETS.values() if x.kind == "bandit" and x.path.exists()):
        seconds, peak = timed("fit-human", name, "--out", folder / name)
        size = sum(file.stat().st_size for file in (folder / name).rglob("*")) / 1e6
        rows.append({"set": name, "seconds": seconds, "MB": peak, "MB on disk": size})
    show("The public sets at hand, with default models and pages", rows)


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


def recovery(folder: Path) -> None:
    # The model was worked out on cohorts 0 to 15, which would flatter it.
    fits, found = zip(*map(cue_recovery.cohort, range(16, 24)), strict=True)
    show("The fitted learner on simulated cohorts in the paper's design", list(fits))
    show("Posterior means and 95% intervals", cue_recovery.summarise(pd.concat(found)))


RELEASE = (default, eleven, crowd, pages, searcher, design, pooled.pooled)
CHECKS = (recovery, pooled.hard, pooled.calibration)
PARTS = {x.__name__: x for x in (race, pooled.stan, *RELEASE, everything, sets, kernel, *CHECKS)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"Unknown part {min(unknown)!r}. Choose from: {', '.join(PARTS)}.")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
