"""The cue-search tables that the terminal and the pages share."""

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import text
from cuebandit.reports.content import Table
from cuebandit.reports.cue_search import view

TWINS = "Probability gain and impact are one function under two names."
BAYES = "Log Bayes factors are one-sided and paired by person, with a Cauchy(0.707) prior."


def _by_environment(rows: pd.DataFrame) -> pd.DataFrame:
    """In order of tau within each environment."""
    return rows.assign(place=pd.factorize(rows["environment"])[0]).sort_values(["place", "tau"])


def taus(result: Result) -> Table:
    rows = _by_environment(result.group)
    shown = {
        **view.environments(result, rows),
        "Model": view.names(rows),
        "Tau": text.intervals(rows, "tau", 3),
        "Δτ": text.numbers(rows["delta_tau"]),
        "Energy score": text.numbers(rows["energy"], 3),
        "Log BF, the lowest tau is lower": text.numbers(rows["log_bayes_factor"], 1),
    }
    note = f"Means over trials, then people; lower is better. {BAYES} {TWINS}"
    return Table("Every model and baseline", pd.DataFrame(shown), note)


def own_taus(result: Result) -> Table:
    rows = _by_environment(result.tau)
    shown = {
        **view.environments(result, rows),
        "Model": view.names(rows),
        "Tau": text.numbers(rows["tau"], 3),
        "Δτ": text.numbers(rows["delta_tau"]),
        "Energy score": text.numbers(rows["energy"], 3),
    }
    note = f"Means over trials; lower is better. {TWINS}"
    return Table("Every model and baseline", pd.DataFrame(shown), note, folded=True)


def participants(result: Result) -> Table:
    people = result.participants
    shown = {
        "Participant": people["participant"],
        "Best learner": view.names(people) + people["tied_with"].map(lambda t: t and " (tie)"),
        "Its tau": text.numbers(people["tau"]),
        "Repeat last": text.numbers(people["repeat_last"]),
        "Most searched": text.numbers(people["most_searched"]),
        "Floor": text.numbers(people["floor"]),
        "Best by tau": people["best_by_tau"].map(view.words),
    }
    note = "The best is by the energy score. A tie is a lead within its 95% interval, by trial."
    return Table("Best learner per person", pd.DataFrame(shown), note)


def cues(result: Result) -> Table:
    rows = result.cues
    shown = {
        **view.environments(result, rows),
        "Cue": rows["cue"],
        "Opened": text.numbers(rows["opened"]),
    }
    for name, word in (("v", "Validity"), ("d", "Discriminability")):
        shown[word] = (
            text.numbers(rows[f"{name}_reference"]) + " (" + rows[f"{name}_reference_is"] + ")"
        )
    return Table("Use of each cue", pd.DataFrame(shown), "Opened is a share of all trials.")


def orders(result: Result) -> Table:
    rows = result.orders
    shown = {
        **view.environments(result, rows),
        "Cues": rows["cues"],
        "Opened per trial": text.numbers(rows["mean_opened"]),
        "Distinct orders": text.numbers(rows["distinct_orders"], 0),
        "Possible orders": text.numbers(rows["possible_orders"], 0),
    }
    return Table("Orders that occurred", pd.DataFrame(shown))


def spread_tests(result: Result) -> Table:
    rows = result.spread_tests
    shown = {
        **view.environments(result, rows),
        "Hypothesis": rows["lower"] + " is surer than " + rows["higher"],
        "Gap in standard deviation": text.numbers(rows["difference"], 3),
        "Log BF": text.numbers(rows["log_bayes_factor"], 1),
    }
    note = f"v is validity and d discriminability, on the last trial, averaged over cues. {BAYES}"
    return Table("Which beliefs end surer", pd.DataFrame(shown), note)
