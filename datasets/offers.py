"""Which arms could be chosen on each trial."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.limits import MAX_ARMS
from cuebandit.datasets.table import Table

SLOTS = tuple(f"offered{i}" for i in range(MAX_ARMS + 1))  # a column for each arm on offer
ROLES = ("offered", *SLOTS)


def name_slots(named: Mapping[str, str]) -> dict[str, str]:
    """`offered=left+right` is `offered1=left,offered2=right`. Naming any ignores the rest."""
    if "offered" not in named:
        return dict(named)
    columns = named["offered"].split("+")
    if len(columns) > MAX_ARMS:
        raise InputError(f"--columns offered: name at most {MAX_ARMS} columns.")
    slots = dict(zip(SLOTS[1:], columns, strict=False)) if columns[1:] else {"offered": columns[0]}
    return {**named, **dict.fromkeys(ROLES, ""), **slots}


def _split(text: str, known: Collection[str]) -> list[str]:
    """`12`, `AB`, `1 2` or `A|B`, unless it is itself the `known` label of one arm."""
    text = re.sub(r"^(\d+)\.0$", r"\1", text)
    for separator in (r"[|,;+/]", r"[\s_-]"):
        if text.casefold() in known:
            return [text]
        if len(parts := re.split(separator, text)) > 1:
            return [label for part in parts if (label := part.strip(" []()'\""))]
    return list(text) if all(len(label) == 1 for label in known) else [text]


def _chosen(table: Table, missed: np.ndarray) -> pd.Categorical:
    return values.labels(table, "choice", skip=missed)


def _listed(table: Table, role: str, known: Sequence[str]) -> list[list[str]]:
    """The arms that each of a column's distinct values names."""
    folded = {label.casefold() for label in known}
    return [
        [] if x.casefold() in values.BLANKS else _split(x, folded) if role == "offered" else [x]
        for x in table.text[role].array.categories
    ]


def offered_arms(table: Table, missed: np.ndarray) -> list[str] | None:
    """Every arm that was offered or chosen, if the data say what was offered."""
    if not (roles := [role for role in ROLES if role in table]):
        return None
    chosen = list(_chosen(table, missed).categories)
    named = (label for role in roles for labels in _listed(table, role, chosen) for label in labels)
    spelled = {values.label_key(label): label for label in (*named, *chosen)}
    arms = sorted(spelled.values(), key=values.natural_order)
    if not 2 <= len(arms) <= MAX_ARMS:
        raise InputError(
            f"{table.name}: the choices and offers name {len(arms):,} arms "
            f"({', '.join(arms[:10])}), and the limits are 2 to {MAX_ARMS}. Write the offers with "
            "the choices' labels, as in A|B, or ignore them with --columns offered=."
        )
    if unchosen := [arm for arm in arms if arm not in chosen]:
        table.notes.append(f"Offered but never chosen: {', '.join(unchosen)}.")
    return arms


def read_offers(table: Table, choice: pd.Categorical) -> np.ndarray | None:
    """Arm × row, or None if every arm is always on offer."""
    if not (roles := [role for role in ROLES if role in table]):
        return None
    arms, answered = list(choice.categories), choice.codes >= 0
    keys = [values.label_key(arm) for arm in arms]
    offered = np.zeros((len(arms), len(choice)), bool)
    for role in roles:
        listed = [set(map(values.label_key, labels)) for labels in _listed(table, role, arms)]
        codes = table.text[role].array.codes
        offered |= np.array([[key in labels for labels in listed] for key in keys])[:, codes]
        unknown = np.array([not labels <= set(keys) for labels in listed])[codes]
        table.complain(unknown & answered, role, "is not among --arms", "Correct one of the two.")
    table.complain(
        ~offered[choice.codes, np.arange(len(choice))] & answered,
        "choice",
        "is not among the arms on offer",
        "Give both the same labels. If the choice is a place within a pair, name the pair as the "
        "game instead, with --columns game=NAME,offered=.",
    )
    return None if offered[:, answered].all() else offered


def require_two(table: Table, shown: np.ndarray, options: np.ndarray) -> None:
    """A forgone outcome is "the other arm's" only where there were two."""
    table.complain(
        shown & (options != 2),
        "forgone",
        "could be any other arm's, since there weren't exactly two on offer",
        "Name the arms on offer with --columns offered=NAME, or ignore it with forgone=.",
    )


def question_offers(table: Table, missed: np.ndarray) -> None:
    """An unused column, or two, may list the arms among which each choice was made."""
    choice = _chosen(table, missed)[~missed]
    if not 2 < len(choice.categories) <= MAX_ARMS:
        return
    arms = [label.casefold() for label in choice.categories]
    found = []
    singles: dict[str, np.ndarray] = {}
    for name, column in table.unused.items():
        other = column.array[~missed].remove_unused_categories()
        if not 1 < len(other.categories) <= 4**MAX_ARMS:
            continue
        listed = [set(_split(text.casefold(), arms)) for text in other.categories]
        holds = np.array([[arm in labels for arm in arms] for labels in listed])
        sizes, held = holds.sum(1), holds[other.codes, choice.codes]
        if held.all() and np.median(sizes) >= 2 and sizes.min() < len(arms):
            found.append(name)
        elif (sizes == 1).all() and not held.all() and len(singles) < MAX_ARMS:
            singles[name] = held
    if len(choice) >= 10 * len(arms):  # or two columns might hold every choice by chance
        found += [f"{a}+{b}" for a, b in combinations(singles, 2) if all(singles[a] ^ singles[b])]
    if found:
        table.problems.append(
            f"{table.name}: every choice is one of the arms named in {found[0]!r}, which is not "
            f"used. If only those were on offer, give --columns offered={found[0]}. If all "
            f"{len(arms)} always were, give --columns offered= (nothing after the =)."
        )
