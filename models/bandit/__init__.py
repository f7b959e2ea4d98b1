"""Bandit heuristics. To add one, write its module and list it here."""

from cuebandit.models.bandit import (
    epsilon_decreasing,
    epsilon_greedy,
    latent_state,
    pi_first,
    tau_switch,
    wsls,
)

PAPER = (wsls, epsilon_greedy, epsilon_decreasing, pi_first, latent_state, tau_switch)

MODELS = {module.MODEL.name: module.MODEL for module in PAPER}
DEFAULT_MODELS = tuple(module.MODEL.name for module in PAPER)
