"""Names for a bandit result's models and conditions."""

import pandas as pd

from cuebandit.inference.result import Result


def label(result: Result, model: str) -> str:
    return str(result.run["models"][model]["label"])


def labels(result: Result, models: pd.Series) -> pd.Series:
    return models.map(lambda model: label(result, model))


def ranked(result: Result) -> list[str]:
    return [name for name, model in result.run["models"].items() if model["ranked"]]


def conditions(result: Result, table: pd.DataFrame) -> pd.Series:
    """`neutral-8`, followed by any conditions of the user's own."""
    names = table["environment"].astype(str) + "-" + table["horizon"].astype(str)
    for column in result.run["conditions"][2:]:
        if column in table:
            names += " " + table[column].astype(str)
    return names


def is_optimal_run(result: Result) -> bool:
    return bool(result.run["command"] == "fit-optimal")


def optimal_table(result: Result, name: str) -> pd.DataFrame | None:
    """`scores`, `parameters` or `exploiting` of the models fitted to optimal play."""
    return result.tables.get(name if is_optimal_run(result) else f"optimal_{name}")
