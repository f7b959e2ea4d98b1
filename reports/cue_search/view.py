"""Names for a cue-search result's models."""

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.models.cue_search.baselines import BASELINE

BASELINES = {
    "random": "a random order",
    "repeat_last": "repeating the last order",
    "most_searched": "most-searched first",
    "true_validity": "the true order of validity",
    "floor": "the floor that ties impose",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def names(rows: pd.DataFrame) -> pd.Series:
    learning, measure = rows["learning"].astype(str), rows["measure"].astype(str).map(words)
    return (learning + " " + measure).mask(learning == BASELINE, measure + " (baseline)")


def learners(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["learning"] != BASELINE]


def baselines(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["learning"] == BASELINE]


def within(rows: pd.DataFrame, environment: str) -> pd.DataFrame:
    return rows[rows["environment"] == environment]


def has_several(result: Result) -> bool:
    """Environments are named only where the study has more than one."""
    return bool(result.cues["environment"].nunique() > 1)


def environments(result: Result, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """A table's column for them."""
    return {"Environment": rows["environment"]} if has_several(result) else {}
