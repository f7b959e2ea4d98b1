"""The learner with parameters: fitted to all trials, and to first halves for testing."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.cue_search import CueData
from cuebandit.datasets.errors import InputError
from cuebandit.inference.common import CHAINS, Progress, generator, summarise_draws
from cuebandit.inference.cue_search import holdout
from cuebandit.inference.cue_search.holdout import FITTED, first_half
from cuebandit.inference.population import HIERARCHICAL, Pooled, PooledSampler
from cuebandit.inference.population_tables import describe_population
from cuebandit.inference.sampler import UNRELIABLE, diagnose
from cuebandit.inference.tables import cell_coords, stack
from cuebandit.models.cue_search.measures import Measures
from cuebandit.models.cue_search.parametric import (
    PARAMETERS,
    SCALES,
    family,
    free_priors,
    held_values,
)
from cuebandit.models.cue_search.parametric_graph import Searches, pooled_model
from cuebandit.models.pooling import Population

MIN_TRIALS = 4


def pooled_sampler(data: CueData, searches: Searches, held: Mapping[str, float]) -> PooledSampler:
    population = Population(FITTED, data.regression, free_priors(held, searches.cues), {}, SCALES)
    data.regression.require_targets({FITTED: population.names})
    return PooledSampler(pooled_model(searches, population, held), population)


def fit(
    data: CueData,
    measures: Measures,
    held: Mapping[str, float],
    seed: int,
    penalty: float,
    progress: Progress,
) -> tuple[dict[str, pd.DataFrame], dict[str, xr.DataTree]]:
    whole = Searches(list(data.sequences.values()))
    if len(whole.position) < MIN_TRIALS:
        raise InputError(f"--fit needs at least {MIN_TRIALS} trials from someone. Drop the option.")
    halves = Searches([own.isel(trial=slice(max(first_half(own), 1))) for own in whole.sequences])
    priors = free_priors(held, whole.cues)
    rng, predict = generator(seed, FITTED), holdout.Predictor(data, whole, priors, held, penalty)

    progress("fitting first halves", 0)
    sampler = pooled_sampler(data, halves, held)
    trained = sampler.fit(rng)
    scores = [predict(FITTED, trained, np.ones(len(priors)), rng)] if trained.converged else []
    fits = [{"model": f"{FITTED}, first halves", **trained.convergence}]
    progress("fitting first halves", 1)

    variants: list[tuple[str, ...]] = [(name,) for name in PARAMETERS if name not in held]
    if not {"habit", "prior"} & set(held):
        variants.append(("habit", "prior"))
    for done, off in enumerate(variants if trained.converged else [], start=1):
        name = f"without {' or '.join(off)}"
        on = np.array([family(parameter) not in held_values(off) for parameter in priors], float)
        variant = sampler.fit(rng, {"on": on})
        if variant.converged:
            scores.append(predict(name, variant, on, rng))
        fits.append({"model": name, **variant.convergence})
        progress("nested variants", done / len(variants))

    progress("fitting all trials", 0)
    pooled = pooled_sampler(data, whole, held).fit(rng)
    progress("fitting all trials", 1)

    tables, trees = estimates(data, whole, pooled)
    tables["pooling"] = pd.DataFrame([{"model": FITTED, **pooled.convergence}, *fits])
    if trained.converged:
        scores += holdout.parameter_free(data, measures, seed, penalty, progress)
        tables |= holdout.tables(data, pd.concat(scores))
    return tables, trees


def estimates(
    data: CueData, searches: Searches, pooled: Pooled
) -> tuple[dict[str, pd.DataFrame], dict[str, xr.DataTree]]:
    """A cue's prior is left out wherever that cue is not."""
    names = pooled.population.names
    has = {
        f"prior[{cue}]": (searches.prior_index == i).any(0) for i, cue in enumerate(searches.cues)
    }
    method = HIERARCHICAL if pooled.converged else UNRELIABLE
    draws, parts = np.full(pooled.draws["free"].shape, np.nan, np.float32), []
    for cell in range(len(data.cells)):
        own = {n: x for n, x in pooled.of_cells(cell).items() if n not in has or has[n][cell]}
        draws[[names.index(name) for name in own], cell] = list(own.values())
        rows = (
            {"parameter": name, **summarise_draws(x), **diagnose(x.reshape(CHAINS, -1))}
            for name, x in own.items()
        )
        parts.append(pd.DataFrame(rows).assign(method=method))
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


def _by_cue(draws: xr.Dataset) -> xr.Dataset:
    """The cues' priors as one variable, since a label may not be a legal NetCDF name."""
    priors = [str(name) for name in draws if family(str(name)) == "prior"]
    if not priors:
        return draws
    cues = [name.removeprefix("prior[")[:-1] for name in priors]
    joined = draws[priors].to_dataarray("cue").assign_coords(cue=cues).transpose(..., "cue")
    return draws.drop_vars(priors).assign(prior=joined)
