"""What each trial paid, and on what scale. No decision here depends on the units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cuebandit.datasets import values
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.table import Table

REWARD_KINDS = ("binary", "points")
STRAY_SHARE = 0.1  # of the rows
FAR = 9.5  # times the distance between the other two values
FAR_POINTS = 5  # times the range of all the other points
LEAST_NOISE = 0.01  # of the variance


@dataclass(frozen=True)
class Rewards:
    """The scale of the outcomes, in the user's units. `Rewards()` is binary."""

    binary: bool = True
    centre: float = 0.5  # the mean of reward − loss
    span: float = 1.0  # twice its standard deviation
    noise: float = 0.25  # its variance around an arm's current mean

    @classmethod
    def of_points(cls, outcome: np.ndarray, game: np.ndarray, arm: np.ndarray) -> "Rewards":
        """From answered trials, in the order of play."""
        if np.ptp(outcome) == 0:
            raise InputError(
                f"Every outcome is {outcome[0]:g} points, so there was nothing to learn. Name the "
                "column of rewards with --columns reward=NAME."
            )
        variance = outcome.var()
        steps = pd.Series(outcome).groupby([game, arm]).diff().dropna()
        noise = max((steps**2).mean() / 2, LEAST_NOISE * variance) if len(steps) else variance
        return cls(False, float(outcome.mean()), float(2 * np.sqrt(variance)), float(noise))


def read_outcomes(
    table: Table, missed: np.ndarray, game: np.ndarray, kind: str | None, confirmed: bool
) -> tuple[dict[str, np.ndarray], bool]:
    """`reward`, any `forgone` and `loss`, all NaN on missed trials; and whether they are binary.

    `confirmed` means that the user named the loss column.
    """
    typed = values.amounts(table, "reward", skip=missed)
    found = {"reward": np.where(missed, np.nan, typed)}
    if "forgone" in table and not (unseen := missed | values.is_blank(table, "forgone")).all():
        found["forgone"] = np.where(unseen, np.nan, values.amounts(table, "forgone", skip=unseen))
    levels, counts = np.unique(np.concatenate(list(found.values())), return_counts=True)
    levels, counts = levels[~np.isnan(levels)], counts[~np.isnan(levels)]
    if len(levels) > 2 and kind != "points":
        _question_levels(table, found, levels, counts, game, binary=kind == "binary")
    if "loss" in table:
        if kind == "binary":
            raise InputError(
                "--rewards binary: a gain and a loss are points. Drop the option, or ignore the "
                "losses with --columns loss=."
            )
        if "forgone" in found:
            raise InputError(
                f"{table.name}: a forgone outcome has no loss of its own, so it can't be compared "
                "with a gain and a loss. Give net rewards, and --columns loss= to drop the loss."
            )
        return found | {"loss": _losses(table, missed, found["reward"], game, confirmed)}, False
    if kind == "points" or not 0 < len(levels) <= 2:
        return found, False
    high = levels[-1] if len(levels) == 2 or levels[0] > 0 else np.inf
    table.complain(
        missed & (typed == high) & (typed != 0),
        "choice",
        "marks a missed trial, yet the trial was rewarded",
        "Fill in the choice, or empty the reward.",
    )
    if len(levels) == 2 and (high != 1 or levels[0] not in (0, -1)):
        table.notes.append(f"Rewards have two values: {high:g} is read as 1, {levels[0]:g} as 0.")
    coded = {role: np.where(np.isnan(x), x, x == high) for role, x in found.items()}
    return {role: x.astype(np.float32) for role, x in coded.items()}, True


def _question_levels(
    table: Table,
    found: dict[str, np.ndarray],
    levels: np.ndarray,
    counts: np.ndarray,
    game: np.ndarray,
    binary: bool,
) -> None:
    """More than two values are points, unless they look like two and a mistake."""
    reward, gaps = found["reward"], np.diff(levels)
    usual = np.sort(np.argsort(-counts, kind="stable")[:2])
    others, rows = counts.sum() - counts[usual].sum(), counts.sum()
    stray = others <= max(STRAY_SHARE * rows, min(2, rows / 4))
    if len(levels) == 3 and gaps.max() > FAR * gaps.min():
        usual, stray = gaps.argmin() + np.arange(2), True
    elif len(levels) == 3 and others > 2 and np.isclose(gaps[0] / gaps[1], 1):
        # Games of 1/0 and games of 0/−1, in which a good player seldom loses.
        stray &= np.isin(game[reward == levels[0]], game[reward == levels[2]]).any()
    if stray or binary:
        low, high = levels[usual]
        for role, amount in found.items():
            table.complain(
                ~np.isin(amount, (low, high)) & ~np.isnan(amount),
                role,
                f"is not binary, if rewards are coded {low:g}/{high:g}",
                "Correct it, or empty the choice if the trial was missed. If rewards are points, "
                "give --rewards points.",
            )
    elif len(levels) <= 4:
        coder = values.group_numbers(table.text["participant"].array, table.file)
        if pd.Series(reward).groupby(coder).nunique().max() == 2 and coder.any():
            table.problems.append(
                f"{table.name}: the rewards are {', '.join(f'{x:g}' for x in levels)}, but no "
                "person or file has more than two of them. If they are coded differently, recode "
                "them alike. If they are points, give --rewards points."
            )
    elif (gap := gaps.max()) > FAR_POINTS * (gaps.sum() - gap) and gaps.argmax() in (
        0,
        len(gaps) - 1,
    ):
        table.complain(
            reward == levels[0 if gaps.argmax() == 0 else -1],
            "reward",
            "is far from every other reward, so it may be a code",
            "Empty the choice if the trial was missed. If it was paid, give --rewards points.",
        )


def _losses(
    table: Table, missed: np.ndarray, gain: np.ndarray, game: np.ndarray, confirmed: bool
) -> np.ndarray:
    loss = np.where(missed, np.nan, values.amounts(table, "loss", skip=missed))
    table.complain(
        min(loss < 0, loss > 0, key=np.sum),
        "loss",
        "has the opposite sign to the other losses",
        "Write every loss as a negative number, or every one as a positive number.",
    )
    if not confirmed and (loss[gain < 0] != 0).all():
        table.complain(
            gain < 0,
            "reward",
            "may include the trial's loss, which would then count twice",
            "If so, give --columns loss= (nothing after the =). If not, give --columns "
            f"loss={table.headers['loss']}.",
        )
    paid = pd.Series(loss[~missed])
    flag = paid.nunique() == 2 and paid.isin((0, 1)).all()
    if (
        flag
        and not confirmed
        and any(paid.groupby(x[~missed]).nunique().max() == 1 for x in (gain, game))
    ):
        table.problems.append(
            f"{table.name}: the column {table.headers['loss']} seems only to mark lost trials, or "
            "games of losses. If so, give --columns loss= (nothing after the =). If it is an "
            f"amount that was lost, give --columns loss={table.headers['loss']}."
        )
    return np.abs(loss)
