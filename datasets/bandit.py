"""Validated bandit data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets import design, inputs, offers, values
from cuebandit.datasets.arms import read_best_arms, read_choices
from cuebandit.datasets.columns import Layout
from cuebandit.datasets.covariates import read_covariates
from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.datasets.formulas import GAME, Formula, Texts, read_formulas, variables
from cuebandit.datasets.games import UNKNOWN, read_games
from cuebandit.datasets.limits import MAX_CELL_TRIALS, MAX_CELLS
from cuebandit.datasets.rates import RATE_KINDS, best_arm_changes, seem_to_change
from cuebandit.datasets.regression import Regression
from cuebandit.datasets.rewards import REWARD_KINDS, Rewards, read_outcomes
from cuebandit.datasets.scoring import Rule, read_scored
from cuebandit.datasets.source import Source, cell_labels
from cuebandit.datasets.table import Input, Table, read_table

type BetaShape = tuple[float, float]

REQUIRED = ("participant", "choice", "reward")
OPTIONAL = ("environment", "horizon", "game", "trial", "forced", "forgone", "loss", *offers.ROLES)
BEST_ARM, ASSUMED = "best_arm", "taken as fixed"
CONDITIONS = ("environment", "horizon")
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
    the cell), `trial` (from 1), `choice` (an index into `arms`), `reward` (0/1 if binary),
    `scored` and `input_row` (a row of `inputs`). Where the data do, it also holds `forgone` (NaN
    if none was shown), `loss` (never negative), `offered` (arm × row) and `best_arm` (−1 if none).
    """

    trials: xr.Dataset
    cells: pd.DataFrame  # participant, environment, horizon, and the user's own conditions
    arms: list[str]
    environments: dict[str, BetaShape]
    regression: Regression
    game_regression: Regression | None  # with a row per game, if a formula names its number
    source: Source
    rewards: Rewards
    known_horizon: bool  # if not, every cell's horizon is the longest game of all
    fixed_rates: bool
    sure_of_rates: bool  # if not, they are taken as fixed only for want of data
    inputs: pd.DataFrame  # every row that was read, in its order, with the user's own columns

    @property
    def conditions(self) -> pd.DataFrame:
        return self.cells.drop(columns="participant")

    @property
    def rates(self) -> str:
        """In words. A known environment has fixed ones."""
        if not self.fixed_rates:
            return "changing"
        return "fixed" if self.sure_of_rates or self.environments else ASSUMED

    @cached_property
    def people(self) -> list[str]:
        return list(self.cells["participant"].unique())

    @property
    def cell_labels(self) -> list[str]:
        return cell_labels(self.cells)

    @cached_property
    def game_of_row(self) -> np.ndarray:
        """Games numbered from 0 through all the cells."""
        cell, number = self.trials["cell"].values, self.trials["game_number"].values
        return np.cumsum(design.starts(cell) | design.starts(number), dtype=np.int32) - 1

    @cached_property
    def cell_edges(self) -> np.ndarray:
        return np.searchsorted(self.trials["cell"].values, np.arange(len(self.cells) + 1))

    def cell_rows(self) -> Iterator[slice]:
        return (slice(start, stop) for start, stop in pairwise(self.cell_edges))

    def by_game(self) -> "BanditData":
        """With each game as a cell of its own."""
        assert self.game_regression
        cell = self.trials["cell"].values[design.starts(self.game_of_row)]
        return replace(
            self,
            trials=self.trials.assign(cell=("row", self.game_of_row)),
            cells=self.cells.iloc[cell].reset_index(drop=True),
            regression=self.game_regression,
        )

    def sizes(self) -> pd.DataFrame:
        """Games, scored trials, any forced ones, and missed trials in each cell."""
        cell, first = self.trials["cell"].values, design.starts(self.game_of_row)
        if self.known_horizon:
            lengths = self.cells["horizon"].to_numpy()[cell[first]]
        else:
            games = self.inputs.groupby([*self.cells, "game"], observed=True)["trial"]
            lengths = games.transform("max").iloc[self.trials["input_row"].values[first]]
        answered = np.bincount(cell)
        scored = np.bincount(cell, self.trials["scored"].values).astype(int)
        return self.cells.assign(
            games=np.bincount(cell[first]),
            trials=scored,
            **({"forced": answered - scored} if (scored < answered).any() else {}),
            missed=np.bincount(cell[first], np.asarray(lengths, float)).astype(int) - answered,
        )

    def to_frame(self) -> pd.DataFrame:
        """One row per answered trial: its cell, game, trial, choice and reward."""
        labels = self.cells.astype({c: "category" for c in self.cells if c != "horizon"})
        frame = labels.iloc[self.trials["cell"].values].reset_index(drop=True)
        return frame.assign(
            game=pd.Categorical.from_codes(self.trials["game"].values, self.trials.attrs["games"]),
            trial=self.trials["trial"].values,
            choice=pd.Categorical.from_codes(self.trials["choice"].values, self.arms),
            reward=self.trials["reward"].values.astype(np.int8 if self.rewards.binary else float),
        )


def read_bandit(
    data: Input,
    *,
    columns: Mapping[str, str] | None = None,
    horizon: int | str | None = None,
    arms: Sequence[str] | None = None,
    environments: Mapping[str, BetaShape] | None = None,
    by: Sequence[str] = (),
    predictor: Texts = None,
    formula: Texts = None,
    renumber: bool = False,
    scored: str | Sequence[str] = (),
    rewards: str | None = None,
    rates: str | None = None,
    files: str | None = None,
) -> BanditData:
    """Read a row per trial from a data frame, a file, several files or a folder."""
    by = [by] if isinstance(by, str) else list(by)
    formulas = read_formulas(formula, predictor, [*CONDITIONS, GAME, *by])
    described = [name for name in variables(formulas) if name not in (*CONDITIONS, GAME)]
    inputs.require_unused(by, REQUIRED + OPTIONAL + RESULT_COLUMNS, "--by")
    inputs.require_unused(described, REQUIRED + OPTIONAL, "The term")
    require_one_of("--rewards", rewards or "points", REWARD_KINDS)
    require_one_of("--rates", rates or "fixed", RATE_KINDS)
    rules = [Rule.parse(text) for text in ([scored] if isinstance(scored, str) else scored or ())]
    extra = tuple(dict.fromkeys([*by, *described]))
    named = offers.name_slots(columns or {})
    # It must be named, since a column called that may instead say whether the best arm was taken.
    optional = (*OPTIONAL, *{BEST_ARM} & set(named))
    layout = Layout(REQUIRED, optional, named, extra, {rule.role: rule.column for rule in rules})
    whole = table = read_table(data, layout, files)
    missed = values.is_blank(table, "choice")
    if missed.all():
        raise InputError(f"{table.name}: every choice is empty. Name the column with --columns.")
    read = np.flatnonzero(~(missed & bool(renumber)))
    if renumber:
        table.notes.append(f"Trials are renumbered, less {missed.sum():,} rows with no choice.")
        table, missed = table.only(~missed), missed[~missed]
    keys = {
        "participant": values.identifiers(table, "participant"),
        "environment": values.labels(table, "environment", SPELLINGS),
    }
    own = {name: values.conditions(table, name) for name in by}
    stated = {"horizon": values.labels(table, "horizon")} if formulas and "horizon" in table else {}
    made, covariates = read_covariates(table, described, formulas, keys | stated | own)
    inputs.require_unused(made, RESULT_COLUMNS, "The term")
    own |= made
    listed = arms if arms is not None else offers.offered_arms(table, missed)
    if listed is None and "offered" not in named:
        offers.question_offers(table, missed)
    games = read_games(table, keys | own, missed, horizon, renumber, named)
    outcomes, binary = read_outcomes(table, missed, games.number, rewards, "loss" in named)
    paid = outcomes["reward"] - outcomes.get("loss", 0)
    choice = read_choices(table, missed, paid, games.number, keys["environment"], listed)
    if "choice" not in named and not table.problems:
        design.question_choice(table, choice, games.number)
    offered = offers.read_offers(table, choice)
    options = np.full(len(read), len(choice.categories)) if offered is None else offered.sum(0)
    free = read_scored(table, missed, rules) & ((options > 1) | missed)
    if "forgone" in outcomes:
        offers.require_two(table, ~np.isnan(outcomes["forgone"]), options)
    best = {BEST_ARM: read_best_arms(table, choice)} if BEST_ARM in table else {}
    table.stop_on_problems()

    known_horizon = horizon != UNKNOWN
    horizons = games.horizon if known_horizon else np.full(len(read), games.horizon.max())
    labels = pd.DataFrame(keys | {"horizon": horizons} | own)
    group = values.group_numbers(*map(labels.get, labels))
    order = np.lexsort((games.trial, games.number, group))
    order = design.in_order_of_play(table, order[~missed[order]], group, games.number, games.label)
    if count := games.slots - len(order):
        table.notes.append(f"Missed trials: {count:,}. Each uses up a trial and is not scored.")
    if silent := set(keys["participant"].categories) - set(keys["participant"][order].unique()):
        table.notes.append(f"Left out, with no answered trial: {', '.join(sorted(silent))}.")
    order = _in_scored_cells(table, order, labels, group, free)
    cell, game = (np.cumsum(design.starts(x[order])) - 1 for x in (group, games.number))
    trials = {
        "cell": cell.astype(np.int32),
        "game": games.label.codes[order],
        "game_number": (game - values.per_group(game, cell, "min")).astype(np.int32),
        "trial": games.trial[order].astype(np.int16),
        "choice": choice.codes[order],
        **{role: amount[order] for role, amount in outcomes.items()},
        **{role: arm.codes[order] for role, arm in best.items()},
        "scored": free[order],
        "input_row": read[order].astype(np.int32),
    }
    first = order[design.starts(cell)]
    cells = labels.iloc[first].astype(dict.fromkeys([*keys, *own], str))
    _require_fittable(table.name, cells, game)
    by_cell = {name: x[first] for name, x in covariates.items()}
    net = paid[order].astype(float)
    changing = rates == "changing" if rates else _rates_change(trials, net, game)
    if changing and not rates:
        table.notes.append(
            "The arms' rewards seem to change within games. If they didn't, give --rates fixed."
        )
    rows = labels.astype({"horizon": np.int16}).assign(
        game=games.label,
        trial=games.trial.astype(np.int16),
        choice=choice,
        reward=outcomes["reward"],
        **({"forced": ~free} if "forced" in table or not free[~missed].all() else {}),
        **{role: outcomes[role] for role in ("forgone", "loss") if role in outcomes},
        **best,
    )
    given = {"columns": columns, "horizon": horizon, "arms": arms, "environments": environments}
    given |= {"scored": scored, "rewards": rewards, "rates": rates, "files": files}
    return BanditData(
        xr.Dataset(
            {name: ("row", column) for name, column in trials.items()}
            | ({} if offered is None else {"offered": (("arm", "row"), offered[:, order])}),
            attrs={"games": list(games.label.categories)},
        ),
        cells.reset_index(drop=True),
        list(choice.categories),
        known_environments(list(keys["environment"].categories), environments or {}),
        Regression.of(cells, formulas, by_cell),
        _over_games(cells, formulas, by_cell, cell[design.starts(game)]),
        table.source(**given, by=list(own), renumber=renumber),
        Rewards() if binary else Rewards.of_points(net, game, trials["choice"]),
        known_horizon,
        not changing,
        changing is not None,
        inputs.every_row(rows.set_axis(read), whole, list(own)),
    )


def _rates_change(
    trials: Mapping[str, np.ndarray], net: np.ndarray, game: np.ndarray
) -> bool | None:
    if BEST_ARM in trials and best_arm_changes(trials[BEST_ARM], game):
        return True
    return seem_to_change(net, game, trials["choice"])


def _over_games(
    cells: pd.DataFrame,
    formulas: Sequence[Formula],
    columns: Mapping[str, np.ndarray],
    cell: np.ndarray,
) -> Regression | None:
    """`cell` is each game's."""
    if GAME not in variables(formulas):
        return None
    if len(cell) > MAX_CELLS:
        raise InputError(
            f"The term game: {len(cell):,} games is past the limit of {MAX_CELLS:,}. Add a column "
            "that divides them into a few stages, and name that."
        )
    number = 1 + np.arange(len(cell)) - np.searchsorted(cell, cell)
    by_game = {name: x[cell] for name, x in columns.items()} | {GAME: number}
    return Regression.of(cells.iloc[cell], formulas, by_game)


def _in_scored_cells(
    table: Table, order: np.ndarray, labels: pd.DataFrame, cell: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    kept = values.per_group(scored[order], cell[order], "any")
    if not kept.any():
        raise InputError(f"{table.name}: no trial is scored. Check --scored, or the forced column.")
    if not kept.all():
        left = cell_labels(labels.iloc[order[~kept]].drop_duplicates())
        table.notes.append(f"Left out, with no scored trial: {', '.join(left)}.")
    return order[kept]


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
