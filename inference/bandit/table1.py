"""Table 1 of Lee, Zhang, Munro & Steyvers (2011), beside our estimates from optimal play."""

from collections.abc import Mapping, Sequence

import pandas as pd

from cuebandit.datasets.bandit import ENVIRONMENTS
from cuebandit.inference.bandit.optimal_play import Benchmark
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.task import Task

CONDITIONS = [(environment, horizon) for environment in ENVIRONMENTS for horizon in (8, 16)]
PUBLISHED = {
    ("wsls", "gamma"): (0.87, 0.85, 0.85, 0.78, 0.72, 0.65),
    ("epsilon_greedy", "p_best"): (0.91, 0.93, 0.95, 0.95, 0.94, 0.93),
    ("epsilon_decreasing", "epsilon0"): (0.62, 0.76, 0.57, 0.75, 0.56, 0.63),
    ("pi_first", "pi"): (1.0, 1.0, 1.0, 1.0, 1.0, 1.0),
    ("tau_switch", "tau"): (5.1, 7.0, 4.1, 5.0, 2.0, 2.0),
}


def in_table(models: Sequence[Heuristic], environment: str, task: Task) -> list[Heuristic]:
    """The models that have a published value for this condition."""
    if (environment, task.horizon) not in CONDITIONS:
        return []
    if task != Task(task.horizon, 2, ENVIRONMENTS[environment], task.untried):
        return []
    names = {name for name, _ in PUBLISHED}
    return [x for x in models if x.name in names and len(x.continuous) == 1 and not x.learn]


def table1(
    benchmarks: Mapping[tuple[str, int], Benchmark], ours: pd.DataFrame | None
) -> pd.DataFrame:
    """`ours` is the estimate from all our games; the range is for 50, as the paper had."""
    rows = [
        (model, parameter, *condition, value, *found)
        for (model, parameter), published in PUBLISHED.items()
        for condition, value in zip(CONDITIONS, published, strict=True)
        if condition in benchmarks
        if (found := benchmarks[condition].as_in_paper.get(model, {}).get(parameter)) is not None
    ]
    keys = ["model", "parameter", "environment", "horizon"]
    table = pd.DataFrame(rows, columns=[*keys, "paper", "median_50", "lower_50", "upper_50"])
    if table.empty or ours is None:
        return table
    return table.merge(ours[[*keys, "mean"]].rename(columns={"mean": "ours"}))
