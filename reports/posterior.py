"""ArviZ's plots of a posterior, on few enough cells to stay readable."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from cuebandit.reports import style

type Draws = xr.Dataset


def spanning(values: np.ndarray, most: int) -> np.ndarray:
    """Indices of at most this many values, evenly spaced from the lowest to the highest."""
    ranks = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    return np.argsort(values, kind="stable")[ranks]


def _plot(kind: str, draws: xr.Dataset, height: float, **options: Any) -> Figure:
    import arviz as az
    from matplotlib import pyplot

    warnings.filterwarnings("ignore", category=FutureWarning, module="arviz_plots")

    class Plain(az.labels.BaseLabeller):
        def dim_coord_to_str(self, dim: str, coord_val: Any, coord_idx: Any) -> str:
            return style.short(str(coord_val), 36)

        def make_label_vert(self, var_name: str | None, sel: dict, isel: dict) -> str:
            return "\n".join(filter(None, [var_name, self.sel_to_str(sel, isel)]))

    figure = (
        getattr(az, kind)(
            xr.DataTree.from_dict({"posterior": draws.reset_coords(drop=True)}),
            backend="matplotlib",
            labeller=Plain(),
            figure_kwargs={"figsize": (style.WIDTH, height), "layout": "constrained"},
            **options,
        )
        .viz["figure"]
        .item()
    )
    pyplot.close(figure)
    return figure


def forest(rows: pd.DataFrame, priors: pd.DataFrame, colour: str) -> Figure:
    """Every `cell` of every parameter. Too many to name are sorted instead."""
    panels, cells = dict(list(rows.groupby("parameter", sort=False))), list(rows["cell"].unique())
    named = len(cells) <= style.MAX_LABELLED_ROWS
    figure, axes = style.panels(
        list(panels), "Posterior mean and 95% interval", "" if named else "Cells, sorted",
        style.rows_height(len(cells)), 4, sharey=True,
    )  # fmt: skip
    for axis, (name, own) in zip(axes, panels.items(), strict=True):
        own = own if named else own.sort_values("mean")
        if len(prior := priors["value"][priors["parameter"] == name]):
            axis.axvspan(prior.min(), prior.max(), color="0.9", lw=0, label="95% of the prior")
        style.intervals(axis, range(len(own)), own, "mean", colour, ms=3 if named else 0.7)
        axis.set_rasterization_zorder(None if len(cells) < 500 else 2.1)
        style.label_rows(axis, cells)
        axis.locator_params(axis="x", nbins=3)
    style.legend(figure)
    return style.pinned(figure)


def densities(draws: xr.Dataset, names: Sequence[str], priors: pd.DataFrame, colour: str) -> Figure:
    columns = draws.sizes["cell"]
    figure = _plot(
        "plot_dist",
        draws[list(names)],
        0.3 + 1.5 * len(names),
        ci_kind="eti",
        ci_prob=0.95,
        point_estimate="mean",
        col_wrap=columns,
        visuals={"dist": {"color": colour}, "point_estimate_text": False},
    )
    figure.supxlabel("Parameter value")
    figure.supylabel("Posterior density")
    for axis in figure.axes:
        prior = priors[priors["parameter"] == axis.get_title().partition("\n")[0]]
        if len(prior):
            edges = prior["value"].to_numpy()
            height = np.diff(prior["share"]) / np.diff(edges)
            axis.plot(edges[1:] - np.diff(edges) / 2, height, "--", color=style.BASELINE)
        axis.locator_params(axis="x", nbins=4)
    return style.pinned(figure)


def masses(draws: xr.Dataset, name: str, colour: str) -> Figure:
    """For a discrete parameter, whose values ArviZ's histogram would merge."""
    titles = list(draws["cell"].values)
    figure, axes = style.panels(titles, name, "Probability", 1.4, sharex=True, sharey=True)
    levels = np.unique(draws[name])
    width = 0.8 * np.diff(levels).min() if len(levels) > 1 else 0.8
    for axis, own in zip(axes, draws[name].transpose("cell", ...).values, strict=True):
        values, counts = np.unique(own, return_counts=True)
        axis.bar(values, counts / own.size, width, color=colour)
        if levels.dtype.kind == "i":
            style.whole_ticks(axis)
    return style.pinned(figure)


def traces(draws: xr.Dataset, names: Sequence[str]) -> Figure:
    figure = _plot(
        "plot_trace",
        draws[list(names)].isel(draw=slice(None, None, 5)),
        0.3 + 1.5 * len(names),
        col_wrap=draws.sizes["cell"],
        color=["#000000", "#555555", "#888888", "#bbbbbb"],
        visuals={"trace": {"width": 0.5}, "xlabel": False},
    )
    figure.supxlabel("Draw")
    figure.supylabel("Parameter value")
    return figure
