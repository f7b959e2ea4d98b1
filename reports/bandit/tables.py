"""The bandit tables that the terminal and the pages share."""

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import text
from cuebandit.reports.bandit import view
from cuebandit.reports.text import Table

NEVER = "never explores"


def headline(result: Result) -> list[Table]:
    if view.is_optimal_run(result):
        return [agreement_with_optimal(result), *table1(result)]
    return [participants(result), switch_points(result)]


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
            "Agreement": people["agreement"].map(lambda x: text.number(x, 3)),
            f"If untried = {result.run['other_untried']:g}": other.where(
                people["best_model_other_untried"] != people["best_model"], "same"
            ),
        }
    )
    note = (
        "The best model has the highest marginal likelihood; its probability is among the models "
        "fitted. A tie is a Bayes factor under 3, or a lead in agreement within its 95% interval."
    )
    return Table("Best model per person", rows, note)


def optimal_tau(row: pd.Series) -> str:
    if row["optimal_upper"] <= 3:
        return NEVER
    return text.interval(row["optimal_tau"], row["optimal_lower"], row["optimal_upper"], 1)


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
        "Posterior means from simulated optimal play. The paper used 50 problems, so the last "
        "column gives the median and 95% range over sets of 50 games. The paper's “Greedy (ε)” row "
        "is p_best. A τ of 2.00 means never exploring."
    )
    return [Table("Table 1 of Lee et al. (2011), beside ours", rows, note)]
