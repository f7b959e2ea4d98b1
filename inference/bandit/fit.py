"""Fit one model to every cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import require_between, require_one_of
from cuebandit.inference.bandit import exact, predictive
from cuebandit.inference.bandit.crossvalidation import leave_one_game_out
from cuebandit.inference.bandit.estimates import exploiting_by_trial, parameter_rows, with_derived
from cuebandit.inference.bandit.nuts import EXACT, NUTS, CellPosterior, Nuts, exact_posterior
from cuebandit.inference.bandit.store import DrawStore
from cuebandit.inference.common import CHAINS, DRAWS, Progress, generator, quiet, summarise_draws
from cuebandit.inference.sampler import diagnose
from cuebandit.models.bandit.collapse import Collapsed, collapse
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import History, histories

PREDICTIVE_THIN = 20


@dataclass(frozen=True)
class Settings:
    method: str = NUTS
    seed: int = 0
    untried: float = 0.0
    loo: bool = False
    hierarchical: bool = False

    def __post_init__(self) -> None:
        require_one_of("method", self.method, (NUTS, EXACT))
        require_between("The untried arm's value", self.untried, 0, 1)
        require_between("The seed", self.seed, 0, 2**63)


@dataclass(frozen=True)
class Fit:
    """Tables here have a `cell` column that indexes the data's cells."""

    tree: xr.DataTree
    parameters: pd.DataFrame
    scores: pd.DataFrame
    games: pd.DataFrame  # cross-validation, if asked for
    exploiting: pd.DataFrame
    choice_probability: np.ndarray  # per row of the data


type Fitted = Iterator[tuple[History, Collapsed, CellPosterior]]


def posteriors(model: Heuristic, data: BanditData, settings: Settings) -> Fitted:
    labelled = zip(data.cell_labels, histories(data, settings.untried), strict=True)
    if settings.method == EXACT and exact.reaches(model):
        for label, history in labelled:
            cell = collapse(model, history)
            rng = generator(settings.seed, model.name, EXACT, label)
            yield history, cell, exact_posterior(model, cell, rng)
        return
    nuts = Nuts(model, len(data.cells), settings.seed)
    for batch in batched(labelled, nuts.size):
        labels, pasts = zip(*batch, strict=True)
        cells = [collapse(model, history) for history in pasts]
        yield from zip(pasts, cells, nuts.posteriors(cells, labels[0]), strict=True)


def fit_model(
    model: Heuristic, data: BanditData, settings: Settings, progress: Progress = quiet
) -> Fit:
    return describe_cells(model, data, settings, posteriors(model, data, settings), progress)


def describe_cells(
    model: Heuristic,
    data: BanditData,
    settings: Settings,
    fitted: Fitted,
    progress: Progress = quiet,
) -> Fit:
    store, labels = DrawStore(data), data.cell_labels
    count_type = np.min_scalar_type(-int(data.trials["game_number"].max()) - 2)
    parameters, scores, games, exploiting, chosen = [], [], [], [], []
    progress(model.name, 0)
    for index, (history, cell, posterior) in enumerate(fitted):
        rng = generator(settings.seed, model.name, "predictive", labels[index])
        draws, reference, task = posterior.draws, posterior.reference, history.task
        points, weights = reference.points, reference.weights
        # Scores come from the reference by either method, so that noise can't reorder close models.
        averages = sampled = predictive.average(model, cell, points, weights, posterior.level_prior)
        if posterior.method == NUTS:
            points, weights = draws, np.full(CHAINS * DRAWS, 1 / (CHAINS * DRAWS))
            if model.discrete:
                sampled = predictive.average(model, cell, points, weights)
        levels, agreement = predictive.draw_back(model, cell, draws, rng, posterior.level_prior)

        named = with_derived(model, draws, task.arms)
        if model.discrete:
            named[model.discrete[0]] = cell.levels[levels if model.per_trial else levels[0]]
        for name, values in (named | {"agreement": agreement}).items():
            store.put_draws(name, index, values, cell.levels, rng)
        few = {name: x[::PREDICTIVE_THIN] for name, x in draws.items()}
        stays = predictive.predicted_stays(
            model, cell, history, few, levels[:, ::PREDICTIVE_THIN], rng
        )
        stayed, could_stay = predictive.observed_stays(history)
        store.put(
            "posterior_predictive", "stays", index, stays.astype(count_type), ("trial", "draw")
        )
        store.put("observed_data", "stays", index, stayed, ("trial",))
        store.put("constant_data", "chances_to_stay", index, could_stay, ("trial",))

        mass = sampled.level_probability
        for row in parameter_rows(model, points, weights, cell.levels, mass, task.arms):
            checks = _diagnostics(posterior, row["parameter"], named)
            parameters.append({"cell": index, **row, **checks, "method": posterior.method})
        spread = summarise_draws(agreement)
        scores.append(
            {
                "cell": index,
                "agreement": averages.agreement,
                **{f"agreement_{key}": spread[key] for key in ("sd", "lower", "upper")},
                "log_evidence": reference.log_evidence,
                "log_evidence_se": reference.log_evidence_se,
                "method": posterior.method,
            }
        )
        chosen.append(averages.choice_probability[cell.pattern_of_row].astype(np.float32))
        if model.exploiting:
            by_trial = exploiting_by_trial(model, cell.levels, mass, task.horizon)
            exploiting += [(index, trial, p) for trial, p in enumerate(by_trial, start=1)]
        if settings.loo:
            elpd, pareto_k = leave_one_game_out(model, cell, history.game, draws)
            games.append(pd.DataFrame({"cell": index, "elpd": elpd, "pareto_k": pareto_k}))
        progress(model.name, (index + 1) / len(labels))

    tree = store.tree({"model": model.name, **data.source.attrs})
    methods = [score["method"] for score in scores]
    tree["posterior"].dataset = (
        tree["posterior"].to_dataset().assign_coords(method=("cell", methods))
    )
    return Fit(
        tree,
        pd.DataFrame(parameters),
        pd.DataFrame(scores),
        pd.concat(games, ignore_index=True) if games else pd.DataFrame(),
        pd.DataFrame(exploiting, columns=["cell", "trial", "probability"]),
        np.concatenate(chosen),
    )


def _diagnostics(
    posterior: CellPosterior, name: str, named: dict[str, np.ndarray]
) -> dict[str, Any]:
    if not posterior.diagnostics:
        return {"r_hat": np.nan, "ess": float(CHAINS * DRAWS)}
    if name in posterior.diagnostics:
        return posterior.diagnostics[name]
    # Per-trial states are drawn back exactly given the rest, whose diagnostics stand for them.
    if name not in named:
        return {"r_hat": np.nan, "ess": np.nan}
    return diagnose(named[name].reshape(CHAINS, -1))


def scores_only(model: Heuristic, data: BanditData, settings: Settings) -> pd.DataFrame:
    """Each cell's agreement and log evidence, by the cheapest route."""
    if exact.reaches(model):
        cells = (collapse(model, history) for history in histories(data, settings.untried))
        found: Iterator = ((cell, exact.integrate(model, cell)) for cell in cells)
    else:
        found = ((cell, fitted.reference) for _, cell, fitted in posteriors(model, data, settings))
    rows = [
        (
            index,
            predictive.average(model, cell, ref.points, ref.weights).agreement,
            ref.log_evidence,
        )
        for index, (cell, ref) in enumerate(found)
    ]
    return pd.DataFrame(rows, columns=["cell", "agreement", "log_evidence"])
