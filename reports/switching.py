"""Changes of strategy, for bandits and cue search alike."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cuebandit.datasets.source import condition_labels
from cuebandit.inference.result import Result
from cuebandit.inference.switching import TOO_SHORT
from cuebandit.reports import style, text
from cuebandit.reports.content import Block, Plot, Table

type Labels = Mapping[str, str]

STRIP = "The colour is the likeliest strategy, and it is paler where that is less sure."


def _step(result: Result) -> str:
    return "trial" if "trial" in result.strategies else "game"


def _conditions(table: pd.DataFrame, result: Result) -> pd.Series:
    keys = result.switching.loc[:, :"log_bayes_factor"].iloc[:, 1:-1]
    labels = keys.assign(
        label=condition_labels(keys[["environment"]] if "horizon" not in keys else keys)
    ).drop_duplicates()
    return table[list(keys)].merge(labels, how="left")["label"].set_axis(table.index)


def findings(result: Result, labels: Labels) -> Iterator[str]:
    if "switching" not in result.tables:
        return
    untested = result.switching[result.switching["log_bayes_factor"].isna()]
    cells = result.switching.drop(untested.index)
    people, changers = (
        cells["participant"].nunique(),
        cells["participant"][cells["changes"]].nunique(),
    )
    where = [f"for {changers:,} of {text.people(people)}"] * (people > 1)
    where += [f"in {cells['changes'].sum():,} of their {len(cells):,} conditions"] * (
        len(cells) > people
    )
    if changers:
        yield (
            ", ".join(["Changing strategy beats keeping to one by a Bayes factor over 10", *where])
            + "."
        )
    elif len(cells):
        within = " within a condition" * (len(cells) > people)
        yield f"There is no strong evidence of any change of strategy{within}."
    if people > 1 and "common_changes" in result.tables:
        top = result.common_changes.iloc[0]
        yield (
            f"The commonest change is from {labels[top['before']]} to {labels[top['after']]}, "
            f"made by about {text.people(round(top['people']))}."
        )
    for method, rows in untested.groupby("method") if len(untested) else ():
        why = "the fit did not settle. Fewer --models would help"
        yield (
            f"For {text.count(len(rows), 'cell')} (a person in a condition), no change of strategy "
            f"could be tested: {'there is only one game' if method == TOO_SHORT else why}."
        )


def blocks(result: Result, labels: Labels) -> Iterator[Block]:
    if "strategies" not in result.tables:
        return
    title = f"Strategy, {_step(result)} by {_step(result)}"
    yield Plot("strategies", title, STRIP, partial(strips, result, labels))
    if result.switching["participant"].nunique() > 1:
        if "common_changes" in result.tables:
            rows = result.common_changes.query("expected >= 0.5")[:10]
            shown = {
                "From": rows["before"].map(labels),
                "To": rows["after"].map(labels),
                "Changes": text.numbers(rows["expected"], 1),
                "People": text.numbers(rows["people"], 1),
            }
            note = "Expected numbers, in the cells where there is strong evidence of change."
            yield Table("The commonest changes", pd.DataFrame(shown), note)
    elif "change_points" in result.tables:
        rows, step = result.change_points, _step(result)
        places = zip(rows[step], rows["lower"], rows["upper"], strict=True)
        shown = {
            "Condition": _conditions(rows, result),
            f"First {step}": [f"{place} [{lower}, {upper}]" for place, lower, upper in places],
            "From": rows["before"].map(labels),
            "To": rows["after"].map(labels),
            "Probability": rows["probability"].map(text.probability),
        }
        table = pd.DataFrame(shown).loc[:, lambda x: (x != "").any()]
        note = "The probability is that there was a change about then."
        yield Table("The likeliest change points", table, note, folded=len(rows) > 12)


def strips(result: Result, labels: Labels) -> Figure:
    """A row per person in a panel per condition or, for one person, a row per condition."""
    table, (model, names) = result.strategies, pd.factorize(result.strategies["model"])
    keys = list(table.loc[:, :"model"])[:-1]
    likeliest = table.groupby(keys, sort=False)["probability"].idxmax()
    steps, best = (
        table.loc[likeliest].reset_index(drop=True),
        model[table.index.get_indexer(likeliest)],
    )
    count, legend = len(names), [labels[name] for name in names]
    used = np.unique(best)
    palette = np.ones((count, 3))
    palette[used] = [
        to_rgb(style.CATEGORIES[x if count <= 12 else i % 12]) for i, x in enumerate(used)
    ]
    colours = 1 - (1 - palette[best]) * steps[["probability"]].to_numpy()
    steps["condition"], alone = _conditions(steps, result), steps["participant"].nunique() == 1
    cells, number = (
        [steps["participant"], steps["condition"]],
        pd.to_numeric(steps[_step(result)], "coerce"),
    )
    rank = number.groupby(cells).cumcount()
    # Labels that count the steps are shown as they are. Others give way to the order of play.
    counts = (number.groupby(cells).diff().fillna(1) >= 1).all() and number.between(
        1, 10 * rank.max() + 10
    ).all()
    steps["place"] = number.astype(int) - 1 if counts else rank
    rows = "condition" if alone else "participant"
    panels = (
        {"": steps}
        if alone
        else dict(list(steps.groupby("condition", sort=False))[: style.MAX_PANELS])
    )
    tallest = max(own[rows].nunique() for own in panels.values())
    figure, axes = style.panels(
        list(panels),
        _step(result).capitalize() + ", in order of play" * (not counts),
        "",
        min(style.rows_height(tallest), 4) + 0.4,
    )
    for axis, own in zip(axes, panels.values(), strict=True):
        row, names = pd.factorize(own[rows])
        image = np.ones((len(names), own["place"].max() + 1, 3))
        image[row, own["place"]] = colours[own.index]
        extent = (0.5, image.shape[1] + 0.5, len(names) - 0.5, -0.5)
        axis.imshow(image, aspect="auto", interpolation="none", extent=extent)
        style.label_rows(axis, list(names) if len(names) <= 28 else [""] * len(names))
        style.whole_ticks(axis)
    patches = [Patch(color=palette[x], label=legend[x]) for x in used]
    figure.legend(handles=patches, loc="outside upper center", ncols=4)
    return figure


def methods(result: Result) -> Iterator[str]:
    if "strategies" in result.tables:
        how = "by adaptive importance sampling" if "ess" in result.switching else "on a grid"
        yield (
            f"Changes of strategy were a hidden Markov chain over {_step(result)}s. It began with "
            "any strategy equally, and changed to any other equally at a rate with the prior "
            f"{result.run['switch_rate']}. The forward algorithm summed out the path, and the "
            f"parameters were integrated {how}. A change was claimed where this beat keeping to "
            "one strategy by a Bayes factor over 10."
        )
