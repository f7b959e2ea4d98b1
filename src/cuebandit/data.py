"""DATA as the commands take it: a file, a frame, a public set's name, or nothing."""

from dataclasses import replace
from typing import Any

from cuebandit.datasets.bandit import BanditData, read_bandit
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.public import PUBLIC_SETS, PublicSet
from cuebandit.datasets.table import Input


def public_set(data: object, kind: str | None = None) -> PublicSet | None:
    public = PUBLIC_SETS.get(data) if isinstance(data, str) else None
    if public and kind not in (None, public.kind):
        command = "fit-human" if public.kind == "bandit" else public.kind
        raise InputError(f"{data} holds {public.kind} data. Run `cuebandit {command} {data}`.")
    return public


def refuse_reading_options(options: dict[str, Any]) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(
            f"The option {given[0]!r} says how to read a file or data frame, and none was given. "
            "Name one, or drop the option."
        )


def bandit_data(
    data: Input | BanditData | None = None, *, seed: int = 0, **reading: Any
) -> BanditData:
    """Validated bandit data; with no `data`, the built-in simulated cohort.

    `reading` is any of `columns`, `horizon`, `arms`, `environments`, `by` and `predictor`.
    """
    if isinstance(data, BanditData):
        refuse_reading_options(reading)
        return data
    if data is None:
        from cuebandit.models.bandit.cohort import built_in_cohort

        refuse_reading_options(reading)
        return built_in_cohort(seed)
    if public := public_set(data, "bandit"):
        read = read_bandit(public.parse(public.fetch()), **reading)
        return replace(
            read, source=replace(read.source, name=public.name, citation=public.citation)
        )
    return read_bandit(data, **reading)
