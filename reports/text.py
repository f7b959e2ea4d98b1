"""Numbers and lists as words."""

import math
import re
from collections.abc import Iterable, Mapping

import pandas as pd

SYMBOLS = {"gamma": "γ", "tau": "τ", "pi": "π", "epsilon": "ε", "epsilon0": "ε₀"}
UNINFORMED = "† marks an estimate that the data did not inform: it is hardly more than the prior."


def plain(sentence: str) -> str:
    """With parameters' names as a paper would print them."""
    return re.sub(r"\w+", lambda x: SYMBOLS.get(x[0], x[0].replace("_", " ")), sentence)


def parameter(name: str) -> str:
    """The same for one name. A cue's label in it is the user's, and stays as typed."""
    family, _, cue = name.partition("[")
    return f"preference for cue {cue[:-1]}" if family == "prior" and cue else plain(name)


def number(value: float, digits: int = 2) -> str:
    return "–" if math.isnan(value) else f"{round(value, digits) + 0:,.{digits}f}"


def interval(mean: float, lower: float, upper: float, digits: int = 2) -> str:
    if math.isnan(lower):
        return number(mean, digits)
    return f"{number(mean, digits)} [{number(lower, digits)}, {number(upper, digits)}]"


def numbers(values: pd.Series, digits: int = 2) -> pd.Series:
    return values.map(lambda value: number(value, digits))


def intervals(rows: pd.DataFrame, mean: str, digits: int = 2) -> pd.Series:
    ends = zip(rows[mean], rows["lower"], rows["upper"], strict=True)
    return pd.Series([interval(m, lower, upper, digits) for m, lower, upper in ends], rows.index)


def estimates(rows: pd.DataFrame, digits: int = 2) -> pd.Series:
    """With a dagger on those that are hardly more than the prior."""
    daggers = rows["informed"].fillna(True).map({True: "", False: " †"})
    return intervals(rows, "mean", digits) + daggers


def probability(value: float) -> str:
    return ">0.99" if value > 0.99 else "<0.01" if value < 0.01 else number(value)


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def people(amount: int) -> str:
    return count(amount, "person", "people")


def listed(items: Iterable[str], most: int = 12) -> str:
    words = list(items)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def priors(by_name: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {prior}" for name, prior in by_name.items())


def tally(labels: pd.Series) -> str:
    """`A for 3 and B for 1`"""
    return listed(f"{label} for {n:,}" for label, n in labels.value_counts().items())


def span(values: pd.Series) -> str:
    """`300`, or `300 to 800`."""
    return " to ".join(f"{x:,g}" for x in sorted({values.min(), values.max()}))


def digits(uncertainty: float) -> int:
    """The decimals that show a standard deviation's first two digits."""
    return int(min(max(1 - math.floor(math.log10(uncertainty)), 0), 8)) if uncertainty > 0 else 2


def bayes_factor(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value, digits(value))
