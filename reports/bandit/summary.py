"""What a bandit analysis found, in a few plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cuebandit.inference.bandit.settings import EXACT, IMPORTANCE, MENDED, NUTS
from cuebandit.inference.importance import WANTED_ESS
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import MAX_R_HAT, MIN_ESS, UNRELIABLE
from cuebandit.reports import population, switching, text
from cuebandit.reports.bandit import tables, view
from cuebandit.reports.bandit.view import CAUSES, VERDICTS
from cuebandit.reports.content import Table

SURE = 0.9  # the exceedance probability above which a model is "probably" the commonest


def headline(result: Result) -> list[Table]:
    if view.is_optimal_run(result):
        return [tables.agreement_with_optimal(result), *tables.table1(result)]
    labels = view.model_labels(result)
    pooled = [
        *population.comparison(result, labels),
        *population.tables(result, population.leading(result, labels)),
    ]
    return [
        tables.participants(result),
        *tables.switch_points(result),
        *(t for t in pooled if not t.folded),
    ]


def findings(result: Result) -> list[str]:
    parts = [size, view.left_out, _optimal_play, _convergence]
    if not view.is_optimal_run(result):
        parts = [
            size,
            winners,
            misfits,
            changes,
            switch_points,
            shortfall,
            learner_shortfall,
            groups,
            uninformed,
            view.left_out,
            _convergence,
        ]
    return [sentence for part in parts for sentence in part(result)]


def conclusion(result: Result) -> list[str]:
    """One winner, how sure that is, and whom it leaves out. Then any changes and effects."""
    people, described = result.participants, view.described(result)
    said = _leader(result, people[described]) if described.any() else ""
    if "yardstick_gain" in people:  # the first release made no such check
        single, missed = "single " * ("switching" in result.tables), (~described).sum()
        said += (
            " The check of fit found nothing amiss."
            if described.all()
            else f" No {single}model is adequate for {missed:,} of {text.people(len(people))}."
        )
    labels = view.model_labels(result)
    pooled = list(population.effects(result, labels))
    if pooled and "pooled_comparison" in result.tables:
        (own, *others) = population.leading(result, labels).values()
        if not others and f"leading model is {own}," not in said:
            pooled.insert(0, f"With people pooled, {own} predicts as well as any model.")
    return list(filter(None, [said.strip(), " ".join(changes(result)), " ".join(pooled)]))


def _leader(result: Result, described: pd.DataFrame) -> str:
    wins, people = described["best_model"].value_counts(), len(result.participants)
    most = view.label(result, wins.index[0])
    if len(view.ranked(result)) < 2:
        return f"The one model fitted is {most}."
    if people == 1:
        own = described.iloc[0]
        if not own["beats_guessing"]:
            return "No model clearly beats guessing."
        return (
            f"The best model is {most}, with probability {text.probability(own['probability'])} "
            f"among those fitted{', but that is a tie' * bool(own['tied_with'])}."
        )
    shares = result.frequencies.set_index("model").loc[view.ranked(result)]
    top = shares["frequency"].idxmax()
    sure, of = shares["protected_exceedance"][top], f"{wins.iloc[0]:,} of {people:,} people"
    if wins.get(top, 0) < wins.iloc[0]:
        return (
            f"No one model leads. Taken one at a time, {of} are put down to {most}, but together "
            f"they favour {view.label(result, top)} (probability {text.probability(sure)} that it "
            "is the commonest)."
        )
    ties = (described["tied_with"][described["best_model"] == top] != "").sum()
    of += f", though for {ties:,} of them it ties with another" * bool(ties)
    return (
        f"The leading model is {view.label(result, top)}, which is the best for {of}. It is "
        f"{'probably' if sure > SURE else 'not clearly'} the commonest in the population "
        f"(probability {text.probability(sure)})."
    )


def size(result: Result) -> Iterator[str]:
    cells = result.cells
    who = text.people(cells["participant"].nunique())
    if view.is_optimal_run(result):
        who = "The simulated optimal player"
    elif result.run["input"]["simulated"]:
        who = text.count(cells["participant"].nunique(), "simulated player")
    missed = cells["missed"].sum()
    yield (
        f"{who} made {text.count(cells['trials'].sum(), 'choice')} in "
        f"{text.count(cells['games'].sum(), 'game')}"
        + (
            f" after {text.count(cells['forced'].sum(), 'forced trial')}"
            if "forced" in cells
            else ""
        )
        + (f", and missed {text.count(missed, 'trial')}." if missed else ".")
    )
    for name, sizes in result.run.get("groups", {}).items():
        yield f"By {name}, there were {text.listed(f'{n:,} in {x}' for x, n in sizes.items())}."


def task(result: Result) -> Iterator[str]:
    run = result.run
    rates = f", at rates that were {run['rates']} within a game" if "rates" in run else ""
    pay = "wins and losses" if run["rewards"]["binary"] else "points"
    yield f"There were {len(run['arms'])} arms, which paid {pay}{rates}."


def winners(result: Result) -> Iterator[str]:
    people = result.participants[view.described(result)]
    if len(view.ranked(result)) < 2 or people.empty:
        return
    ties = int((people["tied_with"] != "").sum())
    yield (
        "Person by person, the best model is "
        f"{text.tally(view.labels(result, people['best_model']))}."
        + (f" For {text.people(ties)} the lead is within its uncertainty: a tie." if ties else "")
    )
    if len(result.participants) > 1 and "frequencies" in result.tables:
        top = result.frequencies.loc[result.frequencies["frequency"].idxmax()]
        if top["model"] in result.run["models"]:
            sure = top["protected_exceedance"]
            yield (
                f"In the population, {view.label(result, top['model'])} "
                + (
                    "is probably the commonest"
                    if sure > SURE
                    else "leads, but is not clearly the commonest"
                )
                + f", at a share of {text.interval(*top[['frequency', 'lower', 'upper']])} "
                f"(protected exceedance probability {text.probability(sure)})."
            )


def misfits(result: Result) -> Iterator[str]:
    people = result.participants[~view.described(result)]
    if len(people):
        causes = (
            f"for {text.listed(rows['participant'], 6)}, {misfit}"
            for misfit, rows in people.groupby("misfit", sort=False)
        )
        single = "single " * ("switching" in result.tables)
        yield (
            f"No {single}model is adequate for {len(people):,} of "
            f"{text.people(len(result.participants))}, so no {single}strategy is claimed for them: "
            f"{'; '.join(causes)}."
        )


def agreement(result: Result) -> str:
    people = result.participants.dropna(subset="agreement")
    ties = int((people["agreement_tied_with"] != "").sum())
    return (
        "Lee et al. (2011) ranked their models by agreement, which also rewards overconfidence, so "
        "it does not say which model a person used. By that score the leader is "
        f"{text.tally(view.labels(result, people['best_by_agreement']))}."
        + (f" For {text.people(ties)} the lead is within its uncertainty." if ties else "")
        + (
            " The greedy models here infer an untried arm's value, which can change the leader. "
            "Our reproduction of the paper holds it at 0."
        )
        * any("untried" in x["discrete"] for x in result.run["models"].values())
    )


def uninformed(result: Result) -> Iterator[str]:
    if "parameters" not in result.tables:
        return
    best = result.participants[view.described(result)].rename(columns={"best_model": "model"})
    informed = result.parameters.merge(best[["participant", "model"]])["informed"].dropna()
    if not informed.all():
        yield (
            f"Of the best models' {text.count(len(informed), 'estimate')}, {(~informed).sum():,} "
            "can hardly be told from the prior. parameters.csv marks them as not informed."
        )


def switch_points(result: Result) -> Iterator[str]:
    if not view.has_verdicts(result):
        return
    verdicts = result.switch["verdict"].value_counts()
    yield (
        f"Of {text.count(verdicts.sum(), 'cell')} (a person in a condition), the switch from "
        "exploring to exploiting is "
        + text.listed(f"{VERDICTS[verdict]} in {n:,}" for verdict, n in verdicts.items())
        + "."
    )


def _per_game(result: Result, rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    games = rows[["participant", *result.run["conditions"]]].merge(result.cells)["games"]
    return pd.Series(np.average(rows[columns], axis=0, weights=games), columns)


def shortfall(result: Result) -> Iterator[str]:
    if "shortfall" in result.tables:
        means = _per_game(result, result.shortfall, ["shortfall", "optimal", *CAUSES])
        cause = means[list(CAUSES)].idxmax()
        yield (
            f"With luck taken out, the average game falls {means['shortfall']:.2f} short of the "
            f"optimal {means['optimal']:.2f} rewards."
            + (
                f" The largest cause is {CAUSES[cause]} ({means[cause]:.2f})."
                if means[cause]
                else ""
            )
        )


def learner_shortfall(result: Result) -> Iterator[str]:
    """Over the same games as `shortfall`, if there is one."""
    if "learner_shortfall" not in result.tables:
        return
    rows, known = result.learner_shortfall, "shortfall" in result.tables
    if known:
        rows = rows[rows["environment"].isin(result.shortfall["environment"])]
    if len(rows):
        gap = _per_game(result, rows, ["shortfall"]).item()
        yield (
            "Against an otherwise optimal player who has to learn the environment, the average "
            f"game is {abs(gap):.2f} rewards {'short' if gap >= 0 else 'ahead'}."
            + ("" if known else " The environment was estimated from the rewards.")
        )


def _optimal_play(result: Result) -> Iterator[str]:
    scores = result.scores[result.scores["model"].isin(view.ranked(result))]
    by_condition = scores.groupby(result.run["conditions"])["agreement"]
    for word, rows in (("most", by_condition.idxmax()), ("least", by_condition.idxmin())):
        models = view.labels(result, scores["model"][rows]).value_counts()
        yield (
            f"Agreement with optimal play is {word} for "
            + text.listed(
                f"{model} in {n} of {len(rows)} conditions" for model, n in models.items()
            )
            + "."
        )


def changes(result: Result) -> Iterator[str]:
    return switching.findings(result, view.model_labels(result))


def groups(result: Result) -> Iterator[str]:
    return population.findings(result, view.model_labels(result))


def _convergence(result: Result) -> Iterator[str]:
    yield verdict(result)


def verdict(result: Result, model: str | None = None) -> str:
    """Whether the fits can be trusted."""
    scores = view.of_model(result.scores, model) if model else result.scores
    methods = scores["method"].value_counts()
    sentences = list(population.verdict(result, view.model_labels(result, model)))
    if UNRELIABLE in methods:
        bad = scores[scores["method"] == UNRELIABLE]
        where = bad["model"] + " for " + bad["participant"] + " in " + view.conditions(result, bad)
        sentences.append(
            f"The fit of {text.listed(where)} failed even when repeated. That model is not "
            "compared for that person, and its estimates are not to be trusted."
        )
    mended = sum(methods.get(MENDED.format(name), 0) for name in (EXACT, IMPORTANCE))
    counts = {
        f"by NUTS passed every check: no divergences, R-hat at most {MAX_R_HAT}, an ESS of "
        f"{MIN_ESS} or more, and agreement with an independent integration of the "
        "posterior": methods.get(NUTS),
        "by NUTS failed a check, so the integrated posterior is used instead": mended,
        "used the exact posterior, so there is no convergence to check": methods.get(EXACT),
        f"by importance sampling reached an ESS of {WANTED_ESS:,} or more": methods.get(IMPORTANCE),
    }
    sentences += [f"{text.count(count, 'fit')} {what}." for what, count in counts.items() if count]
    return " ".join(sentences)
