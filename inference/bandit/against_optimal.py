"""Every table that sets people beside the optimal player."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit import advice, density
from cuebandit.inference.bandit.adequacy import ONE_ARM
from cuebandit.inference.bandit.against_learner import behind_learner
from cuebandit.inference.bandit.batches import Cells, group_cells
from cuebandit.inference.bandit.fit import Fit, is_large, labelled
from cuebandit.inference.bandit.optimal_play import Benchmark, benchmark
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.bandit.shortfall import regret_by_cause, shortfall_row
from cuebandit.inference.bandit.table1 import in_table, table1
from cuebandit.inference.common import Progress, generator
from cuebandit.inference.helpers import shared_out
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import SITUATIONS, situation
from cuebandit.models.bandit.selection import choose_models
from cuebandit.models.bandit.task import PLANNING, tasks

type Plays = dict[tuple[str, int], Benchmark]
type Jobs = dict[Any, Callable[[], Any]]

LEARNER = "learner_shortfall"
PATIENCE = 3  # seconds: less work than this would not repay a new helper


def judge(
    data: BanditData,
    models: Sequence[Heuristic],
    fits: Mapping[str, Fit],
    people: pd.DataFrame,
    settings: Settings,
    progress: Progress,
) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Tables, and columns with a value for each answered trial. A task unlike the optimal player's
    has none."""
    if PLANNING(tasks(data)[0]):
        return {}, pd.DataFrame()
    as_in_paper = choose_models(models, untried=settings.untried or 0.0)
    rule = next(filter(advice.is_rule, as_in_paper), None)
    # Only these are quick to fit to so many games.
    quick = [x for x in as_in_paper if density.reaches(x) and not (x.learn or x.carry)]
    jobs: Jobs = {LEARNER: partial(behind_learner, data)}
    plays = run_jobs(
        jobs | benchmark_jobs(data, as_in_paper, settings, quick, rule), data, progress
    )
    tables = {LEARNER: plays.pop(LEARNER)} | _fitted_tables(plays)
    by_cause, tables["shortfall"], by_row = regrets(data)
    tables |= switches_and_advice(data, rule, fits, people, plays, by_cause, settings.seed)
    return tables | {"table1": table1(plays, tables.get("optimal_parameters"))}, by_row


def benchmark_jobs(
    data: BanditData,
    models: Sequence[Heuristic],
    settings: Settings,
    fitted: Sequence[Heuristic] = (),
    rule: Heuristic | None = None,
) -> Jobs:
    """One for each condition that has an optimal player."""
    cells, sizes = data.sizes(), defaultdict(set)
    for cell, task in zip(cells.itertuples(), tasks(data, settings.untried), strict=True):
        sizes[cell.environment, task].add(cell.games)
    return {
        (environment, task.horizon): partial(
            benchmark,
            task,
            settings.seed,
            fitted,
            in_table(models, environment, task),
            [(rule, size) for size in games] if rule else [],
        )
        for (environment, task), games in sizes.items()
        if not optimal.obstacle(task)
    }


def run_jobs(jobs: Jobs, data: BanditData, progress: Progress) -> dict[Any, Any]:
    found, patience = {}, None if is_large(data) else PATIENCE
    slow_first = sorted(jobs, key=lambda key: -np.inf if key == LEARNER else -key[1])
    with closing(shared_out(jobs.__getitem__, slow_first, __name__, patience)) as finished:
        for key, done in finished:
            found[key] = done
            progress("optimal play", len(found) / len(jobs))
    return {key: found[key] for key in jobs}


def _fitted_tables(plays: Plays) -> dict[str, pd.DataFrame]:
    parts: dict[str, dict] = {}
    for condition, play in plays.items():
        for model, tables in play.tables.items():
            for name, table in tables.items():
                if len(table):
                    parts.setdefault(f"optimal_{name}", {})[*condition, model] = table
    keys = ["environment", "horizon", "model"]
    return {
        name: pd.concat(tables, names=keys).reset_index(keys).reset_index(drop=True)
        for name, tables in parts.items()
    }


def regrets(data: BanditData) -> tuple[dict[int, np.ndarray], pd.DataFrame, pd.DataFrame]:
    """Each benchmarked cell's regret (cause, game), the shortfall table, and columns by row."""
    rows, needed = data.trials.sizes["row"], tasks(data)
    situations, best_arms = np.zeros(rows, np.int8), np.zeros(rows, np.int16)
    lost, by_cell, shortfalls = np.full(rows, np.nan, np.float32), {}, []
    for cells in group_cells(data, needed):
        batch = Cells.of(data, needed[cells[0]], cells)
        history = batch.history
        situations[batch.rows] = situation(history)
        if optimal.obstacle(history.task):
            continue
        regret = optimal.regret(history)
        lost[batch.rows] = regret[history.choice, np.arange(len(batch.rows))]
        best_arms[batch.rows] = 2 ** np.arange(len(data.arms)) @ (regret == 0)
        by_cause, earned = regret_by_cause(history, regret), history.rewarded.sum(axis=1)
        for index, cell in enumerate(cells):
            games = batch.cell_of_game == index
            by_cell[cell] = by_cause[:, games]
            shortfalls.append(
                {"cell": cell, **shortfall_row(history.task, earned[games], by_cell[cell])}
            )
    arm_sets = [
        " or ".join(arm for bit, arm in enumerate(data.arms) if mask >> bit & 1)
        for mask in range(1, 2 ** len(data.arms))
    ]
    by_row = {
        "situation": pd.Categorical.from_codes(situations, SITUATIONS),
        "optimal_choice": pd.Categorical.from_codes(best_arms - 1, arm_sets),
        "regret": lost,
    }
    table = labelled(data, pd.DataFrame(shortfalls)) if shortfalls else pd.DataFrame()
    return by_cell, table, pd.DataFrame(by_row)


def switches_and_advice(
    data: BanditData,
    rule: Heuristic | None,
    fits: Mapping[str, Fit],
    people: pd.DataFrame,
    plays: Plays,
    by_cause: Mapping[int, np.ndarray],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Both rest on τ-switch, so both are only for people whom it was fitted to and describes."""
    doubts = {row.participant: _doubt(rule, row) for row in people.itertuples()}
    switches = advice.switches(rule, fits[rule.name]) if rule else []
    verdicts: list[dict[str, Any]] = []
    pieces: list[dict[str, Any]] = []
    cells = zip(data.sizes().itertuples(), data.cell_labels, tasks(data), strict=True)
    for index, (cell, label, task) in enumerate(cells):
        play, doubt = plays.get((cell.environment, cell.horizon)), doubts[cell.participant]
        if rule:
            spread = play.of_rule[cell.games]["tau"] if play else None
            verdicts.append({"cell": index, **switches[index].row(spread, describes=not doubt)})
        reason = advice.obstacle(task, cell.games)
        if not reason and not by_cause[index].any():
            found = [{"kind": "none"}]  # no model is needed to see that no choice cost anything
        elif reason := reason or doubt:
            found = [{"kind": "withheld", "reason": reason}]
        else:
            rng = generator(seed, "advice", label)
            found = advice.advise(task, switches[index], by_cause[index], rng) or [{"kind": "none"}]
        pieces += [{"cell": index, **piece} for piece in found]
    columns = ["cell", "kind", "tau", "gain", "lower", "upper", "reason"]
    tables = {"switch": pd.DataFrame(verdicts), "advice": pd.DataFrame(pieces, columns=columns)}
    return {name: labelled(data, table) for name, table in tables.items() if len(table)}


def _doubt(rule: Heuristic | None, person: Any) -> str | None:
    if person.misfit == ONE_ARM:
        return ONE_ARM
    if not person.beats_guessing:
        return "no model describes these choices clearly better than guessing"
    if not rule:
        return "it rests on τ-switch, which was not fitted"
    if not person.adequate or rule.name not in (person.best_model, *person.tied_with.split()):
        return "it rests on τ-switch, which does not describe this person"
    return None
