"""The predictor: a column that describes a person, and whose effect can be estimated."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_GROUPS
from cuebandit.datasets.table import Table


def read_traits(table: Table, participant: pd.Categorical, roles: Sequence[str]) -> pd.DataFrame:
    """Numbers if all are, otherwise group labels."""
    first_rows = np.unique(participant.codes, return_index=True)[1]
    columns = {}
    for role in roles:
        labels = values.labels(table, role)
        differs = labels.codes != values.per_group(labels.codes, participant.codes, "first")
        table.complain(differs, role, "varies within a participant", "Give each person one value.")
        numbers = table.convert(role, lambda text: values.number(text.replace(",", ".")))
        commas = table.convert(role, lambda text: "," in text) & ~np.isnan(numbers)
        # One value such as 0,523 or 1,5 shows that the column's commas are decimal points.
        if np.isnan(table.convert(role, values.number)[commas]).all():
            remedy = "Write it with a decimal point, or with no comma."
            table.complain(commas, role, "could be a decimal or thousands", remedy)
        if len(set(numbers[~np.isnan(numbers)])) > 2 or np.isnan(numbers).mean() < 0.5:
            table.complain(np.isnan(numbers), role, "is not a number", "Give everyone a value.")
        columns[role] = np.asarray(labels if np.isnan(numbers).any() else numbers)[first_rows]
    return pd.DataFrame(columns, index=pd.Index(participant.categories, name="participant"))


def require_estimable(cells: pd.DataFrame, traits: pd.DataFrame) -> None:
    """`cells` is the participant, then the columns that make a condition."""
    for name in traits:
        trait = traits[name].loc[cells["participant"].unique()]
        groups = 0 if trait.dtype.kind == "f" else trait.nunique()
        if groups > MAX_GROUPS:
            raise InputError(
                f"--predictor {name}: {groups:,} groups, such as {trait.iloc[0]!r}, is past the "
                f"limit of {MAX_GROUPS}. Merge some, or give a plain number."
            )
        if groups == len(trait) > 2:
            raise InputError(
                f"--predictor {name}: every person is a group of their own, such as "
                f"{trait.iloc[0]!r}. Give a plain number, or groups that people share."
            )
        conditions = [cells[column] for column in cells if column != "participant"]
        if cells["participant"].map(trait).groupby(conditions).nunique().max() < 2:
            raise InputError(
                f"--predictor {name} does not differ between the people of any one condition, so "
                "its effect can't be told from theirs. Drop it, or don't use it in --by."
            )
