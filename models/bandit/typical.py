"""Parameters of engaged participants, for planning a study. The ranges are our own judgement.

Priors must allow for near-guessers, whom no design could identify.
"""

from collections.abc import Collection
from typing import Any

from cuebandit.datasets.rewards import Rewards
from cuebandit.models.bandit import MODELS
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.priors import Uniform

RANGES = {
    "gamma": (0.75, 0.95),
    "epsilon": (0.1, 0.4),
    "epsilon0": (0.3, 0.9),
    "win_stay": (0.7, 0.98),
    "lose_shift": (0.2, 0.7),
    "learning_rate": (0.1, 0.7),
    "gain_rate": (0.1, 0.7),
    "loss_rate": (0.1, 0.7),
    "decay": (0.05, 0.4),
    "loss_weight": (0.5, 2.5),
    "change_rate": (0.02, 0.25),
    "accuracy": (0.6, 0.9),
    "stickiness": (-0.5, 1.5),
    "trace_rate": (0.1, 0.7),
    "trace_weight": (0, 3),
    "bonus": (-0.5, 2),
    "random": (0.2, 1),
    "lapse": (0.01, 0.2),
    "bias_1": (-1, 1),
}
PER_SPAN = {"inverse_temperature": (2, 10), "value": (0, 3), "directed": (0, 3)}  # of the rewards


def typical_player(model: Heuristic, rewards: Rewards, overridden: Collection[str]) -> Heuristic:
    """A user's own model, and any prior that they `overridden`, keep their priors."""
    if model.name.partition("+")[0] not in MODELS:
        return model
    centre, span = rewards.centre, rewards.span
    ranges: dict[str, Any] = RANGES | {n: (a / span, b / span) for n, (a, b) in PER_SPAN.items()}
    ranges["start"] = (centre - span / 4, centre + span / 4)
    given = {key.partition(".")[2] for key in overridden if key.startswith(f"{model.name}.")}
    kept = given.union(*(model.per_arm.get(name, ()) for name in given))
    narrowed = {n: Uniform(*ranges[n]) for n in model.continuous if n in ranges and n not in kept}
    return model.with_priors(**narrowed) if narrowed else model
