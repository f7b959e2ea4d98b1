"""What is said and shown of the learner with parameters."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from cuebandit.inference.cue_search.holdout import HABIT
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.models.cue_search.learning import BIAS
from cuebandit.models.cue_search.parametric import FITTED, PARAMETERS, SCALES, family
from cuebandit.reports import population, style, text
from cuebandit.reports.content import Block, Plot, Table
from cuebandit.reports.cue_search import view

LEARNER = {FITTED: "the fitted searcher"}
CLEAR = 0.9
MEANINGS = (
    "sensitivity: the pull of what was learned, about 1.2 for the paper's learners. w: the weight "
    "of validity against discriminability. decay: the share of old counts lost each trial. "
    "preference: a standing one for a cue over the first. habit: the pull of earlier positions. "
    "habit decay: how fast those are forgotten. stop: the log odds of stopping after one cue that "
    "did not differ. stop count, stop evidence and stop cost add to that for each further cue, "
    "each unit of evidence and dearer cues. error: the rate of choosing against one's strategy. "
    "Near zero sensitivity, w and decay have no effect. Habit decay is not given for a person "
    "whose habit may be 0."
)
SCORING = (
    "Parameters are from first halves; second halves are predicted a trial ahead. Tau is of one "
    "order per trial, the cues by mean predicted position, for every model. Drawn tau averages "
    "over sampled orders, as in the paper, and so penalises honest uncertainty. Log probability "
    "is per trial, and higher is better; the paper's learners have no formula for it."
)


def findings(result: Result) -> Iterator[str]:
    if "holdout" in result.tables:
        yield from _held_out_findings(result)
    yield from _rules(result)
    if _has_estimates(result):
        yield from _unknowns(result.parameters)
    yield from population.findings(result, LEARNER)
    yield from population.verdict(result, _fits(result))


def _rules(result: Result) -> Iterator[str]:
    if "learning_rules" in result.tables:
        rules = result.learning_rules
        clear, people = rules["learning"][rules["probability"] > CLEAR], len(rules) // len(BIAS)
        yield (
            f"Of {text.people(people)}, the fitted searcher's rule of learning is clearly "
            f"{text.tally(clear)} (a probability over {CLEAR})."
            if len(clear)
            else "The fitted searcher can't tell standard from biased learning in anyone."
        )


def _own_rule(result: Result) -> Iterator[str]:
    if "learning_rules" in result.tables:
        chance = result.learning_rules.set_index("learning")["probability"]["biased"]
        yield (
            "In the fitted searcher, the probability that their learning is biased rather than "
            f"standard is {text.probability(chance)}."
        )


def _unknowns(rows: pd.DataFrame) -> Iterator[str]:
    vague = rows["parameter"][~rows["informed"].fillna(True)]
    if len(vague):
        yield (
            f"Of the searcher's {text.count(len(rows), 'estimate')}, {len(vague):,} can hardly be "
            f"told from the prior ({text.tally(vague.map(text.parameter))}). parameters.csv marks "
            "them as not informed."
        )


def _fits(result: Result) -> dict[str, str]:
    names = result.pooling["model"] if "pooling" in result.tables else []
    return {name: LEARNER.get(name, f"the learner ({name})") for name in names}


def _held_out_findings(result: Result) -> Iterator[str]:
    group = result.holdout_group.set_index("model")
    ours = group.loc[FITTED]
    verdict = "can't be told from"
    if ours["tau_upper"] < 0 or ours["tau_lower"] > 0:
        verdict = "beats" if ours["tau_upper"] < 0 else "loses to"
    yield (
        f"On held-out trials the fitted searcher's central order {verdict} repeating the last one: "
        f"tau {ours['tau']:.3f} against {group['tau'][HABIT]:.3f}, a difference of "
        f"{_gap(ours, 'tau')}. With drawn orders the difference is {_gap(ours, 'tau_drawn')}."
    )
    if (score := "log_probability_opened") in group:
        yield (
            f"It predicts how many cues are opened with a log probability of {ours[score]:.3f}, "
            f"against {group[score][HABIT]:.3f} for the person's earlier rates, a difference of "
            f"{_gap(ours, score)}."
        )
    variants = _variants(result)
    earning = variants["model"][variants["log_probability_upper"] < 0]
    if len(earning):
        yield f"Held-out predictions are clearly worse {text.listed(earning.map(view.words))}."
    yield from _split(result)


def _gap(row: pd.Series, score: str) -> str:
    return text.interval(row[f"{score}_gap"], row[f"{score}_lower"], row[f"{score}_upper"], 3)


def _variants(result: Result) -> pd.DataFrame:
    return result.holdout_group[result.holdout_group["model"].str.startswith("without ")]


def _split(result: Result) -> Iterator[str]:
    if "mechanisms" in result.tables:
        habit, learning, both = result.mechanisms[["habit", "learning", "both"]].mean()
        yield (
            f"Over a random order, the fitted searcher gains {both:.2f} in log probability per "
            f"held-out trial. Habit and standing preferences alone gain {habit:.2f}, so learning "
            f"adds {text.number(both - habit)} to them. Learning alone, which can mimic habit, "
            f"gains {learning:.2f}, so they add {text.number(both - learning)} to it."
        )


def own_findings(result: Result) -> Iterator[str]:
    if len(rows := _own_scores(result)):
        yield (
            f"On the second half of the trials, a searcher fitted to the first scores tau "
            f"{rows['tau'][FITTED]:.2f}, and repeating the last order {rows['tau'][HABIT]:.2f}."
        )
        yield from _split(result)
    yield from _own_rule(result)
    if "parameters" in result.tables and not _has_estimates(result):
        yield from population.verdict(result, LEARNER)


def _own_scores(result: Result) -> pd.DataFrame:
    if "holdout" not in result.tables:
        return pd.DataFrame()
    return result.holdout.groupby("model").mean(numeric_only=True)


def held_out(result: Result) -> Table:
    rows = result.holdout_group.sort_values("tau")
    rows = rows[~rows["model"].str.startswith("without ")]
    shown = _scores(rows) | {"Tau minus repeat last": rows.apply(_gap, axis=1, score="tau")}
    return Table("Held-out trials", pd.DataFrame(shown), SCORING)


def _scores(rows: pd.DataFrame) -> dict[str, pd.Series]:
    titles = {
        "tau": "Tau",
        "tau_drawn": "Drawn tau",
        "energy": "Energy score",
        "log_probability": "Log probability",
    }
    numbers = {title: text.numbers(rows[x], 3) for x, title in titles.items() if x in rows}
    return {"Model": rows["model"].map(view.words), **numbers}


def _variant_table(result: Result) -> Table:
    rows = _variants(result)
    shown = _scores(rows) | {
        "Change in log probability": rows.apply(_gap, axis=1, score="log_probability"),
    }
    note = (
        "Each variant is fitted to the first halves. A mechanism earns its place if the change is "
        "below 0. Intervals are over people."
    )
    return Table("Which mechanisms earn their place", pd.DataFrame(shown), note)


def dashboard(result: Result) -> Iterator[Block]:
    if "holdout" in result.tables:
        yield held_out(result)
        if len(_variants(result)):
            yield _variant_table(result)
    if not _has_estimates(result):
        return
    caption = (
        "A dot per person and environment: posterior means from all trials, on the whole range "
        "that the prior allows. The band runs between the median ends of their 95% intervals. "
        f"{MEANINGS}"
    )
    yield Plot("parameters", "Parameters", caption, partial(_parameters, result))
    yield from population.blocks(result, LEARNER)


def _has_estimates(result: Result) -> bool:
    return "parameters" in result.tables and UNRELIABLE not in set(result.parameters["method"])


def participant(result: Result) -> Iterator[Block]:
    if not _has_estimates(result):
        return
    rows = result.parameters.assign(shown=text.estimates(result.parameters))
    wide = rows.pivot_table("shown", "parameter", "environment", "first", "–", sort=False)
    wide = wide.rename(text.parameter)
    wide.columns = wide.columns if wide.shape[1] > 1 else ["Estimate"]
    note = (
        "Posterior means and 95% intervals, partially pooled with other people's. "
        f"{text.UNINFORMED} {MEANINGS}"
    )
    yield Table("Parameters", wide.reset_index(names="Parameter"), note)
    if len(scores := _own_scores(result)):
        shown = pd.DataFrame(_scores(scores.sort_values("tau").reset_index()))
        yield Table("Held-out trials", shown, SCORING, folded=True)


def _parameters(result: Result) -> Figure:
    table = result.parameters
    names = list(table["parameter"].map(family).unique())
    environments = list(table["environment"].unique())[: style.MAX_PANELS]
    height = 0.6 + 0.3 * len(environments)
    titles = [text.plain(name).replace("prior", "preference") for name in names]
    figure, axes = style.panels(titles, "Posterior mean", "", height, 4, sharey=True)
    for axis, name in zip(axes, names, strict=True):
        rows = table[table["parameter"].map(family) == name]
        for row, environment in enumerate(environments):
            own = view.within(rows, environment)
            lower, upper = own["lower"].median(), own["upper"].median()
            axis.barh(row, upper - lower, 0.7, lower, color=style.PEOPLE, alpha=0.15)
            style.strip(axis, row, own["mean"], style.PEOPLE, "")
        style.label_rows(axis, environments if len(environments) > 1 else [""])
        prior = PARAMETERS[name][0]
        axis.update_datalim([(prior.lower, 0), (prior.upper, 0)])
        axis.locator_params(axis="x", nbins=4)
    return figure


def methods(result: Result) -> Iterator[str]:
    if "priors" not in result.run:
        return
    priors = text.priors(result.run["priors"])
    fixed = result.run["options"]["held"]
    held = ", ".join(f"{name} = {x:g}" for name, x in fixed.items())
    today = "formulas" in result.run  # the first release fitted it differently
    yield (
        "We also fitted a searcher that opens cues by the Plackett–Luce rule, with utilities from "
        "learned beliefs, standing preferences and habit, stops by a logistic rule, and decides by "
        f"one of the strategies, as far as the data hold these ({priors}{held and f'; {held}'})."
    )
    if today and {"pooling", "tau"} <= set(result.tables) and "bias" not in fixed:
        yield (
            "Each person's learning was standard or biased, with equal prior probability, and was "
            "sampled together with their parameters."
        )
    yield from population.methods(result, _fits(result))
    if today and "pooling" in result.tables:
        scales = (
            f"{scale:g} for {text.listed(name for name in SCALES if SCALES[name] == scale)}"
            for scale in dict.fromkeys(SCALES.values())
        )
        yield f"In place of 1, the scales were {', and '.join(scales)}."
    if "holdout" in result.tables:
        yield (
            "The searcher and its nested variants were fitted to the first half of each sequence "
            "and scored on the second, one trial ahead"
            + (", each sequence at its own most probable parameters and rule" if today else "")
            + ". For log probabilities, the baselines were given a rate of random searches, "
            "learned from the first half."
        )
