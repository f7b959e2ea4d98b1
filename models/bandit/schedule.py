"""What simulated games would pay and offer, drawn before anyone plays them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuebandit.datasets.bandit import BanditData
from cuebandit.models.bandit.history import history_of
from cuebandit.models.bandit.task import Task

FIXED, REVERSAL, DRIFT = RATES = ("fixed", "reversal", "drift")
LOW, HIGH = 0.2, 0.8  # the rates of a reversal's arms, and the bounds of a drifting one
REVERSAL_EVERY, DRIFT_STEP = 25, 0.05
NEARBY = 3  # trials
RANGE = 1.5  # of the arms' means, in spans, so that the points have about that span


@dataclass(frozen=True)
class Schedule:
    payoffs: np.ndarray  # (arm, game, trial)
    lengths: np.ndarray  # (game,)
    forced: np.ndarray  # (game, trial): the arm that must be taken, or −1
    losses: np.ndarray | None = None
    offered: np.ndarray | None = None
    forgone: np.ndarray | None = None  # (game, trial): whether the other arm's outcome is shown
    best: np.ndarray | None = None  # (game, trial): the good arm, where it reverses

    def only(self, games: np.ndarray) -> "Schedule":
        given = {name: x for name, x in vars(self).items() if x is not None}
        return Schedule(**{name: x.take(games, max(x.ndim - 2, 0)) for name, x in given.items()})

    @classmethod
    def joined(cls, parts: Sequence["Schedule"]) -> "Schedule":
        """Of one task."""
        names = (name for name, x in vars(parts[0]).items() if x is not None)
        arrays = {name: [getattr(part, name) for part in parts] for name in names}
        return cls(**{n: np.concatenate(x, max(x[0].ndim - 2, 0)) for n, x in arrays.items()})


def draw_schedule(
    task: Task,
    games: int,
    rng: np.random.Generator,
    rates: str = FIXED,
    forced: int = 0,
    on_offer: int = 2,
) -> Schedule:
    """The first `forced` trials of each game are forced, if the task has such trials."""
    shape, scale = (task.arms, games, task.horizon), task.rewards
    chance = _rates(task, shape, rates, rng)
    payoffs = rng.random(shape) < chance
    if not scale.binary:
        mean = scale.centre + RANGE * scale.span * (chance - 0.5)
        points = mean + rng.normal(0, scale.noise**0.5, shape)
        payoffs = points.round(2 - int(np.log10(scale.span) // 1))
    losses = offered = None
    if task.losses:
        losses = RANGE * scale.span / 2 * (rng.random(shape) < _rates(task, shape, rates, rng))
    first = np.full(shape[1:], -1)
    if forced or not task.all_offered:
        rank = rng.random(shape).argsort(axis=0).argsort(axis=0)
        first[:, :forced] = rank.argmin(axis=0)[:, :forced]
        offered = None if task.all_offered else rank < on_offer
    shown = np.ones(shape[1:], bool) if task.forgone else None
    best = chance.argmax(axis=0) if rates == REVERSAL and not task.losses else None
    return Schedule(payoffs, np.full(games, task.horizon), first, losses, offered, shown, best)


def _rates(task: Task, shape: tuple[int, ...], rates: str, rng: np.random.Generator) -> np.ndarray:
    arms, games, trials = shape
    if rates == REVERSAL:
        moves = rng.integers(1, arms, (games, -(-trials // REVERSAL_EVERY)))
        good = (rng.integers(arms, size=(games, 1)) + moves.cumsum(axis=1)) % arms
        is_good = good.repeat(REVERSAL_EVERY, axis=1)[:, :trials] == np.arange(arms)[:, None, None]
        return np.where(is_good, HIGH, LOW)
    if rates == DRIFT:
        width = HIGH - LOW
        walk = rng.uniform(0, width, (arms, games, 1)) + rng.normal(0, DRIFT_STEP, shape).cumsum(-1)
        return HIGH - abs(walk % (2 * width) - width)  # reflected at the bounds
    successes, failures = task.environment or (1, 1)
    return rng.beta(successes, failures, size=(arms, games, 1))


def schedule_like(data: BanditData, cell: int, task: Task, rng: np.random.Generator) -> Schedule:
    """A real cell's games, with their lengths, offers, forced choices and recorded outcomes."""
    record = history_of(data, task, slice(*data.cell_edges[cell : cell + 2])).record
    seen, outcome = record.chosen, record.chosen * record.reward
    answered = seen.any(axis=0)
    # A missed trial has no offer on record, so it repeats the one before it.
    latest = np.where(answered, np.arange(task.horizon), answered.argmax(axis=1)[:, None])
    latest = np.maximum.accumulate(latest, axis=1)[None]
    offered = None if record.offered is None else np.take_along_axis(record.offered, latest, -1)
    shown = None if record.forgone is None else answered & ~np.isnan(record.forgone)
    if record.forgone is not None:
        other = record.shown
        seen, outcome = seen | other, np.where(other, record.forgone, outcome)
    arm, game, trial = _stand_ins(seen, task, rng)
    payoffs = outcome[arm, game, trial]
    if task.environment and task.fixed_rates and task.rewards.binary:
        payoffs = draw_schedule(task, len(answered), rng).payoffs
    lengths = task.horizon - (0 if task.known_horizon else answered[:, ::-1].argmax(axis=1))
    return Schedule(
        payoffs,
        np.broadcast_to(lengths, len(answered)),
        np.where(answered & ~record.scored, record.chosen.argmax(axis=0), -1),
        None if record.loss is None else record.loss[game, trial],
        offered,
        shown,
    )


def _stand_ins(seen: np.ndarray, task: Task, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """For each (arm, game, trial), a seen outcome: its own, or else another of that arm in that
    game, from a nearby trial if rates change. An arm that was never seen borrows any outcome."""
    shape, places = seen.shape, np.flatnonzero(seen)
    own = np.arange(seen.size).reshape(shape)
    first, end = (np.searchsorted(places, own[..., :1] + x) for x in (0, task.horizon))
    if task.fixed_rates:
        # One borrowed outcome keeps an arm that failed twice from never paying at all.
        index = first + (rng.random(shape) * (end - first + task.rewards.binary)).astype(int)
    else:
        near = own + rng.normal(0, NEARBY, shape)
        after = np.searchsorted(places, near).clip(first, np.maximum(end - 1, first))
        before = np.maximum(after - 1, first)
        gaps = [abs(places.take(x, mode="clip") - near) for x in (before, after)]
        index = np.where(gaps[0] < gaps[1], before, after)
    other = places[np.where(index < end, index, rng.integers(len(places), size=shape))]
    return np.unravel_index(np.where(seen, own, other), shape)
