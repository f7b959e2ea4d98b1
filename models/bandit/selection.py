"""From what a user typed to checked heuristics: names, their own files, and prior overrides."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.models.bandit import MODELS, PAPER_MODELS
from cuebandit.models.bandit.add_ons import with_add_ons
from cuebandit.models.bandit.faults import check_model
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import UNTRIED
from cuebandit.models.bandit.task import Task
from cuebandit.models.own import run_file

type Models = str | Heuristic | Sequence[str | Heuristic] | None
type Priors = Mapping[str, Any] | None


def choose_models(
    models: Models = None, priors: Priors = None, untried: float | None = None
) -> list[Heuristic]:
    """`all`, `paper`, names, `.py` files or heuristics. Priors are keyed `model.parameter`.

    `untried` holds that parameter wherever it has its usual prior.
    """
    if isinstance(models, str):
        models = [name.strip() for name in models.split(",")]
    chosen: dict[str, Heuristic] = {}
    for entry in [models] if isinstance(models, Heuristic) else models or ["all"]:
        for model in _resolve(entry):
            if chosen.setdefault(model.name.casefold(), model) is not model:
                raise InputError(f"Two models are named {model.name!r}. Rename one.")
    for name, model in chosen.items():
        if untried is not None and model.priors.get("untried") is UNTRIED:
            chosen[name] = model.with_priors(untried=untried)
    for key, prior in (priors or {}).items():
        name, _, parameter = key.partition(".")
        require_one_of("model in --prior", name.casefold(), chosen)
        chosen[name.casefold()] = chosen[name.casefold()].with_priors(**{parameter: prior})
    return list(chosen.values())


def _resolve(entry: str | Heuristic) -> list[Heuristic]:
    groups = {"paper": PAPER_MODELS, "all": tuple(MODELS)} | {name: (name,) for name in MODELS}
    if isinstance(entry, Heuristic):
        return [entry]
    base, *add_ons = re.split(r"\s*\+\s*(?=\w+(?:\s*\+\s*\w+)*$)", entry)
    if add_ons:
        return [with_add_ons(model, add_ons) for model in _resolve(base)]
    if not entry.endswith(".py"):
        require_one_of("model", entry, [*groups, "a .py file of your own"])
        return [MODELS[name] for name in groups[entry]]
    defined = run_file(entry).values()
    own = [m for m in defined if isinstance(m, Heuristic) and m is not MODELS.get(m.name)]
    if not own:
        raise InputError(f"{entry} defines no model. Add MODEL = Heuristic(...).")
    return own


def applicable(
    models: Sequence[Heuristic], needed: Sequence[Task]
) -> tuple[list[Heuristic], dict[str, str]]:
    """The models that apply to every task, and the reason why each other one does not."""
    distinct = list(dict.fromkeys(needed))
    reasons = {
        m.name: r for m in models if (r := next(filter(None, map(m.why_not, distinct)), None))
    }
    kept = [model for model in models if model.name not in reasons]
    if not kept:
        name, reason = next(iter(reasons.items()))
        raise InputError(f"{name} can't be fitted: {reason}. Choose others with --models.")
    fitting = [model.for_task(distinct[0]) for model in kept]
    for given, model in zip(kept, fitting, strict=True):
        if given is not MODELS.get(given.name):
            check_model(model, distinct[0])
    return fitting, reasons
