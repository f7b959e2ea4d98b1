"""The columns that formulas name. Each describes a person, a condition, or a person in one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.limits import MAX_GROUPS
from cuebandit.datasets.table import Table

type Columns = dict[str, pd.Categorical]


def read_covariates(
    table: Table, names: Sequence[str], keys: Mapping[str, pd.Categorical]
) -> tuple[Columns, dict[str, np.ndarray]]:
    """The further conditions that the columns make, and each column's value in every row.

    `keys` are the participant and the conditions so far. A column makes a condition if it changes
    within those for most people. For only a few, that is more likely a slip of the keyboard.
    """
    labels = {name: values.labels(table, name) for name in names}
    found = {name: _numbers_or_labels(table, name, own) for name, own in labels.items()}
    person, made = keys["participant"].codes, dict[str, pd.Categorical]()

    def share_changing(own: pd.Categorical, group: np.ndarray) -> tuple[np.ndarray, float]:
        differs = own.codes != values.per_group(own.codes, group, "first")
        return differs, len(np.unique(person[differs])) / len(np.unique(person))

    for name, own in sorted(labels.items(), key=lambda item: len(item[1].categories)):
        if name in keys:
            continue
        differs, share = share_changing(own, values.group_numbers(*(dict(keys) | made).values()))
        if share > 0.5 and len(own.categories) <= MAX_GROUPS:
            made[name] = own
            continue
        if found[name].dtype.kind != "f" and share_changing(own, person)[1] <= 0.5:
            differs = share_changing(own, person)[0]
        remedy = f"Give each person one value, or if it is a condition, add --by {name}."
        table.complain(differs, name, "varies within a participant", remedy)
    return made, found


def _numbers_or_labels(table: Table, role: str, labels: pd.Categorical) -> np.ndarray:
    numbers = table.convert(role, lambda text: values.number(text.replace(",", ".")))
    commas = table.convert(role, lambda text: "," in text) & ~np.isnan(numbers)
    # One value such as 0,523 or 1,5 shows that the column's commas are decimal points.
    if np.isnan(table.convert(role, values.number)[commas]).all():
        remedy = "Write it with a decimal point, or with no comma."
        table.complain(commas, role, "could be a decimal or thousands", remedy)
    if len(np.unique(numbers[~np.isnan(numbers)])) > 2 or np.isnan(numbers).mean() < 0.5:
        table.complain(np.isnan(numbers), role, "is not a number", "Give everyone a value.")
    else:
        blank = table.convert(role, lambda text: text.casefold() in ("na", "n/a", "nan", "<na>"))
        table.complain(blank, role, "is a missing value", "Give everyone a value.")
    return np.asarray(labels if np.isnan(numbers).any() else numbers)
