"""What a cue-search analysis found, in a few plain sentences."""

from collections.abc import Iterator

from cuebandit.inference.result import Result
from cuebandit.reports import population, text
from cuebandit.reports.content import Table
from cuebandit.reports.cue_search import decisions, fitted, tables, view


def headline(result: Result) -> list[Table]:
    shown = [tables.taus(result), tables.participants(result)] if "tau" in result.tables else []
    shown += [decisions.table(result)] if "deciders" in result.tables else []
    return shown + ([fitted.held_out(result)] if "holdout" in result.tables else [])


def findings(result: Result) -> list[str]:
    parts = [size, decisions.findings, learners, fitted.findings]
    return [*result.run["doubts"], *(sentence for part in parts for sentence in part(result))]


def conclusion(result: Result) -> list[str]:
    said = list(result.run["doubts"])
    deciders = (
        result.deciders.groupby("environment", sort=False) if "deciders" in result.tables else ()
    )
    for environment, rows in deciders:
        wins = rows["best_model"][rows["tied_with"] == ""].map(decisions.LABELS).value_counts()
        said.append(
            f"{decisions.where(result, environment)} commonest single way of deciding is "
            + (
                f"{wins.index[0]}, which is clearly the best for {wins.iloc[0]:,} of "
                f"{text.people(len(rows))}."
                if len(wins)
                else "unclear, since none is clearly the best for anyone."
            )
        )
    if "tau" in result.tables:
        people = result.participants
        said.append(
            "The best of the paper's learners predicts a person's search clearly better than "
            f"repeating their last order for {(people['gap_upper'] < 0).sum():,} of "
            f"{text.people(len(people))}, and clearly worse for "
            f"{(people['gap_lower'] > 0).sum():,}."
        )
    return said + list(filter(None, [" ".join(population.effects(result, fitted.LEARNER))]))


def size(result: Result) -> Iterator[str]:
    cells = result.cells
    people = cells["participant"].nunique()
    who = (
        text.count(people, "simulated searcher")
        if result.run["input"]["simulated"]
        else text.people(people)
    )
    unscored = (cells["trials"] - cells["scored_trials"]).sum() * ("tau" in result.tables)
    yield f"{who} did {text.count(cells['trials'].sum(), 'trial')}." + (
        f" On {unscored:,} no search is scored." if unscored else ""
    )


def learners(result: Result) -> Iterator[str]:
    if "tau" in result.tables:
        yield from _group(result)
        yield from _people(result)


def _group(result: Result) -> Iterator[str]:
    for environment, rows in result.group.groupby("environment", sort=False):
        where = f"In {environment}, the" if len(result.orders) > 1 else "The"
        own = view.learners(rows)
        best = own.loc[[own["energy"].idxmin()]]
        baseline = view.baselines(rows).set_index("measure")["tau"]
        habit = baseline[["repeat_last", "most_searched"]].idxmin()
        beaten = (own["tau"] > baseline[habit]).sum()
        verdict = f"all {len(own)}" if beaten == len(own) else f"{beaten} of the {len(own)}"
        lowest = own.loc[[own["tau"].idxmin()]]
        energy = view.baselines(rows).set_index("measure")["energy"]
        yield (
            f"{where} best of the paper's learners is {view.names(best).item()}, with an energy "
            f"score of {best['energy'].item():.3f} against {energy['repeat_last']:.3f} for "
            "repeating the last order. Lower is better."
        )
        yield (
            "The paper's score, tau, counts the pairs of cues in the wrong order, and favours "
            f"overconfidence. By tau, {view.names(lowest).item()} leads at "
            f"{lowest['tau'].item():.3f}. "
            f"Habit alone ({view.BASELINES[habit]}) scores {baseline[habit]:.3f} and beats "
            f"{verdict} learners. A random order scores {baseline['random']:.3f}, and nothing can "
            f"score under {baseline['floor']:.3f}."
        )


def _people(result: Result) -> Iterator[str]:
    people = result.participants
    yield (
        f"Person by person, the best learner is {text.tally(view.names(people))}. For "
        f"{text.people((people['tied_with'] != '').sum())} the lead is within its uncertainty."
    )
    yield (
        "A person's best learner clearly beats repeating their last order for "
        f"{text.people((people['gap_upper'] < 0).sum())}, and clearly loses to it for "
        f"{(people['gap_lower'] > 0).sum():,}."
    )
