"""Which column plays which role."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cuebandit.datasets.errors import InputError, require_one_of

ALIASES = {
    "participant": ("participant_id", "subjID", "subject", "subject_id", "subj", "subj_idx", "ppt"),
    "game": ("block", "problem"),
    "choice": ("response",),
    "reward": ("outcome", "feedback", "gain"),
    "forgone": ("foregone",),
}


def simplify(header: str) -> str:
    """A header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


@dataclass(frozen=True)
class Layout:
    """The roles that a kind of data has, and the columns that the user named for them."""

    required: tuple[str, ...]
    optional: tuple[str, ...]
    named: Mapping[str, str] = field(default_factory=dict)
    extra: tuple[str, ...] = ()
    watched: Mapping[str, str] = field(default_factory=dict)  # columns that may have a role too

    def __post_init__(self) -> None:
        for role in self.named:
            require_one_of("role in --columns", role, self.required + self.optional)

    @property
    def roles(self) -> tuple[str, ...]:
        return self.required + self.optional + self.extra + tuple(self.watched)

    def spellings(self, role: str) -> set[str]:
        if role in self.named:
            return {simplify(self.named[role])} - {""}
        if role in self.extra or role in self.watched:
            return {simplify(self.watched.get(role, role))}
        taken = {simplify(name) for name in (*self.named.values(), *self.extra)}
        return {simplify(name) for name in (role, *ALIASES.get(role, ()))} - taken

    def has(self, role: str, headers: Sequence[str]) -> bool:
        return not self.spellings(role).isdisjoint(map(simplify, headers))

    def recognised(self, headers: Sequence[str]) -> int:
        """How many roles a row would fill if it were the header."""
        names = {name for name in map(simplify, headers) if not name.isdecimal()}
        return sum(bool(self.spellings(role) & names) for role in self.roles)

    def is_positional(self, row: Sequence[str]) -> bool:
        """Whether columns were named by number, and the row likeliest to be a header is not one."""
        counted = list(row) == [str(i) for i in range(len(row))]  # pandas writes such headers
        return "".join(self.named.values()).isdecimal() and not (counted or self.recognised(row))

    def locate(self, headers: Sequence[str], file: str, excused: Sequence[str]) -> dict[str, int]:
        """The position of each role's column. `excused` roles may be absent."""
        named = {**self.named, **self.watched}
        needed = {*self.required, *self.extra, *(role for role, name in named.items() if name)}
        present = ", ".join(repr(header) for header in headers[:30] if header)
        positions, problems = {}, []
        for role in self.roles:
            found = [i for i, name in enumerate(headers) if simplify(name) in self.spellings(role)]
            literal = [i for i in found if headers[i] == named.get(role)]
            if role == "reward" and not literal and not self.has("loss", headers):
                literal = [i for i in found if simplify(headers[i]) != "gain"]  # a last resort
            found = literal or found
            if len(found) == 1:
                positions[role] = found[0]
            elif found:
                names = " and ".join(repr(headers[i]) for i in found)
                problems.append(
                    f"{file}: {names} could each be the {role} column. Which is it? "
                    f"Say so with --columns {role}=NAME, or rename one."
                )
            elif role in needed and role not in excused:
                nameable = role in self.required + self.optional
                hint = f", or name it with --columns {role}=NAME" if nameable else ""
                problems.append(
                    f"{file}: no {named.get(role, role)!r} column among {present}. Add it{hint}."
                )
        if problems and not positions and any(simplify(name).isdecimal() for name in headers):
            example = ",".join(f"{role}={i}" for i, role in enumerate(self.required, start=1))
            raise InputError(
                f"{file}: there is no header, only data such as {present}. Add a row of column "
                f"names, or give the columns' numbers, counted from 1, as in --columns {example}."
            )
        if problems:
            raise InputError(*problems)
        return positions
