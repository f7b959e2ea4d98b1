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
from cuebandit.inference.tables import cell_coords
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.parametric import FAINT, FITTED, SCALES, family, free_priors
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
    rules = len(BIAS) if trials.has_free_rule(held(priors)) else 1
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
    tables, trees = estimates(data, trials, pooled)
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


def cell_estimates(trials: Trials, pooled: Pooled) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows by cell, and draws (parameter, cell, draw), wherever a cell's trials bear on them."""
    values, parts = pooled.of_cells(np.arange(len(trials.sequences))), []
    draws = np.full(pooled.draws[FREE].shape, np.nan, np.float32)
    for i, (name, prior) in enumerate(pooled.population.priors.items()):
        if not len(cells := np.flatnonzero(trials.bearing_on(name))):
            continue
        draws[i, cells] = own = values[name][cells]
        rows = pd.DataFrame([{"parameter": name, **summarise_draws(x)} for x in own], cells)
        checks = {key: x[i, cells] for key, x in pooled.checks[FREE].items()}
        informed = is_informed(prior.quantile, rows["lower"], rows["upper"])
        parts.append(rows.assign(**checks, informed=informed))
    table = pd.concat(parts).sort_index(kind="stable")
    return reportable(table).assign(method=HIERARCHICAL if pooled.converged else UNRELIABLE), draws


def reportable(rows: pd.DataFrame) -> pd.DataFrame:
    """Where a cell may have no habit, its decay is left out: it would only echo other people's."""
    maybe_none = rows.query("parameter == 'habit' and lower <= 0 <= upper").index
    return rows[(rows["parameter"] != "habit_decay") | ~rows.index.isin(maybe_none)]


def estimates(data: CueData, trials: Trials, pooled: Pooled) -> Found:
    (rows, draws), names = cell_estimates(trials, pooled), pooled.population.names
    conditions, reported = data.cells.drop(columns="participant"), set(rows["parameter"])
    tables, overall = describe_population(pooled, conditions, trials.cells_with)
    tables["parameters"] = data.cells.astype(str).join(rows, how="right")
    for name, table in tables.items():  # what is given for nobody isn't given for the population
        kept = table.filter(["parameter", "other"]).isin(reported).all(axis=1)
        tables[name] = table[kept].reset_index(drop=True)
        tables[name].insert(list(table).index("parameter"), "model", FITTED)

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


def _by_cue(draws: xr.Dataset) -> xr.Dataset:
    """The cues' priors as one variable, since a label may not be a legal NetCDF name."""
    priors = [str(name) for name in draws if family(str(name)) == "prior"]
    if not priors:
        return draws
    cues = [name.removeprefix("prior[")[:-1] for name in priors]
    joined = draws[priors].to_dataarray("cue").assign_coords(cue=cues).transpose(..., "cue")
    return draws.drop_vars(priors).assign(prior=joined)
