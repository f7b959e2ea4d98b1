"""The cue-search figures. Each takes one environment's rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cuebandit.inference.result import Result
from cuebandit.reports import style
from cuebandit.reports.cue_search import view
from cuebandit.reports.style import BASELINE, LEARNING, PEOPLE, REFERENCE

type Draw = Callable[[str], Figure]

DASHES = {
    "random": "-",
    "repeat_last": "--",
    "most_searched": "-.",
    "floor": ":",
    "true_validity": (0, (6, 1, 1, 1, 1, 1)),
}
QUANTITIES = {"v": "validity", "d": "discriminability"}
TAU = "Tau (lower is better)"
TOP_MEASURES, SHOWN_CUES, SMOOTHING = 4, 3, 9


def _measure_rows(rows: pd.DataFrame, x: str) -> tuple[Figure, style.Axes, dict[str, tuple]]:
    """A row per measure, with the two learning rules side by side in it."""
    rows = view.learners(rows)
    measures = list(rows["measure"].unique())
    figure, (axis,) = style.panels([""], x, "", 0.6 + 0.28 * len(measures))
    style.label_rows(axis, [view.words(measure) for measure in measures])
    placed = {
        rule: (own, own["measure"].map(measures.index) + shift)
        for (rule, own), shift in zip(
            rows.groupby("learning", sort=False), (-0.17, 0.17), strict=True
        )
    }
    return figure, axis, placed


def taus(rows: pd.DataFrame) -> Figure:
    figure, axis, placed = _measure_rows(rows, TAU)
    for (rule, (own, y)), marker in zip(placed.items(), "os", strict=True):
        if "lower" in own:
            axis.hlines(y, own["lower"], own["upper"], color=LEARNING[rule])
        axis.plot(own["tau"], y, marker, color=LEARNING[rule], label=f"{rule} learning")
    for row in view.baselines(rows).itertuples():
        axis.axvline(
            row.tau, color=BASELINE, ls=DASHES[row.measure], lw=1, label=view.words(row.measure)
        )
    style.legend(figure, columns=3)
    return style.pinned(figure)


def delta_tau(rows: pd.DataFrame) -> Figure:
    figure, axis, placed = _measure_rows(rows, "Δτ: tau minus that of the trial's best measure")
    for rule, (own, y) in placed.items():
        colour = LEARNING[rule]
        axis.hlines(
            y, own["delta_tau_q25"], own["delta_tau_q75"], colour, lw=5, label=f"{rule} learning"
        )
        axis.hlines(y, own["delta_tau_q75"], own["delta_tau_q95"], colour, lw=1)
        axis.plot(own["delta_tau_q50"], y, "|", color=REFERENCE, ms=6, label="median")
    style.legend(figure)
    return style.pinned(figure)


def _smoothed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.rolling(SMOOTHING, center=True, min_periods=1).mean()


def tau_by_trial(rows: pd.DataFrame, smooth: bool) -> Figure:
    learners = view.learners(rows)
    means = learners.groupby(["measure", "learning"])["tau"].mean().groupby("measure").min()
    top = list(means.nsmallest(TOP_MEASURES).index)
    titles = [f"{rule}\n{view.words(measure)}" for rule in LEARNING for measure in top]
    figure, axes = style.panels(titles, "Trial", TAU, 1.7, len(top), sharex=True, sharey=True)
    baselines = view.baselines(rows).pivot_table("tau", "trial", "measure")
    if smooth:
        baselines = _smoothed(baselines)
    for axis, (rule, measure) in zip(axes, ((r, m) for r in LEARNING for m in top), strict=True):
        own = learners[(learners["learning"] == rule) & (learners["measure"] == measure)]
        if smooth:
            own = own.assign(**_smoothed(own[["tau", "lower", "upper"]]))
        style.band(axis, own, "tau", LEARNING[rule], f"{rule} learning")
        for name in ("random", "repeat_last", "most_searched", "floor"):
            axis.plot(
                baselines[name], color="0.25", ls=DASHES[name], lw=0.7, label=view.words(name)
            )
        style.whole_ticks(axis, 3)
    style.legend(figure, columns=3)
    return style.pinned(figure)


def belief_distributions(result: Result, environment: str) -> Figure:
    """One person's draws on their last trial."""
    trees = {rule: result.posterior[rule]["posterior"].to_dataset() for rule in LEARNING}
    shown = dict(QUANTITIES)
    if "success_rate" in result.run["measures"]:
        shown["measure_success_rate"] = "success rate"
    cues = list(view.within(result.cues, environment)["cue"])
    titles = [word.capitalize() for word in shown.values()]
    figure, axes = style.panels(titles, "Believed value", "Cue", 0.8 + 0.3 * len(cues), sharey=True)
    for (rule, tree), side in zip(trees.items(), ("low", "high"), strict=True):
        own = tree.isel(chain=0, cell=list(tree["environment"].values).index(environment))
        for axis, name in zip(axes, shown, strict=True):
            draws = own[name].sel(cue=cues).values
            parts = axis.violinplot(
                draws, range(len(cues)), orientation="horizontal", side=side, widths=0.9,
                showextrema=False, points=30, facecolor=LEARNING[rule],
            )  # fmt: skip
            parts["bodies"][0].set_label(f"{rule} learning")
            axis.set(xlim=(0, 1), xticks=(0, 0.5, 1))
            style.label_rows(axis, cues)
    style.legend(figure)
    return style.pinned(figure)


def learning(beliefs: pd.DataFrame, references: pd.DataFrame) -> Figure:
    """One person's most, median and least searched cues."""
    use = beliefs.groupby("cue")["searched"].mean().sort_values(ascending=False, kind="stable")
    cues = list(
        use.index[np.linspace(0, len(use) - 1, min(SHOWN_CUES, len(use))).round().astype(int)]
    )
    titles = [f"Cue {cue}\n{word}" for word in QUANTITIES.values() for cue in cues]
    figure, axes = style.panels(
        titles, "Trial", "Believed value", 1.7, len(cues), sharex=True, sharey=True
    )
    for axis, (name, cue) in zip(axes, ((q, c) for q in QUANTITIES for c in cues), strict=True):
        ends = {f"{name}_lower": "lower", f"{name}_upper": "upper"}
        for rule, own in beliefs[beliefs["cue"] == cue].groupby("learning", sort=False):
            style.band(axis, own.rename(columns=ends), name, LEARNING[rule], f"{rule} learning")
        reference = references[references["cue"] == cue].iloc[0]
        kind = reference[f"{name}_reference_is"]
        dashes = "-" if kind == "true value" else "--"
        axis.axhline(reference[f"{name}_reference"], color=REFERENCE, lw=1, ls=dashes, label=kind)
        searched = own["trial"][own["searched"]]
        axis.plot(searched, np.full(len(searched), 1.07), "|", color=PEOPLE, label="searched")
        axis.set(ylim=(0, 1.12), yticks=(0, 0.5, 1))
    style.legend(figure, columns=3)
    return style.pinned(figure)


def positions(rows: pd.DataFrame, model: str) -> Figure:
    models = ["observed", model, "baseline repeat_last"]
    grids = [
        rows[rows["model"] == m].pivot_table("share", "cue", "position", sort=False) for m in models
    ]
    titles = ["Observed", view.words(model).capitalize(), "Repeat last"]
    figure, axes = style.panels(
        titles, "Position in the search", "Cue", 0.9 + 0.15 * len(grids[0]), sharey=True
    )
    for axis, grid in zip(axes, grids, strict=True):
        image = axis.imshow(
            grid, style.SHADES, aspect="auto", interpolation="none", vmin=0, vmax=np.max(grids),
            extent=(0.5, len(grid) + 0.5, len(grid) - 0.5, -0.5),
        )  # fmt: skip
        style.label_rows(axis, list(grid.index))
        style.whole_ticks(axis)
    style.pinned(figure).colorbar(image, ax=axes, fraction=0.1, label="Share of trials")
    return figure
