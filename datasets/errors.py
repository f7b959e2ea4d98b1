"""The one exception that means "the input needs mending", as opposed to a bug."""

from collections.abc import Collection


class InputError(ValueError):
    """Problems with data or options. Each names its cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        more = " There are other problems too: `cuebandit check` lists them all."
        return self.problems[0] + (more if len(self.problems) > 1 else "")


def require_one_of(what: str, value: object, options: Collection[str]) -> None:
    if value not in options:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(options)}.")


def require_between(what: str, value: float, lower: float, upper: float) -> None:
    if not lower <= value <= upper:
        raise InputError(f"{what} is {value}. Give a value from {lower:,} to {upper:,}.")
