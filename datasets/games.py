"""Which game and trial each bandit row belongs to, and how long the game was."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cuebandit.datasets import design, values
from cuebandit.datasets.columns import simplify
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.files import constant
from cuebandit.datasets.limits import MAX_HORIZON
from cuebandit.datasets.table import Table

OWN_LENGTH, UNKNOWN = "game", "none"
FEWEST_RETURNS = 0.2  # of the rows, where games are interleaved
SHORTEST_SHARE = 0.75
MOST_GAPS = 1 / 3  # of the trial numbers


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
    table: Table,
    cell: Mapping[str, pd.Categorical],
    missed: np.ndarray,
    horizon: int | str | None,
    renumber: bool,
    named: Collection[str],
) -> Games:
    """`cell` is the participant and conditions; game labels may recur between cells.

    `named` is the roles whose column the user gave, or said that there is none.
    """
    confirmed = "game" in named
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
    faults = len(table.problems)
    if typed is None:
        trial = _file_order(table, game, renumber)
    else:
        trial = _from_one(table, typed, player, game, renumber, confirmed)
    order = np.argsort(game * (trial.max() + 1.0) + trial, kind="stable")
    if not confirmed and not table.problems:
        design.question_games(table, order, game[order])
    if typed is None and "trial" not in named and not table.problems:
        design.question_order(table, order, game[order])
    if len(table.problems) > faults:
        return Games(label, game, trial, trial)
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
    games = Games(label, game, trial, horizons)
    # A stated number of trials confirms that those without a choice were missed.
    if "horizon" not in table and horizon in (None, OWN_LENGTH, UNKNOWN) and not table.problems:
        _question_misses(table, games, order[~missed[order]], length)
    return games


def _question_misses(table: Table, games: Games, answered: np.ndarray, length: np.ndarray) -> None:
    if games.slots == len(answered) or not len(answered):
        return
    columns = (table.text["participant"].array.codes, games.number, games.trial, games.horizon)
    found = design.regular_misses(*(column[answered] for column in columns))
    gaps = length[games.trial == length].sum() - len(length)
    if not found and gaps > max(MOST_GAPS * (gaps + len(length)), 2 * design.SHORT_GAME):
        found = 0, f"{gaps:,} trial numbers have no row"
    if found:
        table.problems.append(
            f"{table.where(answered[found[0]])}: {found[1]}, which doesn't look like missed "
            "trials. If only the rows with a choice are trials, give --renumber; if games differ "
            f"in length, --horizon {OWN_LENGTH}; if they were missed, --horizon {length.max()}."
        )


def _file_order(table: Table, game: np.ndarray, renumber: bool) -> np.ndarray:
    sitting = design.starts(table.text["participant"].array.codes) | design.starts(table.file.codes)
    resumed = (design.starts(game) | sitting) & values.repeats(game)
    sitting = np.cumsum(sitting)
    # Games that take turns come back all the time; a second day's or a slip's come back seldom.
    interleaved = values.per_group(resumed, sitting, "mean") > FEWEST_RETURNS
    interleaved &= values.per_group(sitting, game, "min") == sitting
    if interleaved.any():
        table.notes.append("Games are interleaved: each one's trials are counted on their own.")
    table.complain(
        resumed & ~interleaved & (not renumber),
        "game" if "game" in table else "participant",
        "comes back after other rows, and there is no trial column to order them",
        "Name one with --columns trial=NAME. If it is a new game, name the day or condition with "
        "--by; if the game goes on in the order of the rows, give --renumber.",
    )
    table.notes.append("No trial column: trials are in the order of the rows.")
    return pd.Series(game).groupby(game).cumcount().to_numpy() + 1


def _refuse_duplicates(table: Table, repeated: np.ndarray) -> None:
    remedy = (
        "Delete the duplicate, or if these are separate conditions, name their column with --by."
        if "game" in table
        else "If these are separate games, name their column with --columns game=NAME."
    )
    if "participant" not in table.headers:
        remedy += " If they are separate people, give --columns participant=NAME."
    table.complain(repeated, "trial", "is a duplicate within its game", remedy)


def _from_one(
    table: Table,
    typed: np.ndarray,
    player: np.ndarray,
    game: np.ndarray,
    renumber: bool,
    confirmed: bool,
) -> np.ndarray:
    """Each person's numbering is worked out on its own, since it may differ from the others'."""
    person = table.text["participant"].array.codes
    # A counter that never restarts runs on through a person's games, or through a condition's.
    whole = _runs_on(person, game, typed)
    running = whole | _runs_on(player, game, typed)
    if running.any() and not confirmed and simplify(table.headers.get("game", "")) == "block":
        table.problems.append(
            f"{table.where(int(running.argmax()))}: trial numbers run on from one block to the "
            "next, so a block may be only a pause. If each has new arms, say --columns "
            f"game={table.headers['game']}. If it is all one game, say --columns game= (nothing "
            "after the =)."
        )
    if renumber:
        return pd.Series(typed).groupby(game).rank(method="first").to_numpy(int)
    trial, rows = typed.copy(), np.flatnonzero(running)
    if len(rows):
        counter = np.where(whole, person, player + len(typed))[rows]
        order = np.lexsort((typed[rows], counter))
        rows = rows[order]
        trial[rows] = _within_games(table, rows, counter[order], game[rows], typed[rows])
    return trial if running.all() else _restarting(table, trial, person, game, running)


def _runs_on(group: np.ndarray, game: np.ndarray, typed: np.ndarray) -> np.ndarray:
    several = values.per_group(game, group, "min") < values.per_group(game, group, "max")
    return several & (np.bincount(group, values.repeats(group, typed)) == 0)[group]


def _within_games(
    table: Table, rows: np.ndarray, counter: np.ndarray, game: np.ndarray, typed: np.ndarray
) -> np.ndarray:
    """Trials from counters that run on, in whose order the arrays are."""
    table.notes.append("Trial numbers run on across games: each game starts at its first row.")
    cuts = design.starts(game)
    resumed = cuts & values.repeats(game)
    mixed = np.isin(counter, counter[resumed])
    skipped = mixed & ~design.starts(counter) & (np.diff(typed, prepend=0) > 1)
    if resumed.any() and design.like_games(cuts[mixed]):
        table.problems.append(
            f"{table.where(rows[resumed.argmax()])}: a game's label comes back after other games. "
            "If this is a new game, name the column of the day or condition with --by NAME. If "
            "the earlier game goes on, give --renumber."
        )
    elif skipped.any():
        table.problems.append(
            f"{table.where(rows[skipped.argmax()])}: games are interleaved, and the trial before "
            "this has no row to say whose it was. Add one with an empty choice, or give --renumber."
        )
    counted = pd.Series(game).groupby(game).cumcount()
    return np.where(mixed, counted, typed - values.per_group(typed, game, "min")) + 1


def _restarting(
    table: Table, typed: np.ndarray, person: np.ndarray, game: np.ndarray, done: np.ndarray
) -> np.ndarray:
    first, coder = values.per_group(typed, game, "min"), values.group_numbers(person, table.file)
    from_zero = (values.per_group(typed, coder, "min") == 0) & ~done
    if from_zero.any():
        table.notes.append("Trials are numbered from 0; results number them from 1.")
        if (first[from_zero] == 0).mean() < 0.5:
            table.complain(
                typed == 0, "trial", "occurs in only a few games", "Number every game alike."
            )
        # Someone with no trial 0 who ends where the others do has only missed it.
        ends = values.per_group(typed, coder, "max") == typed[from_zero].max()
        from_zero |= ends & ~done & (values.per_group(game, coder, "nunique") == 1)
    trial = typed + from_zero
    length = values.per_group(trial, game, "max")
    late = (trial == first + from_zero) & (trial > 2) & (trial > length / 2)
    if late.sum() > (game.max() + 1) / 4:
        table.complain(
            late, "trial", "is the first of its game", "Restart the numbers, or give --renumber."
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
    if horizon in (OWN_LENGTH, UNKNOWN):
        return length
    if horizon is None:
        if length.min() < SHORTEST_SHARE * longest:
            table.problems.append(
                f"{table.where(int(length.argmin()))}: this game has {length.min()} trials and "
                f"the longest has {longest}. If it was cut short, give --horizon {longest}; if "
                f"games differ in length by design, give --horizon {OWN_LENGTH}, or "
                f"--horizon {UNKNOWN} if people didn't know when one would end."
            )
        table.notes.append(f"No horizon column: the longest game, {longest} trials, is taken.")
        return np.full_like(length, longest)
    if not str(horizon).isdecimal() or int(horizon) < longest:
        raise InputError(
            f"--horizon {horizon}: the longest game has {longest} trials. Give at least that, "
            f"{OWN_LENGTH!r} for each game's own length, or {UNKNOWN!r} if people didn't know it."
        )
    return np.full_like(length, min(int(horizon), 2**31))
