"""What a bandit analysis found, in a few plain sentences."""

from collections.abc import Iterator

from cuebandit.inference.bandit.nuts import MENDED
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import UNRELIABLE
from cuebandit.reports import population, text
from cuebandit.reports.bandit import tables, view
from cuebandit.reports.bandit.view import CAUSES, VERDICTS
from cuebandit.reports.content import Table


def headline(result: Result) -> list[Table]:
    if view.is_optimal_run(result):
        return [tables.agreement_with_optimal(result), *tables.table1(result)]
    pooled = population.tables(result, view.model_labels(result))
    return [
        tables.participants(result),
        tables.switch_points(result),
        *(t for t in pooled if not t.folded),
    ]


def findings(result: Result) -> list[str]:
    parts = [_size, _optimal_play, _convergence]
    if not view.is_optimal_run(result):
        parts = [_size, _winners, _convention, _switching, shortfall, _groups, _convergence]
    return [sentence for part in parts for sentence in part(result)]


def _size(result: Result) -> Iterator[str]:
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
        + (f", and missed {text.count(missed, 'trial')}." if missed else ".")
    )
    for name, reason in result.run["left_out"].items():
        yield f"{name} was left out: {reason}."


def _winners(result: Result) -> Iterator[str]:
    if len(view.ranked(result)) < 2:
        return
    people = result.participants
    scores = {
        "By marginal likelihood, which says which model a person most probably used": (
            "best_model",
            "tied_with",
        ),
        "By agreement, the paper's score, which also rewards overconfidence": (
            "best_by_agreement",
            "agreement_tied_with",
        ),
    }
    for opening, (best, tied) in scores.items():
        ties = int((people[tied] != "").sum())
        yield (
            f"{opening}, the leader is {text.tally(view.labels(result, people[best]))}."
            + (
                f" For {text.people(ties)} the lead is within its uncertainty: a tie."
                if ties
                else ""
            )
        )
    if "best_by_loo" in people:
        doubtful = int(result.comparison["unreliable_games"].sum())
        yield (
            "By leave-one-game-out cross-validation the leader is "
            f"{text.tally(view.labels(result, people['best_by_loo']))}."
            + (
                f" Pareto k is too high to trust {text.count(doubtful, 'game × model estimate')}; "
                "comparison.csv says whose."
                if doubtful
                else ""
            )
        )
    if len(people) > 1:
        top = result.frequencies.loc[result.frequencies["frequency"].idxmax()]
        share = text.interval(*top[["frequency", "lower", "upper"]])
        yield (
            f"In the population, {view.label(result, top['model'])} is estimated to be the "
            f"commonest of these models, at a share of {share}. "
            "The probability that it is, protected against all being equally common, is "
            f"{text.probability(top['protected_exceedance'])}."
        )
    if len(lost := people["participant"][~people["beats_guessing"]]):
        yield f"No model does clearly better than guessing for {text.listed(lost)}."


def _convention(result: Result) -> Iterator[str]:
    if len(view.ranked(result)) < 2:
        return
    people, run = result.participants, result.run
    changed = people["participant"][people["best_model"] != people["best_model_other_untried"]]
    opening = (
        f"If an untried arm is worth {run['other_untried']:g} instead of "
        f"{run['options']['untried']:g}, "
    )
    if changed.empty:
        yield opening + "nobody's best model changes."
    else:
        leaders = text.tally(view.labels(result, people["best_model_other_untried"]))
        yield (
            f"{opening}the best model changes for {text.people(len(changed))} "
            f"({text.listed(changed)}), and the leader is {leaders}."
        )


def _switching(result: Result) -> Iterator[str]:
    verdicts = result.switch["verdict"].value_counts()
    yield (
        f"Of {text.count(verdicts.sum(), 'cell')} (a person in a condition), the switch from "
        "exploring to exploiting is "
        + text.listed(f"{VERDICTS[verdict]} in {n:,}" for verdict, n in verdicts.items())
        + "."
    )


def shortfall(result: Result) -> Iterator[str]:
    if "shortfall" in result.tables:
        means = result.shortfall[["shortfall", "optimal", *CAUSES]].mean()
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


def _groups(result: Result) -> Iterator[str]:
    return population.findings(result, view.model_labels(result))


def _convergence(result: Result) -> Iterator[str]:
    yield verdict(result)


def verdict(result: Result, model: str | None = None) -> str:
    """Whether the fits can be trusted."""
    scores, parameters = result.scores, result.tables.get("separate_parameters", result.parameters)
    if model:
        scores, parameters = (table[table["model"] == model] for table in (scores, parameters))
    methods = scores["method"].value_counts()
    sentences = list(population.verdict(result, view.model_labels(result, model)))
    if UNRELIABLE in methods:
        bad = scores[scores["method"] == UNRELIABLE]
        where = bad["model"] + " for " + bad["participant"] + " in " + view.conditions(result, bad)
        sentences.append(f"Do not trust {text.listed(where)}: sampling failed even when refitted.")
    if "nuts" in methods:
        smooth = {(m, p) for m, facts in result.run["models"].items() for p in facts["continuous"]}
        sampled = parameters[parameters["method"] == "nuts"].set_index(["model", "parameter"])
        r_hat = sampled["r_hat"][sampled.index.isin(smooth)].max()
        sentences.append(
            f"{text.count(methods['nuts'], 'NUTS fit')} passed every check: no divergences, "
            f"R-hat at most {r_hat:.3f} and an ESS of 400 or more for continuous parameters, and "
            "agreement with an independent integration of the posterior."
        )
    if MENDED in methods:
        sentences.append(
            f"NUTS failed a check in {text.count(methods[MENDED], 'fit')}, now holding exact draws "
            "and marked so in the tables."
        )
    if "exact" in methods:
        sentences.append(
            f"{text.count(methods['exact'], 'fit')} used the exact posterior, whose draws are "
            "independent, so there is no convergence to check."
        )
    return " ".join(sentences)
