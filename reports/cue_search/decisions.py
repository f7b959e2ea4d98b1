"""What is said and shown of how people decide."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cuebandit.inference.cue_search.deciding import FEW_ITEMS
from cuebandit.inference.result import Result
from cuebandit.reports import style, switching, text
from cuebandit.reports.content import Block, Plot, Table
from cuebandit.reports.cue_search import view

LABELS = {
    "take_the_best": "take-the-best",
    "tally": "tallying",
    "weighted": "weighted sum",
    "guess": "guessing",
}
MEANINGS = (
    "Take-the-best follows the most valid cue that differs, tallying counts the cues for each "
    "option, and the weighted sum adds their log odds. The error is the rate of choosing against "
    "the strategy. A tie is a Bayes factor under 3."
)


def where(result: Result, environment: str) -> str:
    return f"In {environment}, the" if view.has_several(result) else "The"


def _best(rows: pd.DataFrame) -> pd.Series:
    return rows["best_model"].map(LABELS).fillna("an exact tie")


def findings(result: Result) -> Iterator[str]:
    if "deciders" not in result.tables:
        return
    for environment, rows in result.deciders.groupby("environment", sort=False):
        lead, ties = where(result, environment), int((rows["tied_with"] != "").sum())
        if len(rows) > 1:
            said = text.tally(_best(rows)) + "."
            said += f" For {text.people(ties)} the lead is within its uncertainty." if ties else ""
        else:
            rivals = text.listed(LABELS[name] for name in rows["tied_with"].item().split())
            sure = text.probability(rows["probability"].item())
            said = (
                f"{_best(rows).item()}, with probability {sure}"
                + f", tied with {rivals}" * ties
                + "."
            )
            said = said if rows["best_model"].item() else f"an exact tie between {rivals}."
        yield f"{lead} best single way of deciding is {said}"
        pairs = rows["alike"].str.split(", ").explode()
        if len(counts := pairs[pairs != ""].value_counts()):
            listed = text.listed(
                " from ".join(LABELS[x] for x in pair.split(" and "))
                + f" for {text.people(count)}" * (len(rows) > 1)
                for pair, count in counts.items()
            )
            yield f"{lead} items can't tell {listed}: they differ on under {FEW_ITEMS} of them."
        if set(LABELS) - set(
            result.decisions["model"][result.decisions["environment"] == environment]
        ):
            yield f"{lead} cues have no validity or feedback, so only tallying and guessing apply."
    yield from switching.findings(result, LABELS)
    if "strategy_trends" in result.tables and result.deciders["participant"].nunique() > 1:
        for row in result.strategy_trends.query("lower > 0").itertuples():
            yield (
                f"{where(result, row.environment)} share of {LABELS[row.model]} grows from "
                f"{row.early:.0%} of the first third of trials to {row.late:.0%} of the last, by "
                f"{text.interval(100 * row.change, 100 * row.lower, 100 * row.upper, 0)} points."
            )


def table(result: Result) -> Table:
    rows = result.deciders
    ends = rows.rename(columns={"error_lower": "lower", "error_upper": "upper"})
    shown = {
        "Participant": rows["participant"],
        **view.environments(result, rows),
        "Decides by": _best(rows)
        + np.where((rows["tied_with"] != "") & (rows["best_model"] != ""), " (tie)", ""),
        "Probability": rows["probability"].map(text.probability),
        "Error": text.intervals(ends, "error"),
    }
    if "switching" in result.tables:
        shown["Changes"] = (
            result.switching["changes"].map({True: "yes", False: "not clearly"}).to_numpy()
        )
    return Table("How each person decides", pd.DataFrame(shown), MEANINGS)


def blocks(result: Result, everyone: bool) -> Iterator[Block]:
    if "deciders" not in result.tables:
        return
    if everyone and "frequencies" in result.tables:
        caption = (
            "The share of the population that each strategy describes best, with 95% intervals."
        )
        yield Plot(
            "frequencies", "How common each strategy is", caption, partial(_frequencies, result)
        )
    if everyone and "strategies" in result.tables:
        caption = "The mean over people of each strategy's probability."
        yield Plot("strategy-shares", "Strategies over trials", caption, partial(_shares, result))
    if not everyone:
        yield table(result)
    yield from switching.blocks(result, LABELS)


def _frequencies(result: Result) -> Figure:
    panels = dict(list(result.frequencies.groupby("environment", sort=False))[: style.MAX_PANELS])
    titles = list(panels) if view.has_several(result) else [""]
    figure, axes = style.panels(titles, "Share of people", "", 1.3, sharex=True, sharey=True)
    for axis, rows in zip(axes, panels.values(), strict=True):
        style.intervals(axis, range(len(rows)), rows, "frequency", style.PEOPLE)
        style.label_rows(axis, list(rows["model"].map(LABELS)))
        axis.set_xlim(0, 1)
    return figure


def _shares(result: Result) -> Figure:
    panels = dict(list(result.strategies.groupby("environment", sort=False))[: style.MAX_PANELS])
    titles = list(panels) if view.has_several(result) else [""]
    figure, axes = style.panels(titles, "Trial", "Probability", 2.0, sharey=True)
    for axis, rows in zip(axes, panels.values(), strict=True):
        means = rows.pivot_table("probability", "trial", "model", sort=False).sort_index()
        for (name, own), colour, dashes in zip(
            means.items(), style.CATEGORIES, ("-", "--", "-.", ":"), strict=False
        ):
            axis.plot(own, color=colour, linestyle=dashes, label=LABELS[name])
        axis.set_ylim(0, 1)
    style.legend(figure)
    return figure


def methods(result: Result) -> Iterator[str]:
    if "deciders" in result.tables:
        yield (
            "Following Lee, Gluck and Walsh (2019), each person's choices were classified among "
            "take-the-best, tallying, a weighted sum and guessing by marginal likelihood, with an "
            f"error rate ({result.run['error']}). Cues had their stated validities where all were "
            "given, and otherwise those that a Bayesian learner would infer from what was seen."
        )
        yield from switching.methods(result)
