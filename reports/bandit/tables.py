"""The bandit tables that the terminal and the pages share."""

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import text
from cuebandit.reports.bandit import view
from cuebandit.reports.content import Table


def participants(result: Result) -> Table:
    people = result.participants

    def leader(best: str, tied: str) -> pd.Series:
        return view.labels(result, people[best]) + people[tied].map(lambda t: " (tie)" if t else "")

    other = view.labels(result, people["best_model_other_untried"])
    rows = pd.DataFrame(
        {
            "Participant": people["participant"],
            "Best model": leader("best_model", "tied_with").where(
                people["beats_guessing"], "none fits"
            ),
            "Probability": people["probability"]
            .map(text.probability)
            .where(people["beats_guessing"], "–"),
            "Best by agreement": leader("best_by_agreement", "agreement_tied_with"),
            "Agreement": text.numbers(people["agreement"], 3),
            f"If untried = {result.run['other_untried']:g}": other.where(
                people["best_model_other_untried"] != people["best_model"], "same"
            ),
        }
    )
    if "shortfall" in result.tables:
        lost = result.shortfall.groupby("participant")["shortfall"].mean()
        rows["Shortfall"] = text.numbers(people["participant"].map(lost))
    note = (
        "The best model has the highest marginal likelihood; its probability is among the models "
        "fitted. A tie is a Bayes factor under 3, or a lead in agreement within its 95% interval. "
        "Shortfall is expected reward lost per game."
    )
    return Table("Best model per person", rows, note)


def scores(result: Result) -> Table:
    """For everyone together."""
    rows, people = result.comparison[result.comparison["ranked"]], result.participants
    totals = rows.groupby("model").sum(numeric_only=True).sort_values("log_evidence")[::-1]
    shown = {"Model": view.labels(result, totals.index.to_series())}
    for column, best, title in (
        ("log_evidence", "best_model", "Log marginal likelihood"),
        ("elpd", "best_by_loo", "Cross-validated score"),
    ):
        if column in totals:
            wins = people[best].value_counts().reindex(totals.index, fill_value=0)
            shown[title] = text.numbers(totals[column], 1)
            shown[f"Best by {title.lower()}"] = wins.map(text.people)
    shown["Mean agreement"] = text.numbers(totals["agreement"] / len(people), 3)
    note = "Scores are summed over people, each fitted on their own. Higher is better."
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
    note = "Higher is better. Agreement is the predicted probability of the choices that were made."
    if "elpd" in rows:
        shown["Cross-validated score"] = text.numbers(rows["elpd"], 1) + rows[
            "unreliable_games"
        ].map(lambda games: " *" if games > 0 else "")
        note += " The cross-validated score leaves out a game at a time; * marks a high Pareto k."
    shown["Agreement"] = text.numbers(rows["agreement"], 3)
    return Table("How clearly the best model wins", pd.DataFrame(shown), note)


def shortfall(result: Result) -> Table:
    """For one person."""
    rows = result.shortfall
    shown = {
        "Condition": view.conditions(result, rows),
        "Earned": text.numbers(rows["earned"]),
        "Optimal expects": text.numbers(rows["optimal"]),
        "Shortfall, without luck": text.intervals(rows, "shortfall"),
    }
    return Table("Reward per game", pd.DataFrame(shown))


def estimates(result: Result) -> Table:
    """For one person."""
    rows = result.parameters[~result.parameters["parameter"].str.endswith("]")]
    shown = pd.DataFrame(
        {
            "Model": view.labels(result, rows["model"]),
            "Parameter": rows["parameter"],
            "condition": view.conditions(result, rows),
            "estimate": text.intervals(rows, "mean"),
        }
    ).pivot_table("estimate", ["Model", "Parameter"], "condition", "first", sort=False)
    note = "Posterior means and 95% intervals. A tau of 3 or less means never exploring."
    if "pooling" in result.tables:
        note += " Estimates are partially pooled with the other participants'."
    return Table("Every model's parameters", shown.reset_index(), note, folded=True)


def models(result: Result) -> Table:
    rows, links = [], {}
    for name, model in result.run["models"].items():
        methods = view.of_model(result.scores, name)["method"].value_counts()
        fits = ", ".join(f"{count:,} {method}" for method, count in methods.items())
        rows.append((model["label"], ", ".join(model["priors"]), fits))
        links[model["label"]] = f"models/{name}.html"
    note = "Each page has forest, density and trace plots, a predictive check and diagnostics."
    shown = pd.DataFrame(rows, columns=["Model", "Parameters", "Fits"])
    return Table("A page per model", shown, note, links)


def switch_points(result: Result) -> Table:
    switch = result.switch.assign(condition=view.conditions(result, result.switch))
    marks = switch["verdict"].map({"earlier": " ↓", "later": " ↑", "unclear": " ?"}).fillna("")
    shown = switch["tau"].map("{:.1f}".format).mask(switch["never_explores"], "never") + marks
    switch["shown"] = shown.mask(switch["verdict"] == "poor fit", "no fit")
    rows = switch.pivot_table("shown", "participant", "condition", "first", "–", sort=False)
    optimal = switch.groupby("condition")["optimal_tau"].median()
    top = optimal.map(lambda tau: "never" if tau <= 3 else text.number(tau, 1))
    rows = pd.concat([top[rows.columns].to_frame("optimal play").T, rows])
    note = (
        "never: never explores (τ = 1, 2 and 3 play alike). ↓ ↑: earlier or later than simulated "
        "optimal play gives from as many games. ?: too uncertain to judge."
    )
    return Table("First trial of exploiting, τ", rows.reset_index(names="Participant"), note)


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
