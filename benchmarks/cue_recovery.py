"""Recovery of the fitted learner's parameters from simulated cohorts in the paper's design."""

import time

import pandas as pd

import cuebandit
from cuebandit.inference.common import generator
from cuebandit.inference.cue_search.fitting import estimates, pooled_sampler
from cuebandit.models.cue_search.parametric import family
from cuebandit.models.cue_search.parametric_graph import Searches


def cohort(seed: int) -> tuple[dict, pd.DataFrame]:
    """How `--fit`'s fit to all trials went, and its estimates beside the truth."""
    frame = cuebandit.simulate("fitted", seed=seed)
    data, started = cuebandit.cue_data(frame), time.perf_counter()
    searches = Searches(list(data.sequences.values()))
    sampler = pooled_sampler(data, searches, {})
    pooled = sampler.fit(generator(seed, "recovery"))
    fit = {"seed": seed, "seconds": time.perf_counter() - started, **pooled.convergence}
    found = estimates(data, searches, pooled)[0]["parameters"]
    truth = frame.groupby("participant").first()
    true = [truth.at[row.participant, f"true_{row.parameter}"] for row in found.itertuples()]
    return fit, found.assign(true=true, seed=seed)


def summarise(found: pd.DataFrame) -> list[dict]:
    return [
        {
            "parameter": name,
            "correlation": rows["true"].corr(rows["mean"]),
            "in the worst cohort": min(x["true"].corr(x["mean"]) for _, x in rows.groupby("seed")),
            "RMSE": ((rows["mean"] - rows["true"]) ** 2).mean() ** 0.5,
            "SD of the truth": rows["true"].std(),
            "coverage": rows["true"].between(rows["lower"], rows["upper"]).mean(),
        }
        for name, rows in found.groupby(found["parameter"].map(family), sort=False)
    ]
