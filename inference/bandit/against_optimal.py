"""Every table that sets people beside the optimal player."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit import advice, density
from cuebandit.inference.bandit.adequacy import ONE_ARM
from cuebandit.inference.bandit.against_learner import behind_learner
from cuebandit.inference.bandit.batches import Cells, group_cells
from cuebandit.inference.bandit.fit import Fit, labelled
from cuebandit.inference.bandit.optimal_play import OptimalPlay
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.bandit.shortfall import regret_by_cause, shortfall_row
from cuebandit.inference.bandit.table1 import table1
from cuebandit.inference.common import Progress, generator
from cuebandit.inference.parallel import in_threads
from cuebandit.models.bandit import optimal
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import SITUATIONS, situation
from cuebandit.models.bandit.selection import choose_models
from cuebandit.models.bandit.task import PLANNING, tasks

type Plays = dict[tuple[str, int], OptimalPlay]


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
    plays, as_in_paper = (
        optimal_plays(data, settings),
        choose_models(models, untried=settings.untried or 0.0),
    )
    tables = fitted_to_optimal(as_in_paper, plays, progress)
    by_cause, shortfall, by_row = regrets(data)
    tables |= switches_and_advice(data, as_in_paper, fits, people, plays, by_cause, settings.seed)
    published = table1(as_in_paper, plays, tables.get("optimal_parameters"))
    return tables | {
        "shortfall": shortfall,
        "table1": published,
        "learner_shortfall": behind_learner(data),
    }, by_row


def optimal_plays(data: BanditData, settings: Settings) -> Plays:
    environments = zip(data.cells["environment"], tasks(data, settings.untried), strict=True)
    return {
        (environment, task.horizon): OptimalPlay(task, settings.seed)
        for environment, task in dict.fromkeys(environments)
        if not optimal.obstacle(task)
    }


def fitted_to_optimal(
    models: Sequence[Heuristic], plays: Plays, progress: Progress
) -> dict[str, pd.DataFrame]:
    """Of the models that are quick to fit to so many games."""
    quick = [
        model for model in models if density.reaches(model) and not (model.learn or model.carry)
    ]
    fitted = in_threads(lambda play: [play.fit(model) for model in quick], plays.values())
    parts: dict[str, dict] = {}
    for done, (condition, fits) in enumerate(zip(plays, fitted, strict=True), start=1):
        for model, tables in zip(quick, fits, strict=True):
            for name, table in tables.items():
                if len(table):
                    parts.setdefault(f"optimal_{name}", {})[*condition, model.name] = table
        progress("optimal play", done / len(plays))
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
    models: Sequence[Heuristic],
    fits: Mapping[str, Fit],
    people: pd.DataFrame,
    plays: Plays,
    by_cause: Mapping[int, np.ndarray],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Both rest on τ-switch, so both are only for people whom it was fitted to and describes."""
    rule = next(filter(advice.is_rule, models), None)
    doubts = {row.participant: _doubt(rule, row) for row in people.itertuples()}
    switches = advice.switches(rule, fits[rule.name]) if rule else []
    verdicts: list[dict[str, Any]] = []
    pieces: list[dict[str, Any]] = []
    cells = zip(data.sizes().itertuples(), data.cell_labels, tasks(data), strict=True)
    for index, (cell, label, task) in enumerate(cells):
        play, doubt = plays.get((cell.environment, cell.horizon)), doubts[cell.participant]
        if rule:
            spread = play.estimates_from(rule, cell.games)["tau"] if play else None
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
