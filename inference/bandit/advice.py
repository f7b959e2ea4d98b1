"""Advice that would raise a person's expected reward, and by how much.

Each piece is a τ-switch rule whose expected regret is known exactly. It is given only if that
beats the regret measured in the person's own choices, so a model that describes them badly can't
talk them out of something better.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from cuebandit.inference.bandit.fit import Fit
from cuebandit.inference.common import TAILS, mean_interval
from cuebandit.models.bandit import latent_state, optimal, states, tau_switch
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import dominated
from cuebandit.models.bandit.task import Task
from cuebandit.models.priors import AnyTrial
from cuebandit.models.symbolic import run

RULE = tau_switch.MODEL
FIRST_DILEMMA = 3  # no explore–exploit choice comes sooner, so τ = 1, 2 and 3 play alike
GAMMAS = np.linspace(0.5, 1, 11)
MIN_GAMES = 5
MIN_GAIN = 0.01  # reward per game
MAX_WORK = 10_000_000  # states × switch trials: 42 trials at two arms, 15 at four


@dataclass(frozen=True)
class Switch:
    """A cell's τ-switch posterior."""

    tau: np.ndarray
    gamma: np.ndarray
    summary: dict[str, float]

    def row(self, optimal_range: np.ndarray | None, describes: bool) -> dict[str, Any]:
        """τ, judged against what optimal play gives from as many games."""
        median, least, most = (np.nan,) * 3 if optimal_range is None else optimal_range
        lower, upper = (max(self.summary[end], FIRST_DILEMMA) for end in ("lower", "upper"))
        if not describes:
            verdict = "poor fit"
        elif lower > max(round(most, 2), FIRST_DILEMMA):
            verdict = "later"
        elif upper < round(least, 2):
            verdict = "earlier"
        elif upper == FIRST_DILEMMA:
            verdict = "never explores"
        else:
            verdict = "consistent" if upper - lower <= 2 else "unclear"
        return {
            "tau": self.summary["mean"],
            "lower": self.summary["lower"],
            "upper": self.summary["upper"],
            "never_explores": describes and upper == FIRST_DILEMMA,
            "optimal_tau": median,
            "optimal_lower": least,
            "optimal_upper": most,
            "verdict": "no benchmark" if describes and optimal_range is None else verdict,
        }


def is_rule(model: Heuristic) -> bool:
    """τ-switch, under any priors that leave τ a trial number to be fitted."""
    same = (model.target, model.probability) == (RULE.target, RULE.probability)
    return same and isinstance(model.priors.get("tau"), AnyTrial) and len(model.priors) == 2


def switches(rule: Heuristic, fit: Fit) -> list[Switch]:
    posterior, table = fit.tree["posterior"].dataset, fit.tables["parameters"]
    summaries = table[table["parameter"] == "tau"][["mean", "lower", "upper"]].to_dict("records")
    tau = posterior["tau"].values.reshape(-1, len(summaries))
    gamma = (
        rule.held["gamma"] if "gamma" in rule.held else posterior["gamma"].values.reshape(tau.shape)
    )
    return list(map(Switch, tau.T, np.broadcast_to(gamma, tau.shape).T, summaries))


def obstacle(task: Task, games: int) -> str | None:
    if reason := optimal.obstacle(task):
        return reason
    if states.count(task.horizon, task.arms) * task.horizon > MAX_WORK:
        return "the games are too long to work out what other rules would earn"
    if games < MIN_GAMES:
        return f"with fewer than {MIN_GAMES} games the data can't tell"
    return None


@lru_cache(maxsize=256)
def rule_regret(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """(tau, gamma): τ-switch's expected regret per game, in all and in its dilemmas alone."""
    taus = np.arange(1, task.horizon + 1)

    def policies(gammas: np.ndarray, tally: Tally) -> np.ndarray:
        features = {name: x[..., None, None] for name, x in latent_state.features(tally).items()}
        # On any one trial, every τ plays as either the first or the last does.
        p = run(RULE.choose, features | {"tau": np.c_[[1, task.horizon + 1]], "gamma": gammas})
        by_tau = p.astype(np.float32)[:, :, (taus > tally.trial[0]).astype(int)]
        return by_tau.reshape(*p.shape[:2], -1)

    payoffs = (optimal.regret, lambda tally: optimal.regret(tally) * ~dominated(tally))
    parts = [partial(policies, gammas) for gammas in np.array_split(GAMMAS, 3)]  # to save memory
    whole, dilemmas = (
        np.hstack([optimal.expected_total(f, part, task).reshape(len(taus), -1) for part in parts])
        for f in payoffs
    )
    return whole, dilemmas


def advise(
    task: Task, switch: Switch, by_cause: np.ndarray, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """`by_cause` is the measured regret (cause, game): two causes in dilemmas, then two not."""
    whole, dilemmas = rule_regret(task)
    usual = max(int(np.bincount(switch.tau).argmax()), min(FIRST_DILEMMA, task.horizon))
    pieces: list[tuple[str, int, float, float, float]] = []

    regret = np.array([np.interp(switch.gamma, GAMMAS, row) for row in whole])
    tau = max(int(regret.mean(axis=1).argmin()) + 1, min(FIRST_DILEMMA, task.horizon))
    modelled = regret[switch.tau - 1, np.arange(len(switch.tau))] - regret[tau - 1]
    spent, games = by_cause[:2].sum(axis=0), by_cause.shape[1]
    noise = spent.std(ddof=1) / np.sqrt(games) * rng.standard_t(games - 1, len(modelled))
    measured = spent.mean() + noise - np.interp(switch.gamma, GAMMAS, dilemmas[tau - 1])
    if min(np.quantile(gain, TAILS[0]) for gain in (modelled, measured)) > 0:
        gain = min(modelled, measured, key=np.mean)
        kind = "switch_later" if tau > usual else "switch_earlier"
        lower, upper = np.quantile(gain, TAILS)
        pieces.append((kind, tau, gain.mean(), lower, upper))

    steady = mean_interval(by_cause.sum(axis=0) - whole[usual - 1, -1])
    if mean_interval(by_cause[2:].sum(axis=0))[1] > 0 and steady[1] > 0:
        kind = "leave_failing_arm" if by_cause[2].sum() > by_cause[3].sum() else "avoid_worse_arm"
        pieces.append((kind, usual, *steady))
    columns = ("kind", "tau", "gain", "lower", "upper")
    return [dict(zip(columns, piece, strict=True)) for piece in pieces if piece[2] >= MIN_GAIN]
