"""τ-switch (Lee, Zhang, Munro & Steyvers 2011, section 4.3)."""

from cuebandit.models.bandit import latent_state
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.rules import execute
from cuebandit.models.bandit.task import SWITCHING
from cuebandit.models.priors import AnyTrial, Uniform
from cuebandit.models.symbolic import Tensor


def exploiting(tau: Tensor, trial: Tensor) -> Tensor:
    return trial >= tau


def target(tau: Tensor, trial: Tensor, explore: Tensor, exploit: Tensor) -> Tensor:
    return latent_state.target(exploiting(tau, trial), explore, exploit)


MODEL = Heuristic(
    name="tau_switch",
    label="τ-switch",
    description="Takes a plainly better arm if there is one. Otherwise it explores before trial "
    "tau and exploits from then on, with accuracy gamma.",
    equations="P = lapse(target, 2 − 2 gamma). Among the arms for which no other has as many "
    "successes and as few failures and is better on one, target is the most tried if "
    "t ≥ tau, and otherwise the least tried.",
    priors={"tau": AnyTrial(), "gamma": Uniform(0.5, 1)},
    features=latent_state.features,
    target=target,
    probability=execute,
    exploiting=exploiting,
    obstacle=SWITCHING,
)
