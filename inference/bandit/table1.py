"""Table 1 of Lee, Zhang, Munro & Steyvers (2011), beside our estimates from optimal play."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cuebandit.datasets.bandit import ENVIRONMENTS
from cuebandit.inference.bandit.optimal_play import OptimalPlay
from cuebandit.inference.parallel import in_threads
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.task import Task

GAMES = 50
CONDITIONS = [(environment, horizon) for environment in ENVIRONMENTS for horizon in (8, 16)]
PUBLISHED = {
    ("wsls", "gamma"): (0.87, 0.85, 0.85, 0.78, 0.72, 0.65),
    ("epsilon_greedy", "p_best"): (0.91, 0.93, 0.95, 0.95, 0.94, 0.93),
    ("epsilon_decreasing", "epsilon0"): (0.62, 0.76, 0.57, 0.75, 0.56, 0.63),
    ("pi_first", "pi"): (1.0, 1.0, 1.0, 1.0, 1.0, 1.0),
    ("tau_switch", "tau"): (5.1, 7.0, 4.1, 5.0, 2.0, 2.0),
}


def table1(
    models: Sequence[Heuristic],
    plays: Mapping[tuple[str, int], OptimalPlay],
    ours: pd.DataFrame | None,
) -> pd.DataFrame:
    """`ours` is the estimate from all our games; the range is for 50, as the paper had."""
    fitted = {model.name: model for model in models}
    wanted = [
        (model, parameter, condition, value)
        for (name, parameter), published in PUBLISHED.items()
        if (model := fitted.get(name)) and len(model.continuous) == 1 and not model.learn
        for condition, value in zip(CONDITIONS, published, strict=True)
        if condition in plays and _as_published(plays[condition].task, *condition)
    ]
    ranges = in_threads(lambda row: plays[row[2]].estimates_from(row[0], GAMES), wanted)
    rows = [
        (model.name, parameter, *condition, value, *found[parameter])
        for (model, parameter, condition, value), found in zip(wanted, ranges, strict=True)
        if parameter in found
    ]
    keys = ["model", "parameter", "environment", "horizon"]
    table = pd.DataFrame(rows, columns=[*keys, "paper", "median_50", "lower_50", "upper_50"])
    if table.empty or ours is None:
        return table
    return table.merge(ours[[*keys, "mean"]].rename(columns={"mean": "ours"}))


def _as_published(task: Task, environment: str, horizon: int) -> bool:
    return task == Task(horizon, 2, ENVIRONMENTS[environment], task.untried)
