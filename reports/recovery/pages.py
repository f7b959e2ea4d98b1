"""The one page of a recovery study."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binom

from cuebandit.inference.common import TAILS
from cuebandit.inference.recovery.analysis import BINS, FALSE_ALARMS
from cuebandit.inference.recovery.replication import RANKS
from cuebandit.inference.result import Result
from cuebandit.reports import methods, style, text
from cuebandit.reports.bandit.view import label
from cuebandit.reports.content import Block, Page, Plot, Table
from cuebandit.reports.recovery import summary

PARTICIPANT_TREES = ()


def people(result: Result) -> list[str]:
    return []


models = people


def dashboard(result: Result, links: dict[str, str]) -> Page:
    largest = result.designs["design"].iloc[-1]
    estimates = result.estimates[result.estimates["design"] == largest]
    designs = result.designs.rename(columns=str.capitalize).rename(
        columns={"Trials": "Trials each"}
    )
    return Page(
        "What a study could find out (simulated data)",
        {
            "Findings": [summary.findings(result), Table("Designs", designs)],
            "Parameters": [
                summary.recovery(result),
                Plot(
                    "recovery",
                    f"Estimates against the truth, at {largest}",
                    "A dot per simulated person and condition. The line is perfect recovery.",
                    partial(
                        _by_parameter, result, estimates, _scatter, "True value", "Posterior mean"
                    ),
                ),
            ],
            "Models": list(_models(result)),
            "Calibration": [
                Plot(
                    "ranks",
                    "Where the truth falls among posterior draws",
                    "All designs together. Correct posteriors give a flat histogram, with 19 bars "
                    "in 20 ending inside the grey band.",
                    partial(_by_parameter, result, result.estimates, _ranks, "Rank", "Cells"),
                )
            ]
            * summary.from_priors(result),
            "Methods": methods.paragraphs(result, list(_methods(result))),
        },
    )


def _models(result: Result) -> Iterator[Block]:
    if "confusion" in result.tables:
        yield from summary.separation(result)
        yield Plot(
            "confusion",
            "Confusion matrix",
            "The percentage of each model's simulated players for whom each model has the highest "
            "marginal likelihood.",
            partial(_confusion, result),
        )


def _by_parameter(
    result: Result, table: pd.DataFrame, draw: Callable[..., None], x: str, y: str
) -> Figure:
    groups = dict(list(table.groupby(["model", "parameter"], sort=False)))
    titles = [f"{label(result, model)}\n{parameter}" for model, parameter in groups]
    figure, axes = style.panels(titles, x, y, 1.7, 4 if len(titles) > 9 else 3)
    for axis, rows in zip(axes, groups.values(), strict=True):
        draw(axis, rows)
    return figure


def _scatter(axis: style.Axes, rows: pd.DataFrame) -> None:
    ends = rows["true"].min(), rows["true"].max()
    axis.plot(rows["true"], rows["mean"], "o", color=style.PEOPLE, ms=2, alpha=0.4, rasterized=True)
    axis.plot(ends, ends, color=style.REFERENCE, lw=0.8)


def _ranks(axis: style.Axes, rows: pd.DataFrame) -> None:
    axis.axhspan(*binom.ppf(TAILS, len(rows), 1 / BINS), color="0.85")
    axis.hist(rows["rank"], BINS, (0, RANKS), rwidth=0.7, color=style.PEOPLE)


def _confusion(result: Result) -> Figure:
    designs = dict(list(result.confusion.groupby("design", sort=False))[: style.MAX_PANELS])
    names = [label(result, model) for model in result.confusion["model"].unique()]
    columns, height = (3, 2.6) if len(names) <= 6 else (1, 4.5)
    figure, axes = style.panels(
        list(designs), "Best-fitting model", "Simulated model", height, columns, sharey=True
    )
    for axis, rows in zip(axes, designs.values(), strict=True):
        grid = rows["best"].to_numpy().reshape(len(names), -1)
        axis.imshow(grid, style.SHADES, aspect="auto", interpolation="none", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(grid):
            colour = "white" if share > 0.55 else "black"
            axis.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
        axis.set_xticks(range(len(names)), names, rotation=40, ha="right")
        style.label_rows(axis, names)
    return figure


def _methods(result: Result) -> Iterator[str]:
    used = text.listed(result.estimates["method"].dropna().unique())
    yield (
        "For each design and model, each simulated person's parameters were drawn afresh in each "
        f"condition, and were {summary.drawn_from(result)}. The priors in fitting were these: "
        f"{methods.priors(result)}. Posteriors were computed by the {used} method, and models "
        "compared by marginal likelihood over all of a person's conditions."
    )
    if not summary.from_priors(result):
        ranges = (
            f"{name}: {x}" for own in result.run["players"].values() for name, x in own.items()
        )
        yield f"People were drawn from these: {'; '.join(dict.fromkeys(ranges))}."
        return
    yield (
        f"For simulation-based calibration each true value was ranked among {RANKS - 1} draws, "
        f"with ties broken at random. The ranks were tested by χ² on {BINS} bins at a family-wise "
        f"level of {FALSE_ALARMS}."
    )
