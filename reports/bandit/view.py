"""Names for a bandit result's models and conditions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cuebandit.datasets.regression import place
from cuebandit.datasets.source import condition_labels
from cuebandit.inference.result import Result
from cuebandit.reports import text

ALL_GAMES = "all games"
CAUSES = {
    "exploring_too_long": "exploring too long",
    "exploiting_too_early": "exploiting too early",
    "staying_with_failing": "staying with a failing arm",
    "plainly_worse": "choosing a plainly worse arm",
}
VERDICTS = {
    "earlier": "earlier than optimal play",
    "later": "later than optimal play",
    "consistent": "consistent with optimal play",
    "never explores": "absent (the person never explores)",
    "unclear": "too uncertain to judge",
    "poor fit": "not described by τ-switch",
    "no benchmark": "without an optimal benchmark",
}


def label(result: Result, model: str) -> str:
    return str(result.run["models"].get(model, {"label": "no adequate model"})["label"])


def labels(result: Result, models: pd.Series) -> pd.Series:
    return models.map(lambda model: label(result, model))


def ranked(result: Result) -> list[str]:
    return [name for name, model in result.run["models"].items() if model["ranked"]]


def by_agreement(result: Result) -> list[str]:
    """The models that the paper's score ranks."""
    return [name for name in ranked(result) if result.run["models"][name]["paper"]]


def described(result: Result) -> pd.Series:
    """Which people a strategy may be claimed for."""
    return result.participants["misfit"] == ""


def conditions(result: Result, table: pd.DataFrame) -> pd.Series:
    """Only what varies in the study, as in `scarce, visit 2`."""
    keys = table.filter(result.run["conditions"])
    distinct = keys.drop_duplicates()
    labels = np.array([x or ALL_GAMES for x in condition_labels(distinct, result.cells)], object)
    return pd.Series(labels[place(distinct, keys)], table.index, str)


def by_condition(result: Result, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Shortest games first, so that panels line up by environment."""
    groups = table.groupby(conditions(result, table), sort=False)
    return dict(sorted(groups, key=lambda group: group[1]["horizon"].iloc[0]))


def of_model(table: pd.DataFrame, model: str) -> pd.DataFrame:
    return table[table["model"] == model]


def rows(result: Result, table: str, model: str) -> pd.DataFrame:
    """A model's rows of a table that may be absent."""
    return of_model(result.tables.get(table, pd.DataFrame(columns=["model", "method"])), model)


def parameters(result: Result, model: str) -> list[str]:
    """Those with one value per cell."""
    facts = result.run["models"][model]
    return [name for name in facts["priors"] if name in facts["continuous"] + facts["discrete"]]


def is_optimal_run(result: Result) -> bool:
    return bool(result.run["command"] == "fit-optimal")


def optimal_table(result: Result, name: str) -> pd.DataFrame | None:
    """`scores`, `parameters` or `exploiting` of the models fitted to optimal play."""
    return result.tables.get(name if is_optimal_run(result) else f"optimal_{name}")


def model_labels(result: Result, only: str | None = None) -> dict[str, str]:
    return {name: label(result, name) for name in result.run["models"] if only in (None, name)}


def one_game_each(result: Result) -> bool:
    """Then leaving a game out only repeats the evidence, and later trials are the real test."""
    return "elpd_later_trials" in result.comparison and bool((result.cells["games"] == 1).all())


def has_verdicts(result: Result) -> bool:
    """Whether τ-switch was fitted, and describes anyone."""
    return "switch" in result.tables and bool((result.switch["verdict"] != "poor fit").any())


def left_out(result: Result) -> Iterator[str]:
    """A sentence for each reason."""
    reasons = pd.Series(result.run["left_out"], dtype=str)
    for reason, names in reasons.groupby(reasons, sort=False):
        were = "was left out: " if len(names) == 1 else "were left out, each because "
        yield f"{text.listed(names.index, 20)} {were}{reason}."
