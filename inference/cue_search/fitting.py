"""The learner with parameters: fitted to all trials, and to first halves for testing."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.cue_search import CueData
from cuebandit.datasets.errors import InputError
from cuebandit.inference.common import CHAINS, Progress, generator, is_informed, summarise_draws
from cuebandit.inference.cue_search import holdout
from cuebandit.inference.cue_search.variants import Modes
from cuebandit.inference.population import HIERARCHICAL, Pooled, PooledSampler
from cuebandit.inference.population_tables import describe_population
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.inference.tables import cell_coords, stack
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.parametric import (
    ACT_THROUGH,
    FAINT,
    FITTED,
    SCALES,
    family,
    free_priors,
)
from cuebandit.models.cue_search.parametric_graph import Trials, pooled_model
from cuebandit.models.pooling import FREE, Population
from cuebandit.models.priors import Continuous, Held

type Priors = Mapping[str, Continuous | Held]
type Found = tuple[dict[str, pd.DataFrame], dict[str, xr.DataTree]]


class Searcher(NamedTuple):
    trials: Trials
    population: Population
    held: dict[str, float]


def held(priors: Priors) -> dict[str, float]:
    return {name: prior.value for name, prior in priors.items() if isinstance(prior, Held)}


def prepare(data: CueData, priors: Priors) -> Searcher:
    """All that can be refused, before anything is fitted."""
    trials = Trials.of(list(data.sequences.values()))
    if 0 < (trials.arrays["position"] == 1).sum(axis=(0, 1)).max() < holdout.MIN_SEARCHES:
        raise InputError(
            f"--fit needs {holdout.MIN_SEARCHES} or more searches by someone. Drop it."
        )
    free = free_priors(priors, trials.used - {"bias"}, trials.cues)
    data.regression.require_targets({FITTED: list(free)})
    places = data.cells["environment"]
    once = [name for name, cells in trials.cells_with.items() if places[cells].nunique() == 1]
    faint = [name for name in FAINT if name in free]
    rules = len(BIAS) if "bias" in trials.used - set(held(priors)) else 1
    population = Population(FITTED, data.regression, free, {}, SCALES, once, faint, rules)
    return Searcher(trials, population, held(priors))


def predict_second_halves(
    data: CueData,
    searcher: Searcher,
    scored: pd.DataFrame,
    seed: int,
    penalty: float,
    progress: Progress,
) -> dict[str, pd.DataFrame]:
    """`scored` has the other models' scores on every trial."""
    trials, priors = searcher.trials, searcher.population.priors
    halves = replace(trials, sequences=[_first_half(own) for own in trials.sequences])
    predict, scores = holdout.Predictor(trials, priors, searcher.held, penalty), []
    progress("held-out trials", 0)
    for name, on, mode, bias in Modes(halves, priors, searcher.held).variants():
        scores.append(predict(name, on, mode, bias, generator(seed, name)))
    progress("held-out trials", 1)
    scores += holdout.parameter_free(data, scored, penalty)
    return holdout.tables(data, pd.concat(scores))


def pool(data: CueData, searcher: Searcher, seed: int, progress: Progress) -> Found:
    trials, population, stage = searcher.trials, searcher.population, "pooling the searcher"
    progress(stage, 0)
    sampler = PooledSampler(pooled_model(trials, population, searcher.held), population)
    pooled = sampler.fit(generator(seed, FITTED), progress=partial(progress, stage))
    progress(stage, 1)
    tables, trees = estimates(data, searcher, pooled)
    pooling = pd.DataFrame([{"model": FITTED, **pooled.convergence}])
    return tables | {"learning_rules": learning_rules(data, pooled), "pooling": pooling}, trees


def _first_half(sequence: xr.Dataset) -> xr.Dataset:
    """It keeps one more trial, which is not scored, so that it is never empty."""
    part = sequence.isel(trial=slice(holdout.first_half(sequence) + 1))
    return part.assign(scored=part["scored"] & (part["trial"] < part["trial"][-1]))


def learning_rules(data: CueData, pooled: Pooled) -> pd.DataFrame:
    """Each person's probability of each, unless the rule was held or the fit failed."""
    if pooled.population.classes == 1 or not pooled.converged:
        return pd.DataFrame()
    rows = [data.cells["participant"].unique(), list(BIAS)]
    table = pd.MultiIndex.from_product(rows, names=["participant", "learning"]).to_frame(False)
    return table.assign(probability=pooled.class_probabilities.T.ravel())


def estimates(data: CueData, searcher: Searcher, pooled: Pooled) -> Found:
    """A cue's prior is left out wherever that cue is not."""
    priors, has = pooled.population.priors, searcher.trials.cells_with
    names, free = list(priors), pooled.draws[FREE]
    method = HIERARCHICAL if pooled.converged else UNRELIABLE
    draws, parts = np.full(free.shape, np.nan, np.float32), []
    for cell in range(len(data.cells)):
        each = zip(names, free[:, cell], strict=True)
        own = {n: priors[n].from_free(x) for n, x in each if n not in has or has[n][cell]}
        draws[[names.index(name) for name in own], cell] = list(own.values())
        rows = (
            {"parameter": name, **summarise_draws(x)}
            | {key: own[names.index(name), cell] for key, own in pooled.checks[FREE].items()}
            for name, x in own.items()
        )
        parts.append(reportable(pd.DataFrame(rows), priors).assign(method=method))
    tables, overall = describe_population(pooled, data.cells.drop(columns="participant"), has)
    tables["parameters"] = stack(data.cells, parts).astype(dict.fromkeys(data.cells, str))
    for table in tables.values():
        table.insert(list(table).index("parameter") if len(table) else 0, "model", FITTED)

    by_chain = draws.reshape(*draws.shape[:2], CHAINS, -1).transpose(0, 2, 3, 1)
    cells = xr.Dataset(
        {name: (("chain", "draw", "cell"), x) for name, x in zip(names, by_chain, strict=True)},
        {"chain": overall["chain"], "draw": overall["draw"], **cell_coords(data.cells)},
    )
    trees = {
        name: xr.DataTree.from_dict({"posterior": _by_cue(x).assign_attrs(data.source.attrs)})
        for name, x in ((FITTED, cells), (f"{FITTED}-population", overall))
    }
    return tables, trees


def reportable(rows: pd.DataFrame, priors: Mapping[str, Continuous]) -> pd.DataFrame:
    """One cell's estimates, marked if they are hardly more than the prior. Where there may be no
    habit, its decay is left out: it would only echo other people's."""
    informed = [
        is_informed(priors[x.parameter].quantile, x.lower, x.upper) for x in rows.itertuples()
    ]
    doubted = rows["parameter"][(rows["lower"] <= 0) & (rows["upper"] >= 0)]
    idle = [name for weight in doubted for name in ACT_THROUGH.get(weight, ())]
    return rows.assign(informed=informed)[~rows["parameter"].isin(idle)]


def _by_cue(draws: xr.Dataset) -> xr.Dataset:
    """The cues' priors as one variable, since a label may not be a legal NetCDF name."""
    priors = [str(name) for name in draws if family(str(name)) == "prior"]
    if not priors:
        return draws
    cues = [name.removeprefix("prior[")[:-1] for name in priors]
    joined = draws[priors].to_dataarray("cue").assign_coords(cue=cues).transpose(..., "cue")
    return draws.drop_vars(priors).assign(prior=joined)
