"""Figures of a pooled fit. Each takes one model's rows of a table."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cuebandit.reports import style, text


def means(rows: pd.DataFrame) -> Figure:
    """A panel per parameter. `rows` has a `condition` and a `group`, which may be empty."""
    if rows["condition"].nunique() == 1:  # then the groups take the axis
        rows = rows.assign(condition=rows["group"].replace("", "everyone"))
    panels = dict(list(rows.groupby("parameter", sort=False))[: style.MAX_PANELS])
    conditions, groups = list(rows["condition"].unique()), list(rows["group"].unique())
    looks = dict(zip(filter(None, groups), style.looks(), strict=False))
    figure, axes = style.panels(list(map(text.parameter, panels)), "", "Population mean", 2.0)
    for axis, own in zip(axes, panels.values(), strict=True):
        parts = dict(list(own.groupby("group", sort=False)))
        for nudge, (group, part) in enumerate(parts.items()):
            x = part["condition"].map(conditions.index) + (nudge - (len(parts) - 1) / 2) * 0.08
            style.series(axis, x, part, "mean", group, looks.get(group, (style.BASELINE, "o")))
        slanted = {"rotation": 30, "ha": "right"} if len("".join(conditions)) > 26 else {}
        axis.set_xticks(range(len(conditions)), map(style.short, conditions), **slanted)
        axis.set_xlim(-0.5, len(conditions) - 0.5)
    style.legend(figure)
    return figure


def differences(rows: pd.DataFrame, x: str, limits: tuple[float, float] | None = None) -> Figure:
    """A panel per parameter, and a row per contrast. Slopes have other units, so stand apart."""
    slopes = rows["contrast"].str.contains("per unit of").map({True: ", slopes", False: ""})
    panels = dict(
        list(rows.groupby(rows["parameter"].map(text.parameter) + slopes, sort=False))[
            : style.MAX_PANELS
        ]
    )
    heights = [min(len(own), style.MAX_LABELLED_ROWS) + 0.5 for own in panels.values()]
    size = (style.WIDTH, 0.4 + 0.55 * len(panels) + 0.17 * sum(heights))
    figure = Figure(size, layout="constrained")
    axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axis, (name, own) in zip(axes, panels.items(), strict=True):
        axis.axvline(0, color=style.BASELINE, linewidth=0.8)
        style.intervals(axis, np.arange(len(own)), own, "mean", style.PEOPLE)
        style.label_rows(axis, list(own["contrast"]), 60)
        axis.set(title=name, xlim=limits)
    axes[-1].set_xlabel(x)
    return figure


def practice(rows: pd.DataFrame) -> Figure:
    """A panel per parameter, and a line per condition."""
    panels = dict(list(rows.groupby("parameter", sort=False))[: style.MAX_PANELS])
    figure, axes = style.panels(list(map(text.parameter, panels)), "Game", "Population mean", 2.4)
    for axis, own in zip(axes, panels.values(), strict=True):
        lines = own.groupby("condition", sort=False)
        for nudge, ((label, part), look) in enumerate(zip(lines, style.looks(), strict=False)):
            x = part["game"] + (nudge - (len(lines) - 1) / 2) * own["game"].max() / 100
            style.series(axis, x, part, "mean", label, look)
        style.whole_ticks(axis)
    style.legend(figure, 3)
    return figure
