"""Several models' fits, gathered into tables under the user's own labels."""

from collections.abc import Mapping

import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit.checks import stay_check
from cuebandit.inference.bandit.fit import Fit


def labelled(data: BanditData, table: pd.DataFrame) -> pd.DataFrame:
    """Swap the `cell` index for the cell's own labels."""
    table = table.sort_values("cell", kind="stable", ignore_index=True)
    return data.cells.iloc[table["cell"]].reset_index(drop=True).join(table.drop(columns="cell"))


def by_model(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)


def gather(data: BanditData, fits: Mapping[str, Fit]) -> dict[str, pd.DataFrame]:
    tables = {}
    for name in ("parameters", "scores", "exploiting"):
        if parts := {model: t for model, fit in fits.items() if len(t := getattr(fit, name))}:
            tables[name] = labelled(data, by_model(parts))
    for name, groups in (("stays", data.cells), ("stays_by_condition", data.conditions)):
        tables[name] = by_model(
            {model: stay_check(fit.tree, groups) for model, fit in fits.items()}
        )
    return tables
