"""The bandit models a trial at a time, and pooling on a grid. Nothing here uses the package."""

from fractions import Fraction
from functools import cache

import numpy as np
from scipy import stats
from scipy.special import softmax

HORIZON, SHAPE = 5, (2, 4)  # for the rules that know the task


def share(marked):
    return np.array(marked, float) / sum(marked)


def counts(past, arms):
    wins = [sum(1 for a, r in past if a == arm and r) for arm in range(arms)]
    losses = [sum(1 for a, r in past if a == arm and not r) for arm in range(arms)]
    return wins, losses


def greedy(past, arms, untried=0):
    rates = [s / (s + f) if s + f else untried for s, f in zip(*counts(past, arms), strict=True)]
    return share([rate == max(rates) for rate in rates])


def noisy(target, rate):
    return (1 - rate) * target + rate / len(target)


def wsls_split(past, trial, arms, win_stay, lose_shift):
    if not past:
        return np.full(arms, 1 / arms)
    arm, won = past[-1]
    stay = win_stay if won else 1 - lose_shift
    return np.array([stay if a == arm else (1 - stay) / (arms - 1) for a in range(arms)])


def wsls(past, trial, arms, gamma):
    return wsls_split(past, trial, arms, gamma, gamma)


def epsilon_greedy(past, trial, arms, epsilon, untried=0):
    return noisy(greedy(past, arms, untried), epsilon)


def epsilon_decreasing(past, trial, arms, epsilon0, untried=0):
    return noisy(greedy(past, arms, untried), epsilon0 / trial)


def pi_first(past, trial, arms, pi, gamma, untried=0):
    return noisy(greedy(past, arms, untried), 1 if trial <= pi else 2 * (1 - gamma))


def paper_situations(past, exploit, gamma):
    (s0, s1), (f0, f1) = counts(past, 2)
    ds, df = s0 - s1, f0 - f1
    if ds == df == 0:
        return np.array([0.5, 0.5])
    first = (ds > 0) == bool(exploit) if ds * df > 0 else ds > 0 or df < 0
    return np.array([gamma, 1 - gamma] if first else [1 - gamma, gamma])


def by_dominance(past, arms, exploit, gamma):
    records = list(zip(*counts(past, arms), strict=True))
    live = [
        (s, f)
        for s, f in records
        if not any(t >= s and g <= f and (t, g) != (s, f) for t, g in records)
    ]
    wanted = (max if exploit else min)(live, key=sum)
    return noisy(share([record == wanted for record in records]), 2 * (1 - gamma))


def latent_state(past, trial, arms, z, gamma):
    if arms == 2:
        return paper_situations(past, z[trial - 1], gamma)
    return by_dominance(past, arms, z[trial - 1], gamma)


def tau_switch(past, trial, arms, tau, gamma):
    return latent_state(past, trial, arms, [t >= tau for t in range(1, trial + 1)], gamma)


def guess(past, trial, arms):
    return np.full(arms, 1 / arms)


def perseveration(past, trial, arms, trace_rate, stickiness, **bias):
    def trace(arm):
        ages = [age for age, (taken, _) in enumerate(reversed(past)) if taken == arm]
        return sum(trace_rate * (1 - trace_rate) ** age for age in ages)

    return share([np.exp(stickiness * trace(a) + bias[f"bias_{a + 1}"]) for a in range(arms)])


def sticky_softmax(values, past, inverse_temperature, stickiness):
    last = past[-1][0] if past else None
    return share(
        [np.exp(inverse_temperature * v + stickiness * (a == last)) for a, v in enumerate(values)]
    )


def learned_values(past, arms, gain_rate, loss_rate, decay=0, start=0.5):
    values = [start] * arms
    for arm, reward in past:
        rate = gain_rate if reward > values[arm] else loss_rate
        learned = (1 - rate) * values[arm] + rate * reward
        values = [
            learned if a == arm else (1 - decay) * v + decay * start for a, v in enumerate(values)
        ]
    return values


def dual_rate(past, trial, arms, gain_rate, loss_rate, start, **choosing):
    values = learned_values(past, arms, gain_rate, loss_rate, 0, start)
    return sticky_softmax(values, past, **choosing)


def forgetting(past, trial, arms, learning_rate, decay, start, **choosing):
    values = learned_values(past, arms, learning_rate, learning_rate, decay, start)
    return sticky_softmax(values, past, **choosing)


def delta_softmax(past, trial, arms, learning_rate, **choosing):
    return forgetting(past, trial, arms, learning_rate, 0, **choosing)


def dynamic_belief(past, trial, arms, change_rate, **choosing):
    """By the moments of a mixture of two Betas."""
    fresh, shapes = stats.beta(*SHAPE), [SHAPE] * arms
    for taken, reward in past:
        for arm, (a, b) in enumerate(shapes):
            own = stats.beta(a + (arm == taken) * reward, b + (arm == taken) * (1 - reward))
            mean, square = (
                (1 - change_rate) * own.moment(k) + change_rate * fresh.moment(k) for k in (1, 2)
            )
            count = mean * (1 - mean) / (square - mean**2) - 1
            shapes[arm] = (mean * count, (1 - mean) * count)
    return sticky_softmax([a / (a + b) for a, b in shapes], past, **choosing)


def hidden_state(past, trial, arms, change_rate, accuracy, **choosing):
    moves = np.where(np.eye(arms), 1 - change_rate, change_rate / (arms - 1))
    belief = np.ones(arms)
    for taken, reward in past:
        belief = (
            belief * np.where((np.arange(arms) == taken) == reward, accuracy, 1 - accuracy)
        ) @ moves
    return sticky_softmax(share(belief), past, **choosing)


def kalman_beliefs(past, trial, arms, start, start_variance, noise_variance, drift_variance):
    """With no filter: the normal posterior of each arm's mean now, given all that it has paid.
    `past` holds (trial, arm, reward)."""
    means, sds = [], []
    for arm in range(arms):
        times, paid = np.array([(t, r) for t, a, r in past if a == arm]).reshape(-1, 2).T
        between = start_variance + drift_variance * np.minimum.outer(times, times)
        with_now = start_variance + drift_variance * times
        weights = np.linalg.solve(between + noise_variance * np.eye(len(times)), with_now)
        means.append(start + weights @ (paid - start))
        sds.append(np.sqrt(start_variance + drift_variance * trial - weights @ with_now))
    return np.array(means), np.array(sds)


def chance_of_highest(mean, sd):
    def chance(arm):
        others = stats.norm(np.delete(mean, arm), np.delete(sd, arm))
        draws = stats.norm(mean[arm], sd[arm]).ppf((np.arange(20_000) + 0.5) / 20_000)
        return others.cdf(draws[:, None]).prod(axis=1).mean()

    return np.array([chance(arm) for arm in range(len(mean))])


def ucb_softmax(past, trial, arms, bonus, **choosing):
    beliefs = stats.beta(*(SHAPE[i] + np.array(x) for i, x in enumerate(counts(past, arms))))
    return sticky_softmax(beliefs.mean() + bonus * beliefs.std(), past, **choosing)


def knowledge_gradient(past, trial, arms, epsilon):
    def means(past):
        records = zip(*counts(past, arms), strict=True)
        return [Fraction(SHAPE[0] + s, sum(SHAPE) + s + f) for s, f in records]

    values = []
    for arm, p in enumerate(means(past)):
        won, lost = (max(means((*past, (arm, reward)))) for reward in (1, 0))
        values.append(p + (HORIZON - trial) * (p * won + (1 - p) * lost - max(means(past))))
    return noisy(share([value == max(values) for value in values]), epsilon)


def optimal_lapse(past, trial, arms, epsilon):
    values = action_values(past, HORIZON - trial + 1, arms, *SHAPE)
    return noisy(share([value == max(values) for value in values]), epsilon)


def best_arms(past, left, arms, a, b):
    values = action_values(past, left, arms, Fraction(a), Fraction(b))
    return share([value >= max(values) - 1e-10 for value in values])


def assumed_environment(past, trial, arms, optimism, certainty, epsilon):
    shape = optimism * certainty, (1 - optimism) * certainty
    return noisy(best_arms(past, HORIZON - trial + 1, arms, *shape), epsilon)


@cache
def action_values(past, left, arms, a, b):
    """Exact fractions, over every sequence of choices and outcomes: no states are merged."""
    values = []
    for arm, (s, f) in enumerate(zip(*counts(past, arms), strict=True)):
        win = Fraction(a + s, a + b + s + f)
        later = [
            max(action_values((*past, (arm, r)), left - 1, arms, a, b)) if left > 1 else 0
            for r in (1, 0)
        ]
        values.append(win * (1 + later[0]) + (1 - win) * later[1])
    return values


def expected_reward(rule, horizon, a, b):
    """Of a two-armed rule that reads only counts."""

    @cache
    def to_come(past):
        if len(past) == horizon:
            return 0
        total = 0
        for arm, (s, f) in enumerate(zip(*counts(past, 2), strict=True)):
            win = (a + s) / (a + b + s + f)
            won, lost = (to_come(tuple(sorted((*past, (arm, r))))) for r in (1, 0))
            total += rule(past, len(past) + 1)[arm] * (win * (1 + won) + (1 - win) * lost)
        return total

    return to_come(())


def each_trial(frame):
    """(past, trial, chosen arm) for each row of one cell, whose choices are 1, 2, …"""
    for _, game in frame.groupby("game", sort=False, observed=True):
        past = ()
        for trial, choice, reward in game[["trial", "choice", "reward"]].itertuples(index=False):
            yield past, int(trial), int(choice) - 1
            past += ((int(choice) - 1, int(reward)),)


def chosen_probabilities(rule, frame, arms, **parameters):
    return np.array(
        [rule(past, trial, arms, **parameters)[arm] for past, trial, arm in each_trial(frame)]
    )


def pooled_by_grid(free, likelihood, value, scale=1):
    """Each person's posterior mean of a `value`, and probabilities (class, person). `likelihood` is
    (class, person, point), at the logits `free` of a pooled parameter whose prior is uniform."""
    typical, spreads = free[abs(free) < 8], scale * (np.arange(100) + 0.5) * 0.04
    shifts = (softmax(-(((free - typical[:, None]) / sd) ** 2) / 2, axis=1).T for sd in spreads)
    own, sums = np.moveaxis([(likelihood @ x, likelihood * value @ x) for x in shifts], 0, -2)
    total = own.sum(axis=0) + 1e-300
    prior = stats.logistic.logpdf(typical) + stats.halfnorm.logpdf(spreads[:, None], scale=scale)
    weights = softmax(np.log(total).sum(axis=0) + prior) / total
    return (weights * sums).sum(axis=(0, 2, 3)), (weights * own).sum(axis=(2, 3))
