"""How useful a cue is, given its validity v and discriminability d. A measure is one function."""

from collections.abc import Sequence

import numpy as np
import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.own import run_file
from cuebandit.models.symbolic import Expression, Tensor, evaluate

type Measures = dict[str, Expression]


def validity(v: Tensor, d: Tensor) -> Tensor:
    return v


def discriminability(v: Tensor, d: Tensor) -> Tensor:
    return d


def additive(v: Tensor, d: Tensor) -> Tensor:
    return (v + d) / 2


def success_rate(v: Tensor, d: Tensor) -> Tensor:
    return d * v + (1 - d) / 2


def information_gain(v: Tensor, d: Tensor) -> Tensor:
    return d * (1 + v * pt.log2(v) + (1 - v) * pt.log2(1 - v))


def probability_gain(v: Tensor, d: Tensor) -> Tensor:
    return d * (pt.maximum(v, 1 - v) - 0.5)


def impact(v: Tensor, d: Tensor) -> Tensor:
    """With two equally likely options this is probability gain under another name."""
    return d * abs(v - 0.5)


def diagnosticity(v: Tensor, d: Tensor) -> Tensor:
    return d * pt.maximum(v / (1 - v), (1 - v) / v) + 1 - d


MEASURES: Measures = {
    measure.__name__: measure
    for measure in (
        validity,
        discriminability,
        additive,
        success_rate,
        information_gain,
        probability_gain,
        impact,
        diagnosticity,
    )
}


def choose_measures(wanted: str | Expression | Sequence[str | Expression] = "paper") -> Measures:
    """`paper`, names, functions of (v, d), or `.py` files of such functions."""
    if isinstance(wanted, str):
        wanted = [name.strip() for name in wanted.split(",")]
    chosen: Measures = {}
    for entry in [wanted] if callable(wanted) else wanted:
        for measure in _resolve(entry):
            _check(measure)
            if chosen.setdefault(measure.__name__, measure) is not measure:
                raise InputError(f"Two measures are named {measure.__name__!r}. Rename one.")
    return chosen


def _resolve(entry: str | Expression) -> list[Expression]:
    if callable(entry):
        return [entry]
    if entry.endswith(".py"):
        own = [
            f
            for name, f in run_file(entry).items()
            if getattr(f, "__module__", "") == "own" and not name.startswith("_")
        ]
        if not own:
            raise InputError(f"{entry} defines no measure. Add a function of (v, d).")
        return own
    require_one_of("measure", entry, ["paper", *MEASURES, "a .py file of your own"])
    return list(MEASURES.values()) if entry == "paper" else [MEASURES[entry]]


def _check(measure: Expression) -> None:
    name = getattr(measure, "__name__", repr(measure))
    if not name.isidentifier():
        raise InputError(f"Measure {name} has no name. Write it with `def`.")
    v, d = np.meshgrid(*[np.linspace(0.001, 0.999, 20)] * 2)
    try:
        with np.errstate(all="ignore"):
            value = evaluate(measure, {"v": v, "d": d})
    except Exception as error:
        raise InputError(
            f"Measure {name} fails to run ({type(error).__name__}: {error}). Make it a function "
            "of (v, d), in arithmetic and pytensor.tensor functions."
        ) from error
    if value.shape != v.shape or np.isnan(value).any():
        raise InputError(f"Measure {name} must give a number for every v and d between 0 and 1.")
