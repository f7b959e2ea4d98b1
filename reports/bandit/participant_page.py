"""One person's report. The result that it is given holds nobody else."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from cuebandit.inference.bandit.advice import FIRST_DILEMMA
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.reports import switching, text
from cuebandit.reports.bandit import behaviour, figures, summary, tables, view
from cuebandit.reports.content import Block, Games, Page, Plot

DRAWN_TRIALS, DRAWN_GAMES = 8000, 600
BOX = 32  # trials: as many as a phone shows
SWITCH = (
    "τ is the first trial on which the τ-switch model exploits the better-known arm rather than "
    "exploring the less-known one. No such choice arises before trial 3, so a τ of 3 or less means "
    "never exploring. Lines are 95% intervals. Orange is the 95% range of the τ fitted to as many "
    "games of simulated optimal play. That τ describes the optimal player: copying it can lose "
    "reward."
)
CAUSES = (
    "Each choice costs the gap between the optimal player's value for the best arm and for the "
    "chosen one, so luck does not enter. An arm is plainly worse if another has no fewer wins and "
    "no more losses; staying on one after a loss is staying with a failing arm. Other costly "
    "choices explored too long if they took a less-tried arm than the best, and otherwise "
    "exploited too early."
)


def page(result: Result, person: str) -> Page:
    best = result.participants.iloc[0]
    optimal: list[Block] = []
    if "shortfall" in result.tables:
        optimal += [
            tables.shortfall(result),
            Plot("causes", "Where reward was lost", CAUSES, partial(figures.causes, result)),
        ]
    if view.has_verdicts(result):
        optimal += [Plot("switch", "Switching", SWITCH, partial(figures.own_switch_points, result))]
    return Page(
        f"Participant {person}",
        {
            "Findings": [
                [
                    *_strategy(result, best),
                    *summary.changes(result),
                    *summary.shortfall(result),
                    *summary.learner_shortfall(result),
                    *_switch(result),
                ]
            ],
            "Changes of strategy": list(switching.blocks(result, view.model_labels(result))),
            "Advice": [list(_advice(result))] if "advice" in result.tables else [],
            "Against optimal play": optimal,
            "Models": list(_models(result, best["best_model"])) if best["best_model"] else [],
            "Games": list(_games(result)),
        },
    )


def _models(result: Result, best: str) -> Iterator[Block]:
    label = view.label(result, best)
    yield Plot(
        "choices",
        f"Choices, and what {label} predicts",
        f"Up to the first {behaviour.SHOWN_TRIALS} in each condition, with a gap at each forced "
        "trial. The grey line is the prediction from the trials before, with parameters that were "
        "fitted to them all.",
        partial(behaviour.choices, result, best),
    )
    yield tables.comparison(result)
    if view.parameters(result, best) and view.described(result).all():
        caption = text.plain(result.run["models"][best]["description"])
        yield Plot(
            "estimates", f"Posteriors of {label}", caption, partial(figures.estimates, result, best)
        )
    if "parameters" in result.tables:
        yield tables.estimates(result)


def _strategy(result: Result, best: pd.Series) -> Iterator[str]:
    label, rivals = view.label(result, best["best_model"]), len(view.ranked(result))
    single = "single " * ("switching" in result.tables)
    if best["misfit"]:
        yield f"No {single}model is adequate, so no {single}strategy is claimed: {best['misfit']}."
    elif rivals == 1:
        yield f"The one model fitted is {label}."
    elif best["tied_with"]:
        tied = text.listed(view.label(result, name) for name in best["tied_with"].split())
        yield (
            f"The data can't tell {label} from {tied}. Among the {rivals} models compared, "
            f"{label} has probability {text.probability(best['probability'])}."
        )
    else:
        yield (
            f"The best {single}model is {label}, with probability "
            f"{text.probability(best['probability'])} among the {rivals} compared and a log Bayes "
            f"factor of {best['log_bayes_factor']:,.1f} over the next."
        )
    if not best["misfit"] and (about := result.run["models"][best["best_model"]]["description"]):
        yield f"{label}: {text.plain(about)}"
    fits = (result.tables[name] for name in ("scores", "parameters") if name in result.tables)
    if any((table["method"] == UNRELIABLE).any() for table in fits):
        yield summary.verdict(result)


def _switch(result: Result) -> Iterator[str]:
    if not view.has_verdicts(result):
        return
    switch = result.switch.assign(condition=view.conditions(result, result.switch))
    yield (
        "The switch from exploring to exploiting is "
        + "; ".join(
            f"{view.VERDICTS[verdict]} in {text.listed(rows['condition'])}"
            for verdict, rows in switch.groupby("verdict", sort=False)
        )
        + "."
    )


def _advice(result: Result) -> Iterator[str]:
    advice = result.advice.assign(condition=view.conditions(result, result.advice))
    given = advice[advice["gain"].notna()].sort_values("gain", ascending=False)
    for piece in given.itertuples():
        rule = "always take the better-known one"
        if piece.tau > FIRST_DILEMMA:
            rule = (
                f"take the less-known one before trial {piece.tau:.0f}, and the better-known "
                "from then on"
            )
        action = {
            "switch_later": "explore for longer",
            "switch_earlier": "exploit sooner",
            "leave_failing_arm": "leave a failing arm whenever another is plainly better",
            "avoid_worse_arm": "never take a plainly worse arm",
        }[piece.kind]
        yield (
            f"In {piece.condition}, {action}. When neither arm is plainly better, {rule}. "
            f"Expected gain per game: {text.interval(piece.gain, piece.lower, piece.upper, 3)}."
        )
    if given["condition"].duplicated().any():
        yield "Two pieces of advice for one condition are alternatives: their gains do not add."
    if len(fine := advice["condition"][advice["kind"] == "none"]):
        yield f"In {text.listed(fine)}, change nothing: no rule we tried would clearly earn more."
    for reason, rows in advice[advice["kind"] == "withheld"].groupby("reason"):
        where = f" for {text.listed(rows['condition'])}" * (len(rows) < len(advice))
        yield f"There is no advice{where}: {reason}."


def _games(result: Result) -> Iterator[Block]:
    arms, rewards = result.run["arms"], result.run["rewards"]
    conditions = view.by_condition(result, result.trials.dropna(subset="choice"))
    yield (
        f"Each box is a game, or {BOX} trials of a longer one. Trials run left to right, and the "
        "rows are the arms "
        f"{text.listed(arms)}, from the top. A filled dot is a choice that paid"
        f"{'' if rewards['binary'] else ' more than the average'}, and a hollow one a choice that "
        "did not."
        + (
            " An orange dash marks an arm that was a better choice."
            if "shortfall" in result.tables
            else ""
        )
    )
    for condition, rows in conditions.items():
        horizon, numbers = int(rows["horizon"].iloc[0]), pd.factorize(rows["game"])
        room = max(min(DRAWN_TRIALS // horizon, DRAWN_GAMES) // len(conditions), 1)
        better = rows.get("optimal_choice", rows["choice"]).map(
            lambda best: next(
                (i for i, a in enumerate(arms) if f" or {a} or " in f" or {best} or "), 0
            )
        )
        step = rows["trial"].to_numpy(int) - 1
        x, y = (
            step % BOX * 10 + 5,
            pd.Index(arms).get_indexer(rows["choice"]) * 10 + 5,
        )
        marks = {
            "chosen": (np.full(len(x), True), [f"M{a} {b}h0" for a, b in zip(x, y, strict=True)]),
            "hollow": (
                rows["reward"] - rows.get("loss", 0) <= rewards["centre"],
                [f"M{a} {b}h0" for a, b in zip(x, y, strict=True)],
            ),
            "better": (
                rows.get("regret", 0 * x) > 0,
                [f"M{a - 2} {b * 10 + 5:.0f}h4" for a, b in zip(x, better, strict=True)],
            ),
        }
        paths = {name: np.where(shown, path, "") for name, (shown, path) in marks.items()}
        games = [
            (
                str(label),
                min(horizon - box * BOX, BOX),
                {
                    n: "".join(p[(numbers[0] == game) & (step // BOX == box)])
                    for n, p in paths.items()
                },
            )
            for game, label in enumerate(numbers[1][:room])
            for box in range(step[numbers[0] == game].max() // BOX + 1)
        ]
        part = f"the first {room} of " if room < len(numbers[1]) else ""
        yield Games(f"{condition}: {part}{text.count(len(numbers[1]), 'game')}", arms, games)
