"""Which game and trial each bandit row belongs to, and how long the game was."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_HORIZON
from cuebandit.datasets.table import Table, constant

OWN_LENGTH = "game"
SHORTEST_SHARE = 0.75


@dataclass(frozen=True)
class Games:
    """One entry per row."""

    label: pd.Categorical
    number: np.ndarray
    trial: np.ndarray
    horizon: np.ndarray

    @property
    def slots(self) -> int:
        """Trials in all games, answered or not."""
        return int(self.horizon[np.unique(self.number, return_index=True)[1]].sum())


def read_games(
    table: Table, cell: Mapping[str, pd.Categorical], horizon: int | str | None
) -> Games:
    """`cell` is the participant and conditions; game labels may recur between cells."""
    player, rows = values.group_numbers(*cell.values()), len(table.row)
    if "game" in table:
        label = values.labels(table, "game")
    else:
        label = constant("1", rows)
        table.notes.append("No game column: one game per participant and condition.")
    stated = values.whole_numbers(table, "horizon") if "horizon" in table else np.zeros(rows, int)
    typed = values.whole_numbers(table, "trial") if "trial" in table else None
    game = values.group_numbers(player, stated, label)
    unreadable = (stated < 0) | (label == "") | (table.text["participant"].array == "")
    if typed is not None:
        unreadable |= typed < 0
        _refuse_duplicates(table, values.repeats(game, typed) & ~unreadable)
        values.question_strays(table, {**cell, "game": label}, typed)
    if unreadable.any():  # already reported, and any further complaint would follow from it
        return Games(label, game, stated, stated)
    trial = _file_order(table, game) if typed is None else _from_one(table, typed, game)
    length = values.per_group(trial, game, "max")

    if "horizon" in table and horizon is not None:
        raise InputError(
            "--horizon was given, but the data have a horizon column. Drop the option, or "
            "ignore the column with --columns horizon=."
        )
    if "horizon" in table:
        _check_stated(table, stated, trial, values.group_numbers(player, label), game)
        horizons = stated
    else:
        horizons = _unstated(table, length, horizon)
    if horizons.max() > MAX_HORIZON:
        table.problems.append(
            f"{table.where(int(horizons.argmax()))}: a game of {horizons.max():,} trials is past "
            f"the limit of {MAX_HORIZON:,}. If it is several games, name their column with "
            "--columns game=NAME."
        )
    return Games(label, game, trial, horizons)


def _file_order(table: Table, game: np.ndarray) -> np.ndarray:
    starts = (np.diff(game, prepend=-1) != 0) | (np.diff(table.file.codes, prepend=-1) != 0)
    resumed = starts & values.repeats(game)
    table.complain(
        resumed,
        "game" if "game" in table else "participant",
        "comes back after other rows, and there is no trial column to order them",
        "Add a trial column, or name it with --columns trial=NAME.",
    )
    table.notes.append("No trial column: trials are in the order of the rows.")
    return pd.Series(game).groupby(game).cumcount().to_numpy() + 1


def _refuse_duplicates(table: Table, repeated: np.ndarray) -> None:
    remedy = (
        "Delete the duplicate, or if these are separate conditions, name their column with --by."
        if "game" in table
        else "If these are separate games, name their column with --columns game=NAME."
    )
    table.complain(repeated, "trial", "is a duplicate within its game", remedy)


def _from_one(table: Table, typed: np.ndarray, game: np.ndarray) -> np.ndarray:
    person = table.text["participant"].array.codes
    first = values.per_group(typed, game, "min")
    # A counter that never restarts runs on through a person's games.
    several_games = values.per_group(game, person, "nunique") > 1
    if several_games.any() and not values.repeats(person, typed).any():
        table.notes.append("Trial numbers run on across games: each game starts at its first row.")
        return typed - first + 1
    from_zero = values.per_group(typed, table.file.codes, "min") == 0
    if from_zero.any():
        table.notes.append("Trials are numbered from 0; results number them from 1.")
        if (first[from_zero] == 0).mean() < 0.5:
            table.complain(
                typed == 0, "trial", "occurs in only a few games", "Number every game alike."
            )
    trial = typed + from_zero
    length = values.per_group(trial, game, "max")
    late = (trial == first + from_zero) & (trial > 2) & (trial > length / 2)
    if late.sum() > (game.max() + 1) / 4:
        table.complain(
            late, "trial", "is the first of its game", "Restart trial numbers in every game."
        )
    return trial


def _check_stated(
    table: Table, horizon: np.ndarray, trial: np.ndarray, labelled: np.ndarray, game: np.ndarray
) -> None:
    table.complain(
        trial > horizon,
        "horizon",
        "is less than the trial's number",
        "The horizon is the number of trials in the game: correct one of the two.",
    )
    # Two games may share a label if their horizons differ, but then they share trial numbers too.
    overlap = values.per_group(values.repeats(labelled, trial), labelled, "any")
    smaller = 2 * values.per_group(trial, game, "size") <= values.per_group(trial, labelled, "size")
    table.complain(
        smaller & ~overlap,
        "horizon",
        "differs from the rest of its game",
        "Give the game's whole length on every row.",
    )


def _unstated(table: Table, length: np.ndarray, horizon: int | str | None) -> np.ndarray:
    longest = int(length.max())
    if horizon == OWN_LENGTH:
        return length
    if horizon is None:
        if length.min() < SHORTEST_SHARE * longest:
            table.problems.append(
                f"{table.where(int(length.argmin()))}: this game has {length.min()} trials and "
                f"the longest has {longest}. If it was cut short, give --horizon {longest}; if "
                f"games differ in length by design, give --horizon {OWN_LENGTH}."
            )
        table.notes.append(f"No horizon column: the longest game, {longest} trials, is taken.")
        return np.full_like(length, longest)
    if not str(horizon).isdecimal() or int(horizon) < longest:
        raise InputError(
            f"--horizon {horizon}: the longest game has {longest} trials. Give at least that, "
            f"or {OWN_LENGTH!r} for each game's own length."
        )
    return np.full_like(length, min(int(horizon), 2**31))
