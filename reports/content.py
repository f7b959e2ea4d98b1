"""What a page is made of. The terminal, notebooks and HTML all show these."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Table:
    """Finished text."""

    title: str
    rows: pd.DataFrame
    note: str = ""
    links: dict[str, str] = field(default_factory=dict)  # for the first column
    folded: bool = False


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when it is wanted."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class Games:
    """Games drawn out. Each is a label, its horizon, and SVG paths by kind of mark."""

    title: str
    arms: list[str]
    games: list[tuple[str, int, dict[str, str]]]


type Block = str | list[str] | Table | Plot | Games  # a paragraph, a bulleted list, …


@dataclass(frozen=True)
class Page:
    title: str
    sections: dict[str, Sequence[Block]]

    def plots(self) -> Iterator[Plot]:
        return (b for blocks in self.sections.values() for b in blocks if isinstance(b, Plot))
