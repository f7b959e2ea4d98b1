"""Recovery of the fitted learner's parameters from simulated cohorts in the paper's design."""

import time

import pandas as pd

import cuebandit
from cuebandit.inference.common import quiet
from cuebandit.inference.cue_search.fitting import pool, prepare
from cuebandit.models.cue_search.parametric import choose_priors, family


def cohort(seed: int) -> tuple[dict, pd.DataFrame]:
    """How `--fit`'s fit to all trials went, and its estimates beside the truth."""
    frame = cuebandit.simulate("fitted", seed=seed)
    data, started = cuebandit.cue_data(frame), time.perf_counter()
    tables, _ = pool(data, prepare(data, choose_priors((), {})), seed, quiet)
    fit = {"seed": seed, "seconds": time.perf_counter() - started, **tables["pooling"].iloc[0]}
    found = tables["parameters"]
    truth = frame.groupby(["participant", "environment"]).first()
    true = [truth[f"true_{x.parameter}"][x.participant, x.environment] for x in found.itertuples()]
    if fit["converged"]:
        rules = tables["learning_rules"].set_index(["learning", "participant"])["probability"]
        is_biased = truth["true_bias"].groupby("participant").first() == 1
        fit["rule named rightly"] = (rules["biased"].gt(0.5) == is_biased).mean()
    return fit, found.assign(true=true, seed=seed)


def summarise(found: pd.DataFrame) -> list[dict]:
    return [
        {
            "parameter": name,
            "estimates": len(rows),
            "correlation": rows["true"].corr(rows["mean"]),
            "in the worst cohort": min(x["true"].corr(x["mean"]) for _, x in rows.groupby("seed")),
            "RMSE": ((rows["mean"] - rows["true"]) ** 2).mean() ** 0.5,
            "SD of the truth": rows["true"].std(),
            **_coverage(rows),
        }
        for name, rows in found.groupby(found["parameter"].map(family), sort=False)
    ]


def _coverage(rows: pd.DataFrame) -> dict[str, float]:
    """A person has one truth in both environments, so it is people who are independent."""
    covered = rows["true"].between(rows["lower"], rows["upper"])
    by_person = covered.groupby([rows["seed"], rows["participant"]]).mean()
    return {"coverage": by_person.mean(), "its standard error": by_person.sem()}
