"""Small simulated data sets that many tests share."""

import numpy as np

from cuebandit import Design
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.cohort import simulate_players

NEUTRAL = {"neutral": (1, 1)}


def played(model, games=20, horizons=(6,), people=1, arms=2, seed=0, shapes=NEUTRAL, **parameters):
    design = Design(shapes, horizons, games, people, arms)
    return simulate_players([(MODELS[model], parameters)] * people, design, seed)


def with_missed_trials(frame, seed=0):
    answered = np.random.default_rng(seed).random(len(frame)) > 0.15
    return frame[answered | (frame["trial"] == frame["horizon"])]
