"""The whole bandit analysis, from validated data to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError
from cuebandit.inference.bandit import against_optimal, comparison
from cuebandit.inference.bandit.fit import Fit, Settings, fit_model, scores_only
from cuebandit.inference.bandit.frequencies import model_frequencies
from cuebandit.inference.bandit.gathering import by_model, gather, labelled
from cuebandit.inference.bandit.nuts import EXACT
from cuebandit.inference.bandit.table1 import table1
from cuebandit.inference.common import Progress, generator, quiet
from cuebandit.inference.result import Result, describe_run
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import tasks
from cuebandit.models.bandit.selection import applicable, reads_untried


def analyse(
    data: BanditData,
    models: Sequence[Heuristic],
    settings: Settings,
    optimal_player: bool = False,
    progress: Progress = quiet,
) -> Result:
    """With `optimal_player`, the data are themselves optimal play and need no judging."""
    _check_request(data, settings)
    models, left_out = applicable(models, tasks(data))
    # Beside a pooled fit, separate ones serve only for scores, which the grid gives sooner.
    separately = replace(settings, method=EXACT) if settings.hierarchical else settings
    fits = {model.name: fit_model(model, data, separately, progress) for model in models}
    ranked = [model for model in models if model.ranked] or models
    tables = {"cells": data.sizes()} | gather(data, fits)
    tables |= _compare(data, ranked, fits, tables["scores"], settings, progress)
    trees = {name: fit.tree for name, fit in fits.items()}
    if settings.hierarchical:
        from cuebandit.inference.bandit.hierarchical import pool  # slow to import

        fits, tables, trees = pool(data, models, settings, tables, progress)

    plays = against_optimal.optimal_plays(data, settings)
    if optimal_player:
        ours = tables["parameters"]
    else:
        tables |= against_optimal.fitted_to_optimal(models, plays, progress)
        ours = tables.get("optimal_parameters", pd.DataFrame())
        people = tables["participants"]
        described = set(people["participant"][people["beats_guessing"]])
        judged, by_row = against_optimal.judge_cells(
            data, plays, described, settings.seed, progress
        )
        tables |= {name: labelled(data, table) for name, table in judged.items() if len(table)}
        tables["trials"] = _trials(data, fits, by_row)
    tables["table1"] = table1(models, plays, ours)

    run = describe_run(
        "fit-optimal" if optimal_player else "fit-human", data.source, asdict(settings)
    )
    run |= {
        "arms": data.arms,
        "conditions": list(data.conditions),
        "environments": data.environments,
        "other_untried": _other_untried(settings),
        "left_out": left_out,
        "models": {model.name: describe_model(model, model in ranked) for model in models},
    }
    tables = {name: table for name, table in tables.items() if len(table)}
    return Result(run, tables, trees)


def _check_request(data: BanditData, settings: Settings) -> None:
    if settings.hierarchical and len(data.traits) < 2:
        raise InputError("--hierarchical pools across people, and there is only one. Drop it.")


def _other_untried(settings: Settings) -> float:
    return 0.0 if settings.untried == 0.5 else 0.5


def _compare(
    data: BanditData,
    ranked: Sequence[Heuristic],
    fits: Mapping[str, Fit],
    scores: pd.DataFrame,
    settings: Settings,
    progress: Progress,
) -> dict[str, pd.DataFrame]:
    compared = comparison.by_participant(scores, [model.name for model in ranked])
    if not compared["ranked"].groupby(compared["participant"]).any().all() or len(
        set(compared["participant"])
    ) < len(data.traits):
        raise InputError("For someone, no model's fit converged. Add a model, or narrow a prior.")
    guessing = -np.log(len(data.arms)) * data.sizes().groupby("participant")["trials"].sum()
    people = comparison.winners(compared, guessing)

    other, rescored = replace(settings, untried=_other_untried(settings)), {}
    for done, model in enumerate(ranked, start=1):
        changes = reads_untried(model, tasks(data)[0])
        rescored[model.name] = (
            scores_only(model, data, other) if changes else fits[model.name].scores
        )
        progress("untried-arm convention", done / len(ranked))
    otherwise = labelled(data, by_model(rescored))
    for column, score in (("best_model", "log_evidence"), ("best_by_agreement", "agreement")):
        people[f"{column}_other_untried"] = people["participant"].map(
            comparison.best_by(otherwise.merge(compared[["participant", "model"]]), score)
        )

    if settings.loo:
        games = labelled(data, by_model({model.name: fits[model.name].games for model in ranked}))
        games = games.merge(compared[["participant", "model"]])
        compared = compared.merge(comparison.cross_validation(games), how="left")
        people["best_by_loo"] = people["participant"].map(comparison.best_by(games, "elpd"))
    frequencies = model_frequencies(compared, generator(settings.seed, "frequencies"))
    return {"comparison": compared, "participants": people, "frequencies": frequencies}


def _trials(data: BanditData, fits: Mapping[str, Fit], by_row: pd.DataFrame) -> pd.DataFrame:
    table = data.to_frame().join(by_row)
    horizons = data.cells["horizon"].to_numpy()
    place = (
        (np.cumsum(horizons) - horizons)[data.trials["cell"].values] + table["trial"].to_numpy() - 1
    )
    for name, fit in fits.items():
        table[f"p_choice_{name}"] = fit.choice_probability
        if len(fit.exploiting):
            table[f"p_exploit_{name}"] = fit.exploiting["probability"].to_numpy(np.float32)[place]
    return table


def describe_model(model: Heuristic, ranked: bool) -> dict[str, object]:
    """What reports need to know of a model, so that they can be rebuilt without its code."""
    return {
        "label": model.label or model.name,
        "description": model.description,
        "priors": {name: str(prior) for name, prior in model.priors.items()},
        "continuous": list(model.continuous),
        "per_trial": model.per_trial,
        "ranked": ranked,
    }
