"""The bandit figures. Each takes a result, which may hold everyone or one person."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cuebandit.inference.bandit.advice import FIRST_DILEMMA
from cuebandit.inference.result import Result
from cuebandit.reports import style, text
from cuebandit.reports.bandit import view
from cuebandit.reports.style import OPTIMAL, PEOPLE, PREDICTED, REFERENCE

ANNOTATED_ROWS = 24
LABELLED_PEOPLE = 24  # where there are two rows of panels


def condition_panels(result: Result, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return dict(list(view.by_condition(result, table).items())[: style.MAX_PANELS])


def _people_rows(table: pd.DataFrame) -> tuple[pd.Index, list[str], float]:
    people = pd.Index(table["participant"].unique())
    if len(people) > LABELLED_PEOPLE:
        return people, [], 2.2
    return people, list(people), style.rows_height(len(people) + 1)


def exploiting(result: Result, model: str) -> Figure:
    conditions = condition_panels(result, view.of_model(result.exploiting, model))
    people, names, height = _people_rows(result.participants)
    y = "Participant" if names else "Participants, most exploiting first"
    figure, axes = style.panels(list(conditions), "Trial", y, height, sharey=True)
    optimal = result.tables.get("optimal_exploiting", result.exploiting[:0])
    unit = max(len(people) / 10, 1) if not names else 1  # the height of the optimal player's row
    for axis, rows in zip(axes, conditions.values(), strict=True):
        grid = rows.pivot_table("probability", "participant", "trial").reindex(people)
        if not names:
            grid = grid.loc[grid.mean(axis=1).sort_values(ascending=False).index]
        best = view.of_model(optimal, model).merge(rows[["environment", "horizon"]][:1])
        right, shared = grid.shape[1] + 0.5, {"cmap": "cividis", "vmin": 0, "vmax": 1}
        for values, top, bottom in (
            (best[["probability"]].T, -0.9 - unit, -0.9),
            (grid, -0.5, len(people) - 0.5),
        ):
            if values.size:
                extent = (0.5, right, bottom, top)
                image = axis.imshow(
                    values, aspect="auto", interpolation="none", extent=extent, **shared
                )
        axis.axvspan(0.5, FIRST_DILEMMA - 0.5, fc="white", ec="0.75", hatch="////", lw=0)
        axis.set_yticks(
            [-0.9 - unit / 2, *range(len(names))], ["optimal", *map(style.short, names)]
        )

        axis.set(xlim=(0.5, right), ylim=(len(people) - 0.5, -0.9 - unit))
        axis.tick_params(axis="y", length=0)
        style.whole_ticks(axis)
    figure.colorbar(image, ax=axes, label="Probability of exploiting", shrink=0.7, aspect=25)
    return figure


def optimal_exploiting(result: Result, model: str) -> Figure:
    conditions = condition_panels(result, view.of_model(result.exploiting, model))
    figure, axes = style.panels(list(conditions), "Trial", "Probability of exploiting", sharey=True)
    for axis, rows in zip(axes, conditions.values(), strict=True):
        rows = rows[rows["trial"] >= FIRST_DILEMMA]
        axis.plot(rows["trial"], rows["probability"], "o-", color=OPTIMAL)
        axis.set(xlim=(0.5, None), ylim=(-0.05, 1.05))
        style.whole_ticks(axis)
    return figure


def agreement_with_optimal(result: Result, scores: pd.DataFrame) -> Figure:
    scores = scores[scores["model"].isin(view.ranked(result))]
    conditions, models = condition_panels(result, scores), list(scores["model"].unique())
    figure, axes = style.panels(
        list(conditions), "Agreement with simulated optimal play", "",
        style.rows_height(len(models)) + 0.1, sharex=True, sharey=True,
    )  # fmt: skip
    for axis, rows in zip(axes, conditions.values(), strict=True):
        axis.plot(rows["agreement"], rows["model"].map(models.index), "o", color=OPTIMAL)
        style.label_rows(axis, [view.label(result, model) for model in models])
        axis.grid(color="0.9")
        axis.locator_params(axis="x", nbins=4)
    return figure


def by_person(result: Result, column: str, label: str, models: list[str]) -> Figure:
    """People × models, with each person's best marked."""
    rows = result.comparison[result.comparison["model"].isin(models)]
    grid = rows.pivot_table(column, "participant", "model", sort=False)
    if len(grid) > style.MAX_LABELLED_ROWS:
        grid = grid.iloc[np.argsort(grid.to_numpy().argmax(axis=1), kind="stable")]
    figure, (axis,) = style.panels([""], "", "Participant", style.rows_height(len(grid)) + 0.4)
    low, high = (0, 1) if column == "probability" else (grid.min().min(), grid.max().max())
    image = axis.imshow(
        grid, style.SHADES, aspect="auto", interpolation="none", vmin=low, vmax=high
    )
    people = result.participants.set_index("participant").loc[grid.index]
    names = people["best_model"].where(people["misfit"] == "")
    best = grid.columns.get_indexer(
        names if column == "probability" else people["best_by_agreement"]
    )
    if len(grid) <= ANNOTATED_ROWS:
        for (row, model), value in np.ndenumerate(grid):
            axis.text(
                model, row, f"{value:.{2 if column == 'probability' else 3}f}", size=7.5,
                ha="center", va="center", weight="bold" if model == best[row] else "normal",
                color="white" if value > low + 0.55 * (high - low) else "black", in_layout=False,
            )  # fmt: skip
    if len(grid) <= style.MAX_LABELLED_ROWS:
        axis.plot(
            np.where(best < 0, np.nan, best - 0.42),
            range(len(grid)),
            ">",
            color="white",
            mec="black",
            mew=0.6,
            ms=5,
        )
    slanted = {"rotation": 30, "ha": "right"} if grid.shape[1] > 6 else {}
    axis.set_xticks(range(grid.shape[1]), [view.label(result, m) for m in grid], **slanted)
    style.label_rows(axis, list(grid.index))
    figure.colorbar(image, label=label, aspect=25)
    return figure


def switch_points(result: Result) -> Figure:
    table = result.switch[result.switch["verdict"] != "poor fit"]
    conditions, (people, names, height) = condition_panels(result, table), _people_rows(table)
    y = "Participant" if names else "Participants, by τ"
    x = "First trial of exploiting, τ"
    figure, axes = style.panels(list(conditions), x, y, height + 0.1, sharey=True)
    for axis, rows in zip(axes, conditions.values(), strict=True):
        rows = rows if names else rows.sort_values("tau")
        place = people.get_indexer(rows["participant"]) if names else np.arange(len(rows))
        _switch_rows(axis, rows, place, small=not names)
        style.label_rows(axis, names or [""] * len(people))
    style.legend(figure)
    return figure


def own_switch_points(result: Result) -> Figure:
    rows = pd.concat(conditions := view.by_condition(result, result.switch))
    height = style.rows_height(len(rows)) + 0.4
    figure, (axis,) = style.panels([""], "First trial of exploiting, τ", "", height)
    _switch_rows(axis, rows, np.arange(len(rows)), small=False)
    style.label_rows(axis, list(conditions))
    style.legend(figure)
    return style.pinned(figure)


def _switch_rows(axis: style.Axes, rows: pd.DataFrame, place: np.ndarray, small: bool) -> None:
    axis.axvspan(0.5, FIRST_DILEMMA + 0.3, color="0.92", lw=0, label="never explores")
    if rows["optimal_tau"].notna().any():
        edges = np.c_[place - 0.5, place + 0.5].ravel()
        least, most = (rows[f"optimal_{end}"].to_numpy().repeat(2) for end in ("lower", "upper"))
        pad = 0.005 * rows["horizon"].max()  # so that a range of no width still shows
        paint = {"color": OPTIMAL, "alpha": 0.45, "lw": 0, "label": "optimal play"}
        axis.fill_betweenx(edges, least - pad, most + pad, **paint)
    style.intervals(axis, place, rows, "tau", PEOPLE, ms=1.5 if small else 4, label="participant")
    axis.set_xlim(0.5, rows["horizon"].max() + 0.5)
    style.whole_ticks(axis)


def reward(result: Result) -> Figure:
    conditions = condition_panels(result, result.shortfall)
    titles = ["As earned", "With luck taken out"]
    x = "Reward per game, minus the optimal player's expected reward"
    figure, axes = style.panels(
        titles, x, "", 0.8 + 0.3 * len(conditions), sharex=True, sharey=True
    )
    for row, rows in enumerate(conditions.values()):
        gaps = (rows["earned"] - rows["optimal"], -rows["shortfall"])
        for axis, gap in zip(axes, gaps, strict=True):
            style.strip(axis, row, gap, PEOPLE, "a participant")
    for axis in axes:
        axis.axvline(0, color=OPTIMAL, label="optimal play")
        style.label_rows(axis, list(conditions))
    style.legend(figure)
    return figure


def causes(result: Result) -> Figure:
    conditions = condition_panels(result, result.shortfall)
    figure, axes = style.panels(
        [cause.capitalize() for cause in view.CAUSES.values()], "Expected reward lost per game", "",
        style.rows_height(len(conditions)), sharex=True, sharey=True,
    )  # fmt: skip
    for axis, cause in zip(axes, view.CAUSES, strict=True):
        axis.barh(
            range(len(conditions)),
            [rows[cause].mean() for rows in conditions.values()],
            color=PEOPLE,
        )
        style.label_rows(axis, list(conditions))
    axes[0].set_xlim(left=0)
    return style.pinned(figure)


def table1(result: Result) -> Figure:
    groups = dict(list(result.table1.groupby(["model", "parameter"], sort=False)))
    titles = [f"{view.label(result, model)}: {parameter}" for model, parameter in groups]
    figure, axes = style.panels(titles, "Posterior mean", "", 1.55, sharey=True)
    for axis, rows in zip(axes, groups.values(), strict=True):
        place = range(len(rows))
        label = "ours, range over sets of 50 games"
        axis.hlines(
            place, rows["lower_50"], rows["upper_50"], OPTIMAL, lw=4, alpha=0.35, label=label
        )
        axis.plot(rows["ours"], place, "o", color=OPTIMAL, label="ours, all games")
        axis.plot(rows["paper"], place, "x", color=REFERENCE, ms=5, label="paper")
        style.label_rows(axis, list(view.conditions(result, rows)))
        middle = np.mean(axis.get_xlim())
        axis.update_datalim([(middle - 0.1, 0), (middle + 0.1, 0)])
        axis.autoscale(axis="x")
        axis.locator_params(axis="x", nbins=4)
    style.legend(figure)
    return figure


def stays(result: Result, table: pd.DataFrame) -> Figure:
    conditions = condition_panels(result, table)
    figure, axes = style.panels(list(conditions), "Trial", "Share staying", 1.5, sharey=True)
    colour = OPTIMAL if view.is_optimal_run(result) else PEOPLE
    for axis, rows in zip(axes, conditions.values(), strict=True):
        style.band(axis, rows, "mean", PREDICTED, "predicted, with 95% interval")
        axis.plot(rows["trial"], rows["observed"], "o", color=colour, ms=3, label="observed")
        axis.set_ylim(-0.03, 1.03)
        style.whole_ticks(axis)
    style.legend(figure)
    return style.pinned(figure)


def estimates(result: Result, model: str) -> Figure:
    """Everyone's posterior means; for one person, their intervals."""
    table, names = view.of_model(result.parameters, model), view.parameters(result, model)
    conditions, alone = condition_panels(result, table), table["participant"].nunique() == 1
    x = "Posterior mean" + (" and 95% interval" if alone else ", a dot per participant")
    height, columns = 0.5 + 0.22 * len(conditions), 4 if len(names) == 4 else 3
    figure, axes = style.panels(list(map(text.plain, names)), x, "", height, columns, sharey=True)
    colour = OPTIMAL if view.is_optimal_run(result) else PEOPLE
    for axis, name in zip(axes, names, strict=True):
        for row, rows in enumerate(conditions.values()):
            own = rows[rows["parameter"] == name]
            if alone:
                style.intervals(axis, [row], own, "mean", colour)
            else:
                style.strip(axis, row, own["mean"], colour, "")
        style.label_rows(axis, list(conditions))
        axis.locator_params(axis="x", nbins=4)
    return style.pinned(figure)


def frequencies(result: Result) -> Figure:
    rows = result.frequencies.sort_values("frequency", ascending=False)
    titles = ["Share of people, with 95% interval", "Protected exceedance probability"]
    figure, axes = style.panels(titles, "", "", style.rows_height(len(rows)), sharey=True)
    style.intervals(axes[0], range(len(rows)), rows, "frequency", PEOPLE)
    axes[1].barh(range(len(rows)), rows["protected_exceedance"], color=PEOPLE)
    for axis, label in zip(axes, ("Share", "Probability"), strict=True):
        axis.set(xlim=(0, 1), xlabel=label)
        style.label_rows(axis, list(view.labels(result, rows["model"])))
    return figure


def population_levels(result: Result, table: pd.DataFrame) -> Figure:
    conditions, name = condition_panels(result, table), table["parameter"].iloc[0]
    figure, axes = style.panels(
        list(conditions), text.plain(name), "Share of people", 1.4, sharey=True
    )
    for axis, rows in zip(axes, conditions.values(), strict=True):
        axis.vlines(rows["parameter_value"], rows["lower"], rows["upper"], PEOPLE, lw=1.1)
        axis.plot(rows["parameter_value"], rows["mean"], "o", color=PEOPLE)
        if rows["parameter_value"].max() > 1:
            style.whole_ticks(axis)
    return figure
