"""How large a study of two groups must be, in a few plain sentences."""

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import text
from cuebandit.reports.content import Table
from cuebandit.reports.recovery.summary import ENOUGH, drawn_from


def headline(result: Result) -> list[Table]:
    rows = result.power
    shown = {
        "Parameter": rows["parameter"],
        "People": rows["people"],
        "Trials each": rows["trials"],
        "Power": text.intervals(rows, "power"),
        "True effect": rows["true"].map("{:g}".format),
        "Mean estimate": text.numbers(rows["estimate"], 3),
        "Coverage": text.numbers(rows["coverage"]),
    }
    note = (
        "Power is the share of simulated studies whose 95% interval lies on the right side of 0. "
        "Its own interval shows how well so many studies pin it down. Half of the people are "
        "in each group."
    )
    return [Table("Power to find the effect", pd.DataFrame(shown), note)]


def findings(result: Result) -> list[str]:
    (model,) = result.run["models"].values()
    sentences = [
        f"Each design was simulated {text.count(result.power['studies'].max(), 'time')}, as two "
        f"equal groups who play {model['label']} with parameters {drawn_from(result)}."
    ]
    for (name, true), rows in result.power.groupby(["parameter", "true"]):
        enough = rows[rows["power"] >= ENOUGH].sort_values(["people", "trials"])
        row = enough.iloc[0] if len(enough) else rows.loc[rows["power"].idxmax()]
        size = (
            f"{text.people(row['people'])} with {text.count(row['trials'], 'trial')} each "
            f"({text.interval(row['power'], row['lower'], row['upper'])})"
        )
        if not true:
            sentences.append(f"With no difference in {name}, false alarms are commonest at {size}.")
        elif len(enough):
            sentences.append(
                f"A difference of {true:g} in {name} has {ENOUGH:.0%} power at {size}."
            )
        else:
            sentences.append(
                f"No design has {ENOUGH:.0%} power for a difference of {true:g} in {name}. The "
                f"best is {size}."
            )
    if failed := result.power.groupby("design")["failed"].max().sum():
        sentences.append(f"{text.count(failed, 'fit')} did not converge, and found nothing.")
    return sentences
