"""The columns that formulas name. Each describes a person, a condition, or a person in one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.formulas import Formula
from cuebandit.datasets.limits import MAX_GROUPS
from cuebandit.datasets.table import Table

type Columns = dict[str, pd.Categorical]


def read_covariates(
    table: Table,
    names: Sequence[str],
    formulas: Sequence[Formula],
    keys: Mapping[str, pd.Categorical],
) -> tuple[Columns, dict[str, np.ndarray]]:
    """The further conditions that the columns make, and each column's value in every row.

    `keys` are the participant and the conditions so far. A column makes a condition if it changes
    within those for most people, who share most of its values. A change for only a few is more
    likely a slip of the keyboard, and values of their own are a measurement, such as a mood.
    """
    labels = {name: values.conditions(table, name) for name in names}
    found = {
        name: _numbers_or_labels(
            table, name, own, name in keys or any(name in x.factors for x in formulas)
        )
        for name, own in labels.items()
    }
    person, made = keys["participant"].codes, dict[str, pd.Categorical]()

    def share_changing(own: pd.Categorical, group: np.ndarray) -> tuple[np.ndarray, float]:
        differs = own.codes != values.per_group(own.codes, group, "first")
        return differs, len(np.unique(person[differs])) / len(np.unique(person))

    for name, own in sorted(labels.items(), key=lambda item: len(item[1].categories)):
        if name in keys:
            continue
        differs, share = share_changing(own, values.group_numbers(*(dict(keys) | made).values()))
        shared = pd.Series(own.codes).groupby(person).nunique().mean() >= len(own.categories) / 2
        if share > 0.5 and shared and len(own.categories) <= MAX_GROUPS:
            made[name] = own
            continue
        if found[name].dtype.kind != "f" and share_changing(own, person)[1] <= 0.5:
            differs = share_changing(own, person)[0]
        remedy = "Give each person one value, or name the condition that it changes with in --by."
        table.complain(differs, name, "varies within a participant", remedy)
    return made, found


def _numbers_or_labels(table: Table, role: str, labels: pd.Categorical, marked: bool) -> np.ndarray:
    """A column that is `marked` as labels may mix words and numbers."""
    missing = values.BLANKS - {"", "none", "null"}  # "none" may be a real group
    blank = table.convert(role, lambda text: text.casefold() in missing)
    table.complain(blank, role, "is a missing value", "Give everyone a value.")
    if marked or blank.any():
        return np.asarray(labels)
    numbers = table.convert(role, lambda text: values.number(text.replace(",", ".")))
    commas = table.convert(role, lambda text: "," in text) & ~np.isnan(numbers)
    # One value such as 0,523 or 1,5 shows that the column's commas are decimal points.
    if np.isnan(table.convert(role, values.number)[commas]).all():
        remedy = "Write it with a decimal point, or with no comma."
        table.complain(commas, role, "could be a decimal or thousands", remedy)
    if len(np.unique(numbers[~np.isnan(numbers)])) > 2 or np.isnan(numbers).mean() < 0.5:
        remedy = f"Give everyone a value, or if these are groups, write C({role}) in --formula."
        table.complain(np.isnan(numbers), role, "is not a number", remedy)
    return np.asarray(labels if np.isnan(numbers).any() else numbers)
