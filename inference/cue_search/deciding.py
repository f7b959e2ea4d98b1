"""Which strategy each person decides by, and whether it changes from trial to trial."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp, ndtr, softmax

from cuebandit.datasets.cue_search import CueData, choices
from cuebandit.inference import grid
from cuebandit.inference.common import Progress, generator, mean_interval
from cuebandit.inference.frequencies import model_frequencies
from cuebandit.inference.parallel import in_threads
from cuebandit.inference.switching import common_changes, describe_chain
from cuebandit.inference.tables import joined_by_name
from cuebandit.inference.weighted import Weighted, log_standard_normal, summarise
from cuebandit.models.cue_search import decisions
from cuebandit.models.cue_search.decisions import STRATEGIES
from cuebandit.models.priors import Continuous, Held
from cuebandit.models.switching import forward

SWITCHING, DRAWS = "switching", 1000
CLEAR = np.log(3)
FEW_ITEMS = 5  # on which two strategies differ
POINTS_AT_A_TIME = 2_000_000

type Tables = dict[str, pd.DataFrame]


def decide(
    data: CueData, error: Continuous | Held, rate: Continuous | None, seed: int, progress: Progress
) -> Tables:
    """With no prior for the switch `rate`, nobody may change."""
    cells = [(i, own) for i, own in enumerate(data.sequences.values()) if choices(own).any()]
    # With no validity stated and no feedback, nothing can rank or weigh the cues.
    blind = [rule.__name__ for rule in (decisions.tally, decisions.guess)]
    names = {
        environment: list(STRATEGIES) if any(decisions.weights(x).any() for x in own) else blind
        for environment, own in data.by_environment().items()
    }
    if isinstance(error, Held) and error.value == 0.5:  # that is guessing, whatever the strategy
        error = decisions.ERROR

    def one(cell: tuple[int, xr.Dataset]) -> Tables:
        labels = data.cells.iloc[cell[0]]
        found = _one_cell(
            cell[1], names[labels["environment"]], error, rate, generator(seed, SWITCHING, *labels)
        )
        return {n: x.assign(**labels)[[*labels.index, *x]] for n, x in found.items() if len(x)}

    tables = joined_by_name(in_threads(one, cells), len(cells), partial(progress, "decisions"))
    tables["frequencies"] = _frequencies(tables["decisions"], names)
    if "changes" in tables:
        tables["common_changes"] = common_changes(tables["changes"])
    if "strategies" in tables:
        tables["strategy_trends"] = pd.DataFrame(_trends(tables["strategies"]))
    return tables


def _integrated(
    priors: Sequence[Continuous | Held], log_likelihood: Callable[..., np.ndarray], size: int
) -> tuple[Weighted, Callable[[np.ndarray], list[np.ndarray]]]:
    """On the scale where each prior is standard normal. Also gives the way back from that scale.
    `size` is the numbers that one point takes."""

    def values(normal: np.ndarray) -> list[np.ndarray]:
        shares = iter(ndtr(normal[:, 0]).clip(1e-12, 1 - 1e-12))
        return [
            np.full(normal.shape[-1], x.value) if isinstance(x, Held) else x.quantile(next(shares))
            for x in priors
        ]

    def log_density(normal: np.ndarray) -> np.ndarray:
        parts = np.array_split(normal, -(-normal.shape[-1] * size // POINTS_AT_A_TIME), axis=-1)
        prior = log_standard_normal(normal)
        return prior + np.concatenate([log_likelihood(*values(part)) for part in parts])

    free = sum(isinstance(prior, Continuous) for prior in priors)
    return grid.integrate(log_density, np.zeros((free, 1)), np.ones((free, 1))), values


def _one_cell(
    sequence: xr.Dataset,
    names: list[str],
    error: Continuous | Held,
    rate: Continuous | None,
    rng: np.random.Generator,
) -> Tables:
    agreement = decisions.agreement(sequence)[:, [list(STRATEGIES).index(x) for x in names]]
    scored = ~np.isnan(agreement[:, 0])
    kinds, rows = agreement[scored].astype(int) + 1, []

    def by_kind(error: np.ndarray) -> np.ndarray:
        return np.log(decisions.probability(np.c_[[-1, 0, 1]], error).clip(1e-300))

    def row(name: str, fit: Weighted, errors: np.ndarray, errs: bool) -> dict[str, Any]:
        found = {
            key: x[0] if errs else np.nan for key, x in summarise(errors[None], fit.weights).items()
        }
        ends = {
            "error": found["mean"],
            "error_lower": found["lower"],
            "error_upper": found["upper"],
        }
        return {"model": name, "log_evidence": fit.log_evidence[0], "probability": np.nan, **ends}

    for name, own in zip(names, kinds.T, strict=True):
        counts = np.bincount(own, minlength=3)
        fit, values = _integrated([error], lambda x, counts=counts: counts @ by_kind(x), 3)
        rows.append(row(name, fit, values(fit.free)[0], (own != 1).any()))
    evidence = np.array([own["log_evidence"] for own in rows])
    for own, probability in zip(rows, softmax(evidence), strict=True):
        own["probability"] = probability
    tables = {"deciders": pd.DataFrame([_verdict(rows, kinds)])}
    if rate:
        fit, values = _integrated(
            [error, rate], lambda x, r: forward(by_kind(x)[kinds], r)[0], kinds.size
        )
        rows.append(row(SWITCHING, fit, values(fit.free)[0], True))
        errors, rates = values(fit.draw(DRAWS, rng)[0])
        gain = fit.log_evidence[0] - logsumexp(evidence) + np.log(len(names))
        steps = pd.DataFrame({"trial": sequence["trial"].values[scored]})
        tables |= describe_chain(by_kind(errors)[kinds], rates, names, steps, gain, rng)[0]
    return tables | {"decisions": pd.DataFrame(rows)}


def _verdict(rows: list[dict[str, Any]], kinds: np.ndarray) -> dict[str, Any]:
    """`alike` lists the pairs that too few of the items tell apart, whatever was chosen. If two
    lead exactly alike, neither is the best."""
    best, *rest = sorted(rows, key=lambda row: -row["log_evidence"])
    alike = (
        f"{rows[i]['model']} and {rows[j]['model']}"
        for i, j in combinations(range(len(rows)), 2)
        if (kinds[:, i] != kinds[:, j]).sum() < FEW_ITEMS
    )
    even = bool(best["log_evidence"] - rest[0]["log_evidence"] < 1e-6)
    tied = (
        x["model"] for x in [best] * even + rest if best["log_evidence"] - x["log_evidence"] < CLEAR
    )
    return {
        "trials": len(kinds),
        "best_model": "" if even else best["model"],
        **{key: best[key] for key in ("probability", "error", "error_lower", "error_upper")},
        "tied_with": " ".join(tied),
        "alike": ", ".join(alike),
    }


def _frequencies(table: pd.DataFrame, names: dict[str, list[str]]) -> pd.DataFrame:
    parts = []
    for environment, own in table.groupby("environment", sort=False):
        evidence = own.pivot(index="participant", columns="model")["log_evidence"][
            names[environment]
        ]
        found = model_frequencies(evidence, pd.Series(True, evidence.index))
        parts.append(found.assign(environment=environment)[["environment", *found]])
    return pd.concat(parts, ignore_index=True)


def _trends(strategies: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Each strategy's share of the first and the last third of a person's trials, over people."""
    cell = strategies.groupby(["participant", "environment", "model"])["trial"]
    third = 3 * (cell.rank() - 1) // cell.transform("size")
    shares = (
        strategies.assign(third=third)
        .pivot_table("probability", ["environment", "model", "participant"], "third", sort=False)
        .reindex(columns=[0, 2])
        .dropna()
    )
    for (environment, model), own in shares.groupby(["environment", "model"], sort=False):
        change = dict(
            zip(("change", "lower", "upper"), mean_interval(own[2] - own[0]), strict=True)
        )
        yield {
            "environment": environment,
            "model": model,
            "early": own[0].mean(),
            "late": own[2].mean(),
            **change,
        }
