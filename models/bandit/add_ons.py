"""Mechanisms that can be added to a model by name, as in `dual_rate+lapse+bias`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, Signature
from typing import Any

import pytensor.tensor as pt

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.bandit import perseveration
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import BIAS, LAPSE, STICKINESS, evenly, lapse_among, start_value
from cuebandit.models.priors import Uniform
from cuebandit.models.symbolic import Expression, Tensor, Values, arguments, call


def with_add_ons(model: Heuristic, names: Sequence[str]) -> Heuristic:
    for name in names:
        require_one_of("add-on", name, ADD_ONS)
    for name in sorted(names, key=list(ADD_ONS).index):
        model = ADD_ONS[name](model)
    label = " + ".join([model.label or model.name, *names])
    return replace(model, name="+".join([model.name, *names]), label=label)


def _opposite(model: Heuristic) -> Heuristic:
    if not model.learn or not {"seen", "outcome"} <= set(arguments(model.learn)):
        raise InputError(f"{model.name} learns nothing that an opposite update could change.")
    inner = model.learn

    def learn(values: Values) -> Values:
        seen, mirrored = values["seen"], 2 * values["mirror"] - values["reward"]
        imagined = values["offered"] * (1 - seen)
        outcome = seen * values["outcome"] + imagined * mirrored
        return call(inner, {**values, "seen": seen + imagined, "outcome": outcome})

    about = (
        "Other arms learn as if they had paid the opposite, reflected about mirror.",
        "An arm on offer that showed no outcome learns from the outcome 2 × mirror − r.",
    )
    learning = _naming(learn, inner, "mirror", "reward", "offered")
    return _extended(model, {"mirror": start_value}, about, learn=learning)


def _trace(model: Heuristic) -> Heuristic:
    inner, first = model.learn or (lambda: {}), model.start or {}

    def start(values: Values) -> Values:
        return {**(call(first, values) if callable(first) else first), "trace": 0}

    def learn(values: Values) -> Values:
        return call(inner, values) | dict(call(perseveration.learn, values))

    if "stickiness" in model.priors:  # a trace with a rate of 1 is just that
        model = model.with_priors(stickiness=0)
    return _extended(
        model,
        {"trace_rate": Uniform(0, 1), "trace_weight": STICKINESS},
        (
            "It follows a trace of its own choices (trace_rate, trace_weight).",
            "P is then multiplied by exp(trace_weight × trace) and rescaled, where trace begins at "
            "0, and trace ← trace + trace_rate × (chosen − trace).",
        ),
        start=_naming(start, first),
        learn=_naming(learn, inner, *arguments(perseveration.learn)),
        probability=_tilted(model, lambda trace, trace_weight: trace_weight * trace),
    )


def _bias(model: Heuristic) -> Heuristic:
    probability = _tilted(model, lambda bias: bias)
    about = "It favours some arms (bias).", "P is then multiplied by exp(bias) and rescaled."
    return _extended(model, {"bias": BIAS}, about, probability=probability)


def _lapse(model: Heuristic) -> Heuristic:
    def probability(values: Values) -> Tensor:
        return lapse_among(call(model.probability, values), values["lapse"], values["offered"])

    named = _naming(probability, model.probability, "lapse", "offered")
    about = "It picks at random at the rate lapse.", "P then becomes lapse(P, lapse)."
    return _extended(model, {"lapse": LAPSE}, about, probability=named)


# In the order in which they apply, so that a lapse is a lapse from all the rest.
ADD_ONS = {"opposite": _opposite, "trace": _trace, "bias": _bias, "lapse": _lapse}


def _tilted(model: Heuristic, utility: Expression) -> Expression:
    """For a softmax, this is the same as adding to its utilities."""

    def probability(values: Values) -> Tensor:
        return evenly(call(model.probability, values) * pt.exp(call(utility, values)))

    return _naming(probability, model.probability, *arguments(utility))


def _extended(
    model: Heuristic, priors: Mapping[str, Any], about: tuple[str, str], **parts: Any
) -> Heuristic:
    """`about` is what to add to the description, and to the equations."""
    if twice := set(priors) & set(model.priors):
        raise InputError(f"{model.name} has a {min(twice)} already. Drop that add-on.")
    description = f"{model.description} {about[0]}".strip()
    equations = model.equations and f"{model.equations} {about[1]}"
    parts |= {"description": description, "equations": equations}
    return replace(model, priors={**model.priors, **priors}, **parts)


def _naming(body: Callable[[Values], Any], inner: Any, *more: str) -> Expression:
    """A function that names all that `inner` does, and more."""
    names = dict.fromkeys([*(arguments(inner) if callable(inner) else ()), *more])

    def function(**values: Tensor) -> Any:
        return body(values)

    function.__signature__ = Signature([Parameter(name, Parameter.KEYWORD_ONLY) for name in names])  # type: ignore[attr-defined]
    return function
