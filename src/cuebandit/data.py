"""DATA as the commands take it: a file, a frame, a public set's name, or nothing."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

from cuebandit.datasets.bandit import BanditData, read_bandit
from cuebandit.datasets.cue_search import CueData, read_cue_search
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.public import PUBLIC_SETS, PublicSet
from cuebandit.datasets.table import Input


def public_set(data: object, kind: str | None = None) -> PublicSet | None:
    public = PUBLIC_SETS.get(data) if isinstance(data, str) else None
    if public and kind not in (None, public.kind):
        command = "fit-human" if public.kind == "bandit" else public.kind
        raise InputError(f"{data} holds {public.kind} data. Run `cuebandit {command} {data}`.")
    return public


def bandit_data(
    data: Input | BanditData | None = None, *, seed: int = 0, **reading: Any
) -> BanditData:
    """Validated bandit data; with no `data`, the built-in simulated cohort.

    `reading` is any of `columns`, `horizon`, `arms`, `environments`, `by`, `formula`, `predictor`,
    `renumber`, `scored`, `rewards`, `rates` and `files`.
    """
    return _load("bandit", BanditData, read_bandit, data, seed, reading)


def cue_data(data: Input | CueData | None = None, *, seed: int = 0, **reading: Any) -> CueData:
    """Validated cue-search data; with no `data`, the built-in simulated cohort.

    `reading` is any of `columns`, `by`, `formula` and `predictor`.
    """
    return _load("cue-search", CueData, read_cue_search, data, seed, reading)


def _load[Data: (BanditData, CueData)](
    kind: str,
    validated: type[Data],
    read: Callable[..., Data],
    data: Input | Data | None,
    seed: int,
    reading: dict[str, Any],
) -> Data:
    if data is None or isinstance(data, validated):
        if given := [name for name, value in reading.items() if value]:
            raise InputError(
                f"The option {given[0]!r} says how to read a file or data frame, and none was "
                "given. Name one, or drop the option."
            )
        cohort = f"cuebandit.models.{kind.replace('-', '_')}.cohort"
        return data or import_module(cohort).built_in_cohort(seed)
    if public := public_set(data, kind):
        found = read(public.parse(public.fetch()), **public.options(reading))
        source = replace(found.source, name=public.name, citation=public.citation)
        return replace(found, source=source)
    return read(data, **reading)
