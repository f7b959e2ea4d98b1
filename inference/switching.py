"""What a chain of strategies says of one cell and of everyone, for bandits and cue search alike."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.inference.common import TAILS
from cuebandit.models.switching import draw_paths, forward, smoothed

TOO_SHORT = "one game"
CHANGES = np.log(10)  # the log Bayes factor past which someone is said to change


def describe_chain(
    log_likelihood: np.ndarray,
    rate: np.ndarray,
    names: Sequence[str],
    steps: pd.DataFrame,
    log_bayes_factor: float,
    rng: np.random.Generator,
) -> tuple[dict[str, pd.DataFrame], np.ndarray]:
    """Tables, and paths (step, draw), from posterior draws. `steps` labels each step, and its last
    column names a change point. Changes are described only if there is evidence of any."""
    beliefs = forward(log_likelihood, rate)[1]
    probability, paths = smoothed(beliefs, rate).mean(axis=-1), draw_paths(beliefs, rate, rng)
    changed, changes = np.diff(paths, axis=0) != 0, bool(log_bayes_factor > CHANGES)
    by_step = steps.loc[steps.index.repeat(len(names))].reset_index(drop=True)
    summary = {
        "log_bayes_factor": log_bayes_factor,
        "changes": changes,
        "expected_changes": changed.sum(axis=0).mean(),
        "switch_rate": rate.mean(),
    }
    tables = {
        "strategies": by_step.assign(
            model=np.tile(names, len(steps)), probability=probability.ravel()
        ),
        "switching": pd.DataFrame([summary]),
    }
    if changes:
        likeliest = probability.argmax(axis=1)
        tables["change_points"] = pd.DataFrame(
            _points(likeliest, changed, names, steps.iloc[:, -1])
        )
        tables["changes"] = pd.DataFrame(_kinds(paths, changed, names))
    return tables, paths


def _points(
    likeliest: np.ndarray, changed: np.ndarray, names: Sequence[str], labels: pd.Series
) -> Iterator[dict[str, Any]]:
    """Wherever the likeliest strategy changes. Each drawn path's nearest change, short of halfway
    to the next such place, gives its probability and its interval."""
    places = np.flatnonzero(np.diff(likeliest))
    edges = np.r_[0, (places[:-1] + places[1:] + 1) // 2, len(changed)]
    for place, start, stop in zip(places, edges, edges[1:], strict=False):
        near = changed[start:stop]
        distance = abs(np.arange(start, stop) - place)[:, None] + len(changed) * ~near
        if len(found := 1 + start + distance.argmin(axis=0)[near.any(axis=0)]):
            lower, upper = np.quantile(found, TAILS, method="inverted_cdf")
            yield {
                labels.name: labels.iloc[place + 1],
                "lower": labels.iloc[min(lower, place + 1)],
                "upper": labels.iloc[max(upper, place + 1)],
                "probability": len(found) / changed.shape[1],
                "before": names[likeliest[place]],
                "after": names[likeliest[place + 1]],
            }


def _kinds(
    paths: np.ndarray, changed: np.ndarray, names: Sequence[str]
) -> Iterator[dict[str, Any]]:
    kinds, draws = (paths[:-1] * len(names) + paths[1:])[changed], np.nonzero(changed)[1]
    for kind in np.unique(kinds):
        before, after = divmod(kind, len(names))
        yield {
            "before": names[before],
            "after": names[after],
            "expected": (kinds == kind).sum() / paths.shape[1],
            "probability": len(np.unique(draws[kinds == kind])) / paths.shape[1],
        }


def common_changes(changes: pd.DataFrame) -> pd.DataFrame:
    """From every cell's `changes`: the expected number of each kind, and of people who make it."""
    keys = ["before", "after"]
    never = (
        (1 - changes["probability"]).groupby([changes[x] for x in (*keys, "participant")]).prod()
    )
    totals = {
        "expected": changes.groupby(keys)["expected"].sum(),
        "people": (1 - never).groupby(keys).sum(),
    }
    return pd.DataFrame(totals).sort_values("expected", ascending=False).reset_index()
