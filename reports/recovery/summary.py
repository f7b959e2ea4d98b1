"""What each proposed design could find out, in a few plain sentences."""

from collections.abc import Iterator
from itertools import combinations

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.reports import text
from cuebandit.reports.bandit.view import label, labels, left_out
from cuebandit.reports.content import Table

ENOUGH, WELL_RECOVERED = 0.8, 0.7


def headline(result: Result) -> list[Table]:
    return [recovery(result), *separation(result)]


def findings(result: Result) -> list[str]:
    return [
        sentence
        for part in (_setting, _recovering, _placing, _telling, _checks)
        for sentence in part(result)
    ]


def _percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{share:.0%}"


def _needed(shares: pd.Series) -> str:
    """`shares` is by design, smallest first."""
    enough = shares[shares[::-1].cummin()[::-1] >= ENOUGH]  # a larger design must not fall short
    if enough.empty:
        return f"more than {shares.index[-1]} ({_percent(shares.iloc[-1])})"
    return f"{enough.index[0]} ({_percent(enough.iloc[0])})"


def from_priors(result: Result) -> bool:
    """Whether people were drawn from the priors that they were fitted under."""
    run = result.run
    return all(own == run["models"][name]["priors"] for name, own in run.get("players", {}).items())


def drawn_from(result: Result) -> str:
    return "drawn from its priors" if from_priors(result) else "typical of engaged participants"


def _recovering(result: Result) -> Iterator[str]:
    rows = result.recovery.dropna(subset="correlation")
    if rows.empty:
        return
    rows = rows[rows["design"] == result.designs["design"].iloc[-1]]
    poor = rows[rows["correlation"] < WELL_RECOVERED]
    names = poor["parameter"] + " of " + labels(result, poor["model"])
    yield (
        f"At {rows['design'].iloc[0]}, estimates correlate with the truth by {WELL_RECOVERED} or "
        f"more for {len(rows) - len(poor)} of {text.count(len(rows), 'parameter')}"
        + (f", but not for {text.listed(names, 8)}." if len(poor) else ".")
    )


def _setting(result: Result) -> Iterator[str]:
    yield (
        f"Simulated people played each model, with parameters {drawn_from(result)}. Games are per "
        f"condition, and a design is called enough if it succeeds {ENOUGH:.0%} of the time."
    )
    yield from left_out(result)


def _placing(result: Result) -> Iterator[str]:
    placed = result.recovery.dropna(subset="within_one_trial").set_index("design")
    for (model, parameter), rows in placed.groupby(["model", "parameter"], sort=False):
        yield (
            f"To place {parameter} of {label(result, model)} within one trial you need "
            f"{_needed(rows['within_one_trial'])}."
        )


def _pairs(result: Result) -> dict[str, pd.Series]:
    """For each pair of models, by design: the lower of their two rates of beating the other."""
    if "confusion" not in result.tables:
        return {}
    beaten = result.confusion.pivot_table("beaten", "design", ["model", "fitted"], sort=False)
    return {
        f"{label(result, a)} from {label(result, b)}": beaten[[(a, b), (b, a)]].min(axis=1)
        for a, b in combinations(result.confusion["model"].unique(), 2)
    }


def _telling(result: Result) -> Iterator[str]:
    if pairs := _pairs(result):
        hardest = min(pairs, key=lambda pair: pairs[pair].sum())
        yield f"The hardest to tell is {hardest}: you need {_needed(pairs[hardest])}."


def _checks(result: Result) -> Iterator[str]:
    rows = result.recovery
    tested, bad = rows["calibration_p"].notna().sum(), rows[rows["miscalibrated"]]
    if len(bad):
        names = bad["parameter"] + " of " + labels(result, bad["model"]) + " at " + bad["design"]
        yield f"Calibration fails for {text.listed(names)}: do not trust those posteriors."
    elif tested:
        yield f"Calibration ranks are consistent with uniform in {text.count(tested, 'test')}."
    if tested < len(rows) and from_priors(result):
        yield "Some calibration tests need more people: each takes 50 cells."
    if failed := (result.estimates["method"] == UNRELIABLE).sum():
        yield f"Sampling failed for {text.count(failed, 'estimate')}, marked in estimates.csv."


def recovery(result: Result) -> Table:
    rows = result.recovery
    shown = {
        "Design": rows["design"],
        "Model": labels(result, rows["model"]),
        "Parameter": rows["parameter"],
        "Correlation": text.numbers(rows["correlation"]),
        "RMSE": text.numbers(rows["rmse"], 3),
        "Within one trial": rows["within_one_trial"].map(_percent),
        "Coverage": rows["coverage"].map(_percent),
        "Calibration p": text.numbers(rows["calibration_p"], 3),
    }
    note = (
        "Posterior means against the truth; “within one trial” uses the median. Coverage is of 95% "
        "intervals, and is higher for discrete parameters. z is the share of exploiting trials."
    )
    return Table("Parameter recovery", pd.DataFrame(shown), note)


def separation(result: Result) -> list[Table]:
    if not (pairs := _pairs(result)):
        return []
    rows = pd.DataFrame(pairs).T.map(_percent).assign(Needs=[*map(_needed, pairs.values())])
    note = (
        "How often a person's own model has the higher marginal likelihood of the two, for "
        "whichever model's players are harder to recognise."
    )
    return [Table("Telling two models apart", rows.reset_index(names="To tell"), note)]
