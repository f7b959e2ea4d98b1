"""The full latent-state model (Lee, Zhang, Munro & Steyvers 2011, section 4.1)."""

import pytensor.tensor as pt

from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import Tally
from cuebandit.models.bandit.rules import execute, explore_and_exploit
from cuebandit.models.bandit.task import SWITCHING
from cuebandit.models.priors import StatePerTrial, Uniform
from cuebandit.models.symbolic import Tensor


def features(tally: Tally) -> Features:
    explore, exploit = explore_and_exploit(tally)
    return {"explore": explore, "exploit": exploit, "trial": tally.trial}


def target(z: Tensor, explore: Tensor, exploit: Tensor) -> Tensor:
    return pt.where(z, exploit, explore)


MODEL = Heuristic(
    name="latent_state",
    label="latent state",
    description="Takes a plainly better arm if there is one. Otherwise it explores (z = 0) or "
    "exploits (z = 1), with a free state for each trial number and accuracy gamma.",
    equations="P = lapse(target, 2 − 2 gamma). Among the arms for which no other has as many "
    "successes and as few failures and is better on one, target is the most tried if "
    "z is 1 on trial t, and otherwise the least tried.",
    # Below 0.5, gamma has a mirror mode with every state flipped, in which chains stick.
    priors={"z": StatePerTrial(), "gamma": Uniform(0.5, 1)},
    features=features,
    target=target,
    probability=execute,
    exploiting=lambda z: z == 1,
    ranked=False,
    obstacle=SWITCHING,
)
