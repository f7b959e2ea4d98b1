"""Bandit heuristics. To add one, write its module and list it here."""

from cuebandit.models.bandit import (
    delta_softmax,
    epsilon_decreasing,
    epsilon_greedy,
    greedy_prior,
    knowledge_gradient,
    latent_state,
    optimal_lapse,
    pi_first,
    tau_switch,
    ucb_softmax,
    wsls,
    wsls_split,
)

PAPER = (wsls, epsilon_greedy, epsilon_decreasing, pi_first, latent_state, tau_switch)
RIVALS = (wsls_split, delta_softmax, ucb_softmax, knowledge_gradient, optimal_lapse, greedy_prior)

MODELS = {module.MODEL.name: module.MODEL for module in PAPER + RIVALS}
DEFAULT_MODELS = tuple(module.MODEL.name for module in PAPER)
