"""Where data came from, and how it was understood."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

SIMULATED = "simulated"


@dataclass(frozen=True)
class Source:
    name: str
    checksum: str
    simulated: bool = False
    citation: str = ""
    notes: list[str] = field(default_factory=list)
    options: dict[str, object] = field(default_factory=dict)  # those given for reading

    @property
    def attrs(self) -> dict[str, object]:
        """For NetCDF files, which take only plain values."""
        return {"data": self.name, "simulated": int(self.simulated)}

    @classmethod
    def of_simulation(cls, name: str, *recipe: object) -> "Source":
        return cls(f"{SIMULATED}-{name}", hashlib.sha256(repr(recipe).encode()).hexdigest(), True)


def simulated_ids(people: int) -> list[str]:
    """Ids that keep saying "simulated" wherever a row or a file travels."""
    return [f"{SIMULATED}-{number:0{len(str(people))}}" for number in range(1, people + 1)]


def cell_labels(cells: "pd.DataFrame") -> list[str]:
    return [" / ".join(map(str, cell)) for cell in cells.itertuples(index=False)]


def condition_labels(keys: "pd.DataFrame", study: "pd.DataFrame | None" = None) -> list[str]:
    """A label for each row, from the columns that vary among them, or in the whole `study`. A bare
    number gets its column's name."""
    varying = (keys if study is None else study)[list(keys)].nunique() > 1
    parts = [
        [f"{name} {x}" if re.fullmatch(r"[-\d.]+", x) else x for x in map(str, keys[name])]
        for name in varying.index[varying]
    ]
    return [", ".join(row) for row in zip(*parts, strict=True)] or [""] * len(keys)
