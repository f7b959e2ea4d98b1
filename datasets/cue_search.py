"""Validated cue-search data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets import inputs, values
from cuebandit.datasets.columns import Layout
from cuebandit.datasets.covariates import read_covariates
from cuebandit.datasets.cue_rows import TRUTH, question_cues, read_rows
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.formulas import Texts, read_formulas, variables
from cuebandit.datasets.limits import MAX_CUES
from cuebandit.datasets.regression import Regression
from cuebandit.datasets.source import Source
from cuebandit.datasets.table import Input, read_table

CELL = ["participant", "environment"]
REQUIRED = ("participant", "trial", "cue", "value_a", "value_b")
OPTIONAL = (
    *("environment", "position", "correct", "choice", "training", "seen", "cost"),
    *TRUTH.values(),
)
RESULT_COLUMNS = (
    *("model", "parameter", "mean", "sd", "lower", "upper", "method", "cell", "trials", "cues"),
    *("learning", "measure", "tau", "energy", "probability", "error", "chain", "draw", "game"),
)
# Each variable of a sequence, with its dimensions and its value where the file has no row.
VARIABLES: dict[str, tuple[tuple[str, ...], float]] = {
    "position": (("trial", "cue"), np.nan),  # from 1
    "seen": (("trial", "cue"), False),  # both of its values were
    "lead": (("trial", "cue"), np.nan),  # a's value less b's, if the file has both
    "cost": (("trial", "cue"), np.nan),
    "correct": (("trial",), 0),  # +1 for a, −1 for b, and 0 for none
    "choice": (("trial",), 0),
    "scored": (("trial",), False),
    "v": (("cue",), np.nan),  # the true validity and discriminability
    "d": (("cue",), np.nan),
}


@dataclass(frozen=True)
class CueData:
    """A sequence of trials for each participant in each environment, with the `VARIABLES`.

    A condition of the user's own is an environment too, labelled `environment / condition`.
    """

    sequences: dict[tuple[str, str], xr.Dataset]
    cells: pd.DataFrame  # a row per sequence: participant, environment, the user's conditions
    described: pd.DataFrame  # the same rows: the file's other columns that hold for a whole one
    regression: Regression
    source: Source

    @property
    def has_choices(self) -> bool:
        return any(choices(own).any() for own in self.sequences.values())

    def searched(self) -> "CueData":
        """Just the sequences with a search to score."""
        kept = [np.isfinite(searches(own)).any() for own in self.sequences.values()]
        sequences = dict(compress(self.sequences.items(), kept))
        return replace(self, sequences=sequences, cells=self.cells[kept].reset_index(drop=True))

    def find(self, participant: str, environment: str | None = None) -> tuple[str, str]:
        found = [
            (person, place)
            for person, place in self.sequences
            if person == str(participant) and environment in (None, place)
        ]
        if len(found) != 1:
            raise InputError(
                f"{len(found)} sequences match participant {participant!r} and environment "
                f"{environment!r}. Name a row of `data.cells`."
            )
        return found[0]

    def by_environment(self) -> dict[str, list[xr.Dataset]]:
        found: dict[str, list[xr.Dataset]] = {}
        for (_, environment), sequence in self.sequences.items():
            found.setdefault(environment, []).append(sequence)
        return found

    def cue_rates(self) -> pd.DataFrame:
        """For each environment and cue: how often it was opened, differed and was right."""
        parts = []
        for environment, sequences in self.by_environment().items():
            position, seen, lead, correct = (
                np.concatenate([own[name].values for own in sequences])
                for name in ("position", "seen", "lead", "correct")
            )
            lead = np.where(seen, lead, 0)
            verdict = lead * correct[:, None]
            with np.errstate(invalid="ignore"):
                rates = {
                    "opened": (np.isfinite(position) | seen).mean(axis=0),
                    "discrimination_rate": abs(lead).sum(axis=0) / seen.sum(axis=0),
                    "hit_rate": (verdict > 0).sum(axis=0) / abs(verdict).sum(axis=0),
                }
            cues = {"environment": environment, "cue": sequences[0]["cue"].values}
            parts.append(pd.DataFrame(cues | rates))
        return pd.concat(parts, ignore_index=True)


def searches(sequence: xr.Dataset) -> np.ndarray:
    """(trial, cue): the positions that are scored."""
    return np.where(sequence["scored"].values[:, None], sequence["position"].values, np.nan)


def choices(sequence: xr.Dataset) -> np.ndarray:
    """Those that are scored: +1 for a, −1 for b, and 0 for none."""
    return sequence["choice"].values * sequence["scored"].values


def read_cue_search(
    data: Input,
    *,
    columns: Mapping[str, str] | None = None,
    by: Sequence[str] = (),
    predictor: Texts = None,
    formula: Texts = None,
) -> CueData:
    """Read a row per trial × cue. A cue with no row on a trial was not opened."""
    by = [by] if isinstance(by, str) else list(by)
    formulas = read_formulas(formula, predictor, ["environment", *by])
    named = [name for name in variables(formulas) if name != "environment"]
    inputs.require_unused(by, REQUIRED + OPTIONAL + RESULT_COLUMNS, "--by")
    inputs.require_unused(named, (*REQUIRED, *OPTIONAL, "game"), "The term")
    table = read_table(
        data, Layout(REQUIRED, OPTIONAL, columns or {}, tuple(dict.fromkeys([*by, *named])))
    )
    keys = {
        "participant": values.identifiers(table, "participant"),
        "environment": values.labels(table, "environment"),
    }
    trial, cue = values.whole_numbers(table, "trial"), values.labels(table, "cue")
    own = {name: values.conditions(table, name) for name in by}
    values.question_strays(table, keys | own, cue.codes, trial)
    made, covariates = read_covariates(table, named, formulas, keys | own)
    inputs.require_unused(made, RESULT_COLUMNS, "The term")
    conditions, environment = pd.DataFrame(keys | own | made), keys["environment"]
    for level in (own | made).values():
        environment = pd.Categorical(
            np.asarray(environment, object) + " / " + np.asarray(level, object)
        )
    rows = pd.DataFrame(keys | {"environment": environment, "trial": trial, "cue": cue})
    rows = rows.assign(**read_rows(table, rows))
    cues = {
        name: listed.cat.remove_unused_categories().cat.categories
        for name, listed in rows.groupby("environment", observed=True)["cue"]
    }
    for name, labels in cues.items():
        if not 2 <= len(labels) <= MAX_CUES:
            raise InputError(
                f"{table.name}: environment {name!r} has {len(labels):,} cues, and the limits "
                f"are 2 to {MAX_CUES}. Check the cue column, or name it with --columns cue=NAME."
            )
    question_cues(table, rows)

    truth = rows.groupby(["environment", "cue"], observed=True)[list(TRUTH)].first()
    sequences, first = {}, []
    for key, part in rows.groupby(CELL, observed=True):
        if (part["scored"] & (part["position"].notna() | (part["choice"] != 0))).any():
            sequences[key] = _sequence(part, cues[key[1]], truth.loc[key[1]])
            first.append(part.index[0])
        else:
            table.notes.append(
                f"Left out, with no cue ever opened and no choice: {' in '.join(key)}."
            )
    if not sequences:
        raise InputError(
            f"{table.name}: no scored trial has a position or a choice. Give the order of opening, "
            "or the option taken. --columns position=NAME,choice=NAME names their columns."
        )
    conditions = conditions.iloc[first].astype(str).reset_index(drop=True)
    cells = conditions.assign(environment=[place for _, place in sequences])
    cell = values.group_numbers(keys["participant"], environment)
    return CueData(
        sequences,
        cells,
        inputs.constant_within(table, cell, first, [*cells, *RESULT_COLUMNS]),
        Regression.of(conditions, formulas, {name: x[first] for name, x in covariates.items()}),
        table.source(columns=columns, by=list(own | made)),
    )


def _sequence(rows: pd.DataFrame, cues: pd.Index, truth: pd.DataFrame) -> xr.Dataset:
    trials, trial = np.unique(rows["trial"], return_inverse=True)
    coords: dict[str, Any] = {"trial": np.arange(1, len(trials) + 1), "cue": list(cues)}
    places, found = {"trial": trial, "cue": cues.get_indexer(rows["cue"])}, {}
    for name, (dims, absent) in VARIABLES.items():
        grid = np.full([len(coords[dim]) for dim in dims], absent)
        if name in truth:
            grid[:] = truth[name].reindex(cues)
        else:
            grid[tuple(places[dim] for dim in dims)] = rows[name]
        found[name] = (dims, grid)
    return xr.Dataset(found, coords)
