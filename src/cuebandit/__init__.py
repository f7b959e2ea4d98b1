"""Bayesian models of how people explore bandits and search cues."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that `cuebandit --help` and `check` don't wait for PyMC.
_HOMES = {
    "Analysis": "analysis",
    "load": "analysis",
    "report": "analysis",
    "fit_human": "bandit",
    "fit_optimal": "bandit",
    "pymc_model": "bandit",
    "bandit_data": "data",
    "check": "checking",
    "cue_data": "data",
    "cue_search": "search",
    "predict_orders": "search",
    "simulate": "planning",
    "recover": "planning",
    "CueDesign": "models.cue_search.cohort",
    "partial_tau": "inference.cue_search.tau",
    "InputError": "datasets.errors",
    "Heuristic": "models.bandit.heuristic",
    "Design": "models.bandit.design",
    "Beta": "models.priors",
    "Uniform": "models.priors",
    "AnyTrial": "models.priors",
    "OneOf": "models.priors",
    "PerArm": "models.priors",
    "StatePerTrial": "models.priors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cuebandit' has no attribute {name!r}")
    return getattr(import_module(f"cuebandit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
