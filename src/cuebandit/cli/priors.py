"""A prior as it is typed: `0.3`, `10,0` or `normal(0,1)`."""

import inspect
import re
from dataclasses import replace
from typing import Any

from pymc.distributions import continuous

from cuebandit.cli.options import numbers
from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.priors import Beta, Distribution, OneOf, Uniform, as_prior

EXAMPLE = "model.parameter=0.3, or a distribution such as normal(0,1), beta(2,2) or oneof(1,2,3)"
UNUSUAL = {"Flat", "HalfFlat", "Interpolated", "PolyaGamma"}
OURS: dict[str, Any] = {"uniform": Uniform, "beta": Beta, "oneof": lambda *values: OneOf(values)}
OF_PYMC = {name.lower(): name for name in continuous.__all__ if name not in UNUSUAL}


def prior(key: str, text: str) -> Any:
    """A distribution's numbers are in the order of PyMC's arguments."""
    match = re.fullmatch(r"([a-z_ -]+?)\s*\((.+)\)", text.lower())
    values = numbers(f"--prior {key}", match[2] if match else text, float)
    if not values:
        raise InputError(f"--prior {key}: write it as {EXAMPLE}.")
    if not match:
        return values[0] if len(values) == 1 else values
    family = re.sub(r"[_ -]", "", match[1])
    require_one_of("distribution", family, sorted(OF_PYMC | OURS))
    try:
        if family in OURS:
            if family != "oneof" and len(values) not in ((2, 4) if family == "beta" else (2,)):
                raise TypeError("the wrong number of values")
            return OURS[family](*values)
        dist = getattr(continuous, OF_PYMC[family]).dist
        names = [name for name in inspect.signature(dist).parameters if name != "tau"][
            : len(values)
        ]
        found = as_prior(dist(**dict(zip(names, values, strict=True))))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"--prior {key}={text}: the numbers don't fit it. Write it as {EXAMPLE}."
        ) from error
    assert isinstance(found, Distribution)
    shown = ", ".join(f"{name}={value:g}" for name, value in zip(names, values, strict=True))
    return replace(found, text=f"{OF_PYMC[family]}({shown})")
