"""Every command and its Python function, on simulated inputs of two sizes."""

import sys
from pathlib import Path

from timing import measured, nothing_compiled, show, timed

import cuebandit

# A command's words and its Python call. `n` is the size, and `trials` and `searches` are files.
JOBS = {
    "check": ("check {trials}", "check(trials)"),
    "simulate": (
        "simulate forgetting --rates drift --arms 3 --people {n}0 --out {out}.csv",
        "simulate('forgetting', rates='drift', arms=3, people=10 * n).to_csv(out + '.csv')",
    ),
    "fit-human": ("fit-human {trials} --rates changing", "fit_human(trials, rates='changing')"),
    "report": ("report {saved}", "report(saved)"),
    "fit-human --hierarchical": (
        "fit-human {trials} --rates changing --models forgetting --hierarchical",
        "fit_human(trials, rates='changing', models='forgetting', hierarchical=True)",
    ),
    "fit-optimal": (
        "fit-optimal --games {n}00 --arms 3 --horizons 10",
        "fit_optimal(100 * n, arms=3, horizons=[10])",
    ),
    "cue-search": ("cue-search {searches}", "cue_search(searches)"),
    "cue-search --fit": ("cue-search {searches} --fit", "cue_search(searches, fit=True)"),
    "recover": (
        "recover --people {n} --rates drift --models wsls,forgetting",
        "recover(cuebandit.Design(people=n, rates='drift'), models='wsls,forgetting')",
    ),
}
SAVING = ("fit-", "cue-search", "recover")
TWICE = """
import time
import cuebandit
n, trials, searches, saved, out = {n}, {trials!r}, {searches!r}, {saved!r}, {out!r}
for _ in range(2):
    started = time.perf_counter()
    cuebandit.{call}
    print(time.perf_counter() - started)
"""


def everything(folder: Path) -> None:
    """Python is cold on the first call in a new process, and warm on the second."""
    for n in (4, 40):
        files = {name: str(folder / f"{name}-{n}.csv") for name in ("trials", "searches")}
        task = {"rates": "drift", "arms": 3, "games": 2, "horizons": [130]}
        cuebandit.simulate("forgetting", people=n, **task).to_csv(files["trials"], index=False)
        searched = cuebandit.simulate("fitted", people=n, environments={"firms": 5}, trials=60)
        searched.to_csv(files["searches"], index=False)
        given = files | {"n": n, "saved": str(folder / f"fit-human-{n}-warm" / "out")}
        for name, (words, call) in JOBS.items():
            row, caches, peaks = {"job": name, "size": n}, nothing_compiled(folder), []
            for state in ("cold", "warm"):
                out = folder / f"{name}-{n}-{state}" / "out"  # apart, since a sweep would resume
                saving = ["--no-report", "--out", out] * name.startswith(SAVING)
                command = [word.format(**given, out=out) for word in words.split()]
                row[f"command, {state}"], peak = timed(*command, *saving, **caches)
                peaks.append(peak)
            call += ".save(out, report=False)" * name.startswith(SAVING)
            script = TWICE.format(**given, call=call, out=str(folder / "python"))
            with (log := folder / "seconds").open("w") as file:
                _, peak = measured([sys.executable, "-c", script], nothing_compiled(folder), file)
            row["Python, cold"], row["Python, warm"] = map(float, log.read_text().split())
            show("Seconds", [row | {"MB, command": max(peaks), "MB, Python": peak}])
