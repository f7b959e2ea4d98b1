"""Each cell as a chain over the run's models."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.errors import InputError
from cuebandit.inference import pools
from cuebandit.inference.bandit.batches import Batch
from cuebandit.inference.bandit.fit import Fit, labelled
from cuebandit.inference.bandit.predictive import predictions
from cuebandit.inference.bandit.settings import IMPORTANCE, Settings
from cuebandit.inference.common import Progress, generator, summarise_draws
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.inference.switching import TOO_SHORT, common_changes, describe_chain
from cuebandit.inference.tables import joined_by_name
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.task import tasks
from cuebandit.models.bandit.terms import one_hot
from cuebandit.models.priors import Continuous
from cuebandit.models.switching import GAME_RATE, TRIAL_RATE


def strategies_among(models: Sequence[Heuristic]) -> list[Heuristic]:
    """A state for each trial number belongs to all of a cell's games, so it can't come and go."""
    found = [model for model in models if model.ranked and not model.per_trial]
    if len(found) < 2:
        raise InputError("--switching needs two or more models to change among. Add to --models.")
    return found


def over_trials(data: BanditData) -> bool:
    return bool(
        np.median(np.diff(data.game_of_row[data.cell_edges[:-1]], append=data.game_of_row[-1] + 1))
        == 1
    )


def rate_prior(data: BanditData, settings: Settings) -> Continuous:
    return settings.switch_rate or (TRIAL_RATE if over_trials(data) else GAME_RATE)


def fit_switching(
    data: BanditData,
    models: Sequence[Heuristic],
    fits: Mapping[str, Fit],
    settings: Settings,
    progress: Progress,
) -> dict[str, pd.DataFrame]:
    """The rival is that a cell keeps to any one of the models throughout."""
    names, needed, labels = (
        [x.name for x in models],
        tasks(data, settings.untried),
        data.cell_labels,
    )
    scores = [fits[name].tables["scores"] for name in names]
    singly = [own["log_evidence"].mask(own["method"] == UNRELIABLE) for own in scores]
    never, by_trial = logsumexp(singly, axis=0) - np.log(len(names)), over_trials(data)
    games, prior = np.array(data.trials.attrs["games"]), rate_prior(data, settings)

    def untested(cell: int, method: str) -> dict[str, pd.DataFrame]:
        row = {"cell": cell, "log_bayes_factor": np.nan, "changes": False, "method": method}
        return {"switching": pd.DataFrame([row])}

    def fit(cell: int) -> dict[str, pd.DataFrame]:
        batches = [Batch.for_model(x, data, needed[cell], np.array([cell])) for x in models]
        history, rng = batches[0].history, generator(settings.seed, "switching", labels[cell])
        step = np.arange(len(history.game)) if by_trial else history.game
        steps = pd.DataFrame({"game": games[data.trials["game"].values[batches[0].rows]]})
        steps = steps.assign(trial=history.trial) if by_trial else steps.groupby(step).first()
        if len(steps) < 2 or np.isnan(never[cell]):
            return untested(cell, TOO_SHORT if len(steps) < 2 else UNRELIABLE)
        strategies = [_strategy(batch, step) for batch in batches]
        chain = pools.integrate(strategies, prior, int(history.scored.sum()), rng)
        facts = {
            "log_evidence": chain.log_evidence,
            "log_evidence_se": chain.log_evidence_se,
            "ess": chain.ess,
            "method": IMPORTANCE,
        }
        if not chain.settled:
            return untested(cell, UNRELIABLE)
        gain = chain.log_evidence - never[cell]
        tables, paths = describe_chain(chain.log_likelihood, chain.rate, names, steps, gain, rng)
        tables["switching"] = tables["switching"].assign(**facts)
        tables["strategy_parameters"] = pd.DataFrame(_parameters(batches, chain, paths))
        return {name: table.assign(cell=cell) for name, table in tables.items() if len(table)}

    count, report = len(data.cells), partial(progress, "changes of strategy")
    found = joined_by_name(in_threads(fit, range(count)), count, report)
    tables = {name: labelled(data, table) for name, table in found.items()}
    return tables | (
        {"common_changes": common_changes(tables["changes"])} if "changes" in tables else {}
    )


def _strategy(batch: Batch, step: np.ndarray) -> pools.Strategy:
    """A learner learns from every trial, whichever strategy was choosing at the time."""
    terms, by_step = batch.terms, one_hot(step, batch.terms.scored.astype(float))
    term = terms.term_of_pattern[:, 0, terms.pattern_of_row] + terms.choice * np.prod(terms.size)

    def log_likelihood(values: pools.Points, level: np.ndarray) -> np.ndarray:
        points, parts = {name: x[None] for name, x in values.items()}, []
        for found in predictions(batch, batch.packed, points, (1, len(level)), masses=False):
            p = np.take_along_axis(
                found.p.reshape(-1, found.p.shape[-1]), term[level[found.chunk]].T, 0
            )
            parts.append(by_step @ np.log(np.maximum(p, 1e-300)))
        return np.hstack(parts)

    return pools.Strategy(batch.model.continuous, np.exp(terms.levels.log_prior), log_likelihood)


def _parameters(
    batches: Sequence[Batch], chain: pools.Chain, paths: np.ndarray
) -> Iterator[dict[str, Any]]:
    """Of each strategy that was probably used, given that it was."""
    for index, (batch, pool) in enumerate(zip(batches, chain.pools, strict=True)):
        if (used := (paths == index).any(axis=0)).mean() > 0.5:
            discrete = {name: x[pool.level] for name, x in batch.terms.levels.values.items()}
            for name, values in (discrete | pool.values).items():
                draws = values[chain.points[index, used]].astype(float)
                share = {"share": (paths == index).mean()}
                yield {
                    "model": batch.model.name,
                    **share,
                    "parameter": name,
                    **summarise_draws(draws),
                }
