"""What each row of a cue-search file says, and whether it agrees with the trial's other rows."""

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.table import Table

TRUTH = {"v": "true_validity", "d": "true_discriminability"}
SIDES = {"a": 1, "b": -1}


def read_rows(table: Table, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """`rows` has each one's participant, environment, trial and cue."""
    trial = values.group_numbers(*(rows[c].array for c in ("participant", "environment", "trial")))
    placed = rows["trial"].to_numpy() >= 0  # rows already faulted are kept out of later checks
    repeated = values.repeats(trial, rows["cue"].array.codes) & placed
    remedy = "Delete the repeated row, or if this is another day, name its column with --by."
    table.complain(repeated, "cue", "is repeated within its trial", remedy)
    hidden_a, hidden_b = values.is_blank(table, "value_a"), values.is_blank(table, "value_b")
    a, b = values.binary(table, "value_a", hidden_a), values.binary(table, "value_b", hidden_b)
    known = ~hidden_a & ~hidden_b

    if "position" in table:
        position = _positions(table, trial, placed & ~repeated)
        seen = np.isfinite(position) & known
        remedy = "Fill in what was seen, or empty the position."
        cause = "says the cue was opened, but both values are empty"
        table.complain(np.isfinite(position) & hidden_a & hidden_b, "position", cause, remedy)
    else:
        position, seen = np.full(len(rows), np.nan), known
        table.notes.append("No position column: every cue is taken as shown at once.")
        remedy = "Fill it in or, if people opened the cues, add --columns position=NAME."
        table.complain(hidden_a & hidden_b & ("seen" not in table), "value_a", "is empty", remedy)
    if "seen" in table:
        blank = values.is_blank(table, "seen")
        seen = np.where(blank, seen, values.binary(table, "seen", blank))
        table.complain(seen & ~known, "seen", "is true, but a value is empty", "Fill it in.")
    if "correct" not in table:
        table.notes.append("No correct column: people are taken to have had no feedback.")

    found = {
        role: _by_trial(table, role, _sides(table, role), trial, placed)
        for role in ("correct", "choice")
    }
    training = np.zeros(len(rows))
    if "training" in table:
        blank = values.is_blank(table, "training")
        training = np.where(blank, np.nan, values.binary(table, "training", blank))
    found["scored"] = _by_trial(table, "training", training, trial, placed) == 0
    found |= {"cost": _costs(table), **_truth(table, rows)}
    table.stop_on_problems()
    if (known & ~seen).any():
        table.notes.append("Some values are given for cues that were not seen. They teach nothing.")
    ranks = pd.Series(position).groupby(trial).rank().to_numpy()
    return found | {"position": ranks, "seen": seen, "lead": np.where(known, 1 * a - b, np.nan)}


def _positions(table: Table, trial: np.ndarray, sound: np.ndarray) -> np.ndarray:
    unopened = values.is_blank(table, "position")
    position = values.whole_numbers(table, "position", skip=unopened)
    unopened |= position < 0
    table.complain(
        values.repeats(trial, position) & ~unopened & sound,
        "position",
        "is held by two cues of one trial",
        "Give each opened cue its own position, and leave it empty for the others.",
    )
    first = values.per_group(np.where(unopened, np.nan, position), trial, "min")
    if (values.per_group(first, table.file.codes, "max")[first == 0] > 0).any():
        table.complain(
            (position == 0) & ~unopened,
            "position",
            "occurs on only some trials",
            "If it means unopened, leave it empty; otherwise number every trial alike.",
        )
    return np.where(unopened, np.nan, position)


def _sides(table: Table, role: str) -> np.ndarray:
    if role not in table:
        return np.zeros(len(table.row))
    side = table.convert(role, lambda text: SIDES.get(values.label_key(text), np.nan))
    remedy = (
        f"Write a or b, as in value_a and value_b, or ignore the column with --columns {role}=."
    )
    table.complain(np.isnan(side) & ~values.is_blank(table, role), role, "is unknown", remedy)
    return side


def _by_trial(
    table: Table, role: str, given: np.ndarray, trial: np.ndarray, sound: np.ndarray
) -> np.ndarray:
    """One value for a whole trial, which any of its rows may give. It is 0 where none does."""
    first = values.per_group(given, trial, "first")
    cause, differs = "differs from the trial's other rows", (given != first) & ~np.isnan(given)
    table.complain(differs & sound, role, cause, "Give one value per trial.")
    return np.nan_to_num(first)


def _costs(table: Table) -> np.ndarray:
    if "cost" not in table:
        return np.full(len(table.row), np.nan)
    return abs(values.amounts(table, "cost", values.is_blank(table, "cost")))


def _truth(table: Table, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    truth = {quantity: np.full(len(rows), np.nan) for quantity in TRUTH}
    cue = values.group_numbers(rows["environment"].array, rows["cue"].array)
    for quantity, role in TRUTH.items():
        if role in table:
            given, rate = ~values.is_blank(table, role), table.convert(role, values.number)
            in_range = (rate >= 0) & (rate <= 1)
            table.complain(given & ~in_range, role, "is not a rate", "Give a value from 0 to 1.")
            table.complain(
                in_range & (rate != values.per_group(rate, cue, "first")),
                role,
                "differs from the cue's other rows",
                f"Give one per cue and environment, or ignore it with --columns {role}=.",
            )
            truth[quantity] = rate
    return truth


def question_cues(table: Table, rows: pd.DataFrame) -> None:
    """Where files list every cue on every trial, a cue listed once is a slip of the keyboard."""
    place = rows["environment"].array.codes
    listed = values.per_group(place, values.group_numbers(place, rows["cue"].array), "size")
    if rows["position"].isna().any():
        table.complain(
            listed < 0.1 * values.per_group(listed, place, "max"),
            "cue",
            "is listed on very few trials",
            "Correct the label, or list the cue on every trial of its environment.",
        )
        cue, searcher = (
            rows["cue"].array.codes,
            values.group_numbers(place, rows["participant"].array),
        )
        most = values.per_group(values.per_group(cue, searcher, "nunique"), place, "max")
        if (most < values.per_group(cue, place, "nunique")).any() and not table.problems:
            table.problems.append(
                f"{table.name}: nobody has all the cues, so people seem to have different labels "
                "for them. Use the same for everyone, or name their conditions with --by."
            )
    table.stop_on_problems()
