"""Every table that sets people beside the optimal player."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit import advice, exact
from cuebandit.inference.bandit.benchmark import OptimalPlay
from cuebandit.inference.bandit.fit import Settings
from cuebandit.inference.bandit.shortfall import regret_by_cause, shortfall_row
from cuebandit.inference.common import Progress, generator
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import histories, tasks
from cuebandit.models.bandit.rules import SITUATIONS, situation

type Plays = dict[tuple[str, int], OptimalPlay]


def optimal_plays(data: BanditData, settings: Settings) -> Plays:
    return {
        (environment, task.horizon): OptimalPlay(task, settings.seed)
        for environment, task in zip(
            data.cells["environment"], tasks(data, settings.untried), strict=True
        )
        if not optimal.obstacle(task)
    }


def fitted_to_optimal(
    models: Sequence[Heuristic], plays: Plays, progress: Progress
) -> dict[str, pd.DataFrame]:
    parts: dict[str, dict] = {}
    for done, (condition, play) in enumerate(plays.items(), start=1):
        for model in filter(exact.reaches, models):
            for name, table in play.fit(model).items():
                parts.setdefault(f"optimal_{name}", {})[*condition, model.name] = table
        progress("optimal play", done / len(plays))
    keys = ["environment", "horizon", "model"]
    return {
        name: pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)
        for name, tables in parts.items()
    }


def judge_cells(
    data: BanditData, plays: Plays, described: set[str], seed: int, progress: Progress
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Tables keyed by cell, and columns with a value for each row of the data.

    `described` is the people whom some model fits. The others get no advice.
    """
    switches, shortfalls = [], []
    pieces: list[dict[str, Any]] = []
    rows = data.trials.sizes["row"]
    situations, best_arms = np.zeros(rows, np.int8), np.zeros(rows, np.int16)
    regrets = np.full(rows, np.nan, np.float32)
    cells = zip(
        data.cells.itertuples(), data.cell_labels, data.cell_rows(), histories(data), strict=True
    )
    for index, (cell, label, own, history) in enumerate(cells):
        rng, play = generator(seed, "advice", label), plays.get((cell.environment, cell.horizon))
        switch = advice.Switch.of(history, rng)
        spread = play.estimates_from(advice.RULE, len(history.rewarded))["tau"] if play else None
        switches.append({"cell": index, **switch.row(spread)})
        situations[own] = situation(history)
        if play:
            regret = optimal.regret(history)
            by_cause = regret_by_cause(history, regret)
            shortfalls.append({"cell": index, **shortfall_row(history, by_cause)})
            regrets[own] = regret[history.choice, np.arange(len(history.trial))]
            best_arms[own] = 2 ** np.arange(len(data.arms)) @ (regret == 0)
        reason = advice.obstacle(history)
        if not reason and cell.participant not in described:
            reason = "no model describes these choices clearly better than guessing"
        if reason:
            found = [{"kind": "withheld", "reason": reason}]
        else:
            found = advice.advise(history.task, switch, by_cause, rng) or [{"kind": "none"}]
        pieces += [{"cell": index, **piece} for piece in found]
        progress("shortfall and advice", (index + 1) / len(data.cells))

    arm_sets = [
        " or ".join(arm for bit, arm in enumerate(data.arms) if mask >> bit & 1)
        for mask in range(1, 2 ** len(data.arms))
    ]
    by_row = {
        "situation": pd.Categorical.from_codes(situations, SITUATIONS),
        "optimal_choice": pd.Categorical.from_codes(best_arms - 1, arm_sets),
        "regret": regrets,
    }
    tables = {
        "switch": pd.DataFrame(switches),
        "shortfall": pd.DataFrame(shortfalls),
        "advice": pd.DataFrame(
            pieces, columns=["cell", "kind", "tau", "gain", "lower", "upper", "reason"]
        ),
    }
    return tables, pd.DataFrame(by_row)
