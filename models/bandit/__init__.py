"""Bandit heuristics. To add one, write its module and list it here."""

from cuebandit.models.bandit import (
    assumed_environment,
    delta_softmax,
    dual_rate,
    dynamic_belief,
    environment_learner,
    epsilon_decreasing,
    epsilon_greedy,
    forgetting,
    guess,
    hidden_state,
    kalman_hybrid,
    kalman_thompson,
    kalman_ucb,
    knowledge_gradient,
    latent_state,
    optimal_lapse,
    perseveration,
    pi_first,
    tau_switch,
    ucb_softmax,
    wsls,
    wsls_split,
)

PAPER = (wsls, epsilon_greedy, epsilon_decreasing, pi_first, latent_state, tau_switch)
RIVALS = (wsls_split, ucb_softmax, knowledge_gradient)
PLANNERS = (optimal_lapse, environment_learner, assumed_environment)
LEARNERS = (delta_softmax, dual_rate, forgetting, dynamic_belief, hidden_state)
FILTERS = (kalman_ucb, kalman_thompson, kalman_hybrid)
BASELINES = (perseveration, guess)

MODELS = {
    module.MODEL.name: module.MODEL
    for module in PAPER + RIVALS + PLANNERS + LEARNERS + FILTERS + BASELINES
}
PAPER_MODELS = tuple(module.MODEL.name for module in PAPER)
