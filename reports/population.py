"""The population that a pooled fit describes, for bandits and cue search alike."""

from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from cuebandit.datasets.source import condition_labels
from cuebandit.inference.common import CHAINS
from cuebandit.inference.population import GUIDED, HANDED_OVER
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import MAX_R_HAT, MIN_ESS
from cuebandit.reports import population_figures, text
from cuebandit.reports.content import Block, Plot, Table

type Labels = Mapping[str, str]  # of the models to speak of

DIFFERENCE = (
    "On the parameter's own scale. With many rows, expect about one interval in twenty to exclude "
    "0 by chance."
)
NO_EFFECT = "A Bayes factor above 3 favours no effect, and one under 1/3 favours an effect."
TRUE_VALUES = (
    "Of people's true values on the logit scale, apart from the formula's terms. Unlike a "
    "correlation of separate estimates, it is not pulled towards 0 by their noise."
)


def _rows(result: Result, name: str, labels: Labels) -> pd.DataFrame:
    table = result.tables.get(name, pd.DataFrame(columns=["model", "lower", "upper"]))
    return table[table["model"].isin(list(labels))]


def _clear(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows["lower"] > 0) | (rows["upper"] < 0)]


def _conditions(rows: pd.DataFrame) -> pd.Series:
    keys = rows.loc[:, "environment":"parameter"].drop(
        columns=["model", "parameter"], errors="ignore"
    )
    if (
        len(keys.columns) > 1 and "horizon" not in keys
    ):  # cue search repeats them in its environments
        keys["environment"] = keys["environment"].astype(str).str.split(" / ").str[0]
    return pd.Series(condition_labels(keys), keys.index)


def _differences(rows: pd.DataFrame) -> list[str]:
    """To the second digit of each one's own uncertainty, since their units differ."""
    return [text.interval(x.mean, x.lower, x.upper, text.digits(x.sd)) for x in rows.itertuples()]


def verdict(result: Result, labels: Labels) -> Iterator[str]:
    rows = _rows(result, "pooling", labels)
    if rows.empty:
        return
    for row in rows[rows["sampler"] == HANDED_OVER].itertuples():
        yield f"The fast sampler did not converge for {labels[row.model]}, so NUTS took over."
    for row in rows[~rows["converged"]].itertuples():
        yield (
            f"Do not trust the pooled fit of {labels[row.model]}: it has "
            f"R-hat {row.r_hat:.3f}, ESS {row.ess:,.0f} and "
            f"{text.count(row.divergences, 'divergence')}. It enters no comparison or conclusion."
        )
    if len(good := rows[rows["converged"]]):
        yield (
            f"{text.count(len(good), 'pooled fit')} converged: no divergences, R-hat at most "
            f"{good['r_hat'].max():.3f} and an ESS of at least {good['ess'].min():,.0f}."
        )


def leading(result: Result, labels: Labels) -> Labels:
    """Conclusions are drawn from the pooled model that predicts best, among those with any effects.
    A tie goes to the one that is commonest person by person."""
    rows = _rows(result, "pooled_comparison", labels)
    asked = _rows(result, "effects" if "effects" in result.tables else "population", labels)
    if (rows := rows[rows["model"].isin(asked["model"])]).empty:
        return labels
    rows = rows[rows["predicting"] == rows["predicting"].iloc[0]]
    close = rows["elpd_gap"] - rows["elpd_gap"].iloc[0] <= 2 * rows["elpd_gap_se"].fillna(0)
    shares = result.frequencies.set_index("model")["frequency"]
    best = max(rows["model"][close], key=lambda name: shares.get(name, 0))
    return {best: labels[best]}


def findings(result: Result, labels: Labels) -> Iterator[str]:
    yield from _best(result, labels)
    yield from effects(result, labels)


def effects(result: Result, labels: Labels) -> Iterator[str]:
    """Of the leading fits, if they converged."""
    sound = {x.model for x in _rows(result, "pooling", labels).itertuples() if x.converged}
    labels = {name: x for name, x in leading(result, labels).items() if name in sound}
    if len(rows := _rows(result, "effects", labels)):
        rows = rows[rows["at"] == ""]
        clear = _clear(rows)
        yield (
            f"Of {text.count(len(rows), 'effect')} in {text.listed(labels.values(), 3)}, the 95% "
            f"interval excludes 0 for {len(clear) or 'none'}."
        )
        for row, size in zip(clear[:6].itertuples(), _differences(clear), strict=False):
            of = f" of {labels[row.model]}" * (len(labels) > 1)
            slope = row.contrast.startswith("per unit") and "," not in row.contrast
            said = (
                f"changes by {size} {row.contrast}"
                if slope
                else f"differs by {size} ({row.contrast})"
            )
            doubted = getattr(row, "bayes_factor_null", 0) > 3
            doubt = ", though its Bayes factor favours no effect" * doubted
            yield f"The mean {text.parameter(row.parameter)}{of} {said}{doubt}."
    elif len(rows := _rows(result, "contrasts", labels)):
        yield (
            f"Of {text.count(len(rows), 'contrast')} between conditions in "
            f"{text.listed(labels.values(), 3)}, the 95% interval excludes 0 for "
            f"{len(_clear(rows)) or 'none'}."
        )
    if len(rows := _rows(result, "reliability", labels)):
        ends = rows.loc[list(dict.fromkeys([rows["mean"].idxmin(), rows["mean"].idxmax()]))]
        said = text.intervals(ends, "mean") + " for " + ends["parameter"].map(text.parameter)
        verb = "runs from" if len(ends) > 1 else "is"
        yield f"Reliability between conditions {verb} {' to '.join(said)}."


def _best(result: Result, labels: Labels) -> Iterator[str]:
    rows = _rows(result, "pooled_comparison", labels)
    for kind, own in rows.groupby("predicting", sort=False) if len(rows) else ():
        if len(own) > 1:
            among = "Pooled" if len(own) == rows["model"].nunique() else "Of those with a score"
            best, second = own.iloc[0], own.iloc[1]
            clear = second["elpd_gap"] > 2 * second["elpd_gap_se"]
            yield (
                f"{among}, {labels[best['model']]} is best at predicting {kind}, "
                f"{'clearly' if clear else 'but not clearly'} ahead of {labels[second['model']]} "
                f"({second['elpd_gap']:,.1f} in log probability, with a standard error of "
                f"{second['elpd_gap_se']:,.1f})."
            )


def tables(result: Result, labels: Labels) -> Iterator[Table]:
    def named(rows: pd.DataFrame, **columns: object) -> pd.DataFrame:
        model = {"Model": rows["model"].map(labels)} if len(labels) > 1 else {}
        return pd.DataFrame(
            {**model, "Parameter": rows["parameter"].map(text.parameter), **columns}
        )

    if len(rows := _rows(result, "population", labels)):
        shown = named(rows, at=_conditions(rows).replace("", "Mean"), mean=_differences(rows))
        wide = shown.pivot_table("mean", list(shown)[:-2], "at", "first", "–", sort=False)
        note = "The mean over people in each condition, with its 95% interval."
        yield Table("Population means", wide.reset_index(), note)
    for name, title in (("effects", "Effects"), ("contrasts", "Between conditions")):
        if len(rows := _rows(result, name, labels)):
            shown, note = (
                named(rows, Contrast=rows["contrast"], Difference=_differences(rows)),
                DIFFERENCE,
            )
            shown["P(above 0)"] = rows["p_positive"].map(text.probability)
            if "bayes_factor_null" in rows:
                shown["For no effect"] = rows["bayes_factor_null"].map(text.bayes_factor)
                note += f" {NO_EFFECT}"
            folded = name == "contrasts" and (len(rows) > 20 or "effects" in result.tables)
            yield Table(title, shown, note, folded=folded)
    if len(rows := _rows(result, "reliability", labels)):
        shown = named(rows, Between=rows["contrast"], Correlation=text.intervals(rows, "mean"))
        yield Table("Reliability", shown, TRUE_VALUES, folded=len(rows) > 20)
    if len(rows := _rows(result, "correlations", labels)):
        shown = named(
            rows, With=rows["other"].map(text.parameter), Correlation=text.intervals(rows, "mean")
        )
        yield Table("Correlations between parameters", shown, TRUE_VALUES, folded=True)


def comparison(result: Result, labels: Labels) -> Iterator[Table]:
    if len(rows := _rows(result, "pooled_comparison", labels)):
        shown = {
            "Predicting": rows["predicting"],
            "Model": rows["model"].map(labels),
            "Log probability": text.numbers(rows["elpd"], 1),
            "Behind the best": text.numbers(rows["elpd_gap"], 1),
            "Standard error": text.numbers(rows["elpd_gap_se"], 1),
            "Doubtful people": rows["doubtful_people"],
        }
        note = (
            "A gap under two standard errors is not clear. A doubtful person is so unlike the rest "
            "that their score as a new person is probably too high."
        )
        yield Table("Pooled models compared", pd.DataFrame(shown), note, folded=len(rows) > 20)


def blocks(result: Result, labels: Labels) -> Iterator[Block]:
    yield from comparison(result, labels)
    for model, label in list(leading(result, labels).items())[:6]:
        everyone, groups = (_rows(result, x, {model: label}) for x in ("population", "group_means"))
        if len(groups):
            everyone = pd.concat(
                [groups, everyone[~everyone["parameter"].isin(groups["parameter"])]]
            )
        if len(everyone) > len(everyone.get("parameter", pd.Series()).unique()):
            group = everyone.get("group", pd.Series("", everyone.index)).fillna("")
            shown = everyone.assign(condition=_conditions(everyone), group=group)
            caption = "Means over people, with 95% intervals."
            title = f"Parameters of {label}, by group and condition"
            yield Plot(f"means-{model}", title, caption, partial(population_figures.means, shown))
        if len(rows := _rows(result, "practice", {model: label})):
            draw = partial(population_figures.practice, rows.assign(condition=_conditions(rows)))
            caption = "Means over people, with 95% intervals."
            yield Plot(f"practice-{model}", f"Parameters of {label}, over games", caption, draw)
        for name, x, caption, limits in (
            ("effects", "Difference, with 95% interval", DIFFERENCE, None),
            ("reliability", "Correlation, with 95% interval", TRUE_VALUES, (-1, 1)),
        ):
            if len(rows := _rows(result, name, {model: label})):
                draw = partial(population_figures.differences, rows, x, limits)
                yield Plot(f"{name}-{model}", f"{name.capitalize()} in {label}", caption, draw)
    yield from tables(result, labels)


def methods(result: Result, labels: Labels) -> Iterator[str]:
    if (fits := _rows(result, "pooling", labels)).empty:
        return
    formulas = result.run.get("formulas")
    yield (
        "Parameters were partially pooled. On the logit scale each was a typical value for its "
        "condition (with the stated prior)"
        + (
            ", plus regression terms with Normal(0, 1) coefficients"
            if "effects" in result.tables
            else ""
        )
        + (f" ({'; '.join(formulas)}; numbers were standardised)" if formulas else "")
        + ", plus normal shifts for each person, with HalfNormal(1) standard deviations. For a "
        "parameter with no bound, both scales were its prior's spread."
    )
    if "formulas" in result.run:  # the first release's shifts were independent
        yield (
            "Shifts were correlated between parameters (LKJ(2))"
            + " and between a person's conditions (uniform partial correlations)"
            * ("reliability" in result.tables)
            + "."
        )
    if "bayes_factor_null" in result.tables.get("effects", ()):
        yield (
            "Bayes factors for no effect took the posterior as normal. Their alternative was a "
            "normal effect, scaled so that two groups typically differ by one standard deviation "
            "between people."
        )
    if "population_levels" in result.tables:
        yield (
            "Discrete parameters had a free distribution per condition (log odds Normal(0, 2.5)), "
            "shifted by the terms and for each person by proportional odds, with scales of 2.5 in "
            "place of 1."
        )
    for sampler, own in fits.groupby("sampler"):
        how = "Hamiltonian Monte Carlo with importance-resampling steps for each person"
        how += " and delayed rejection (Modi et al., 2024)" * ("retries" in own)
        how += ", through BlackJAX (Cabezas et al., 2024)"
        yield (
            f"{text.count(len(own), 'pooled fit')} used {how if sampler == GUIDED else 'NUTS'}, "
            f"with {CHAINS} chains of {text.span(own['draws'])} iterations after "
            f"{text.span(own['tune'])} of tuning."
        )
    yield (
        f"Chains were lengthened until R-hat ≤ {MAX_R_HAT} and ESS ≥ {MIN_ESS}, and a fit with any "
        "divergence was repeated with smaller steps."
    )
    if "pooled_comparison" in result.tables:
        yield (
            "Pooled models were compared by leaving out each person in turn (Pareto-smoothed "
            "importance sampling), and by a fit without every fourth game or, with under four "
            "games, without the last quarter of each."
        )
