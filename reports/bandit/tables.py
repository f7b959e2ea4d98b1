"""The bandit tables that the terminal and the pages share."""

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import text
from cuebandit.reports.bandit import view
from cuebandit.reports.content import Table


def participants(result: Result) -> Table:
    people, described = result.participants, view.described(result)
    ties = people["tied_with"].map(lambda rivals: " (tie)" if rivals else "")
    rows = pd.DataFrame(
        {
            "Participant": people["participant"],
            "Best model": (view.labels(result, people["best_model"]) + ties).where(
                described, "none is adequate"
            ),
            "Probability": people["probability"].map(text.probability).where(described, "–"),
        }
    )
    if len(view.ranked(result)) < 2:
        del rows["Probability"]
    if "shortfall" in result.tables:
        lost = result.shortfall.groupby("participant")["shortfall"].mean()
        rows["Shortfall"] = text.numbers(people["participant"].map(lost))
    if not described.all():
        rows["Why none is adequate"] = people["misfit"]
    note = (
        "The best model has the highest evidence (marginal likelihood), but guessing stands unless "
        "it is beaten by a Bayes factor of 10. The probability is among the models fitted, and a "
        "tie is a Bayes factor under 3."
    )
    if "Shortfall" in rows:
        note += " Shortfall is expected reward lost per game."
    return Table("Best model per person", rows, note)


def scores(result: Result) -> Table:
    """For everyone together."""
    rows, people = result.comparison[result.comparison["ranked"]], result.participants
    totals = rows.groupby("model").sum(numeric_only=True, min_count=len(people))
    totals = totals.sort_values("log_evidence", ascending=False)
    shown = {"Model": view.labels(result, totals.index.to_series())}
    for column, best, title in (
        ("log_evidence", "best_model", "Log marginal likelihood"),
        ("elpd", "best_by_loo", "Cross-validated score"),
    ):
        if column == "elpd" and view.one_game_each(result):
            shown["Later trials, from earlier ones"] = text.numbers(totals["elpd_later_trials"], 1)
        elif column in totals:
            wins = (
                people[best][view.described(result)]
                .value_counts()
                .reindex(totals.index, fill_value=0)
            )
            shown[title] = text.numbers(totals[column], 1)
            shown[f"Best by {title.lower()}"] = wins.map(text.people)
    note = (
        "Scores are summed over people, each fitted on their own, and higher is better. People "
        "for whom no model is adequate are not counted as anyone's."
    )
    return Table("Every model's scores", pd.DataFrame(shown), note)


def comparison(result: Result) -> Table:
    """For one person."""
    rows = result.comparison.sort_values(["ranked", "log_evidence"], ascending=False)
    shown = {
        "Model": view.labels(result, rows["model"]),
        "Probability": rows["probability"]
        .map(text.probability)
        .where(rows["ranked"], "not ranked"),
        "Log marginal likelihood": text.numbers(rows["log_evidence"], 1)
        + rows["log_evidence_se"].map(lambda error: f" ± {error:.2f}" if error else ""),
    }
    if len(view.ranked(result)) == 1:
        del shown["Probability"]
    note = "Higher is better. Agreement is the predicted probability of the choices that were made."
    if "elpd" in rows and not view.one_game_each(result):
        shown["Cross-validated score"] = text.numbers(rows["elpd"], 1)
        note += " The cross-validated score leaves out a game at a time."
    if "elpd_later_trials" in rows:
        shown["Later trials"] = text.numbers(rows["elpd_later_trials"], 1)
        note += " Where there is one game, its second half is also predicted from its first."
    shown["Agreement"] = text.numbers(rows["agreement"], 3)
    title = "How clearly the best model wins" if "Probability" in shown else "How well it fits"
    return Table(title, pd.DataFrame(shown), note)


def shortfall(result: Result) -> Table:
    """For one person."""
    rows = result.shortfall
    shown = {
        "Condition": view.conditions(result, rows),
        "Earned": text.numbers(rows["earned"]),
        "Optimal expects": text.numbers(rows["optimal"]),
        "Shortfall, without luck": text.intervals(rows, "shortfall"),
    }
    if "learner_shortfall" in result.tables:
        beside = rows[result.run["conditions"]].merge(result.learner_shortfall, how="left")
        shown["Against a learner of the environment"] = text.intervals(
            beside, "shortfall"
        ).to_numpy()
    return Table("Reward per game", pd.DataFrame(shown))


def estimates(result: Result) -> Table:
    """For one person."""
    rows = result.parameters[~result.parameters["parameter"].str.endswith("]")]
    shown = pd.DataFrame(
        {
            "Model": view.labels(result, rows["model"]),
            "Parameter": rows["parameter"].map(text.plain),
            "condition": view.conditions(result, rows),
            "estimate": text.estimates(rows),
        }
    ).pivot_table("estimate", ["Model", "Parameter"], "condition", "first", sort=False)
    note = f"Posterior means and 95% intervals. {text.UNINFORMED}"
    if (rows["parameter"] == "tau").any():
        note += " A τ of 3 or less means never exploring."
    if "pooling" in result.tables:
        note += " Estimates are partially pooled with the other participants'."
    return Table("Every model's parameters", shown.reset_index(), note, folded=True)


def models(result: Result) -> Table:
    rows, links = [], {}
    for name, model in result.run["models"].items():
        methods = view.of_model(result.scores, name)["method"].value_counts()
        fits = ", ".join(f"{count:,} {method}" for method, count in methods.items())
        free = (x for x, prior in model["priors"].items() if not prior.startswith("held"))
        pooled = len(view.rows(result, "pooling", name))
        rows.append(
            (model["label"], name, text.plain(", ".join(free)), "pooled" if pooled else fits)
        )
        links[model["label"]] = f"models/{name}.html"
    note = "Each page has every estimate beside its prior, a predictive check and any traces."
    shown = pd.DataFrame(rows, columns=["Model", "In --models", "Parameters", "Fits"])
    return Table("A page per model", shown, note, links)


def switch_points(result: Result) -> list[Table]:
    if not view.has_verdicts(result):
        return []
    switch = result.switch.assign(condition=view.conditions(result, result.switch))
    marks = switch["verdict"].map({"earlier": " ↓", "later": " ↑", "unclear": " ?"}).fillna("")
    shown = switch["tau"].map("{:.1f}".format).mask(switch["never_explores"], "never") + marks
    switch["shown"] = shown
    switch = switch[switch["verdict"] != "poor fit"]
    rows = switch.pivot_table("shown", "participant", "condition", "first", "–", sort=False)
    optimal = switch.groupby("condition")["optimal_tau"].median()
    top = optimal.map(lambda tau: "never" if tau <= 3 else text.number(tau, 1))
    rows = pd.concat([top[rows.columns].to_frame("optimal play").T, rows])
    note = (
        "For the people whom τ-switch describes. never: never explores (τ = 1, 2 and 3 play "
        "alike). ↓ ↑: earlier or later than simulated optimal play gives from as many games. "
        "?: too uncertain to judge."
    )
    return [Table("First trial of exploiting, τ", rows.reset_index(names="Participant"), note)]


def agreement_with_optimal(result: Result) -> Table:
    scores = result.scores.assign(
        Model=view.labels(result, result.scores["model"]),
        condition=view.conditions(result, result.scores),
    )
    rows = scores[scores["model"].isin(view.ranked(result))]
    rows = rows.pivot_table("agreement", "Model", "condition", sort=False).map("{:.3f}".format)
    return Table("Agreement with simulated optimal play", rows.reset_index())


def table1(result: Result) -> list[Table]:
    if "table1" not in result.tables:
        return []
    table = result.table1
    rows = pd.DataFrame(
        {
            "Model": view.labels(result, table["model"]),
            "Parameter": table["parameter"],
            "Condition": view.conditions(result, table),
            "Paper": table["paper"].map(text.number),
            "Ours": table["ours"].map(text.number),
            "Ours from 50 games": [
                text.interval(*row)
                for row in table[["median_50", "lower_50", "upper_50"]].to_numpy()
            ],
        }
    )
    note = (
        "Posterior means from simulated optimal play. The paper used 50 problems, so we also give "
        "the 95% range over sets of 50 games. The paper's “Greedy (ε)” row is p_best. A τ of 2.00 "
        "means never exploring."
    )
    return [Table("Table 1 of Lee et al. (2011), beside ours", rows, note)]
