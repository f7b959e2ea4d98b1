"""Command-line options, and their text turned into Python arguments."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cuebandit.datasets.errors import InputError

READING = "Reading the data"

Data = Annotated[
    list[str] | None,
    Argument(help="Files, a folder or a public set. Without it, a simulated cohort."),
]
Out = Annotated[Path | None, Option(help="The result folder. By default, one under results/.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same tables.")]
NoReport = Annotated[bool, Option("--no-report", help="Write tables and posteriors, but no pages.")]
Models = Annotated[
    str,
    Option(help="all that apply, paper for its six, or names and .py files with commas between."),
]
Method = Annotated[
    str, Option(help="auto: exact where that reaches, else the fastest sampler. Or exact, or nuts.")
]
Untried = Annotated[float | None, Option(help="Hold the success rate of an untried arm at this.")]
Priors = Annotated[
    list[str] | None,
    Option(help="Change a prior, 'wsls.gamma=beta(2,2)', or hold a parameter, wsls.gamma=0.9."),
]
Environments = Annotated[
    list[str] | None, Option(help="An environment's Beta distribution of reward rates: hard=1,3.")
]
Predictor = Annotated[
    list[str] | None, Option(help="A column with each person's group or number, for a pooled fit.")
]
Formula = Annotated[
    list[str] | None,
    Option(help="A regression in a pooled fit: 'gain_rate ~ group * visit + age'."),
]
Horizons = Annotated[str, Option(help="Trials per game, with commas between.")]
ArmCount = Annotated[int, Option(help="The number of arms.")]
Columns = Annotated[
    list[str] | None, Option(help="Columns by role: game=s,choice=key.", rich_help_panel=READING)
]
Horizon = Annotated[
    str | None,
    Option(
        help="Trials per game, 'game' for each one's own length, or 'none' if people didn't know.",
        rich_help_panel=READING,
    ),
]
Arms = Annotated[str | None, Option(help="Every arm's label: left,right.", rich_help_panel=READING)]
By = Annotated[
    list[str] | None, Option(help="A column of your own conditions.", rich_help_panel=READING)
]
Renumber = Annotated[
    bool,
    Option("--renumber", help="Count only rows with a choice as trials.", rich_help_panel=READING),
]
Scored = Annotated[
    list[str] | None,
    Option(help="Which trials are scored: 'trial > 4'. All teach.", rich_help_panel=READING),
]
Rewards = Annotated[
    str | None, Option(help="points or binary, if the data leave doubt.", rich_help_panel=READING)
]
Rates = Annotated[
    str | None,
    Option(help="fixed or changing within a game. By default, inferred.", rich_help_panel=READING),
]
Files = Annotated[
    str | None,
    Option(help="What the files' names say: '{participant}_{day}'.", rich_help_panel=READING),
]


def data(given: list[str] | None) -> str | list[str] | None:
    return given[0] if given and len(given) == 1 else given or None


def items(text: str | None) -> list[str]:
    return [item.strip() for item in text.split(",")] if text else []


def by_key[T](option: str, given: Iterable[tuple[str, T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for key, value in given:
        if found.setdefault(key, value) != value:
            raise InputError(f"{option} gives {key!r} two different values. Keep one.")
    return found


def pairs(option: str, texts: list[str] | None, example: str) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{option} {text}: write it as {example}.")
    given = (text.split("=", 1) for text in texts or ())
    return by_key(option, ((key.strip(), value.strip()) for key, value in given))


def numbers[T](option: str, text: str, kind: type[T]) -> list[T]:
    try:
        return [kind(item) for item in items(text)]  # type: ignore[call-arg]
    except ValueError:
        whole = "whole " if kind is int else ""
        raise InputError(f"{option} {text}: give {whole}numbers, with commas between.") from None


def assigned(option: str, text: str | None, example: str) -> dict[str, float]:
    """From `a=1,b=2`."""
    given = pairs(option, items(text), example)
    return {name: numbers(option, x or "nan", float)[0] for name, x in given.items()}


def settings(option: str, text: str | None) -> dict[str, float | None]:
    """From `a=1,b`: a value for each name that has one."""
    given = (item.partition("=") for item in items(text))
    values = ((n.strip(), numbers(option, x, float)[0] if x else None) for n, _, x in given)
    return by_key(option, values)


def environments(texts: list[str] | None) -> dict[str, tuple[float, ...]]:
    given = pairs("--environment", texts, "hard=1,3 (unknown=1,1 if there is no such column)")
    return {name: tuple(numbers("--environment", shape, float)) for name, shape in given.items()}


def reading(
    columns: list[str] | None,
    by: list[str] | None,
    horizon: str | None = None,
    arms: str | None = None,
    environment: list[str] | None = None,
    predictor: list[str] | None = None,
    renumber: bool = False,
    scored: list[str] | None = None,
    rewards: str | None = None,
    rates: str | None = None,
    files: str | None = None,
    formula: list[str] | None = None,
) -> dict[str, Any]:
    roles = [role for text in columns or () for role in items(text)]
    given = {
        "columns": pairs("--columns", roles, "role=column, such as game=s"),
        "by": [name for text in by or () for name in items(text)],
        "horizon": horizon,
        "arms": items(arms),
        "environments": environments(environment),
        "predictor": predictor,
        "formula": formula,
        "renumber": renumber,
        "scored": scored,
        "rewards": rewards,
        "rates": rates,
        "files": files,
    }
    return {name: value for name, value in given.items() if value}


def design(environment: list[str] | None, horizons: str | None, arms: int | None) -> dict[str, Any]:
    """The fields that were given. Environments are the paper's by name, or `name=a,b`."""
    from cuebandit.datasets.bandit import ENVIRONMENTS

    each = (
        {x: ENVIRONMENTS[x]} if x in ENVIRONMENTS else environments([x]) for x in environment or ()
    )
    shapes = by_key("--environment", (pair for one in each for pair in one.items()))
    lengths = tuple(numbers("--horizons", horizons, int)) if horizons else None
    given = {"environments": shapes or None, "horizons": lengths, "arms": arms}
    return {name: value for name, value in given.items() if value is not None}


def priors(texts: list[str] | None) -> dict[str, Any]:
    from cuebandit.cli.priors import EXAMPLE, prior

    return {key: prior(key, text) for key, text in pairs("--prior", texts, EXAMPLE).items()}
