"""What a page is made of. The terminal, notebooks and HTML all show these."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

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

    @classmethod
    def of(cls, title: str, sections: Mapping[str, Iterable[Block]]) -> Self:
        """Without the lists that have nothing to say."""
        return cls(title, {name: [x for x in own if x != []] for name, own in sections.items()})

    def plots(self) -> Iterator[Plot]:
        return (b for blocks in self.sections.values() for b in blocks if isinstance(b, Plot))
