"""The cue-search dashboard and participant reports."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from cuebandit.inference.result import Result
from cuebandit.reports import style, text
from cuebandit.reports.content import Block, Page, Plot
from cuebandit.reports.cue_search import decisions, figures, fitted, methods, summary, tables, view
from cuebandit.reports.pages import title

MAX_ENVIRONMENTS = 4
BASELINES = (
    "Grey lines are baselines: a random order, repeating the last order, most-searched cues first, "
    "any true order of validity, and the floor, "
    "which even a perfect prediction scores because unopened cues tie."
)
POSITIONS = "Predicted orders are cut off after as many cues as were opened on the trial."

PARTICIPANT_TREES = tuple(style.LEARNING)


def people(result: Result) -> list[str]:
    return list(result.cells["participant"].unique())


def models(result: Result) -> list[str]:
    """The dashboard has the one model with parameters."""
    return []


def _plots(result: Result, name: str, title: str, caption: str, draw: figures.Draw) -> list[Block]:
    """One figure for each environment."""
    environments = list(result.tau["environment"].unique())
    several = len(environments) > 1
    return [
        Plot(
            f"{name}-{number}" if several else name,
            f"{title}: {environment}" if several else title,
            caption,
            partial(draw, environment),
        )
        for number, environment in enumerate(environments[:MAX_ENVIRONMENTS], start=1)
    ]


def dashboard(result: Result, links: dict[str, str]) -> Page:
    notes, searched = list(result.run["input"]["notes"]), "tau" in result.tables
    if result.cues["environment"].nunique() > MAX_ENVIRONMENTS:
        notes.append(f"Figures show the first {MAX_ENVIRONMENTS} environments; tables have all.")
    orders = [tables.orders(result)] if searched else []
    people = [tables.participants(result)] if searched else []
    people += [decisions.table(result)] if "deciders" in result.tables else []
    return Page.of(
        f"Cue search: {title(result)}",
        {
            "Conclusion": summary.conclusion(result),
            "The data": [[*summary.size(result), *notes], tables.cues(result), *orders],
            "How people decide": [
                list(decisions.findings(result)),
                *decisions.blocks(result, True),
            ],
            "Which learner": _which_learner(result) if searched else [],
            "The fitted searcher": [list(fitted.findings(result)), *fitted.dashboard(result)],
            "One person": _typical_person(result) if searched else [],
            "Participants": [replace(table, links=links) for table in people],
            "Methods": methods.paragraphs(result),
        },
    )


def _which_learner(result: Result) -> list[Block]:
    def group(environment: str) -> pd.DataFrame:
        return view.within(result.group, environment)

    def best(environment: str) -> str:
        return " ".join(group(environment).query("best").iloc[0][["learning", "measure"]])

    return [
        list(summary.learners(result)),
        *_plots(
            result,
            "tau",
            "Tau of each learner",
            f"Means over people, with 95% intervals. {BASELINES}",
            lambda e: figures.taus(group(e)),
        ),
        *_plots(
            result,
            "delta-tau",
            "Δτ over all trials and people",
            "Bars span the middle half of trials, and lines reach the 95th percentile. Δτ "
            "compares measures within a learning rule, not the two rules. After Fig. 2 of "
            "Mistry et al.",
            lambda e: figures.delta_tau(group(e)),
        ),
        *_plots(
            result,
            "tau-by-trial",
            "Tau by trial",
            "The four best measures. Bands hold 95% of all people's sampled orders. "
            f"{BASELINES} After Fig. 3 of Mistry et al.",
            lambda e: figures.tau_by_trial(view.within(result.group_by_trial, e), False),
        ),
        *_plots(
            result,
            "positions",
            "Predicted and observed positions",
            f"Means over people. {POSITIONS}",
            lambda e: figures.positions(view.within(result.group_positions, e), best(e)),
        ),
        tables.taus(result),
        replace(tables.spread_tests(result), folded=True),
    ]


def _typical_person(result: Result) -> list[Block]:
    by_tau = result.participants.sort_values("tau")["participant"]
    person = by_tau.iloc[len(by_tau) // 2]
    about = f"Participant {person}, whose tau is the median. Everyone's own page has these figures."
    return [about, *_individual(result.by_participant(PARTICIPANT_TREES)(person))]


def _individual(result: Result) -> Iterator[Block]:
    yield from _plots(
        result,
        "own-tau-by-trial",
        "Tau by trial",
        f"This person's four best measures, with 95% of the sampled orders. {BASELINES} All are "
        f"running means over {figures.SMOOTHING} trials. After Fig. 4 of Mistry et al.",
        lambda e: figures.tau_by_trial(view.within(result.tau_by_trial, e), True),
    )
    yield from _plots(
        result,
        "learning",
        "What would have been learned",
        "Mean beliefs and 95% intervals for the most, median and least searched cues, given what "
        "this person saw. Where the true value is unknown, the dashed line is the rate over all "
        "the data. After Fig. 5 of Mistry et al.",
        lambda e: figures.learning(view.within(result.beliefs, e), view.within(result.cues, e)),
    )
    yield from _plots(
        result,
        "beliefs",
        "Beliefs on the last trial",
        "A predicted order ranks one draw from each cue's distribution, so cues that overlap swap "
        "places often. After Fig. 1 of Mistry et al.",
        partial(figures.belief_distributions, result),
    )


def participant(result: Result, person: str) -> Page:
    searched = "tau" in result.tables
    own = _own_findings(result) if searched else ()
    return Page(
        f"Participant {person}",
        {
            "Findings": [[*decisions.findings(result), *own, *fitted.own_findings(result)]],
            "Decisions": list(decisions.blocks(result, everyone=False)),
            "Which learner": _own_learner(result) if searched else [],
            "The fitted searcher": list(fitted.participant(result)),
            "Trial by trial": list(_individual(result)) if searched else [],
        },
    )


def _own_learner(result: Result) -> list[Block]:
    best = result.participants.iloc[0]
    model = f"{best['learning']} {best['measure']}"
    return [
        *_plots(
            result,
            "tau",
            "Tau of each learner",
            f"Means over trials. {BASELINES}",
            lambda e: figures.taus(view.within(result.tau, e)),
        ),
        *_plots(
            result,
            "positions",
            "Predicted and observed positions",
            POSITIONS,
            lambda e: figures.positions(view.within(result.positions, e), model),
        ),
        tables.own_taus(result),
    ]


def _own_findings(result: Result) -> Iterator[str]:
    best = result.participants.iloc[0]
    tied = (
        f" The data can't tell it from {view.words(best['tied_with'])}."
        if best["tied_with"]
        else ""
    )
    yield (
        f"The best of the paper's learners is {view.names(result.participants).item()}.{tied} Its "
        f"tau is {best['tau']:.2f}: the pairs of cues that it puts in the wrong order, on average."
    )
    verdict, score = "about as well", "energy score" if "energy" in best else "tau"
    if best["gap_lower"] > 0 or best["gap_upper"] < 0:
        verdict = "better" if best["gap_lower"] > 0 else "worse"
    gap = text.interval(best["gap_to_repeat_last"], best["gap_lower"], best["gap_upper"])
    yield (
        f"Simply repeating the last order predicts {verdict} ({score}, learner minus habit: "
        f"{gap}). Its tau is {best['repeat_last']:.2f}, a random order's is {best['random']:.2f}, "
        f"and nothing can score under {best['floor']:.2f}."
    )
    for cell in result.cells.query("scored_trials > 0").itertuples():
        where = f"In {cell.environment} they" if len(result.cells) > 1 else "They"
        yield (
            f"{where} opened {cell.mean_opened:.1f} of {cell.cues} cues a trial, in "
            f"{text.count(cell.distinct_orders, 'distinct order')} over {cell.trials:,} trials."
        )
