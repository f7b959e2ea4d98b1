"""One model's posterior page."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import posterior, style, text
from cuebandit.reports.bandit import figures, summary, view
from cuebandit.reports.content import Block, Page, Plot, Table

PANEL_CELLS, DIAGNOSED_ROWS = 3, 10
STAYS = (
    "How often the same arm was taken again on each trial, against choices replicated from the "
    "posterior, each given the history that really preceded it. Dots far outside the band show "
    "what the model misses. Everyone in a condition is counted together."
)


def page(result: Result, model: str) -> Page:
    facts = result.run["models"][model]
    priors = f"Priors: {text.priors(facts['priors']) or 'it has no parameters'}."
    about = list(filter(None, [facts["description"], facts.get("equations"), priors]))
    return Page(
        f"{facts['label']}: posteriors",
        {
            "Summary": [[*about, summary.verdict(result, model)]],
            "Estimates": list(_estimates(result, model)),
            "Predictive check": list(_stays(result, model)),
            "Diagnostics": list(_chains(result, model)),
        },
    )


def _stays(result: Result, model: str) -> Iterator[Block]:
    if len(rows := view.rows(result, "stays_by_condition", model)):
        yield Plot("stays", "Staying, by trial", STAYS, partial(figures.stays, result, rows))


def _cells(result: Result, rows: pd.DataFrame) -> pd.Series:
    if len(result.cells) == result.cells["participant"].nunique():
        return rows["participant"]
    who = "" if view.is_optimal_run(result) else rows["participant"] + ", "
    return who + view.conditions(result, rows)


def _draws(result: Result, model: str) -> posterior.Draws:
    draws = result.posterior[model]["posterior"].to_dataset()
    return draws.assign_coords(cell=_cells(result, result.cells).to_numpy(object))


def _estimates(result: Result, model: str) -> Iterator[Block]:
    if not (names := view.parameters(result, model)):
        return
    draws, table = _draws(result, model), view.of_model(result.parameters, model)
    colour = style.OPTIMAL if view.is_optimal_run(result) else style.PEOPLE
    smooth, cells = result.run["models"][model]["continuous"], draws.sizes["cell"]
    priors = result.tables.get("priors", pd.DataFrame(columns=["model", "parameter", "value"]))
    priors, rows = view.of_model(priors, model), table[table["parameter"].isin(names)]
    rows = rows.assign(cell=_cells(result, rows))

    def chosen(name: str, most: int) -> posterior.Draws:
        means = table["mean"][table["parameter"] == name].to_numpy()
        return draws.isel(cell=posterior.spanning(means, most))

    def which(most: int) -> str:
        return f"{most} of the {cells:,} cells, from the lowest mean to the highest." * (
            cells > most
        )

    about = "A cell is one person in one condition."
    yield Plot("estimates", "By condition", about, partial(figures.estimates, result, model))
    yield Plot("forest", "Every cell", about, partial(posterior.forest, rows, priors, colour))
    wide = rows.assign(shown=text.estimates(rows, 3)).pivot_table(
        "shown", "cell", "parameter", "first", sort=False
    )
    yield Table(
        "Every cell's estimates", wide.reset_index(names="Cell"), text.UNINFORMED, folded=True
    )
    if smooth:
        yield Plot(
            "densities",
            "Densities",
            "The dot is the mean and the bar the 95% interval. A dashed line is the prior, which "
            f"in a pooled fit is that of the typical value. {which(PANEL_CELLS)}",
            partial(posterior.densities, chosen(smooth[0], PANEL_CELLS), smooth, priors, colour),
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
    table, draws = view.of_model(result.parameters, model), _draws(result, model)
    sampled = table[table["parameter"].isin(smooth)]
    worst = sampled.dropna(subset="r_hat").nlargest(DIAGNOSED_ROWS, "r_hat")
    if worst.empty:
        return
    r_hat = sampled["r_hat"].fillna(0).to_numpy().reshape(draws.sizes["cell"], -1).max(axis=1)
    slowest = draws.isel(cell=(-r_hat).argsort(kind="stable")[:PANEL_CELLS])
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
