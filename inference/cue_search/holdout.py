"""Every model's one-step-ahead predictions of each sequence's second half, scored alike.

`tau` is of one order per trial, the cues by their mean predicted position; `tau_drawn` is the
mean over drawn orders, as in the paper. A baseline's orders differ only in how ties fall, so
for it the two are the same. A log probability is given only where it has a formula.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import xarray as xr
from scipy.special import expit, softmax

from cuebandit.datasets.cue_search import CELL, CueData, searches
from cuebandit.inference.common import mean_interval
from cuebandit.inference.cue_search.scoring import order_scores
from cuebandit.inference.cue_search.summaries import MODEL, name_of
from cuebandit.inference.cue_search.tau import partial_tau
from cuebandit.models.cue_search import decisions, parametric
from cuebandit.models.cue_search import parametric_graph as graph
from cuebandit.models.cue_search.baselines import BASELINE, BASELINES, FLOOR, repeat_last
from cuebandit.models.cue_search.learning import beliefs
from cuebandit.models.cue_search.parametric import FITTED
from cuebandit.models.cue_search.parametric_graph import Trials
from cuebandit.models.pooling import FREE
from cuebandit.models.priors import Continuous
from cuebandit.models.symbolic import Values, run

HABIT = "repeat_last"
SAMPLES = 100  # orders a trial
MIN_SEARCHES = 4  # with fewer, there is nothing to fit to
LAPSES = (np.arange(100) + 0.5) / 100
SCORES = ["tau", "tau_drawn", "log_probability", "energy"]
LENGTH_SCORES = ["log_probability_opened", "tau_own_length"]


def first_half(sequence: xr.Dataset) -> int:
    """How many trials come before the second half of those with a search."""
    searched = np.flatnonzero(np.isfinite(searches(sequence)).any(axis=1))
    return int(searched[len(searched) // 2]) if len(searched) else 0


def _held_out(sequence: xr.Dataset) -> np.ndarray:
    searched = np.isfinite(searches(sequence)).any(axis=1)
    return (
        searched
        & (np.arange(len(searched)) >= first_half(sequence))
        & (searched.sum() >= MIN_SEARCHES)
    )


class Predictor:
    """Scores the searcher at given parameters."""

    def __init__(
        self,
        trials: Trials,
        priors: Mapping[str, Continuous],
        held: Mapping[str, float],
        penalty: float,
    ) -> None:
        self.trials, self.priors, self.held, self.penalty = trials, priors, held, penalty

    def _graph(self, given: Values) -> Values:
        own = {name: p.bounded(given[FREE][i]) for i, (name, p) in enumerate(self.priors.items())}
        fitted = graph.switched(own, given["on"]) | {"bias": given["bias"]}
        values = self.trials.completed(fitted, self.held)
        utility, nothing = graph.utility(given, values), 0 * given[FREE][0]
        return {
            "utility": utility,
            "order": graph.log_order(given, utility),
            "opened": graph.log_opened(given, values),
            "stopping": pt.stack([values[name] + nothing for name in parametric.STOPPING]),
        }

    def __call__(
        self,
        model: str,
        on: np.ndarray,
        free: np.ndarray,
        bias: np.ndarray,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """`free` is (parameter, cell)."""
        logs, parts = (
            run(self._graph, self.trials.arrays | {FREE: free, "on": on, "bias": bias}),
            [],
        )
        drawn = (self._search(logs, rng) for _ in range(SAMPLES))
        positions, lengths = (np.stack(x, -1) for x in zip(*drawn, strict=True))
        for cell, own in enumerate(self.trials.sequences):
            if not len(kept := np.flatnonzero(_held_out(own))):
                continue
            observed, order = (
                searches(own)[kept],
                positions[kept, : own.sizes["cue"], cell].swapaxes(1, 2),
            )
            found = order_scores(order, observed, self.penalty)
            scores = {
                "tau": found["tau_central"],
                "tau_drawn": found["tau"],
                "energy": found["energy"],
            }
            scores["log_probability"] = logs["order"][kept, cell]
            if "stop" in self.trials.used:
                cut = np.where(order <= lengths[kept, cell, :, None], order, np.nan)
                scores["log_probability_opened"] = logs["opened"][kept, cell]
                scores["tau_own_length"] = partial_tau(cut, observed[:, None], self.penalty).mean(
                    axis=1
                )
            parts.append(pd.DataFrame(scores).assign(cell=cell, model=model))
        return pd.concat(parts)

    @cached_property
    def _unknown_values(self) -> tuple[np.ndarray, np.ndarray]:
        """For a cue whose values the file lacks: its chance of differing, and its weight."""

        def differing(own: xr.Dataset) -> np.ndarray:
            differed, did_not = beliefs(own, "standard")["d"]
            return differed / (differed + did_not)

        return self.trials.side_by_side(differing), self.trials.side_by_side(decisions.weights)

    def _search(self, found: Values, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A drawn position (trial, cue, cell) for every cue, and how many of them are opened."""
        present, known = self.trials.arrays["present"], self.trials.evidence
        order = np.where(present, -found["utility"] - rng.gumbel(size=known.shape), np.inf).argsort(
            1
        )
        luck, unknown = rng.uniform(-1, 1, known.shape), self._unknown_values
        evidence = np.where(
            np.isnan(known), np.sign(luck) * (abs(luck) < unknown[0]) * unknown[1], known
        )
        along, step = (
            self.trials.along(order, evidence, present),
            np.arange(1, len(present))[:, None],
        )
        values = dict(zip(parametric.STOPPING, found["stopping"], strict=True))
        odds = parametric.stopping_odds(step, along["evidence"], along["cost"], values)
        going = np.cumprod(rng.random(odds.shape) > expit(odds), axis=1)
        return (1 + order.argsort(axis=1)).astype(np.int8), 1 + going.sum(axis=1, dtype=np.int8)


def parameter_free(data: CueData, by_trial: pd.DataFrame, penalty: float) -> Iterator[pd.DataFrame]:
    """From the scores that they already have on every trial."""
    groups = by_trial.groupby(CELL, observed=True).indices
    for cell, (key, sequence) in enumerate(data.sequences.items()):
        if not (kept := _held_out(sequence)).any():
            continue
        rows = by_trial.iloc[groups[key]]
        for model, own in rows[rows["trial"] > first_half(sequence)].groupby(MODEL, sort=False):
            scores = {"tau": own["tau_central"], "tau_drawn": own["tau"], "energy": own["energy"]}
            if model[0] == BASELINE:
                logs = _with_lapses(sequence, model[1])[kept]
                scores |= {"tau": own["tau"], "log_probability": logs}
            if model == (BASELINE, HABIT):
                observed = searches(sequence)[kept]
                scores["tau_own_length"] = partial_tau(
                    -repeat_last(sequence)[kept], observed, penalty
                )
                scores["log_probability_opened"] = _as_often_as_before(sequence)[kept]
            name = name_of(model).removeprefix(f"{BASELINE} ")
            yield pd.DataFrame(scores).assign(cell=cell, model=name)


def _with_lapses(sequence: xr.Dataset, baseline: str) -> np.ndarray:
    """The log probability of each observed order. A baseline rules most orders out, so it gets a
    rate of random searches, learned from the first half like any other parameter."""
    observed = np.nan_to_num(searches(sequence), nan=np.inf)
    if baseline == FLOOR:
        return np.zeros(len(observed))

    def chance(score: np.ndarray) -> np.ndarray:
        left = np.where(observed[:, None] >= observed[..., None], score[:, None], -np.inf)
        top = left.max(axis=2)
        each = (score == top) / (left == top[..., None]).sum(axis=2)
        return np.where(np.isfinite(observed), each, 1).prod(axis=1)

    own, at_random = chance(BASELINES[baseline](sequence)), chance(np.zeros(observed.shape))
    p = np.outer(1 - LAPSES, own) + np.outer(LAPSES, at_random)
    return np.log(softmax(np.log(p[:, : first_half(sequence)]).sum(axis=1)) @ p)


def _as_often_as_before(sequence: xr.Dataset) -> np.ndarray:
    """The log probability of each number of cues opened, by its share of the first half."""
    opened = np.isfinite(searches(sequence)).sum(axis=1)
    counts = 0.5 + np.bincount(opened[: first_half(sequence)], minlength=sequence.sizes["cue"] + 1)
    return np.log(counts / counts[1:].sum())[opened]


def tables(data: CueData, trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    scores = SCORES + [
        x for x in LENGTH_SCORES if trials[x][trials["model"] == FITTED].notna().any()
    ]
    groups = trials.groupby(["cell", "model"], sort=False)
    cells = groups[scores].mean().assign(trials=groups.size()).reset_index("model")
    cells = data.cells.join(cells, how="inner").reset_index(drop=True)
    people = cells.groupby([CELL[0], "model"], sort=False)[scores].mean().unstack()
    rows = []
    for model in cells["model"].unique():
        row = {"model": model} | {score: people[score, model].mean() for score in scores}
        for score in scores:
            rival = FITTED if score == "log_probability" else HABIT
            gap = mean_interval(people[score, model] - people[score, rival])
            row |= dict(zip((f"{score}_gap", f"{score}_lower", f"{score}_upper"), gap, strict=True))
        rows.append(row)
    return {
        "holdout": cells,
        "holdout_group": pd.DataFrame(rows),
        "mechanisms": _mechanisms(people["log_probability"]),
    }


def _mechanisms(logs: pd.DataFrame) -> pd.DataFrame:
    """Each person's gain in log probability over a random order: from habit with standing
    preferences, from learning, and from both. Each can mimic the other, so they don't add up."""
    models = {
        "habit": "without sensitivity",
        "learning": "without habit or prior",
        "both": FITTED,
    }
    if not set(models.values()) <= set(logs):
        return pd.DataFrame()
    gains = {name: logs[model] - logs["random"] for name, model in models.items()}
    return pd.DataFrame(gains).reset_index()
