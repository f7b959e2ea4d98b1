"""The whole cue-search analysis, from validated data to a result."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from cuebandit.datasets.cue_checks import doubts
from cuebandit.datasets.cue_search import CELL, CueData
from cuebandit.datasets.errors import require_between
from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.cue_search import beliefs, fitting, scoring, summaries
from cuebandit.inference.cue_search.deciding import decide
from cuebandit.inference.helpers import LocalProgress, shared_out
from cuebandit.inference.result import Result, describe_run
from cuebandit.inference.tables import stack
from cuebandit.models.cue_search.baselines import baselines_for
from cuebandit.models.cue_search.graph import Learners
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.measures import Measures
from cuebandit.models.cue_search.parametric import family
from cuebandit.models.priors import Continuous, Held

MAX_SAMPLES = 100_000
KEPT_SAMPLES = 1000  # of the last trial


@dataclass(frozen=True)
class Settings:
    samples: int = 100
    seed: int = 0
    penalty: float = 0.5
    fit: bool = False
    priors: Mapping[str, Continuous | Held] = field(default_factory=dict)  # of every parameter
    hierarchical: bool = True  # whether a fit gives estimates, or held-out scores alone
    switch_rate: Continuous | None = None  # its prior; with none, nobody may change strategy

    def __post_init__(self) -> None:
        require_between("The number of samples", self.samples, 2, MAX_SAMPLES)
        require_between("The seed", self.seed, 0, 2**63)
        require_between("The penalty", self.penalty, 0, 1)


def analyse(
    data: CueData, measures: Measures, settings: Settings, progress: Progress = quiet
) -> Result:
    searcher = fitting.prepare(data, settings.priors) if settings.fit else None
    if not (settings.hierarchical or data.searched().sequences):
        searcher = None  # it would give neither estimates nor held-out scores
    said, seed = LocalProgress(progress), settings.seed
    jobs = {"scores": partial(_scores, data, measures, searcher, settings, said)}
    if searcher and settings.hierarchical:
        jobs = {"fit": partial(fitting.pool, data, searcher, seed, said)} | jobs
    found = dict(shared_out(jobs.__getitem__, list(jobs), __name__, 0 if "fit" in jobs else None))
    (tables, trees), (fitted, draws) = found["scores"], found.get("fit", ({}, {}))
    by = data.cells.drop(columns="participant").drop_duplicates()
    saved = {name: _with_conditions(x, by) for name, x in (tables | fitted).items() if len(x)}
    return Result(_run(data, measures, searcher, settings), saved, trees | draws)


def _scores(
    data: CueData,
    measures: Measures,
    searcher: fitting.Searcher | None,
    settings: Settings,
    progress: Progress,
) -> fitting.Found:
    """Everything but the searcher's fit to all trials."""
    tables, trees = (
        _learners(data, measures, settings, progress) if data.searched().sequences else ({}, {})
    )
    counts = pd.DataFrame(summaries.order_counts([own]) for own in data.sequences.values())
    described = data.described.drop(columns=list(counts), errors="ignore")
    tables |= {"cells": data.cells.join(counts).join(described), "cues": beliefs.cue_table(data)}
    if data.has_choices:
        error, rate = settings.priors["error"], settings.switch_rate
        tables |= decide(data, error, rate, settings.seed, progress)
    if searcher and set(searcher.population.priors) - {"error"}:
        tables |= fitting.predict_second_halves(
            data, searcher, tables["tau_by_trial"], settings.seed, settings.penalty, progress
        )
    return tables, trees


def _run(
    data: CueData, measures: Measures, searcher: fitting.Searcher | None, settings: Settings
) -> dict[str, object]:
    options = {
        name: getattr(settings, name)
        for name in ("samples", "seed", "penalty", "fit", "hierarchical")
    }
    run = describe_run("cue-search", data.source, options | {"held": fitting.held(settings.priors)})
    if searcher:
        run["priors"] = {family(name): str(x) for name, x in searcher.population.priors.items()}
    return run | {
        "measures": list(measures),
        "formulas": [formula.text for formula in data.regression.formulas],
        "error": str(settings.priors["error"]),
        "switch_rate": str(settings.switch_rate),
        "doubts": list(doubts(data)),
    }


def _with_conditions(table: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
    """The user's own, after the environment whose label they are part of."""
    if "environment" not in table or set(conditions) <= set(table):
        return table
    table, known = table.copy(deep=False), conditions.set_index("environment")
    for offset, name in enumerate(known, start=1):
        table.insert(
            list(table).index("environment") + offset, name, table["environment"].map(known[name])
        )
    return table


def _learners(
    whole: CueData, measures: Measures, settings: Settings, progress: Progress
) -> fitting.Found:
    """The paper's learners, and the baselines."""
    data = whole.searched()
    learners = Learners(next(iter(data.sequences.values())), measures, settings.samples)
    baselines, cells = baselines_for(data.sequences.values()), data.cells[CELL]
    models = scoring.models_of(learners, baselines)
    parts, last = defaultdict[str, list](list), defaultdict[str, dict](dict)
    places = data.by_environment()
    supports, histograms = {}, {}
    for name, sequences in places.items():
        supports[name] = scoring.possible_taus(sequences[0].sizes["cue"], settings.penalty)
        longest = max(sequence.sizes["trial"] for sequence in sequences)
        histograms[name] = np.zeros((len(models), longest, len(supports[name])), np.int64)

    for done, (cell, sequence) in enumerate(data.sequences.items(), start=1):
        scored = scoring.score(learners, sequence, baselines, cell, settings.seed, settings.penalty)
        histograms[cell[1]][:, : sequence.sizes["trial"]] += scored.histogram
        own = {
            "tau_by_trial": summaries.trial_table(scored, models),
            "positions": summaries.position_table(scored, sequence, models),
            "beliefs": beliefs.belief_table(sequence),
        }
        for name, table in own.items():
            parts[name].append(table.astype(dict.fromkeys(table.select_dtypes("str"), "category")))
        for learning, nodes in scored.last.items():
            last[learning][cell] = {name: x[:, :KEPT_SAMPLES].copy() for name, x in nodes.items()}
        progress("predicting orders", done / len(cells))

    tables = {name: stack(cells, parts.pop(name)) for name in list(parts)}
    trials, tau = tables["tau_by_trial"], summaries.by_cell(tables["tau_by_trial"])
    environments, cues = pd.DataFrame({"environment": list(places)}), beliefs.cue_table(data)
    learned = beliefs.last_trial(tables["beliefs"], cues)
    by_trial = [
        summaries.group_by_trial(
            trials[trials["environment"] == n], histograms[n], supports[n], models
        )
        for n in places
    ]
    shares = tables["positions"].groupby([*CELL[1:], "model", "cue", "position"], sort=False)
    tables |= {
        "tau": tau,
        "participants": summaries.winners(trials),
        "group": summaries.group(tau, trials),
        "group_by_trial": stack(environments, by_trial),
        "group_positions": shares["share"].mean().reset_index(),
        "learned": learned,
        "spread_tests": beliefs.spread_tests(learned),
        "orders": environments.join(pd.DataFrame(map(summaries.order_counts, places.values()))),
    }
    return tables, {rule: beliefs.last_trial_tree(whole, last[rule]) for rule in BIAS}
