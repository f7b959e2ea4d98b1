"""Whether the bandit design that was inferred is plausible.

A misread file seldom looks wrong row by row. It shows in what the reading implies: a column that
tells another story, or missed trials too regular to be lapses. Each question here is settled by
an option, and is not asked once that option is given. Arrays are in order of game and trial.
"""

import re
from string import ascii_lowercase, digits

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from cuebandit.datasets import values
from cuebandit.datasets.columns import simplify
from cuebandit.datasets.table import Table

SHORT_GAME = 4  # trials
RAREST_LAPSE = 0.02
FALSE_ALARMS = 1e-4  # in a file whose trials are missed at random
# These change at a reversal, or with the clock, while the game goes on.
ABOUT_THE_ARMS = re.compile("^acc|^high|correct|best|better|good|rich|optimal|revers|prob(?!lem)")
RATE_OR_TIME = re.compile(r"[\d.]+ ?%|0,\d+|[\d.]+[/:][\d.:]+|-?inf")
ACTIONS = {"key", "keypress", "keypressed", "button", "action", "resp", "side", "arm", "chosen"}


def starts(group: np.ndarray) -> np.ndarray:
    return np.diff(group, prepend=group[0] - 1) != 0


def like_games(cuts: np.ndarray) -> bool:
    """Stretches that are all alike or hardly ever short, unlike a streak or a running score."""
    lengths = np.diff(np.flatnonzero(cuts), append=len(cuts))
    return bool(np.quantile(lengths, 0.1) >= np.clip(lengths.max(), 2, SHORT_GAME))


def question_games(table: Table, order: np.ndarray, game: np.ndarray) -> None:
    """An unused column that restarts inside the games, or cuts them up, may show the real ones."""
    first, found = starts(game), {}
    present = table.headers.get("game", " (nothing after the =)")
    confirm = f"If not, confirm the reading with --columns game={present}."
    for name, column in table.unused.items():
        codes, labels = column.array.codes[order], column.array.categories
        if not 2 <= len(labels) <= len(order) / 2 or ABOUT_THE_ARMS.search(simplify(name)):
            continue
        if any(map(RATE_OR_TIME.fullmatch, labels)):
            continue
        if _names_pairs(name, labels) and _comes_back(game, codes):
            fix = f"--by {name} --renumber" if "game" in table else f"--columns game={name}"
            table.problems.append(
                f"{table.name}: pairs of arms seem to take turns in the unused column {name!r}. "
                f"If each pair is learned on its own, give {fix}. {confirm}"
            )
            return
        numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float)
        whole = (numbers == numbers.round()).all()
        if whole and len(labels) > 2:
            step = np.diff(numbers[codes], prepend=0)
            back = (step < 0) & (numbers[codes] <= 1) & ~first
            if back.any() and ((step == 1) | back)[~first].mean() > 0.8:
                found[name] = ("restarts", back)
        # Round percentages are reward rates too.
        names = (numbers % 5).any() if whole else np.isnan(numbers).all()
        if "game" not in table and names and not _comes_back(game, codes):
            found[name] = ("changes", starts(codes) & ~first)
    for name, (verb, cuts) in sorted(found.items(), key=lambda item: item[1][0]):
        if 2 * len(np.unique(game[cuts])) >= first.sum() and like_games(cuts | first):
            role = "game" if "participant" in table.headers else "game or participant"
            fix = f"--columns game={name}" if verb == "changes" else "--columns game=NAME"
            table.problems.append(
                f"{table.where(order[cuts.argmax()])}: the unused column {name!r} {verb} inside "
                f"what was read as one game. If a new {role} starts there, name the column that "
                f"labels it, as in {fix}. {confirm}"
            )
            return


def question_order(table: Table, order: np.ndarray, game: np.ndarray) -> None:
    """With no trial column, an unused one may number each game's trials in another order."""
    first, lengths = starts(game), np.diff(np.flatnonzero(starts(game)), append=len(game))
    for name, column in table.unused.items():
        numbers = pd.to_numeric(column.array.categories, errors="coerce").to_numpy(float)
        if len(numbers) < max(lengths.max(), SHORT_GAME) or (numbers != numbers.round()).any():
            continue
        own = numbers[column.array.codes[order]]
        span = values.per_group(own, game, "max") - values.per_group(own, game, "min") + 1
        counts = (span[first] <= 1.25 * lengths).all() and not values.repeats(game, own).any()
        if counts and (back := (np.diff(own, prepend=0) < 0) & ~first).any():
            table.problems.append(
                f"{table.where(order[back.argmax()])}: the unused column {name!r} seems to number "
                f"the trials, in another order than the rows. If so, give --columns trial={name}. "
                "If the rows are in order of play, give --columns trial= (nothing after the =)."
            )
            return


def _comes_back(game: np.ndarray, codes: np.ndarray) -> bool:
    """Whether a label returns within a game, after another."""
    heads = starts(game) | starts(codes)
    return bool(values.repeats(game[heads], codes[heads]).any())


def _names_pairs(name: str, labels: pd.Index) -> bool:
    """By its header, or by labels such as AB and CD, or 12 and 34."""
    spelled = all(len(x) == 2 and x in f"{ascii_lowercase} {digits}" for x in map(simplify, labels))
    return spelled or bool(re.search("pairs?(id|type)?$", simplify(name)))


def question_choice(table: Table, choice: pd.Categorical, game: np.ndarray) -> None:
    """`choice` may say whether the better arm was taken, and an unused column which arm it was."""
    answered = choice.codes >= 0
    person, own = table.text["participant"].array.codes[answered], choice.codes[answered]
    arms = {values.label_key(arm) for arm in choice.categories}
    for name, column in table.unused.items():
        # A few labels may be on missed trials only.
        if len(column.array.categories) > 2 * len(arms) or ABOUT_THE_ARMS.search(simplify(name)):
            continue
        other = column.array[answered].remove_unused_categories()
        labels = {values.label_key(label) for label in other.categories}
        named, alike = simplify(name) in ACTIONS, labels == arms
        # With no telling name, a column of 0s and 1s is an accuracy.
        if len(labels) != len(arms) or not (named or (alike and labels != {"0", "1"})):
            continue
        if not _one_to_one(person, own, other.codes) and (
            (named and alike) or _one_to_one(game[answered], own, other.codes)
        ):
            taken = table.headers["choice"]
            table.problems.append(
                f"{table.name}: {taken!r} and {name!r} disagree, and each could be the arm that "
                f"was chosen. Which is it? Say --columns choice={name} or --columns choice={taken}."
            )


def _one_to_one(group: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    """Whether, within each group, `a` and `b` vary and are two names for one thing."""
    key = group.astype(np.int64) << 16
    a, b = a.astype(np.int64) << 8, b.astype(np.int64)
    groups, *kinds = (len(pd.unique(key + x)) for x in (0, a, b, a + b))
    return groups < min(kinds) == max(kinds)


def regular_misses(
    person: np.ndarray, game: np.ndarray, trial: np.ndarray, horizon: np.ndarray
) -> tuple[int, str] | None:
    """From the answered trials: one that shows a pattern in the missed ones, and the pattern."""
    first = starts(game)
    step = np.where(first, np.nan, np.diff(trial, prepend=0))
    usual = values.per_group(step, person, "median")
    regular, steps = np.bincount(person, (step == usual) & (step > 1)), np.bincount(person, ~first)
    if (odd := ((regular >= 5) & (regular >= 0.75 * steps))[person]).any():
        return int(odd.argmax()), f"only one trial in every {usual[odd.argmax()]:g} has a choice"

    begins, longest = values.per_group(trial, person, "min"), trial == trial.max()
    if (late := begins[longest].min()) > (1 if trial.min() == 1 else SHORT_GAME):
        return int(trial.argmax()), f"whoever has the longest game starts at trial {late} or later"

    for whose, keys in (("the", [horizon]), ("this person's", [person, horizon])):
        group = values.group_numbers(*keys)
        head = np.unique(group, return_index=True)[1]
        games, length = np.bincount(group, first), horizon[head]
        used = np.bincount(group[~values.repeats(group, trial)])
        answers, slots = np.bincount(group), games * used
        lapse = np.maximum(1 - answers / slots, max(1 - answers.sum() / slots.sum(), RAREST_LAPSE))
        chance = bdtrc(length - used - 1, length, lapse**games)
        if (odd := (games > 1) & (chance < FALSE_ALARMS / len(games))).any():
            never = np.setdiff1d(np.arange(length[odd][0]) + 1, trial[group == odd.argmax()])
            return int(head[odd][0]), f"trial {never[0]} has no choice in any of {whose} games"
    return None


def in_order_of_play(
    table: Table, order: np.ndarray, cell: np.ndarray, game: np.ndarray, label: pd.Categorical
) -> np.ndarray:
    """`order` sorts rows by cell, game label and trial. Labels may be the names of problems that
    were shuffled, so a cell whose games follow each other whole in the file keeps the file's order,
    unless that is just their labels sorted as text."""
    first = starts(game[order])
    games = pd.DataFrame({"cell": cell[order][first], "begins": order[first]})
    games["ends"] = order[np.roll(first, -1)]
    games["label"] = np.asarray(label, object)[order[first]]
    filed = games.sort_values(["cell", "begins"])
    before = filed.groupby("cell").shift()
    apart = ~(filed["begins"] <= before["ends"]) & (filed["begins"] <= filed["ends"])
    as_text = before["label"].isna() | (filed["label"] > before["label"].fillna(""))
    follows = apart.groupby(filed["cell"]).transform("all") & ~as_text.groupby(
        filed["cell"]
    ).transform("all")
    place = np.where(follows.sort_index(), games["begins"], np.arange(len(games)))
    moved = np.lexsort((place[first.cumsum() - 1], cell[order]))
    if (np.diff(moved) < 0).any():
        table.notes.append(
            "Games are taken as played in the file's order, which is not their labels'."
        )
    return order[moved]
