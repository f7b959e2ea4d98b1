"""Which arms there are. A stray label taken for an arm would change every result."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_ARMS
from cuebandit.datasets.table import Table

RARE_SHARE = 0.1  # of an even share of the choices
ENOUGH_TO_TELL = 20  # choices per arm


def read_choices(
    table: Table,
    missed: np.ndarray,
    outcome: np.ndarray,
    game: np.ndarray,
    environment: pd.Categorical,
    arms: Sequence[str] | None,
) -> pd.Categorical:
    spellings = {values.label_key(str(arm).strip()): str(arm).strip() for arm in arms or ()}
    choice = values.labels(table, "choice", spellings, skip=missed)
    if arms is not None:
        if not 2 <= len(spellings) <= MAX_ARMS:
            raise InputError(f"--arms: list from 2 to {MAX_ARMS} labels, such as left,right.")
        choice = choice.set_categories(list(spellings.values()))
        table.complain(
            choice.isna() & ~missed,
            "choice",
            "is not among --arms",
            "Correct it, or empty it if the trial was missed.",
        )
    elif len(choice.categories) == 1:
        table.notes.append("Only one arm was ever chosen: two are assumed. --arms lists them.")
        choice = choice.add_categories("(never chosen)")
    elif len(choice.categories) > MAX_ARMS:
        table.problems.append(
            f"{table.name}: {len(choice.categories):,} different choices "
            f"({', '.join(choice.categories[:10])}…) is past the limit of {MAX_ARMS} arms. "
            "Check that the choice column holds the arm, or name it with --columns choice=NAME."
        )
    elif len(choice.categories) > 2:
        _question_arms(table, choice, outcome, game, environment)
    return choice


def read_best_arms(table: Table, choice: pd.Categorical) -> pd.Categorical:
    """Empty where no arm is the best."""
    blank = values.is_blank(table, "best_arm")
    spellings = {values.label_key(arm): arm for arm in choice.categories}
    best = values.labels(table, "best_arm", spellings, skip=blank).set_categories(choice.categories)
    remedy = f"Write one of {', '.join(choice.categories[:MAX_ARMS])}, or leave it empty."
    table.complain(best.isna() & ~blank, "best_arm", "is not an arm", remedy)
    return best


def _question_arms(
    table: Table,
    choice: pd.Categorical,
    outcome: np.ndarray,
    game: np.ndarray,
    environment: pd.Categorical,
) -> None:
    arms, answered = len(choice.categories), choice.codes >= 0
    confirm = f"If every game did offer all {arms}, say --arms {','.join(choice.categories)}."
    chosen = np.bincount(choice.codes[answered])
    paid = pd.Series(outcome[answered]).groupby(choice.codes[answered])
    low, high = paid.min().to_numpy(), paid.max().to_numpy()
    # A code for a missed trial comes with one fixed outcome, while real arms vary.
    dead, why = (low == high) & (low < high).any(), "always pays the same"
    if np.isin(outcome[answered], (0, 1)).all():
        dead, why = high == 0, "is never rewarded"
    rare = (chosen < RARE_SHARE * chosen.mean()) | ((chosen == 1) & (chosen.mean() > 3))
    for odd, cause in ((rare, "is very rare"), (~rare & dead, why)):
        table.complain(
            odd[choice.codes] & answered,
            "choice",
            f"{cause}, so it may not be an arm",
            f"Correct it, or empty it if the trial was missed. {confirm}",
        )
    if table.problems:
        return
    codes = pd.Series(choice.codes[answered])
    by_environment = codes.groupby(environment.codes[answered]).agg(["nunique", "size"])
    lacking = (by_environment["nunique"] < arms) & (by_environment["size"] > ENOUGH_TO_TELL * arms)
    used = pd.crosstab(game[answered], codes).to_numpy() > 0
    linked = np.linalg.matrix_power(used.T @ used, arms)
    # People who are coded 0/1 and 1/2 share a label, yet none of them ever uses all three.
    coder = values.group_numbers(table.text["participant"].array, table.file)[answered]
    by_coder = codes.groupby(coder).agg(["nunique", "size"])
    short = by_coder["nunique"].max() < arms and by_coder["size"].median() >= 3 * arms
    if lacking.any() or short or not linked.all():
        table.problems.append(
            f"{table.name}: people or games seem to have different arms. Use the same labels for "
            "everyone in every game, name the column of the arms on offer with --columns "
            f"offered=NAME, or fit each task on its own. {confirm}"
        )
