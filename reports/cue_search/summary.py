"""What a cue-search analysis found, in a few plain sentences."""

from collections.abc import Iterator

from cuebandit.inference.result import Result
from cuebandit.reports import text
from cuebandit.reports.content import Table
from cuebandit.reports.cue_search import fitted, tables, view


def headline(result: Result) -> list[Table]:
    held_out = [fitted.held_out(result)] if "holdout" in result.tables else []
    return [tables.taus(result), tables.participants(result), *held_out]


def findings(result: Result) -> list[str]:
    return [
        sentence for part in (_size, _group, _people, fitted.findings) for sentence in part(result)
    ]


def _size(result: Result) -> Iterator[str]:
    people, orders = len(result.participants), result.orders
    who = (
        text.count(people, "simulated searcher")
        if result.run["input"]["simulated"]
        else text.people(people)
    )
    unscored = (orders["trials"] - orders["scored_trials"]).sum()
    yield (
        f"{who} did {text.count(orders['trials'].sum(), 'trial')}."
        + (f" On {unscored:,} no cue was opened, and those are not scored." if unscored else "")
        + " Tau counts the pairs of cues that a predicted order gets wrong: lower is better."
    )


def _group(result: Result) -> Iterator[str]:
    for environment, rows in result.group.groupby("environment", sort=False):
        where = f"In {environment}, the" if len(result.orders) > 1 else "The"
        best, learners = rows[rows["best"]], view.learners(rows)
        baseline = view.baselines(rows).set_index("measure")["tau"]
        habit = baseline[["repeat_last", "most_searched"]].idxmin()
        beaten = (learners["tau"] > baseline[habit]).sum()
        verdict = (
            f"all {len(learners)}"
            if beaten == len(learners)
            else f"{beaten} of the {len(learners)}"
        )
        yield (
            f"{where} best learner is {view.names(best).item()}, at tau {best['tau'].item():.3f}. "
            f"Habit alone ({view.BASELINES[habit]}) scores {baseline[habit]:.3f} and beats "
            f"{verdict} learners. A random order scores {baseline['random']:.3f}, and nothing can "
            f"score under {baseline['floor']:.3f}."
        )


def _people(result: Result) -> Iterator[str]:
    people = result.participants
    yield (
        f"By tau, the paper's score, the best learner is {text.tally(view.names(people))}. For "
        f"{text.people((people['tied_with'] != '').sum())} the lead is within its uncertainty."
    )
    yield (
        "Tau favours confident predictions, and so biased learning, even for a standard learner. "
        f"By the energy score, which does not, the best is "
        f"{text.tally(people['best_by_energy'].map(view.words))}."
    )
    yield (
        "A person's best learner clearly beats repeating their last order for "
        f"{text.people((people['gap_upper'] < 0).sum())}, and clearly loses to it for "
        f"{(people['gap_lower'] > 0).sum():,}."
    )
