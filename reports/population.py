"""The population that a pooled fit describes, for bandits and cue search alike."""

from collections.abc import Iterator, Mapping

import pandas as pd

from cuebandit.datasets.source import cell_labels
from cuebandit.inference.common import CHAINS
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import MAX_R_HAT, MIN_ESS
from cuebandit.reports import text
from cuebandit.reports.content import Table

type Labels = Mapping[str, str]  # of the models to speak of

DIFFERENCE = (
    "On the parameter's own scale. With many rows, expect about one interval in twenty to exclude "
    "0 by chance."
)


def _rows(result: Result, name: str, labels: Labels) -> pd.DataFrame:
    table = result.tables.get(name, pd.DataFrame(columns=["model", "lower", "upper"]))
    return table[table["model"].isin(list(labels))]


def _clear(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows["lower"] > 0) | (rows["upper"] < 0)]


def verdict(result: Result, labels: Labels) -> Iterator[str]:
    rows = _rows(result, "pooling", labels)
    if rows.empty:
        return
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


def findings(result: Result, labels: Labels) -> Iterator[str]:
    """Of the fits that converged."""
    fits = _rows(result, "pooling", labels)
    labels = {row.model: labels[row.model] for row in fits.itertuples() if row.converged}
    for name, kind in (("effects", "effect of the predictor"), ("contrasts", "condition contrast")):
        if len(rows := _rows(result, name, labels)):
            clear = (
                f"{row.parameter} of {labels[row.model]}, {row.contrast}: "
                + text.interval(row.mean, row.lower, row.upper, 3)
                for row in _clear(rows).itertuples()
            )
            plural = kind.replace("effect", "effects").replace("contrast", "contrasts")
            listed = text.listed(clear, 4) if name == "effects" else ""
            yield (
                f"Of {text.count(len(rows), kind, plural)}, the 95% interval excludes 0 for "
                f"{len(_clear(rows)):,}" + (f" ({listed})." if listed else ".")
            )


def tables(result: Result, labels: Labels) -> Iterator[Table]:
    def named(rows: pd.DataFrame, **columns: object) -> pd.DataFrame:
        return pd.DataFrame(
            {"Model": rows["model"].map(labels), "Parameter": rows["parameter"], **columns}
        )

    if len(rows := _rows(result, "population", labels)):
        conditions = rows.loc[:, "environment":"parameter"].drop(
            columns=["model", "parameter"], errors="ignore"
        )
        shown = named(rows, at=cell_labels(conditions), mean=text.intervals(rows, "mean"))
        wide = shown.pivot_table("mean", ["Model", "Parameter"], "at", "first", "–", sort=False)
        note = "The mean over people in each condition, with its 95% interval."
        yield Table("Population means", wide.reset_index(), note)
    for name, title in (
        ("effects", "Effect of the predictor"),
        ("contrasts", "Between conditions"),
    ):
        if len(rows := _rows(result, name, labels)):
            shown = named(
                rows, Contrast=rows["contrast"], Difference=text.intervals(rows, "mean", 3)
            )
            shown["P(above 0)"] = rows["p_positive"].map(text.probability)
            yield Table(title, shown, DIFFERENCE, folded=len(rows) > 20)


def methods(result: Result, labels: Labels) -> Iterator[str]:
    if (fits := _rows(result, "pooling", labels)).empty:
        return
    predictor = ", an effect of the predictor (Normal(0, 1))" if "effects" in result.tables else ""
    shifts = "a normal shift for each person"
    if result.cells["participant"].duplicated().any():
        shifts += " and another for each person × condition"
    yield (
        "Parameters were partially pooled: on the logit scale, each was its condition's typical "
        f"value (with the stated prior){predictor} and {shifts}, with HalfNormal(1) priors on "
        "standard deviations."
    )
    if "population_levels" in result.tables:
        yield (
            "Discrete parameters had a free distribution per condition (log odds Normal(0, 2.5)), "
            "shifted for each person by proportional odds (scales 2.5)."
        )
    yield (
        f"Pooled models were sampled by NUTS ({CHAINS} chains of {text.span(fits['draws'])} draws "
        f"after {text.span(fits['tune'])} of tuning, target acceptance "
        f"{text.span(fits['target_accept'])}). Chains were lengthened until R-hat ≤ {MAX_R_HAT} "
        f"and ESS ≥ {MIN_ESS}, and a fit with any divergence was repeated with smaller steps."
    )
