"""Which model is best for each person, and how clearly."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import softmax

from cuebandit.inference.sampler import UNRELIABLE

# Log Bayes factors: for a clear lead, to displace guessing, and to beat it beyond doubt.
CLEAR, OVER_GUESSING, BEYOND_GUESSING = np.log([3, 10, 100])
Z = 1.96
PAIR = ["participant", "model"]


def by_participant(scores: pd.DataFrame, ranked: Collection[str]) -> pd.DataFrame:
    """A row per participant × model. Cells are independent, so evidence and variances add.

    A model whose fit failed in any of a person's cells is not compared for that person.
    """
    failed = (scores["method"] == UNRELIABLE).groupby([scores[key] for key in PAIR])
    squared = scores[~failed.transform("any")].assign(
        agreement_sd=scores["agreement_sd"] ** 2, log_evidence_se=scores["log_evidence_se"] ** 2
    )
    cells = squared.groupby(PAIR, sort=False)
    table = pd.DataFrame(
        {
            "log_evidence": cells["log_evidence"].sum(),
            "log_evidence_se": np.sqrt(cells["log_evidence_se"].sum()),
            "agreement": cells["agreement"].mean(),
            "agreement_sd": np.sqrt(cells["agreement_sd"].sum()) / cells.size(),
        }
    ).reset_index()
    table["ranked"] = table["model"].isin(ranked)
    evidence = table[table["ranked"]].groupby("participant")["log_evidence"]
    table.insert(2, "probability", evidence.transform(lambda x: softmax(x.to_numpy())))
    return table


def winners(
    comparison: pd.DataFrame, chance: pd.Series, guessing: Collection[str], paper: Collection[str]
) -> pd.DataFrame:
    """A row per participant. `tied_with` lists the rivals that the best does not clearly beat.

    `chance` is each person's log likelihood under guessing, and `guessing` the models that are just
    that. Many models can mimic them, so one of those would often lead by luck. Agreement is the
    paper's score, and ranks the `paper` models if any were fitted.
    """
    own: dict[str, list[Any]] = {person: [] for person in chance.index}
    for row in comparison[comparison["ranked"]].itertuples():
        own[row.participant].append(row)
    table = pd.DataFrame(
        {"participant": person}
        | (
            _by_evidence(rows, chance[person], guessing) | _by_agreement(rows, paper)
            if rows
            else {}
        )
        for person, rows in own.items()
    )
    numbers = dict.fromkeys(["probability", "log_bayes_factor", "agreement"], np.nan)
    names = dict.fromkeys(
        ["best_model", "tied_with", "best_by_agreement", "agreement_tied_with"], ""
    )
    unfitted = names | numbers | {"beats_guessing": False}
    table = table.assign(**{name: x for name, x in unfitted.items() if name not in table})
    return table.fillna(unfitted).astype({"beats_guessing": bool})


def _by_evidence(rows: list[Any], chance: float, guessing: Collection[str]) -> dict[str, Any]:
    best = max(rows, key=lambda row: row.log_evidence + OVER_GUESSING * (row.model in guessing))
    rest = sorted((row for row in rows if row is not best), key=lambda row: -row.log_evidence)
    tied = (
        row.model
        for row in rest
        if best.log_evidence - row.log_evidence
        < CLEAR + Z * np.hypot(best.log_evidence_se, row.log_evidence_se)
    )
    return {
        "best_model": best.model,
        "probability": best.probability,
        "log_bayes_factor": best.log_evidence - rest[0].log_evidence if rest else np.nan,
        "tied_with": " ".join(tied),
        "beats_guessing": best.log_evidence - chance > BEYOND_GUESSING,
    }


def _by_agreement(rows: list[Any], paper: Collection[str]) -> dict[str, Any]:
    rows = [row for row in rows if row.model in paper] or rows
    best, *rest = sorted(rows, key=lambda row: -row.agreement)
    tied = (
        row.model
        for row in rest
        if best.agreement - row.agreement < Z * np.hypot(best.agreement_sd, row.agreement_sd)
    )
    return {
        "best_by_agreement": best.model,
        "agreement": best.agreement,
        "agreement_tied_with": " ".join(tied),
    }


def cross_validation(games: pd.DataFrame) -> pd.DataFrame:
    """A row per participant × model. ArviZ pairs the gap to their best model by game."""
    games = games[games["elpd"].notna().groupby([games[key] for key in PAIR]).transform("all")]
    grouped = games.groupby(PAIR, sort=False)
    table = grouped.agg(
        elpd=("elpd", "sum"), max_pareto_k=("pareto_k", "max"), refitted_games=("refitted", "sum")
    )
    table.insert(1, "elpd_se", grouped["elpd"].std() * np.sqrt(grouped.size()))
    if games["later"].notna().any():
        table["elpd_later_trials"] = grouped["later"].sum(min_count=1)
    pointwise, gaps = dict(list(grouped["elpd"])), {}
    for person, own in table.groupby("participant", sort=False):
        scores = {model: pointwise[person, model].to_numpy() for _, model in own.index}
        gaps[person] = by_arviz(scores)[["elpd_gap", "elpd_gap_se"]]
    table = table.join(pd.concat(gaps, names=PAIR))
    # One game has no spread to take an error from.
    return table.assign(
        elpd_gap_se=table["elpd_gap_se"].where(table["elpd_se"].notna())
    ).reset_index()


def by_arviz(pointwise: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A row per model, best first, from its log probabilities of the same unseen units."""
    from arviz_stats import compare
    from arviz_stats.utils import ELPDDataLOO

    scores = {
        model: ELPDDataLOO(
            elpd=own.sum(), se=own.std() * np.sqrt(len(own)), p=np.nan, n_samples=0, scale="log",
            warning=False, n_data_points=len(own), good_k=None, elpd_i=xr.DataArray(own),
        )
        for model, own in pointwise.items()
    }  # fmt: skip
    with warnings.catch_warnings(action="ignore"):  # of close scores, which the errors show
        found = compare(scores, "pseudo-BMA", round_to="none")
    columns = {"elpd": "elpd", "se": "elpd_se", "elpd_diff": "elpd_gap", "dse": "elpd_gap_se"}
    return found.assign(elpd_diff=found["elpd_diff"].abs())[list(columns)].rename(columns=columns)
