"""What files' names say: who played, and perhaps on which day."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cuebandit.datasets.errors import InputError

EXAMPLE = "'{participant}_{day}'"
OCCASION = re.compile(r"(?<![a-z])(day|ses|sess|session|run|visit|week|block)[-_ ]?\d+", re.I)


def file_ids(files: Sequence[Path]) -> list[str]:
    """The files' names, or their folders' where every file has the same name."""
    folders = [os.path.abspath(file.parent) for file in files]
    if len({file.stem for file in files}) > 1 or len(set(folders)) == 1:
        return [file.stem for file in files]
    shared = os.path.commonpath(folders)
    return [Path(folder).relative_to(shared).as_posix() for folder in folders]


def fields(pattern: str, file: Path) -> dict[str, str]:
    """The parts of the name that a pattern such as `{participant}_{day}` picks out."""
    bare = re.sub(rf"{re.escape(file.suffix)}(\.gz)?$", "", pattern)
    parts = re.split(r"\{([^{}]+)\}", bare)
    literals, names = parts[::2], parts[1::2]
    if not 0 < len(set(names)) == len(names) <= 6 or not all(literals[1:-1]):
        raise InputError(
            f"--files {pattern}: give up to 6 different fields in braces, with something between "
            f"them, as in {EXAMPLE}."
        )
    name = "/".join(Path(os.path.abspath(file)).with_suffix("").parts[-1 - bare.count("/") :])
    short, long = (
        re.fullmatch(field.join(map(re.escape, literals)), name) for field in ("(.+?)", "(.+)")
    )
    if not short or not long or short.groups() != long.groups():
        fault = "fits it in more than one way" if short else "doesn't fit it"
        raise InputError(
            f"{file}: the name is {name!r}, and --files {pattern} {fault}. Spell out the parts "
            "that every name shares, or rename the file."
        )
    return dict(zip(names, short.groups(), strict=True))


def question_ids(ids: Sequence[str]) -> None:
    """Names that cross a person with a day are not each a person."""
    halves = [re.split(r"[-_ /](?=[^-_ /]*$)", name) for name in ids]
    crossed = all(len(x) == 2 for x in halves) and all(
        1 < len(set(half)) < len(ids) for half in zip(*halves, strict=True)
    )
    if (ids and crossed) or len({OCCASION.sub("", name) for name in ids}) < len(ids):
        raise InputError(
            f"Files such as {ids[0]!r} and {ids[1]!r} may be one participant on two occasions. If "
            f"so, describe the names, as in --files {EXAMPLE}. If each file is another person, "
            "give --columns participant= (nothing after the =)."
        )
