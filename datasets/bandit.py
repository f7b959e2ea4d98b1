"""Validated bandit data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets import design, values
from cuebandit.datasets.arms import read_choices
from cuebandit.datasets.columns import Layout
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.games import read_games
from cuebandit.datasets.limits import MAX_CELL_TRIALS, MAX_CELLS
from cuebandit.datasets.source import Source, cell_labels
from cuebandit.datasets.table import Input, read_table
from cuebandit.datasets.traits import read_traits, require_estimable

type BetaShape = tuple[float, float]

REQUIRED = ("participant", "choice", "reward")
OPTIONAL = ("environment", "horizon", "game", "trial")
ENVIRONMENTS: dict[str, BetaShape] = {"plentiful": (4, 2), "neutral": (1, 1), "scarce": (2, 4)}
SPELLINGS = {name: name for name in ENVIRONMENTS} | {"sparse": "scarce"}
RESULT_COLUMNS = (
    *("model", "parameter", "mean", "sd", "lower", "upper", "method", "cell", "games", "trials"),
    *("missed", "agreement", "optimal", "shortfall", "tau", "situation", "regret"),
    *("chain", "draw", "arm", "row", "kind", "gain", "verdict"),
)


@dataclass(frozen=True)
class BanditData:
    """Answered trials, sorted by cell, game and trial. A missed trial has no row.

    `trials` holds `cell` (a row of `cells`), `game` (a label), `game_number` (from 0 within
    the cell), `trial` (from 1), `choice` (an index into `arms`) and `reward`.
    """

    trials: xr.Dataset
    cells: pd.DataFrame  # participant, environment, horizon, and the user's own conditions
    arms: list[str]
    environments: dict[str, BetaShape]
    traits: pd.DataFrame
    source: Source

    @property
    def conditions(self) -> pd.DataFrame:
        return self.cells.drop(columns="participant")

    @property
    def cell_labels(self) -> list[str]:
        return cell_labels(self.cells)

    @cached_property
    def game_of_row(self) -> np.ndarray:
        """Games numbered from 0 through all the cells."""
        cell, number = self.trials["cell"].values, self.trials["game_number"].values
        starts = (np.diff(cell, prepend=-1) != 0) | (np.diff(number, prepend=-1) != 0)
        return np.cumsum(starts, dtype=np.int32) - 1

    @cached_property
    def cell_edges(self) -> np.ndarray:
        return np.searchsorted(self.trials["cell"].values, np.arange(len(self.cells) + 1))

    def cell_rows(self) -> Iterator[slice]:
        return (slice(start, stop) for start, stop in pairwise(self.cell_edges))

    def sizes(self) -> pd.DataFrame:
        """Games, answered trials and missed trials in each cell."""
        numbers = pd.Series(self.trials["game_number"].values).groupby(self.trials["cell"].values)
        games, trials = numbers.max() + 1, numbers.size()
        return self.cells.assign(
            games=games, trials=trials, missed=games * self.cells["horizon"] - trials
        )

    def to_frame(self) -> pd.DataFrame:
        """One row per answered trial, in the layout that `read_bandit` takes."""
        labels = self.cells.astype({c: "category" for c in self.cells if c != "horizon"})
        frame = labels.iloc[self.trials["cell"].values].reset_index(drop=True)
        return frame.assign(
            game=pd.Categorical.from_codes(self.trials["game"].values, self.trials.attrs["games"]),
            trial=self.trials["trial"].values,
            choice=pd.Categorical.from_codes(self.trials["choice"].values, self.arms),
            reward=self.trials["reward"].values.astype(np.int8),
        )


def read_bandit(
    data: Input,
    *,
    columns: Mapping[str, str] | None = None,
    horizon: int | str | None = None,
    arms: Sequence[str] | None = None,
    environments: Mapping[str, BetaShape] | None = None,
    by: Sequence[str] = (),
    predictor: str | None = None,
    renumber: bool = False,
) -> BanditData:
    """Read a row per trial from a data frame, a file, several files or a folder."""
    for name in by:
        if name.casefold() in REQUIRED + OPTIONAL + RESULT_COLUMNS:
            raise InputError(f"--by {name}: results use that name already. Rename the column.")
    described = [predictor] if predictor else []
    extra = tuple(dict.fromkeys([*by, *described]))
    named = columns or {}
    table = read_table(data, Layout(REQUIRED, OPTIONAL, named, extra))
    missed = values.is_blank(table, "choice")
    if renumber and not missed.all():
        table.notes.append(f"Trials are renumbered, less {missed.sum():,} rows with no choice.")
        table, missed = table.only(~missed), missed[~missed]
    keys = {
        "participant": values.identifiers(table, "participant"),
        "environment": values.labels(table, "environment", SPELLINGS),
    }
    own = {name: values.labels(table, name) for name in by}
    reward = values.binary(table, "reward", skip=missed)
    table.complain(
        missed & reward,
        "choice",
        "marks a missed trial, yet the trial was rewarded",
        "Fill in the choice, or empty the reward.",
    )
    traits = read_traits(table, keys["participant"], described)
    games = read_games(table, keys | own, missed, horizon, renumber, confirmed="game" in named)
    choice = read_choices(table, missed, reward, games.number, keys["environment"], arms)
    if "choice" not in named and not table.problems:
        design.question_choice(table, choice, games.number)
    table.stop_on_problems()

    cells = pd.DataFrame(keys | {"horizon": games.horizon} | own)
    order = np.lexsort((games.trial, games.number, values.group_numbers(*map(cells.get, cells))))
    order = order[~missed[order]]
    cells = cells.iloc[order]
    cell = values.group_numbers(*(cells[name].array for name in cells))
    game = np.cumsum(np.diff(games.number[order], prepend=-1) != 0)
    trials = {
        "cell": cell.astype(np.int32),
        "game": games.label.codes[order],
        "game_number": (game - values.per_group(game, cell, "min")).astype(np.int32),
        "trial": games.trial[order].astype(np.int16),
        "choice": choice.codes[order],
        "reward": reward[order],
    }
    cells = cells.drop_duplicates().astype(dict.fromkeys([*keys, *own], str))
    _require_fittable(table.name, cells, game)
    require_estimable(cells, traits)
    if silent := set(traits.index) - set(cells["participant"]):
        table.notes.append(f"Left out, with no answered trial: {', '.join(sorted(silent))}.")
    if count := games.slots - len(order):
        table.notes.append(f"Missed trials: {count:,}. Each uses up a trial and is not scored.")
    options = {"columns": columns, "horizon": horizon, "arms": arms, "environments": environments}
    return BanditData(
        xr.Dataset(
            {name: ("row", column) for name, column in trials.items()},
            attrs={"games": list(games.label.categories)},
        ),
        cells.reset_index(drop=True),
        list(choice.categories),
        known_environments(list(keys["environment"].categories), environments or {}),
        traits.drop(index=list(silent)),
        table.source(**options, by=by, renumber=renumber),
    )


def _require_fittable(name: str, cells: pd.DataFrame, game: np.ndarray) -> None:
    count, longest = len(cells), int(cells["horizon"].max())
    if count > MAX_CELLS or count * longest > MAX_CELL_TRIALS:
        raise InputError(
            f"{name}: {count:,} cells (participant × condition) of up to {longest} trials a game "
            f"is past the limit of {MAX_CELLS:,} cells, and {MAX_CELL_TRIALS:,} for cells × "
            "horizon. Split the data by participant."
        )
    if design.starts(game).all():
        raise InputError(
            f"{name}: no game has more than one choice, so nothing was learned in any. If the game "
            "column counts trials, name another with --columns game=NAME, or leave NAME out."
        )


def known_environments(present: list[str], given: Mapping[str, BetaShape]) -> dict[str, BetaShape]:
    """The Beta distribution of reward rates for each label that has one."""
    known = {name: ENVIRONMENTS[name] for name in present if name in ENVIRONMENTS}
    by_key = {values.label_key(name): name for name in present}
    stated: dict[str, tuple[float, ...]] = {}
    for label, shape in given.items():
        key = values.label_key(label)
        name = by_key.get(SPELLINGS.get(key, key))
        if name is None:
            raise InputError(
                f"--environment {label}: no such environment. Name one of: {', '.join(present)}."
            )
        if len(shape) != 2 or not all(0 < count < np.inf for count in shape):
            raise InputError(f"--environment {label}: give two positive numbers, as {label}=1,3.")
        if stated.setdefault(name, tuple(shape)) != tuple(shape):
            raise InputError(f"--environment gives {name!r} two distributions. Keep one.")
        known[name] = (float(shape[0]), float(shape[1]))
    return known
