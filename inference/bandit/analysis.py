"""The whole bandit analysis, from validated data to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError
from cuebandit.inference.bandit import adequacy, against_optimal, changing, comparison
from cuebandit.inference.bandit.behaviour import behaviour
from cuebandit.inference.bandit.fit import Fit, fit_models, gather
from cuebandit.inference.bandit.hierarchical import (
    PooledFit,
    data_for,
    fit_pooled,
    models_for_formulas,
    pooled_names,
)
from cuebandit.inference.bandit.pooled_comparison import compare_pooled, held_out_rows
from cuebandit.inference.bandit.settings import AUTO, Settings
from cuebandit.inference.bandit.table1 import table1
from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.frequencies import model_frequencies
from cuebandit.inference.result import Result, describe_run
from cuebandit.models.bandit import PAPER_MODELS, guess
from cuebandit.models.bandit.graphs import population_of
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.selection import applicable
from cuebandit.models.bandit.task import tasks

type Tables = dict[str, pd.DataFrame]


def analyse_people(
    data: BanditData, chosen: Sequence[Heuristic], settings: Settings, progress: Progress = quiet
) -> Result:
    models, left_out = applicable(chosen, tasks(data))
    models, left_out = models_for_formulas(models, left_out, data)
    strategies = changing.strategies_among(models) if settings.switching else []
    poolable = [model for model in models if settings.hierarchical and pooled_names(model)]
    if settings.hierarchical:
        if len(data.people) < 2:
            raise InputError("Pooling is across people, and there is only one. Drop the option.")
        for model in poolable:
            population_of(model, data_for(model, data))  # refuses one that is too large
        data.regression.require_targets({m.name: pooled_names(m) for m in poolable})
    # Beside a pooled fit, separate ones serve only for scores, which need no sampler.
    separately = replace(settings, method=AUTO) if settings.hierarchical else settings
    fits = fit_models(models, data, separately, progress)
    rivals = _ranked(models) if settings.hierarchical and len(_ranked(models)) > 1 else []
    pooled = {
        model.name: fit_pooled(
            model,
            data,
            fits[model.name],
            settings,
            held_out_rows(data) if model.name in rivals else None,
            progress,
        )
        for model in poolable
    }
    reported = fits | {name: fit.cells for name, fit in pooled.items()}
    sound = fits | {n: fit.cells for n, fit in pooled.items() if "population" in fit.tables}
    described = gather(data, {name: fit.tables for name, fit in fits.items()})
    compared = _compare(data, models, sound, described)
    if rivals:
        compared["pooled_comparison"] = compare_pooled(
            data,
            {name: pooled[name] for name in rivals if name in pooled},
            {name: fits[name] for name in rivals if name not in pooled},
        )

    if strategies:
        compared |= changing.fit_switching(data, strategies, fits, settings, progress)

    judged, by_row = against_optimal.judge(
        data, models, fits, compared["participants"], settings, progress
    )
    tables = _estimates(data, described, pooled, reported) | compared | judged
    tables["behaviour"] = behaviour(data, compared["participants"], sound)
    tables["trials"] = _trials(data, reported, by_row)
    trees = {name: fit.tree for name, fit in reported.items()}
    trees |= {f"{name}-population": fit.tree for name, fit in pooled.items()}
    return _result("fit-human", data, models, left_out, settings, tables, trees)


def analyse_optimal_play(
    data: BanditData, chosen: Sequence[Heuristic], settings: Settings, progress: Progress = quiet
) -> Result:
    models, left_out = applicable(chosen, tasks(data))
    fits = fit_models(models, data, settings, progress)
    described = gather(data, {name: fit.tables for name, fit in fits.items()})
    jobs = against_optimal.benchmark_jobs(data, models, settings)
    plays = against_optimal.run_jobs(jobs, data, progress)
    tables = described | _compare(data, models, fits, described)
    tables["table1"] = table1(plays, described.get("parameters"))
    trees = {name: fit.tree for name, fit in fits.items()}
    return _result("fit-optimal", data, models, left_out, settings, tables, trees)


def _estimates(
    data: BanditData, separate: Tables, pooled: Mapping[str, PooledFit], reported: Mapping[str, Fit]
) -> Tables:
    """The pooled ones where there are any. Scores stay those of each person's own data."""
    if not pooled:
        return separate
    own = {
        name: fit.tables | (pooled[name].tables if name in pooled else {})
        for name, fit in reported.items()
    }
    tables = gather(data, own)
    return tables | {
        "scores": separate["scores"].assign(agreement_pooled=tables["scores"]["agreement"]),
        "separate_parameters": separate["parameters"],
    }


def _ranked(models: Sequence[Heuristic]) -> list[str]:
    return [model.name for model in models if model.ranked] or [model.name for model in models]


def _compare(
    data: BanditData, models: Sequence[Heuristic], fits: Mapping[str, Fit], described: Tables
) -> Tables:
    compared = comparison.by_participant(described["scores"], _ranked(models))
    chance = adequacy.chance_level(data)
    guessing = {model.name for model in models if model is guess.MODEL}
    people = comparison.winners(compared, chance, guessing, PAPER_MODELS)
    predicted = {name: fit.by_row["p"] for name, fit in fits.items()}
    people = people.join(adequacy.judge(data, people, chance, predicted, guessing))
    if "games" in described:
        games = described["games"].merge(compared[comparison.PAIR])
        compared = compared.merge(comparison.cross_validation(games), how="left")
        best = (
            compared.dropna(subset="elpd")
            .sort_values("elpd")
            .groupby("participant")["model"]
            .last()
        )
        people["best_by_loo"] = people["participant"].map(best).fillna("")
    evidence = compared[compared["ranked"]].pivot(index="participant", columns="model")[
        "log_evidence"
    ]
    evidence = evidence.reindex(index=chance.index, columns=_ranked(models))
    adequate = people.set_index("participant")["adequate"]
    frequencies = model_frequencies(evidence, adequate) if evidence.shape[1] > 1 else pd.DataFrame()
    return {"comparison": compared, "participants": people, "frequencies": frequencies}


def _trials(data: BanditData, fits: Mapping[str, Fit], by_row: pd.DataFrame) -> pd.DataFrame:
    """A row for every row of the input. A missed trial has no prediction, nor a forced one a
    probability."""
    chosen = (np.arange(data.trials.sizes["row"]), data.trials["choice"].values)
    scored, columns = data.trials["scored"].values, dict(by_row.items())
    for name, fit in fits.items():
        columns[f"p_choice_{name}"] = np.where(scored, fit.by_row["p"][chosen], np.nan)
        columns |= {f"{kind}_{name}": x[:, 0] for kind, x in fit.by_row.items() if kind != "p"}
    place = np.full(len(data.inputs), -1)
    place[data.trials["input_row"].values] = chosen[0]
    ours = {
        name: pd.Series(columns.pop(name)).array.take(place, allow_fill=True)
        for name in list(columns)
    }
    own = data.inputs.rename(columns={name: f"{name}_input" for name in ours})
    return pd.concat([own, pd.DataFrame(ours, copy=False)], axis=1)


def _result(
    command: str,
    data: BanditData,
    models: Sequence[Heuristic],
    left_out: Mapping[str, str],
    settings: Settings,
    tables: Tables,
    trees: dict[str, xr.DataTree],
) -> Result:
    options = {name: x for name, x in vars(settings).items() if name != "switch_rate"}
    run = describe_run(command, data.source, options) | {
        "switch_rate": str(changing.rate_prior(data, settings)),
        "arms": data.arms,
        "conditions": list(data.conditions),
        "environments": data.environments,
        "rewards": asdict(data.rewards),
        "rates": data.rates,
        "known_horizon": data.known_horizon,
        "left_out": left_out,
        "formulas": [formula.text for formula in data.regression.formulas],
        "groups": data.regression.group_sizes(),
        "models": {m.name: describe_model(m, m.name in _ranked(models)) for m in models},
    }
    tables = tables | {"priors": _priors(models)}
    saved = {name: table for name, table in tables.items() if len(table) and name != "games"}
    return Result(run, {"cells": data.sizes()} | saved, trees)


def _priors(models: Sequence[Heuristic]) -> pd.DataFrame:
    """Quantiles of each continuous prior, for figures to set beside the posteriors."""
    shares = np.arange(1, 40) / 40
    rows = (
        (model.name, name, share, value)
        for model in models
        for name, prior in model.continuous.items()
        for share, value in zip(shares, prior.quantile(shares), strict=True)
    )
    return pd.DataFrame(rows, columns=["model", "parameter", "share", "value"])


def describe_model(model: Heuristic, ranked: bool) -> dict[str, object]:
    """What reports need to know of a model, so that they can be rebuilt without its code."""
    return {
        "label": model.label or model.name,
        "description": model.description,
        "equations": model.equations,
        "priors": {name: str(prior) for name, prior in model.priors.items()},
        "continuous": list(model.continuous),
        "discrete": [name for name in model.discrete if name not in model.per_trial],
        "per_trial": bool(model.per_trial),
        "ranked": ranked,
        "paper": model.name in PAPER_MODELS,
    }
