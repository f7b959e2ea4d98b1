"""One model's posterior page."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import posterior, style, text
from cuebandit.reports.bandit import figures, summary, view
from cuebandit.reports.content import Block, Page, Plot, Table

FOREST_CELLS, PANEL_CELLS, DIAGNOSED_ROWS = 16, 3, 10
STAYS = (
    "How often the same arm was taken again on each trial, against choices replicated from the "
    "posterior, each given the history that really preceded it. Dots far outside the band show "
    "what the model misses."
)


def page(result: Result, model: str) -> Page:
    facts = result.run["models"][model]
    priors = "; ".join(f"{name}: {prior}" for name, prior in facts["priors"].items())
    about = [facts["description"] or model, f"Priors: {priors or 'it has no parameters'}."]
    caption = f"{STAYS} Everyone in a condition is pooled."
    return Page(
        f"{facts['label']}: posteriors",
        {
            "Summary": [[*about, summary.verdict(result, model)]],
            "Estimates": list(_estimates(result, model)),
            "Predictive check": stays(
                result, "stays_by_condition", model, "Staying, by trial", caption
            ),
            "Diagnostics": list(_chains(result, model)),
        },
    )


def stays(result: Result, table: str, model: str, title: str, caption: str) -> list[Plot]:
    rows = view.rows(result, table, model)
    return (
        [Plot("stays", title, caption, partial(figures.stays, result, rows))] if len(rows) else []
    )


def _estimates(result: Result, model: str) -> Iterator[Block]:
    if not (names := view.parameters(result, model)):
        return
    draws = result.posterior[model]["posterior"].to_dataset()
    colour = style.OPTIMAL if view.is_optimal_run(result) else style.PEOPLE
    table, cells = view.of_model(result.parameters, model), draws.sizes["cell"]
    smooth = result.run["models"][model]["continuous"]

    def chosen(name: str, most: int) -> posterior.Draws:
        means = table["mean"][table["parameter"] == name].to_numpy()
        return draws.isel(cell=posterior.spanning(means, most))

    def which(most: int) -> str:
        if cells <= most:
            return "Cells are labelled participant / environment / horizon."
        return (
            f"{most} of the {cells:,} cells (participant / environment / horizon), evenly spaced "
            "from the lowest posterior mean to the highest."
        )

    caption = "parameters.csv has each estimate with its interval."
    yield Plot("estimates", "Every cell", caption, partial(figures.estimates, result, model))
    for name in names:
        yield Plot(
            f"forest-{name}",
            f"Forest plot of {name}",
            f"Means, with 50% (thick) and 95% (thin) intervals. {which(FOREST_CELLS)}",
            partial(posterior.forest, chosen(name, FOREST_CELLS), name, colour),
        )
    if smooth:
        yield Plot(
            "densities",
            "Densities",
            f"The dot is the mean and the bar the 95% interval. {which(PANEL_CELLS)}",
            partial(posterior.densities, chosen(smooth[0], PANEL_CELLS), smooth, colour),
        )
    for name in (name for name in names if name not in smooth):
        yield Plot(
            f"masses-{name}",
            f"Probability of each value of {name}",
            which(PANEL_CELLS),
            partial(posterior.masses, chosen(name, PANEL_CELLS), name, colour),
        )


def _chains(result: Result, model: str) -> Iterator[Block]:
    """Only a sampler's chains can fail to converge."""
    if not (smooth := result.run["models"][model]["continuous"]):
        return
    table, draws = view.of_model(result.parameters, model), result.posterior[model]["posterior"]
    sampled = table[table["parameter"].isin(smooth)]
    worst = sampled.dropna(subset="r_hat").nlargest(DIAGNOSED_ROWS, "r_hat")
    if worst.empty:
        return
    r_hat = sampled["r_hat"].fillna(0).to_numpy().reshape(draws.sizes["cell"], -1).max(axis=1)
    slowest = draws.to_dataset().isel(cell=(-r_hat).argsort(kind="stable")[:PANEL_CELLS])
    yield Plot(
        "traces",
        "Traces of the cells with the highest R-hat",
        "Every fifth draw, a shade per chain. Chains should overlap and show no drift.",
        partial(posterior.traces, slowest, smooth),
    )
    yield _diagnostics(result, worst)


def _diagnostics(result: Result, rows: pd.DataFrame) -> Table:
    shown = {
        "Participant": rows["participant"],
        "Condition": view.conditions(result, rows),
        "Parameter": rows["parameter"],
        "Estimate": text.intervals(rows, "mean", 3),
        "R-hat": text.numbers(rows["r_hat"], 3),
        "ESS": text.numbers(rows["ess"], 0),
        "Method": rows["method"],
    }
    note = (
        "R-hat compares chains and should be at most 1.01. ESS is the number of independent draws "
        "that the sample is worth."
    )
    return Table("The least converged estimates", pd.DataFrame(shown), note)
