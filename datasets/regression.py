"""The design of a regression over cells: each term's columns, and whether it can be estimated."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.datasets.formulas import GAME, Formula, Term, terms_of, variables
from cuebandit.datasets.limits import MAX_GROUPS


@dataclass(frozen=True)
class Regression:
    """`frame` has a row per cell: its conditions, and the formulas' columns. Those are floats where
    they have a slope, and categories where each value is a group. A condition never has a slope,
    which would force its means onto a line."""

    participant: np.ndarray
    conditions: list[str]
    frame: pd.DataFrame
    formulas: Sequence[Formula]

    @classmethod
    def of(
        cls,
        cells: pd.DataFrame,
        formulas: Sequence[Formula] = (),
        columns: Mapping[str, np.ndarray] | None = None,
    ) -> "Regression":
        """`cells` is the participant and the conditions. `columns` have a value per cell."""
        frame = cells.drop(columns="participant").reset_index(drop=True)
        if GAME not in (columns or ()):  # its terms belong to a regression over games
            formulas = [
                replace(x, terms=tuple(t for t in terms_of([x]) if GAME not in t)) for x in formulas
            ]
        conditions, factors = list(frame), {name for own in formulas for name in own.factors}
        for name in variables(formulas):
            require_one_of("column in a formula", name, dict.fromkeys([*frame, *(columns or ())]))
            given = pd.Series({**cells, **(columns or {})}[name]).reset_index(drop=True)
            frame[name] = (
                given.astype(float)
                if name == GAME
                else _typed(given, name in factors or name in conditions)
            )
        found = cls(cells["participant"].to_numpy(object), conditions, frame, formulas)
        general = [own for own in formulas if not own.targets]
        found._require_estimable(terms_of(general))
        for target in {name for own in formulas for name in own.targets}:
            found._require_estimable(found.terms(*target.rpartition(".")[::2]))
        return found

    def group_sizes(self) -> dict[str, dict[str, int]]:
        """The people at each value of the factors that divide them."""
        people = self.frame[self.factors].astype(str).groupby(self.participant)
        between = (name for name in self.factors if people[name].nunique().max() == 1)
        return {name: people[name].first().value_counts(sort=False).to_dict() for name in between}

    @cached_property
    def factors(self) -> list[str]:
        return [name for name in variables(self.formulas) if self.frame[name].dtype == "category"]

    @cached_property
    def slopes(self) -> list[str]:
        return [name for name in variables(self.formulas) if name not in self.factors]

    def terms(self, model: str, parameter: str) -> list[Term]:
        return terms_of([own for own in self.formulas if own.covers(model, parameter)])

    def require_targets(self, parameters: Mapping[str, Collection[str]]) -> None:
        """`parameters` are each model's that can be pooled."""
        names = {n for own in parameters.values() for x in own for n in (x, x.partition("[")[0])}
        full = {f"{model}.{name}" for model, own in parameters.items() for name in own}
        for target in (name for own in self.formulas for name in own.targets):
            if target not in full:
                require_one_of("fitted parameter in --formula", target, sorted(names))

    def baseline(self, terms: Sequence[Term], at: pd.DataFrame) -> np.ndarray:
        """Which typical value each row has. Conditions that the terms leave out keep their own."""
        left = [name for name in self.conditions if (name,) not in terms]
        return place(self.frame[left], at[left])

    def columns(self, terms: Sequence[Term], at: pd.DataFrame) -> np.ndarray:
        """(row, coefficient). They are centred, so each term is an average over the others."""

        def crossed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            return (left[:, :, None] * right[:, None]).reshape(len(at), -1)

        blocks = (reduce(crossed, (self._coded(name, at[name]) for name in x)) for x in terms)
        return np.hstack([np.zeros((len(at), 0)), *blocks])

    def _coded(self, name: str, given: pd.Series) -> np.ndarray:
        """A number in standard deviations. Groups as orthonormal contrasts, under which a prior
        treats them all alike."""
        own = self.frame[name]
        if name in self.slopes:
            return ((given - own.mean()) / own.std()).to_numpy()[:, None]
        levels = own.cat.categories
        contrasts = np.linalg.qr(np.eye(len(levels))[:, 1:] - 1 / len(levels))[0]
        return contrasts[levels.get_indexer(given)] - contrasts[own.cat.codes].mean(axis=0)

    def _require_estimable(self, terms: Sequence[Term]) -> None:
        people, baseline = pd.Series(self.participant), self.baseline(terms, self.frame)
        design = np.eye(baseline.max() + 1)[baseline]
        for term in terms:
            label, groups = ":".join(term), [name for name in term if name in self.factors]
            if len(term) == 1:
                _require_varied(self.frame[label])
            if groups and people.nunique() > 1:
                sizes = people.groupby([self.frame[name] for name in groups]).nunique()
                if sizes.min() == 1:
                    alone = zip(groups, np.atleast_1d(sizes.idxmin()), strict=True)
                    raise InputError(
                        f"The term {label}: only one person has "
                        + " and ".join(f"{name} {str(level)!r}" for name, level in alone)
                        + ", which is no group. Correct the label, or merge it with another."
                    )
            design = np.hstack([design, self.columns([term], self.frame)])
            if np.linalg.matrix_rank(design.T @ design, hermitian=True) < design.shape[1]:
                raise InputError(f"The term {label} {self._overlap(term, terms)}")

    def _overlap(self, term: Term, terms: Sequence[Term]) -> str:
        if len(term) > 1:
            return "can't be estimated: the data lack some of its combinations. Use + for * there."
        others = [name for name in self.conditions if self.frame[name].nunique() > 1]
        others += [name for (name,) in terms[: terms.index(term)]]
        others = [name for name in dict.fromkeys(others) if name != term[0]]
        alike = [x for x in others if self.frame.groupby(x)[term[0]].nunique().max() == 1]
        return (
            f"does not differ apart from {' and '.join(alike[:1] or others)}, so its effect can't "
            "be told from that. Name only one of them."
        )


def place(known: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    """Each wanted row's number among the distinct known ones, or −1."""
    if known.columns.empty:
        return np.zeros(len(wanted), int)
    distinct = pd.MultiIndex.from_frame(known.drop_duplicates())
    return distinct.get_indexer(pd.MultiIndex.from_frame(wanted))


def _typed(given: pd.Series, is_factor: bool) -> pd.Series:
    """Two numbers make two groups, since a slope through them says no more."""
    if given.dtype.kind not in "iuf":
        return given.astype(
            pd.CategoricalDtype(sorted(map(str, given.unique()), key=values.level_order))
        )
    if is_factor or given.nunique() <= 2:
        return given.astype("category").cat.rename_categories(lambda x: f"{x:.15g}")
    return given.astype(float)


def _require_varied(column: pd.Series) -> None:
    count, name, example = column.nunique(), column.name, column.iloc[0]
    if count < 2:
        raise InputError(f"The term {name} does not differ: it is always {example!r}. Drop it.")
    if column.dtype == "category" and count > MAX_GROUPS:
        raise InputError(
            f"The term {name}: {count:,} groups, such as {example!r}, is past the limit of "
            f"{MAX_GROUPS}. Merge some, or give a plain number."
        )
