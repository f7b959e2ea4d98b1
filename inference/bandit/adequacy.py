"""Whether a person's best model describes them at all, and if not, what it misses.

The yardstick is a logistic regression that starts from the model's own predictions and may add
any of a few plain habits. If the model is right, those gain nothing on unseen trials.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from cuebandit.datasets.bandit import BanditData
from cuebandit.models.bandit.history import History, history_of
from cuebandit.models.bandit.task import tasks

# The yardstick must gain this much in log likelihood on unseen trials: in all, so that chance
# does not do it; and per trial, and as a share of all that it gains over guessing, so that many
# trials alone do not.
CLEAR_GAIN, GAIN_PER_TRIAL, GAIN_SHARE = 3.0, 0.01, 0.05
WINDOWS = (1, 2, 4, 8, 16)  # trials back

ONE_ARM = "the person never changes arm"
CHANCE = "no model does clearly better than guessing"
NO_FIT = "no fit converged"
CONSISTENCY = "how consistent the choices are, early and late in a game"
SIDE = "a preference for particular arms"
HABIT = "repeating, or avoiding, recent choices"
LAST_OUTCOME = "the response to the last outcome"
LEARNING = "learning from outcomes before the last"
LOSSES = "the response to losses"
FORGONE = "the response to forgone outcomes"
NOVELTY = "seeking, or avoiding, arms that were tried less"


def chance_level(data: BanditData) -> pd.Series:
    """Each person's log likelihood under guessing."""
    trials = data.trials
    options = trials["offered"].values.sum(axis=0) if "offered" in trials else len(data.arms)
    by_cell = np.bincount(trials["cell"].values, -np.log(options) * trials["scored"].values)
    return pd.Series(by_cell).groupby(data.cells["participant"], sort=False).sum()


def judge(
    data: BanditData,
    people: pd.DataFrame,
    chance: pd.Series,
    predicted: Mapping[str, np.ndarray],
    guessing: set[str],
) -> pd.DataFrame:
    """A row per row of `people`. `predicted` is each model's probabilities (row, arm), and
    `guessing` names the models that are themselves a guess."""
    needed, rows, found = tasks(data), list(data.cell_rows()), []
    cells = data.cells.groupby("participant").indices
    for person in people.itertuples():
        own = cells[person.participant]
        histories = [history_of(data, needed[cell], rows[cell]) for cell in own]
        scored = np.concatenate([history.scored for history in histories])
        choice = np.concatenate([history.choice for history in histories])[scored]
        gain, misfit = np.nan, ""
        if not person.best_model:
            misfit = NO_FIT
        elif len(choice) > 1 and np.ptp(choice) == 0:
            misfit = ONE_ARM
        else:
            p = np.vstack([predicted[person.best_model][rows[cell]] for cell in own])[scored]
            gain, missed = yardstick(histories, scored, choice, p)
            over_guessing = (
                gain
                + np.log(p[np.arange(len(p)), choice] + 1e-6).sum()
                - chance[person.participant]
            )
            if gain > max(CLEAR_GAIN, GAIN_PER_TRIAL * len(choice), GAIN_SHARE * over_guessing):
                misfit = f"the best model misses {missed}"
            elif not person.beats_guessing and person.best_model not in guessing:
                misfit = CHANCE
        found.append((not misfit, misfit, gain / len(choice)))
    return pd.DataFrame(found, people.index, ["adequate", "misfit", "yardstick_gain"])


def yardstick(
    histories: list[History], scored: np.ndarray, choice: np.ndarray, p: np.ndarray
) -> tuple[float, str]:
    """Its gain on unseen trials, by Akaike's estimate, and the habit that accounts for most."""
    offset = np.log(np.maximum(p.T, 1e-6), dtype=float)
    offers = [own.offer.get("offered", np.ones(own.arm.shape, bool)) for own in histories]
    barred = np.where(np.hstack(offers)[:, scored], 0, -np.inf)
    progress = np.concatenate([own.trial / own.task.horizon - 0.5 for own in histories])[scored]
    by_cell = [list(_habits(history)) for history in histories]
    habits = [
        (same[0][0], np.hstack([x for _, x in same])[:, scored])
        for same in zip(*by_cell, strict=True)
    ]
    names, columns = zip(
        (CONSISTENCY, offset), (CONSISTENCY, offset * progress), *habits, strict=True
    )
    design = np.array(columns)
    design -= design[:, choice, np.arange(len(choice))][:, None]  # so the chosen arm's is 0

    def score(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Under standard normal priors, which keep the weights finite."""
        logs = log_softmax(offset + barred + np.tensordot(weights, design, 1), axis=0)
        return logs[choice, np.arange(len(choice))].sum() - weights @ weights / 2, np.exp(logs)

    weights, flat, alone = (
        np.zeros(len(design)),
        design.reshape(len(design), -1),
        dict[str, float](),
    )
    start = best = score(weights)
    for _ in range(50):  # Newton's method
        expected = (design * best[1]).sum(axis=1)
        slope = -expected.sum(axis=1) - weights
        curve = (flat * best[1].ravel()) @ flat.T - expected @ expected.T + np.eye(len(design))
        for name in () if alone else dict.fromkeys(names):
            own = np.flatnonzero(np.array(names) == name)
            alone[name] = slope[own] @ np.linalg.solve(curve[np.ix_(own, own)], slope[own]) - len(
                own
            )
        step = np.linalg.solve(curve, slope)
        if slope @ step < 0.01:
            break
        while (tried := score(weights + step))[0] < best[0]:
            step /= 2
        weights, best = weights + step, tried
    free_weights = len(design) - np.trace(np.linalg.inv(curve))
    return best[0] + weights @ weights / 2 - start[0] - free_weights, max(
        alone, key=alone.__getitem__
    )


def _habits(history: History) -> Iterator[tuple[str, np.ndarray]]:
    """Regressors (arm, row), from earlier trials alone."""
    for arm in range(1, history.task.arms):
        yield SIDE, history.arm == arm
    yield NOVELTY, 1 / np.sqrt(1 + history.pulls)
    record, scale = history.record, history.task.rewards
    reward = record.reward if record.loss is None else record.reward - record.loss
    gains = record.chosen * (reward - scale.centre) / scale.span
    kinds = [(HABIT, HABIT, record.chosen), (LAST_OUTCOME, LEARNING, gains)]
    if record.loss is not None:
        kinds.append(
            (LOSSES, LOSSES, record.chosen * (record.loss - record.loss.mean()) / scale.span)
        )
    if record.forgone is not None:
        missed_out = np.nan_to_num((record.forgone - scale.centre) / scale.span)
        kinds.append((FORGONE, FORGONE, record.shown * missed_out))
    edges = history.game * history.task.horizon + (history.trial - 1 - np.c_[[0, *WINDOWS]]).clip(0)
    widths = np.sqrt(np.diff(WINDOWS, prepend=0))[:, None]
    for first, later, events in kinds:
        before = (events.cumsum(axis=-1) - events).reshape(history.task.arms, -1)[:, edges]
        sums = -np.diff(before, axis=1) / widths
        yield from zip([first, *[later] * len(WINDOWS)], sums.swapaxes(0, 1), strict=False)
        if events is gains:
            yield LEARNING, before[:, 0] / (1 + history.pulls / 2)
