"""Plain curves of what people did, beside what each one's best model would have done.

A curve is the share of some choices that took a certain arm. Replicated choices follow the history
that really preceded them, so the same rows and arms serve for both.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cuebandit.datasets.bandit import BanditData
from cuebandit.datasets.design import starts
from cuebandit.inference.bandit.fit import Fit
from cuebandit.inference.common import TAILS
from cuebandit.models.bandit.terms import one_hot

BEST, LEADING, REVERSAL = "best arm", "leading arm", "reversal"
AFTER_WIN, AFTER_LOSS = "stay after a win", "stay after a loss"
POINTS = 25  # on a curve, at most
RECENT = 5  # outcomes of an arm that count, where rates change
COLUMNS = ("kind", "trial", "trials", "observed", "mean", "lower", "upper")
AROUND = range(-5, 11)  # trials from a reversal

type Curve = tuple[str, np.ndarray, np.ndarray, np.ndarray]  # kind, rows, their places and arms


def behaviour(data: BanditData, people: pd.DataFrame, fits: Mapping[str, Fit]) -> pd.DataFrame:
    """By condition, and by any groups that a formula names."""
    cell, choice, scored = (data.trials[name].values for name in ("cell", "choice", "scored"))
    best = data.cells["participant"].map(people.set_index("participant")["best_model"])
    model, names = pd.factorize(best.where(best != ""))
    if names.empty:
        return pd.DataFrame()
    drawn = [fits[name].tree["posterior_predictive"].dataset["choice"].values for name in names]
    replicated = np.zeros((len(cell), drawn[0][..., 0].size), np.int8)
    for index, own in enumerate(drawn):
        theirs = model[cell] == index
        replicated[scored & theirs] = own.reshape(-1, own.shape[-1]).T[theirs[scored]]
    groups = data.regression.frame[list(data.regression.factors)]
    keys = data.conditions.join(groups.drop(columns=list(data.cells), errors="ignore").astype(str))
    keys = keys.rename(columns={name: f"{name}_input" for name in COLUMNS})
    group, parts = keys.groupby(list(keys), sort=False).ngroup().to_numpy(), []
    for kind, *curve in _curves(data):
        rows, place, arm = (x[(scored & (model[cell] >= 0))[curve[0]]] for x in curve)
        if not len(rows):
            continue
        point, found = pd.factorize(group[cell[rows]] + 1j * place, sort=True)
        members = one_hot(point, np.ones(len(rows), np.int32))
        count = np.bincount(point)
        shares = members @ (replicated[rows] == arm[:, None]) / count[:, None]
        lower, upper = _band(shares)
        parts.append(
            keys.drop_duplicates()
            .iloc[found.real.astype(int)]
            .assign(
                kind=kind,
                trial=found.imag,
                trials=count,
                observed=np.bincount(point, choice[rows] == arm) / count,
                mean=shares.mean(axis=1),
                lower=lower,
                upper=upper,
            )
        )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _band(shares: np.ndarray) -> np.ndarray:
    """A large study keeps too few replicates for quantiles, but its shares are nearly normal."""
    if (count := shares.shape[1]) >= 100:
        return np.quantile(shares, TAILS, axis=1, method="inverted_cdf")
    spread = shares.std(axis=1, ddof=1) * np.sqrt(1 + 1 / count)
    return (shares.mean(axis=1) + np.c_[stdtrit(count - 1, TAILS)] * spread).clip(0, 1)


def _curves(data: BanditData) -> Iterator[Curve]:
    trials, first = data.trials, starts(data.game_of_row)
    choice, horizon = trials["choice"].values, data.cells["horizon"].to_numpy(np.int32)
    width = -(-horizon // POINTS)[trials["cell"].values]
    place = ((trials["trial"].values - 1) // width * width + (width + 1) / 2).astype(np.float32)
    paid = trials["reward"].values - (trials["loss"].values if "loss" in trials else 0)

    def taking(kind: str, arm: np.ndarray) -> Curve:
        """Where `arm` is one, and was on offer."""
        rows = np.flatnonzero(arm >= 0)
        rows = rows[trials["offered"].values[arm[rows], rows]] if "offered" in trials else rows
        return kind, rows, place[rows], arm[rows]

    if "best_arm" in trials:
        yield taking(BEST, trials["best_arm"].values)
        yield _around_reversals(data)
    else:
        yield taking(LEADING, _leading_arm(data, paid, first))
    news, last = np.roll(_news(data, paid, first), 1), np.where(first, -1, np.roll(choice, 1))
    yield taking(AFTER_WIN, np.where(news > 0, last, -1))
    yield taking(AFTER_LOSS, np.where(news < 0, last, -1))


def _news(data: BanditData, paid: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Above 0 for a win. Points are judged against the game's so far, since in a game of losses
    it is a win to lose nothing."""
    if data.rewards.binary:
        return paid - data.rewards.centre
    start, total = np.flatnonzero(first)[data.game_of_row], paid.cumsum(dtype=float) - paid
    surplus = paid * (np.arange(len(paid)) - start) - (total - total[start])
    return (surplus / data.rewards.span).round(4)


def _leading_arm(data: BanditData, paid: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The one that has paid best so far, of two or more that were tried and are on offer, or −1."""
    means = np.full((len(data.arms), len(paid)), -np.inf)
    for arm, own in enumerate(means):
        taken = data.trials["choice"].values == arm
        total, before = np.r_[0, paid[taken].cumsum(dtype=float)], taken.cumsum() - taken
        since = before[first][data.game_of_row]
        since = since if data.fixed_rates else np.maximum(since, before - RECENT)
        np.divide(total[before] - total[since], before - since, own, where=before > since)
    if "offered" in data.trials:
        means[~data.trials["offered"].values] = -np.inf
    alone = (means >= means.max(axis=0) - 1e-6 * data.rewards.span).sum(axis=0) == 1
    return np.where(alone & (np.isfinite(means).sum(axis=0) > 1), means.argmax(axis=0), -1)


def _around_reversals(data: BanditData) -> Curve:
    """The arm is the one that becomes best, and place 0 is its first trial as the best."""
    known = np.flatnonzero(data.trials["best_arm"].values >= 0)
    best, trial = (data.trials[name].values[known] for name in ("best_arm", "trial"))
    game, offsets = data.game_of_row[known], np.array(AROUND)
    spell = np.cumsum(starts(best) | starts(game))
    reverses = starts(best) & ~starts(game)
    if "offered" in data.trials:  # the best arm also changes when the offer does
        offered = data.trials["offered"].values[:, known]
        same = (offered == np.roll(offered, 1, axis=1)).all(axis=0)
        reverses, spell = reverses & same, spell + np.cumsum(~same)
    change = np.flatnonzero(reverses)[:, None]
    near = (change + offsets).clip(0, len(known) - 1)
    place = trial[near] - trial[change]
    kept = (near == change + offsets) & (game[near] == game[change]) & np.isin(place, offsets)
    kept &= spell[near] == spell[change] - (offsets < 0)
    return REVERSAL, known[near[kept]], place[kept], best[change].repeat(len(offsets), 1)[kept]
