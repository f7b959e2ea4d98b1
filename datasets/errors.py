"""The one exception that means "the input needs mending", as opposed to a bug."""

import re
from collections.abc import Collection

CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters spelled out, since a terminal would obey them."""
    return CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


class InputError(ValueError):
    """Problems with data or options. Each names its cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        self.problems = tuple(map(printable, problems))
        super().__init__(*self.problems)

    def __str__(self) -> str:
        more = " There are other problems too: `cuebandit check` lists them all."
        return self.problems[0] + (more if len(self.problems) > 1 else "")


def require_one_of(what: str, value: object, options: Collection[str]) -> None:
    if value not in options:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(options)}.")


def require_between(what: str, value: float, lower: float, upper: float) -> None:
    if not lower <= value <= upper:
        raise InputError(f"{what} is {value}. Give a value from {lower:,} to {upper:,}.")
