"""The cue-search command as Python functions."""

from collections.abc import Mapping, Sequence
from typing import Any

from cuebandit.analysis import Analysis
from cuebandit.data import cue_data
from cuebandit.datasets.cue_search import CueData
from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.datasets.table import Input
from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.cue_search.analysis import Settings, analyse
from cuebandit.inference.cue_search.predictions import Predictions
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.measures import choose_measures
from cuebandit.models.cue_search.parametric import Off, choose_priors
from cuebandit.models.switching import RATE, TRIAL_RATE, switch_rate
from cuebandit.models.symbolic import Expression

type Measures = str | Expression | Sequence[str | Expression]


def cue_search(
    data: Input | CueData | None = None,
    *,
    measures: Measures = "paper",
    samples: int = 100,
    seed: int = 0,
    penalty: float = 0.5,
    fit: bool = False,
    hierarchical: bool = True,
    off: Off = (),
    priors: Mapping[str, Any] | None = None,
    switching: bool = True,
    progress: Progress = quiet,
    **reading: Any,
) -> Analysis:
    """Score the learners of Mistry, Lee & Newell on searches, and classify each person's choices.

    `measures` is names, functions of (v, d) or `.py` files. `penalty` is the cost of a pair that
    only one order ties. `fit` adds the learner with parameters; `off` names those to switch off,
    or maps them to values. `off`, a `formula` or a `predictor` implies `fit`. `priors` maps
    `fitted.parameter` to a distribution. `switching` lets people change how they decide.
    Without `hierarchical`, a fit gives held-out scores but no estimates, in seconds.
    `reading` is as for `cue_data`.

    >>> cue_search("walsh2016").group
    """
    chosen, read = choose_measures(measures), cue_data(data, seed=seed, **reading)
    fit = fit or bool(off) or bool(read.regression.formulas)
    if read.regression.formulas and not hierarchical:
        raise InputError("A formula needs a pooled fit. Drop it, or drop --no-hierarchical.")
    given = dict(priors or {})
    rate = switch_rate(given.pop(RATE, TRIAL_RATE))
    fit = fit or bool(set(given) - {"fitted.error"})
    settings = Settings(
        samples,
        seed,
        penalty,
        fit,
        choose_priors(off, given),
        hierarchical,
        rate if switching else None,
    )
    return Analysis(**vars(analyse(read, chosen, settings, progress)))


def predict_orders(
    data: Input | CueData | None,
    participant: str,
    environment: str | None = None,
    *,
    learning: str = "biased",
    measures: Measures = "paper",
    samples: int = 100,
    seed: int = 0,
    **reading: Any,
) -> Predictions:
    """One person's learner: `.model`, `.draws`, `.orders(trial, measure)`, `.positions(…)`."""
    require_one_of("learning rule", learning, BIAS)
    settings, read = Settings(samples, seed), cue_data(data, seed=seed, **reading)
    cell, chosen = read.find(participant, environment), choose_measures(measures)
    return Predictions(read.sequences[cell], cell, learning, chosen, settings.samples, seed)
