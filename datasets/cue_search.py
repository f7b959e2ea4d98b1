"""Validated cue-search data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets import values
from cuebandit.datasets.columns import Layout
from cuebandit.datasets.covariates import read_covariates
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.formulas import Texts, read_formulas, variables
from cuebandit.datasets.limits import MAX_CUES
from cuebandit.datasets.regression import Regression
from cuebandit.datasets.source import Source
from cuebandit.datasets.table import Input, Table, read_table

REQUIRED = ("participant", "trial", "cue", "position", "value_a", "value_b", "correct")
TRUTH = {"v": "true_validity", "d": "true_discriminability"}
OPTIONAL = ("environment", *TRUTH.values())


@dataclass(frozen=True)
class CueData:
    """A sequence of searches for each participant in each environment.

    A sequence has dimensions trial × cue: `position` (from 1; NaN if unopened), `seen` (both
    values were), `differs` (seen, and they differ), `valid` (differs, and favours the right one).
    """

    sequences: dict[tuple[str, str], xr.Dataset]
    regression: Regression
    source: Source
    truth: dict[tuple[str, str, str], float]  # by environment, cue and "v" or "d", where known

    @property
    def cells(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.sequences), columns=["participant", "environment"])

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

    def cue_rates(self) -> pd.DataFrame:
        """For each environment and cue: how often it was opened, differed and was right."""
        totals = pd.concat(
            pd.DataFrame(
                {name: sequence[name].values.sum(0) for name in ("seen", "differs", "valid")}
            ).assign(
                environment=environment,
                cue=sequence["cue"].values,
                trials=sequence.sizes["trial"],
                opened=np.isfinite(sequence["position"].values).sum(0),
            )
            for (_, environment), sequence in self.sequences.items()
        )
        total = totals.groupby(["environment", "cue"], sort=False).sum()
        rates = {
            "opened": total["opened"] / total["trials"],
            "discrimination_rate": total["differs"] / total["seen"],
            "hit_rate": total["valid"] / total["differs"],
        }
        return pd.DataFrame(rates).reset_index()


def read_cue_search(
    data: Input,
    *,
    columns: Mapping[str, str] | None = None,
    by: Sequence[str] = (),
    predictor: Texts = None,
    formula: Texts = None,
) -> CueData:
    """Read a row per trial × cue. A cue with no row on a trial was not opened."""
    formulas = read_formulas(formula, predictor, ["environment", *by])
    described = [name for name in variables(formulas) if name != "environment"]
    extra = tuple(dict.fromkeys([*by, *described]))
    table = read_table(data, Layout(REQUIRED, OPTIONAL, columns or {}, extra))
    participant = values.identifiers(table, "participant")
    environment = values.labels(table, "environment")
    trial, cue = values.whole_numbers(table, "trial"), values.labels(table, "cue")
    own = {name: values.labels(table, name) for name in by}
    keys = {"participant": participant, "environment": environment}
    values.question_strays(table, keys | own, cue.codes, trial)
    made, covariates = read_covariates(table, described, keys | own)
    for level in (own | made).values():
        joined = np.asarray(environment, object) + " / " + np.asarray(level, object)
        environment = pd.Categorical(joined)
    rows = pd.DataFrame(keys | {"environment": environment, "trial": trial, "cue": cue})
    rows = rows.assign(**_searches(table, rows))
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
    truth = _truth(table, rows)
    _question_cues(table, rows)
    sequences = {
        key: _sequence(own, cues[key[1]])
        for key, own in rows.groupby(["participant", "environment"], observed=True)
    }
    for key, sequence in list(sequences.items()):
        if np.isnan(sequence["position"].values).all():
            table.notes.append(f"Left out, with no cue ever opened: {' in '.join(key)}.")
            del sequences[key]
    if not sequences:
        raise InputError(f"{table.name}: every position is empty. Give the order of opening.")
    places = rows.groupby(list(keys), observed=True).indices
    first, cells = (
        [places[key][0] for key in sequences],
        pd.DataFrame(list(sequences), columns=list(keys)),
    )
    regression = Regression.of(cells, formulas, {n: x[first] for n, x in covariates.items()})
    return CueData(sequences, regression, table.source(columns=columns, by=by), truth)


def _searches(table: Table, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    unopened = values.is_blank(table, "position")
    position = values.whole_numbers(table, "position", skip=unopened)
    hidden_a, hidden_b = values.is_blank(table, "value_a"), values.is_blank(table, "value_b")
    a, b = values.binary(table, "value_a", hidden_a), values.binary(table, "value_b", hidden_b)
    correct = table.convert("correct", values.label_key)
    known = np.isin(correct, ("a", "b"))
    table.complain(~known, "correct", "is unknown", "Write a or b: the right option.")
    # Rows that were already faulted are kept out of the checks that would follow from it.
    unopened |= position < 0
    placed = rows["trial"].to_numpy() >= 0

    trial = values.group_numbers(*(rows[c].array for c in ("participant", "environment", "trial")))
    repeated = values.repeats(trial, rows["cue"].array.codes) & placed
    remedy = "Delete the repeated row, or if this is another day, name its column with --by."
    table.complain(repeated, "cue", "is repeated within its trial", remedy)
    table.complain(
        values.repeats(trial, position) & ~unopened & ~repeated & placed,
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
    a_is_right = correct == "a"
    table.complain(
        (a_is_right != values.per_group(np.where(known, a_is_right, np.nan), trial, "first"))
        & known
        & placed,
        "correct",
        "differs from the trial's other rows",
        "Give one right option per trial.",
    )
    table.complain(
        ~unopened & hidden_a & hidden_b,
        "position",
        "says the cue was opened, but both values are empty",
        "Fill in what was seen, or empty the position.",
    )
    table.stop_on_problems()
    if (unopened & ~(hidden_a & hidden_b)).any():
        table.notes.append("Some unopened cues have values. They count as unseen.")
    seen = ~unopened & ~hidden_a & ~hidden_b
    return {
        "position": pd.Series(position).mask(unopened).groupby(trial).rank().to_numpy(),
        "seen": seen,
        "differs": seen & (a != b),
        "valid": seen & (a != b) & (a == a_is_right),
    }


def _truth(table: Table, rows: pd.DataFrame) -> dict[tuple[str, str, str], float]:
    truth: dict[tuple[str, str, str], float] = {}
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
            known = rows.assign(rate=rate)[in_range].drop_duplicates(["environment", "cue"])
            truth |= {(r.environment, r.cue, quantity): r.rate for r in known.itertuples()}
    return truth


def _question_cues(table: Table, rows: pd.DataFrame) -> None:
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


def _sequence(rows: pd.DataFrame, cues: pd.Index) -> xr.Dataset:
    trials, trial = np.unique(rows["trial"], return_inverse=True)
    cue = cues.get_indexer(rows["cue"])
    variables = {}
    for name in ("position", "seen", "differs", "valid"):
        grid = np.full((len(trials), len(cues)), np.nan if name == "position" else False)
        grid[trial, cue] = rows[name]
        variables[name] = (("trial", "cue"), grid)
    return xr.Dataset(variables, {"trial": np.arange(1, len(trials) + 1), "cue": list(cues)})
