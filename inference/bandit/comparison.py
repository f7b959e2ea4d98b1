"""Which model is best for each person, and how clearly."""

import numpy as np
import pandas as pd

from cuebandit.inference.bandit.crossvalidation import MAX_PARETO_K
from cuebandit.inference.common import normalise
from cuebandit.inference.sampler import UNRELIABLE

CLEAR_LOG_BAYES_FACTOR = np.log(3)
Z = 1.96


def beats_guessing(
    log_evidence: pd.Series | float, guessing: pd.Series | float
) -> pd.Series | bool:
    """By a Bayes factor of 100, and by 5% of the log likelihood: with thousands of trials, a
    model that explains next to nothing passes the first test alone."""
    return log_evidence - guessing > np.maximum(np.log(100), -0.05 * guessing)


def by_participant(scores: pd.DataFrame, ranked: list[str]) -> pd.DataFrame:
    """A row per participant × model. Cells are independent, so evidence and variances add.

    A model whose fit failed in any of a person's cells is not compared for that person.
    """
    failed = (scores["method"] == UNRELIABLE).groupby([scores["participant"], scores["model"]])
    scores = scores[~failed.transform("any")]
    squared = scores.assign(
        agreement_sd=scores["agreement_sd"] ** 2, log_evidence_se=scores["log_evidence_se"] ** 2
    )
    cells = squared.groupby(["participant", "model"], sort=False)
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
    table.insert(2, "probability", evidence.transform(lambda x: normalise(x.to_numpy())))
    return table


def winners(comparison: pd.DataFrame, guessing: pd.Series) -> pd.DataFrame:
    """A row per participant. `tied_with` lists the rivals that the best does not clearly beat."""
    rows = []
    for person, own in comparison[comparison["ranked"]].groupby("participant", sort=False):
        own = own.sort_values("log_evidence", ascending=False, kind="stable")
        best, rest = own.iloc[0], own.iloc[1:]
        lead = best["log_evidence"] - rest["log_evidence"]
        error = np.hypot(best["log_evidence_se"], rest["log_evidence_se"])
        own = own.sort_values("agreement", ascending=False, kind="stable")
        agrees, others = own.iloc[0], own.iloc[1:]
        margin = Z * np.hypot(agrees["agreement_sd"], others["agreement_sd"])
        close = agrees["agreement"] - others["agreement"] < margin
        rows.append(
            {
                "participant": person,
                "best_model": best["model"],
                "probability": best["probability"],
                "log_bayes_factor": lead.min(),
                "tied_with": " ".join(rest["model"][lead < CLEAR_LOG_BAYES_FACTOR + Z * error]),
                "beats_guessing": bool(beats_guessing(best["log_evidence"], guessing[person])),
                "best_by_agreement": agrees["model"],
                "agreement": agrees["agreement"],
                "agreement_tied_with": " ".join(others["model"][close]),
            }
        )
    return pd.DataFrame(rows)


def best_by(scores: pd.DataFrame, column: str) -> pd.Series:
    """Each participant's best model on a score that adds, or averages, over cells."""
    totals = scores.groupby(["participant", "model"], sort=False)[column].sum()
    return totals.groupby("participant", sort=False).idxmax().str[1]


def cross_validation(games: pd.DataFrame) -> pd.DataFrame:
    """A row per participant × model. The gap to their best model is paired by game."""
    rows = []
    for person, own in games.groupby("participant", sort=False):
        models = dict(list(own.groupby("model", sort=False)))
        best = max((model["elpd"].to_numpy() for model in models.values()), key=np.sum)
        for name, model in models.items():
            elpd, root = model["elpd"], np.sqrt(len(best))
            rows.append(
                {
                    "participant": person,
                    "model": name,
                    "elpd": elpd.sum(),
                    "elpd_se": elpd.std() * root,
                    "elpd_gap": (best - elpd).sum(),
                    "elpd_gap_se": (best - elpd).std() * root,
                    "max_pareto_k": model["pareto_k"].max(),
                    "unreliable_games": int((~(model["pareto_k"] <= MAX_PARETO_K)).sum()),
                }
            )
    return pd.DataFrame(rows)
