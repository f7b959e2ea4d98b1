"""Small simulated data sets that many tests share."""

import numpy as np

import cuebandit
from cuebandit import Design
from cuebandit.inference.bandit.fit import fit_models
from cuebandit.inference.bandit.settings import Settings
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.bandit.selection import choose_models
from cuebandit.models.bandit.task import Task, tasks
from cuebandit.models.cue_search.cohort import CueDesign, paper_learner, simulate_searchers
from cuebandit.models.cue_search.measures import MEASURES

NEUTRAL = {"neutral": (1, 1)}
BINARY_MODELS = [name for name, model in MODELS.items() if not model.why_not(Task(8, 2, (1, 1)))]
GAME_BY_GAME = [name for name in BINARY_MODELS if not MODELS[name].carry]


def played(model, games=20, horizons=(6,), people=1, arms=2, seed=0, shapes=NEUTRAL, **parameters):
    design = Design(shapes, horizons, games, people, arms)
    if "untried" in MODELS[model].priors:
        parameters = {"untried": 0} | parameters
    return simulate_players([(MODELS[model], parameters)] * people, design, seed)


def fitted(model, frame, loo=False, untried=None, **priors):
    """One model's fit, without the rest of an analysis."""
    data = cuebandit.bandit_data(frame)
    (chosen,) = choose_models(model, untried=untried)
    chosen = chosen.with_priors(**priors) if priors else chosen
    return fit_models([chosen.for_task(tasks(data)[0])], data, Settings(loo=loo))[chosen.name]


def with_missed_trials(frame, seed=0):
    answered = np.random.default_rng(seed).random(len(frame)) > 0.15
    return frame[answered | (frame["trial"] == frame["horizon"])]


def searched(learning="biased", measure="additive", people=2, trials=20, cues=4, seed=0, opened=2):
    design = CueDesign({"cities": cues}, trials, people, opened)
    searcher = paper_learner(learning, MEASURES[measure])
    return simulate_searchers([searcher] * people, design, seed)
