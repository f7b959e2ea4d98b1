"""Small simulated data sets that many tests share."""

import numpy as np

from cuebandit import Design
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.cue_search.cohort import CueDesign, paper_learner, simulate_searchers
from cuebandit.models.cue_search.measures import MEASURES

NEUTRAL = {"neutral": (1, 1)}


def played(model, games=20, horizons=(6,), people=1, arms=2, seed=0, shapes=NEUTRAL, **parameters):
    design = Design(shapes, horizons, games, people, arms)
    return simulate_players([(MODELS[model], parameters)] * people, design, seed)


def with_missed_trials(frame, seed=0):
    answered = np.random.default_rng(seed).random(len(frame)) > 0.15
    return frame[answered | (frame["trial"] == frame["horizon"])]


def searched(learning="biased", measure="additive", people=2, trials=20, cues=4, seed=0, opened=2):
    design = CueDesign({"cities": cues}, trials, people, opened)
    searcher = paper_learner(learning, MEASURES[measure])
    return simulate_searchers([(searcher, {})] * people, design, seed)
