"""From scores by trial to scores by person and for the group."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.cue_search import CELL, searches
from cuebandit.inference.common import TAILS, mean_interval
from cuebandit.inference.cue_search.bayes_factor import paired_test
from cuebandit.inference.cue_search.scoring import Model, Scored
from cuebandit.models.cue_search.baselines import BASELINE, FLOOR

MODEL = ["learning", "measure"]
HABIT = (BASELINE, "repeat_last")


def name_of(model: Model) -> str:
    return " ".join(model)


def trial_table(scored: Scored, models: list[Model]) -> pd.DataFrame:
    """A row per model × scored trial. Baselines have no learning rule, so no Δτ."""
    tau = scored.by_trial["tau"]
    learning, measure = np.array(models).T
    delta = np.full_like(tau, np.nan)
    for rule in set(learning) - {BASELINE}:
        delta[learning == rule] = tau[learning == rule] - tau[learning == rule].min(axis=0)
    model, trial = np.nonzero(np.isfinite(tau))
    columns = {
        name: x[model, trial] for name, x in (scored.by_trial | {"delta_tau": delta}).items()
    }
    return pd.DataFrame(
        {"learning": learning[model], "measure": measure[model], "trial": trial + 1, **columns}
    )


def by_cell(trials: pd.DataFrame) -> pd.DataFrame:
    groups = trials.groupby(CELL + MODEL, sort=False)
    table = groups[["tau", "delta_tau", "energy"]].mean().assign(trials=groups.size())
    return table.reset_index().astype(dict.fromkeys(CELL + MODEL, str))


def group_by_trial(
    trials: pd.DataFrame, histogram: np.ndarray, support: np.ndarray, models: list[Model]
) -> pd.DataFrame:
    """For one environment. As in the paper, the interval spans people and samples together."""
    groups = trials.groupby([*MODEL, "trial"], sort=False)["tau"]
    table = groups.agg(tau="mean", people="size").reset_index()
    model = pd.MultiIndex.from_tuples(models).get_indexer(pd.MultiIndex.from_frame(table[MODEL]))
    below = np.cumsum(histogram[model, table["trial"] - 1], axis=1)
    lower, upper = (support[(below < tail * below[:, -1:]).sum(axis=1)] for tail in TAILS)
    table = table.assign(lower=lower, upper=upper).astype(dict.fromkeys(MODEL, str))
    return table.iloc[np.lexsort((table["trial"], model))]


def group(tau: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """A row per environment × model. The best learner is by the energy score. Each model is tested
    against that on the energy score and, as in the paper, against the best by tau on tau."""
    rows = []
    quantiles = {"delta_tau_q25": 0.25, "delta_tau_q50": 0.5, "delta_tau_q75": 0.75}
    deltas = trials.groupby(["environment", *MODEL])["delta_tau"]
    spread = {name: deltas.quantile(q) for name, q in (quantiles | {"delta_tau_q95": 0.95}).items()}
    for environment, own in tau.groupby("environment", sort=False):
        models = dict(list(own.groupby(MODEL, sort=False)))
        means = own[own["learning"] != BASELINE].groupby(MODEL)[["tau", "energy"]].mean()
        best = means.idxmin()
        for model, scores in models.items():
            test, proper = (
                paired_test(models[best[x]][x].to_numpy(), scores[x].to_numpy()) for x in means
            )
            rows.append(
                {
                    "environment": environment,
                    **dict(zip(MODEL, model, strict=True)),
                    **dict(
                        zip(("tau", "lower", "upper"), mean_interval(scores["tau"]), strict=True)
                    ),
                    **scores[["energy", "delta_tau"]].mean(),
                    **{name: values[environment, *model] for name, values in spread.items()},
                    "best": model == best["energy"],
                    "best_by_tau": model == best["tau"],
                    **test,
                    "log_bayes_factor_energy": proper["log_bayes_factor"],
                }
            )
    return pd.DataFrame(rows)


def winners(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per person, over all their scored trials. The best learner is by the energy score,
    and leads are judged paired by trial."""
    rows = []
    for person, own in trials.groupby("participant", sort=False):
        models = dict(list(own.groupby(MODEL, sort=False)))
        tau, energy = (
            {m: x[name].to_numpy() for m, x in models.items()} for name in ("tau", "energy")
        )
        learners = [model for model in models if model[0] != BASELINE]
        best = min(learners, key=lambda model: energy[model].mean())
        close = [
            m for m in learners if m != best and not mean_interval(energy[m] - energy[best])[1] > 0
        ]
        gap, lower, upper = mean_interval(energy[best] - energy[HABIT])
        rows.append(
            {
                "participant": person,
                **dict(zip(MODEL, best, strict=True)),
                "tau": tau[best].mean(),
                "tied_with": ", ".join(map(name_of, close)),
                "best_by_energy": name_of(best),
                "best_by_tau": name_of(min(learners, key=lambda model: tau[model].mean())),
                "energy": energy[best].mean(),
                **{m[1]: tau[m].mean() for m in models if m[0] == BASELINE},
                "gap_to_repeat_last": gap,
                "gap_lower": lower,
                "gap_upper": upper,
            }
        )
    return pd.DataFrame(rows)


def position_table(scored: Scored, sequence: xr.Dataset, models: list[Model]) -> pd.DataFrame:
    """How often each cue took each position, where predictions stop when the person did.

    A perfect prediction is what the person did, so the floor's counts are the observed ones.
    """
    share = scored.positions[..., :-1] / scored.positions.sum(axis=-1, keepdims=True)
    names = ["observed" if model == (BASELINE, FLOOR) else name_of(model) for model in models]
    cues = sequence["cue"].values
    index = pd.MultiIndex.from_product(
        [names, cues, range(1, len(cues) + 1)], names=["model", "cue", "position"]
    )
    return pd.Series(share.ravel().astype(np.float32), index).reset_index(name="share")


def order_counts(sequences: Iterable[xr.Dataset]) -> dict[str, float]:
    own = list(sequences)
    position = np.vstack(list(map(searches, own)))
    opened, cues = np.isfinite(position).sum(axis=1), position.shape[1]
    # Where cues were shown unasked, or in training, there was no search to count.
    free = np.concatenate([x["scored"].values & ~x["seen"].values.all(axis=1) for x in own]) | (
        opened > 0
    )
    return {
        "trials": len(position),
        "scored_trials": np.count_nonzero(opened),
        "cues": cues,
        "mean_opened": opened[free].mean() if free.any() else np.nan,
        "distinct_orders": len(np.unique(np.nan_to_num(position[opened > 0]), axis=0)),
        "possible_orders": np.cumprod(np.arange(cues, 0, -1.0)).sum(),
    }
