"""The whole cue-search analysis, from validated data to a result."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import numpy as np
import pandas as pd

from cuebandit.datasets.cue_search import CueData
from cuebandit.datasets.errors import require_between
from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.cue_search import beliefs, scoring, summaries
from cuebandit.inference.cue_search.fitting import fit
from cuebandit.inference.cue_search.summaries import CELL
from cuebandit.inference.result import Result, describe_run
from cuebandit.inference.tables import stack
from cuebandit.models.cue_search.graph import Learners
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.measures import Measures
from cuebandit.models.cue_search.parametric import PARAMETERS

MAX_SAMPLES = 100_000
KEPT_SAMPLES = 1000  # of the last trial


@dataclass(frozen=True)
class Settings:
    samples: int = 100
    seed: int = 0
    penalty: float = 0.5
    fit: bool = False
    held: Mapping[str, float] = field(default_factory=dict)  # parameters that are not fitted

    def __post_init__(self) -> None:
        require_between("The number of samples", self.samples, 2, MAX_SAMPLES)
        require_between("The seed", self.seed, 0, 2**63)
        require_between("The penalty", self.penalty, 0, 1)


def analyse(
    data: CueData, measures: Measures, settings: Settings, progress: Progress = quiet
) -> Result:
    learners = Learners(next(iter(data.sequences.values())), measures, settings.samples)
    models, cells = scoring.models_of(learners), data.cells
    parts, last = defaultdict[str, list](list), defaultdict[str, dict](dict)
    places = {
        name: [data.sequences[person, name] for person in people]
        for name, people in cells.groupby("environment", sort=False)["participant"]
    }
    supports, histograms = {}, {}
    for name, sequences in places.items():
        supports[name] = scoring.possible_taus(sequences[0].sizes["cue"], settings.penalty)
        longest = max(sequence.sizes["trial"] for sequence in sequences)
        histograms[name] = np.zeros((len(models), longest, len(supports[name])), np.int64)

    for done, (cell, sequence) in enumerate(data.sequences.items(), start=1):
        scored = scoring.score(learners, sequence, cell, settings.seed, settings.penalty)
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
        "cues": cues,
        "learned": learned,
        "spread_tests": beliefs.spread_tests(learned),
        "cells": cells.join(
            pd.DataFrame(summaries.order_counts([own]) for own in data.sequences.values())
        ),
        "orders": environments.join(pd.DataFrame(map(summaries.order_counts, places.values()))),
    }
    run = describe_run("cue-search", data.source, asdict(settings)) | {
        "measures": list(measures),
        "formulas": [x.text for x in data.regression.formulas],
    }
    trees = {rule: beliefs.last_trial_tree(data, last[rule]) for rule in BIAS}
    if settings.fit:
        fitted, draws = fit(
            data, measures, settings.held, settings.seed, settings.penalty, progress
        )
        tables |= {name: table for name, table in fitted.items() if len(table)}
        trees |= draws
        run["priors"] = {n: str(p) for n, (p, _) in PARAMETERS.items() if n not in settings.held}
    return Result(run, tables, trees)
