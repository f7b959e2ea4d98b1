"""How figures look. A colour means one thing everywhere; all are from Okabe and Ito's palette."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedFormatter, FixedLocator, MaxNLocator

type Axes = Any

PEOPLE = "#0072B2"
OPTIMAL = "#D55E00"
PREDICTED = "#009E73"
REFERENCE = "#000000"  # published or true values
BASELINE = "#666666"
LEARNING = {"standard": "#56B4E9", "biased": "#AA4F86"}
SERIES = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
# Past Okabe and Ito's colours, some of Paul Tol's.
CATEGORIES = (*SERIES[:6], "#332288", "#999933", "#882255", "#44AA99", "#F0E442", "#555555")
SHADES = "Greys"

WIDTH = 7.2  # inches: a journal's two columns
LINE = 0.16  # inches, of text
TITLE_LETTERS = 76  # that fit across a row of panels
MAX_PANELS = 12
MAX_LABELLED_ROWS = 60
RC = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "figure.labelsize": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # saves measuring every tick to place the title
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.3,
    "text.parse_math": False,  # labels are the user's text
    "svg.fonttype": "none",
    "svg.hashsalt": "cuebandit",
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # in SVG the browser supplies it
        yield


def export(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    undated = {"Date": None} if kind == "svg" else {"CreationDate": None}
    figure.savefig(file, format=kind, dpi=150, metadata=undated)
    figure.set_layout_engine(None)  # a second format reuses the layout
    return file.getvalue()


def panels(
    titles: Sequence[str], x: str, y: str, height: float = 1.7, columns: int = 3, **shared: Any
) -> tuple[Figure, list[Any]]:
    """Small multiples, with one label for each axis."""
    columns = 2 if len(titles) == 4 and columns == 3 else min(len(titles), columns)
    rows = -(-len(titles) // columns)
    figure = Figure((WIDTH, 0.6 + rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for axis, title in zip(axes, titles, strict=False):
        axis.set_title(wrapped(title, TITLE_LETTERS // columns))
    for spare in axes[len(titles) :]:
        spare.remove()
    if x:
        figure.supxlabel(x)
    if y:
        figure.supylabel(y)
    return figure, axes[: len(titles)]


def pinned(figure: Figure) -> Figure:
    """Lay out a grid of panels by arithmetic, which halves the time of a figure. Call it last."""
    first: Any = figure.axes[0]
    height, rows = figure.get_figheight(), first.get_gridspec().nrows
    labels = first.yaxis.get_major_formatter().format_ticks(first.get_yticks())
    font = FontProperties(size=matplotlib.rcParams["font.size"])
    longest = sorted(labels, key=len)[-3:]
    widths = (text_to_path.get_text_width_height_descent(x, font, False)[0] / 72 for x in longest)
    left = max(widths, default=0) + 0.2 + 0.25 * bool(figure.get_supylabel())
    title = 0.1 + LINE * max(len(axis.get_title().splitlines()) for axis in figure.axes)
    top, bottom = title + sum(0.1 + LINE * x.rows for x in figure.legends), 0.5  # type: ignore[attr-defined]
    gap = title + 0.08 + 0.17 * first.xaxis.get_tick_params().get("labelbottom", True)
    each = (height - top - bottom - gap * (rows - 1)) / rows
    figure.set_layout_engine(None)
    margins = left / WIDTH, bottom / height, 0.98, 1 - top / height
    figure.subplots_adjust(*margins, 0.17, gap / each)
    for axis in figure.axes:
        for own in (axis.xaxis, axis.yaxis):
            if not own.get_label_text():  # placing it would measure every tick
                own.set_label_coords(0, 0)
            marks = own.get_tick_params()
            own.set_visible(marks.get("length") != 0 or marks.get("labelleft", True))
    return figure


def short(label: str, most: int = 26) -> str:
    return label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}"


def wrapped(title: str, most: int) -> str:
    """On two lines at most."""
    lines = title.splitlines() if "\n" in title else textwrap.wrap(title, most)
    return "\n".join(short(x, most) for x in (*lines[:1], " ".join(lines[1:])) if x)


def rows_height(rows: int) -> float:
    return 0.5 + 0.15 * rows if rows <= MAX_LABELLED_ROWS else 3.0


def label_rows(axis: Axes, labels: Sequence[str], most: int = 26) -> None:
    """Name the rows 0, 1, … from the top, if there is room."""
    named = [short(label, most) for label in labels] if len(labels) <= MAX_LABELLED_ROWS else []
    # Unlike set_yticks, these make no ticks until they are drawn.
    axis.yaxis.set_major_locator(FixedLocator(range(len(named))))
    axis.yaxis.set_major_formatter(FixedFormatter(named))
    axis.set_ylim(len(labels) - 0.5, -0.5)
    axis.tick_params(axis="y", length=0)


def whole_ticks(axis: Axes, most: int = 5) -> None:
    axis.xaxis.set_major_locator(
        MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    )


def intervals(axis: Axes, y: Any, rows: Any, mean: str, colour: str, **marker: Any) -> None:
    """A dot for `rows[mean]`, on a line from `lower` to `upper`."""
    axis.hlines(y, rows["lower"], rows["upper"], color=colour, linewidth=1.1)
    axis.plot(rows[mean], y, "o", color=colour, **marker)


def looks() -> Iterator[tuple[str, str]]:
    """A colour and a marker for each of several series, so that they differ in grey too."""
    return zip(cycle(SERIES), cycle("os^Dv"))


def series(axis: Axes, x: Any, rows: Any, mean: str, label: str, look: tuple[str, str]) -> None:
    """Joined dots for `rows[mean]`, each on an upright line from `lower` to `upper`."""
    axis.vlines(x, rows["lower"], rows["upper"], color=look[0], linewidth=1.1)
    axis.plot(x, rows[mean], color=look[0], marker=look[1], linewidth=0.8, label=short(label, 30))


def band(axis: Axes, rows: Any, mean: str, colour: str, label: str) -> None:
    """The same over trials."""
    axis.fill_between(rows["trial"], rows["lower"], rows["upper"], color=colour, alpha=0.25, lw=0)
    axis.plot(rows["trial"], rows[mean], color=colour, label=label)


def strip(axis: Axes, row: int, values: Any, colour: str, label: str) -> None:
    """A dot per value, spread across the row so that equal values show."""
    spread = (np.arange(len(values)) * 0.618 + 0.5) % 1 * 0.5 - 0.25
    many = len(values) > 200
    axis.plot(
        values, row + spread, "o", color=colour, label=label, mew=0,
        alpha=0.25 if many else 0.6, markersize=2 if many else 4, rasterized=many,
    )  # fmt: skip


def legend(figure: Figure, columns: int = 4) -> None:
    entries: dict[str, Any] = {}
    for axis in figure.axes:
        handles, labels = axis.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        made: Any = figure.legend(
            entries.values(), entries, loc="outside upper center", ncols=columns
        )
        made.rows = -(-len(entries) // columns)
