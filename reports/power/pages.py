"""The one page of a power analysis."""

from functools import partial

from matplotlib.figure import Figure

from cuebandit.inference.result import Result
from cuebandit.reports import methods, style, text
from cuebandit.reports.content import Page, Plot
from cuebandit.reports.power import summary
from cuebandit.reports.recovery.pages import PARTICIPANT_TREES, models, people
from cuebandit.reports.recovery.summary import ENOUGH

__all__ = ["PARTICIPANT_TREES", "dashboard", "models", "people"]


def dashboard(result: Result, links: dict[str, str]) -> Page:
    (drawn,) = result.run["players"].values()
    sentences = [
        "Each simulated person kept one set of parameters in all conditions, drawn from these: "
        f"{text.priors(drawn)}. The groups were then "
        "moved apart on the logit scale until their means differed by the stated effect. Each "
        "study was fitted with partial pooling and an effect of group on every parameter, under "
        f"these priors: {methods.priors(result)}."
    ]
    caption = f"With 95% intervals. The dashed line is {ENOUGH:.0%}."
    return Page(
        "The power of a study of two groups (simulated data)",
        {
            "Findings": [summary.findings(result)],
            "Power": [
                Plot("power", "Power, by people and trials", caption, partial(_curves, result)),
                *summary.headline(result),
            ],
            "Methods": methods.paragraphs(result, sentences),
        },
    )


def _curves(result: Result) -> Figure:
    groups = dict(list(result.power.groupby(["parameter", "true"])))
    titles = [f"A difference of {true:g} in {name}" for name, true in groups]
    figure, axes = style.panels(titles, "People, in both groups together", "Power", 2.4)
    for axis, own in zip(axes, groups.values(), strict=True):
        for (trials, rows), look in zip(own.groupby("trials"), style.looks(), strict=False):
            style.series(axis, rows["people"], rows, "power", f"{trials:,} trials", look)
        axis.axhline(ENOUGH, color=style.BASELINE, linestyle="--", linewidth=0.8)
        axis.set(ylim=(0, 1.02), xticks=own["people"].unique())
    style.legend(figure)
    return figure
