"""How a file was understood, without fitting anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.data import bandit_data, cue_data, public_set
from cuebandit.datasets import bandit, cue_search
from cuebandit.datasets.columns import Layout
from cuebandit.datasets.cue_checks import doubts
from cuebandit.datasets.errors import InputError, printable
from cuebandit.datasets.files import Sheet, load_files, read_sheets
from cuebandit.datasets.regression import Regression
from cuebandit.datasets.table import Input, as_paths

CUE_ROLES = ("cue", "position", "value_a", "value_b")


@dataclass(frozen=True)
class Reading:
    lines: list[str]
    tables: list[pd.DataFrame]

    def __repr__(self) -> str:
        tables = [table.to_string(index=False, float_format="%.2f") for table in self.tables]
        return printable("\n\n".join(["\n".join(self.lines), *tables]))


def check(data: Input, **reading: Any) -> Reading:
    """Raises InputError, whose `problems` lists everything that needs mending."""
    if not _is_cue_search(data, reading.get("columns", {})):
        return _bandit(bandit_data(data, **reading))
    if unused := set(reading) - {"columns", "by", "predictor", "formula", "seed"}:
        raise InputError(f"The option {min(unused)!r} is for bandit data. Drop it.")
    return _cue_search(cue_data(data, **reading))


def _is_cue_search(data: Input, columns: dict[str, str]) -> bool:
    if public := public_set(data):
        return public.kind == "cue-search"
    if isinstance(data, pd.DataFrame):
        sheet = Sheet.of_frame("data frame", data)
    else:
        either = Layout(bandit.REQUIRED, CUE_ROLES)
        sheet = read_sheets(*load_files(as_paths(data))[0], either)[0]
    named = set(columns) - {*bandit.REQUIRED, *bandit.OPTIONAL, bandit.BEST_ARM}
    rival = Layout(("choice", "reward"), ()).recognised(sheet.headers)
    return (
        bool(named & {*cue_search.REQUIRED, *cue_search.OPTIONAL})
        or Layout(CUE_ROLES, ()).recognised(sheet.headers) > rival
    )


def _people(kind: str, data: bandit.BanditData | cue_search.CueData) -> list[str]:
    ids = list(data.cells["participant"].unique())
    listed = ", ".join(map(repr, ids[:20])) + (", …" if ids[20:] else "")
    simulated = "simulated " if data.source.simulated else ""
    return [
        f"Read as {simulated}{kind} data.",
        f"Participants ({len(ids):,}): {listed}",
        *data.source.notes,
        *_regression(data.regression),
    ]


def _regression(regression: Regression) -> Iterator[str]:
    for name in (*regression.factors, *regression.slopes):
        column = regression.frame[name]
        within = column.groupby(regression.participant).nunique().max() > 1
        if name in regression.slopes:
            kind = f"a number, from {column.min():g} to {column.max():g}"
        else:
            people = pd.Series(regression.participant).groupby(column).nunique()
            kind = ", ".join(f"{level} ({count:,} people)" for level, count in people.items())
        yield f"{name}, {'within' if within else 'between'} people: {kind}."


def _bandit(data: bandit.BanditData) -> Reading:
    sizes = data.sizes()
    conditions = (
        sizes.groupby(list(data.conditions), sort=False)
        .agg(
            participants=("participant", "size"),
            **{name: (name, "sum") for name in sizes if name not in data.cells},
        )
        .reset_index()
    )
    shapes = {name: f"Beta({a:g}, {b:g})" for name, (a, b) in data.environments.items()}
    conditions["reward rates"] = conditions["environment"].map(lambda e: shapes.get(e, "unknown"))
    trials, count = data.trials, len(data.arms)
    arms = pd.DataFrame({"arm": data.arms})
    if "offered" in trials:
        arms["offered"] = trials["offered"].values.sum(1)
    arms["chosen"] = np.bincount(trials["choice"].values, minlength=count)
    for role in ("reward", "loss"):
        if role in trials:
            total = np.bincount(trials["choice"].values, trials[role].values, count)
            if data.rewards.binary:
                arms["rewarded"] = total.astype(int)
            else:
                arms[f"mean {role}"] = total / arms["chosen"]
    if not (data.rewards.binary and data.fixed_rates):
        del conditions["reward rates"]
    return Reading([*_people("bandit", data), *_task(data)], [conditions, arms])


def _task(data: bandit.BanditData) -> Iterator[str]:
    trials, rewards = data.trials, data.rewards
    if rewards.binary:
        yield "Rewards: binary."
    else:
        kind = "points, a gain less a loss" if "loss" in trials else "points"
        yield f"Rewards: {kind}, with mean {rewards.centre:.4g} and SD {rewards.span / 2:.4g}."
    yield f"Rates: {data.rates} within a game." + (
        " The games are too few or short to tell, so give --rates fixed or --rates changing."
        * (data.rates == bandit.ASSUMED)
    )
    if not data.known_horizon:
        yield "Horizon: unknown to the players. The table gives the longest game."
    if forced := (~trials["scored"].values).sum():
        yield f"Forced trials: {forced:,}. They teach, but are not scored."
    if "forgone" in trials:
        yield f"Forgone outcomes: shown on {np.isfinite(trials['forgone'].values).sum():,} trials."
    if "offered" in trials:
        counts = " or ".join(map(str, np.unique(trials["offered"].values.sum(0))))
        yield f"On offer: {counts} of the {len(data.arms)} arms on each trial."


def _cue_search(data: cue_search.CueData) -> Reading:
    rates = data.cue_rates()
    lines = _people("cue-search", data)
    lines.append(f"Trials: {sum(own.sizes['trial'] for own in data.sequences.values()):,}")
    if data.has_choices:
        lines.append("Choices: given, so decision strategies will be fitted.")
    return Reading([*lines, *doubts(data)], [rates])
