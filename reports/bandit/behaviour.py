"""Figures of what people did, with what the models predict of it."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cuebandit.datasets.source import condition_labels
from cuebandit.inference.bandit.behaviour import (
    AFTER_LOSS,
    AFTER_WIN,
    BEST,
    LEADING,
    RECENT,
    REVERSAL,
)
from cuebandit.inference.result import Result
from cuebandit.reports import style
from cuebandit.reports.bandit.figures import condition_panels
from cuebandit.reports.content import Plot

SHOWN_TRIALS = 200
BANDS = (
    "Dots are the data. Bands hold 95% of what each person's best model predicts, a trial ahead. "
    "Dots far outside a band show what the models miss."
)


def plots(result: Result) -> Iterator[Plot]:
    if "behaviour" not in result.tables:
        return
    leading = (
        "The leading arm has the best mean outcome so far or, if rates change, over its last "
        f"{RECENT} outcomes. "
    )
    wins = "" if result.run["rewards"]["binary"] else "A win beats the game's mean so far. "
    wins += "Only trials that offer the last arm count. "
    table = result.behaviour
    for name, title, kinds, x, y, about in (
        ("learning", "Learning", [BEST], "Trial", "Share taking the best arm", ""),
        ("learning", "Learning", [LEADING], "Trial", "Share taking the leading arm", leading),
        ("staying", "After wins and losses", [AFTER_WIN, AFTER_LOSS], "Trial",
         "Share staying", wins),
        ("reversals", "Around reversals", [REVERSAL], "Trials since the reversal",
         "Share taking the new best arm", ""),
    ):  # fmt: skip
        if len(rows := table[table["kind"].isin(kinds)]):
            about += f"At most {style.MAX_PANELS} panels are shown. " * (
                rows.groupby(list(rows.loc[:, :"kind"])[:-1]).ngroups > style.MAX_PANELS
            )
            yield Plot(name, title, about + BANDS, partial(_curves, rows, x, y))


def _curves(table: pd.DataFrame, x: str, y: str) -> Figure:
    labels = np.array(condition_labels(table.loc[:, :"kind"].iloc[:, :-1]))
    ordered = sorted(table.groupby(labels, sort=False), key=lambda own: own[1]["horizon"].iloc[0])
    panels = dict(ordered[: style.MAX_PANELS])
    figure, axes = style.panels(list(panels), x, y, 1.7 if len(panels) > 3 else 2.3, sharey=True)
    for axis, own in zip(axes, panels.values(), strict=True):
        for kind, rows in own.groupby("kind", sort=False):
            colour, marker = (style.SERIES[1], "s") if kind == AFTER_LOSS else (style.PEOPLE, "o")
            name = f" {kind.removeprefix('stay ')}" * (table["kind"].nunique() > 1)
            axis.plot(rows["trial"], rows["observed"], marker, color=colour, label=f"data{name}")
            style.band(axis, rows, "mean", colour, f"models{name}")
            if kind == REVERSAL:
                axis.axvline(-0.5, color=style.BASELINE, linewidth=0.8)
        axis.set_ylim(-0.03, 1.03)
        style.whole_ticks(axis)
    style.legend(figure)
    return style.pinned(figure)


def choices(result: Result, model: str) -> Figure:
    """One person's first trials in each condition, with games end to end."""
    arms, answered = result.run["arms"], result.trials.dropna(subset="choice")
    panels = condition_panels(result, answered)
    two = len(arms) == 2
    y = f"Probability of arm {style.short(arms[1], 12)}" if two else "Probability of the choice"
    figure, axes = style.panels(list(panels), "Choice, with games end to end", y, 1.3, 1)
    for axis, rows in zip(axes, panels.values(), strict=True):
        rows = rows.assign(game=pd.factorize(rows["game"])[0]).sort_values(["game", "trial"])
        rows = rows[:SHOWN_TRIALS]
        x, p = np.arange(len(rows)) + 1, rows[f"p_choice_{model}"].to_numpy(float)
        arm = pd.Index(arms).get_indexer(rows["choice"])
        axis.plot(
            x, np.where(arm == 0, 1 - p, p) if two else p, ".-", color=style.BASELINE, lw=0.9, ms=2
        )
        for index, name, (colour, marker) in zip(
            range(len(arms)), arms, style.looks(), strict=False
        ):
            height = 1.2 * index - 0.1 if two else 1.1 + 0.06 * index
            own = x[(arm == index) & ~np.isnan(p)]
            label = f"chose {style.short(name, 12)}" if two else style.short(name, 6)
            axis.plot(own, 0 * own + height, marker, color=colour, ms=2, label=label)
        axis.set(xlim=(0, len(x) + 1), yticks=(0, 1))
    style.legend(figure, len(arms))
    return style.pinned(figure)
