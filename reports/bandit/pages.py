"""The bandit dashboard, and the way to the other pages."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from cuebandit.inference.result import Result
from cuebandit.reports import population, style, switching, text
from cuebandit.reports.bandit import behaviour, figures, methods, summary, tables, view
from cuebandit.reports.bandit.model_page import page as model
from cuebandit.reports.bandit.participant_page import CAUSES, SWITCH
from cuebandit.reports.bandit.participant_page import page as participant
from cuebandit.reports.content import Block, Page, Plot
from cuebandit.reports.pages import title

__all__ = ["dashboard", "model", "models", "participant", "people"]

PARTICIPANT_TREES = ()  # their pages need only tables
AGREEMENT = "Agreement is the posterior predictive probability of the observed choice."


def people(result: Result) -> list[str]:
    return [] if view.is_optimal_run(result) else list(result.participants["participant"])


def models(result: Result) -> list[str]:
    return list(result.run["models"])


def dashboard(result: Result, links: dict[str, str]) -> Page:
    """In the order in which a reader asks."""
    notes = list(result.run["input"]["notes"])
    if len(view.by_condition(result, result.cells)) > style.MAX_PANELS:
        notes.append(f"Figures show the first {style.MAX_PANELS} conditions; tables have them all.")
    sections: dict[str, Iterable[Block]]
    if view.is_optimal_run(result):
        sections = {
            "Findings": [summary.findings(result) + notes],
            "Exploring and exploiting": _exploring(result),
            "Optimal play": _optimal_play(result),
            "Parameters": [tables.models(result)],
        }
    else:
        labels = view.model_labels(result)
        sections = {
            "Conclusion": summary.conclusion(result),
            "The data": [
                [*summary.size(result), *summary.task(result), *notes, *_no_benchmark(result)]
            ],
            "Does any model fit": [*behaviour.plots(result), _fit(result)],
            "Which model": _which_model(result),
            "Changes of strategy": [
                list(summary.changes(result)),
                *switching.blocks(result, labels),
            ],
            "Parameters": _parameters(result),
            "Groups and conditions": _population(result),
            "Exploring and exploiting": [list(summary.switch_points(result)), *_exploring(result)],
            "Reward": _reward(result),
            "The paper's comparison, by agreement": _agreement(result),
            "Optimal play": _optimal_play(result),
            "Participants": [replace(tables.participants(result), links=links)],
        }
    sections["Methods"] = methods.paragraphs(result)
    return Page.of(f"Bandit models: {title(result)}", sections)


def _no_benchmark(result: Result) -> Iterator[str]:
    """Only for a task that could have one."""
    if view.optimal_table(result, "scores") is None and "advice" in result.tables:
        yield (
            "There is no optimal benchmark: the environment's reward rates are unknown "
            "(--environment gives them), the games are too long, or no model has a grid to fit it."
        )


def _fit(result: Result) -> list[str]:
    return [*summary.misfits(result), summary.verdict(result), *view.left_out(result)]


def _parameters(result: Result) -> Iterator[Block]:
    yield list(summary.uninformed(result))
    for name in result.participants["best_model"][view.described(result)].mode()[:1]:
        if view.parameters(result, name):
            yield Plot(
                "estimates",
                f"Parameters of {view.label(result, name)}",
                text.plain(result.run["models"][name]["description"]),
                partial(figures.estimates, result, name),
            )
    yield tables.models(result)


def _which_model(result: Result) -> Iterator[Block]:
    if len(view.ranked(result)) < 2:
        return
    yield list(summary.winners(result))
    yield Plot(
        "model-probability",
        "Probability of each model, by person",
        "From the marginal likelihood over all of a person's conditions, with the models equally "
        "probable beforehand. A triangle marks each person's best, if it is adequate.",
        partial(
            figures.by_person, result, "probability", "Posterior probability", view.ranked(result)
        ),
    )
    if len(result.participants) > 1 and "frequencies" in result.tables:
        yield Plot(
            "frequencies",
            "How common each model is",
            "Random-effects comparison, in which each person may use another model. Protected "
            "exceedance is the probability that a model is the commonest, allowing that all may "
            "be equally common (probability "
            f"{text.probability(result.frequencies['p_all_equal'][0])}).",
            partial(figures.frequencies, result),
        )
    yield tables.scores(result)


def _agreement(result: Result) -> Iterator[Block]:
    if len(view.by_agreement(result)) < 2:
        return
    yield summary.agreement(result)
    yield Plot(
        "agreement",
        "Agreement, by person",
        f"{AGREEMENT} A triangle marks each person's highest. After Fig. 5 of Lee et al. (2011).",
        partial(figures.by_person, result, "agreement", "Agreement", view.by_agreement(result)),
    )


def _population(result: Result) -> Iterator[Block]:
    yield list(summary.groups(result))
    yield from population.blocks(result, view.model_labels(result))
    if "population_levels" in result.tables:
        for (name, parameter), rows in result.population_levels.groupby(["model", "parameter"]):
            yield Plot(
                f"population-{name}"
                + (f"-{parameter}" if parameter != view.parameters(result, name)[0] else ""),
                f"Population distribution of {text.plain(parameter)} in {view.label(result, name)}",
                "The share of people at each value, with 95% intervals. Values that predict the "
                "same choices, such as a τ of 1, 2 and 3, can't be told apart, and share equally.",
                partial(figures.population_levels, result, rows),
            )


def _exploring(result: Result) -> Iterator[Block]:
    human = not view.is_optimal_run(result)
    if "exploiting" in result.tables:
        facts = result.run["models"]
        name = max(result.exploiting["model"].unique(), key=lambda name: facts[name]["per_trial"])
        yield Plot(
            "exploiting",
            "Probability of exploiting, by trial",
            f"From the {view.label(result, name)} model"
            + (", with simulated optimal play above the participants" if human else "")
            + ". No choice between exploring and exploiting arises on trials 1 and 2. After "
            "Fig. 3 of Lee et al. (2011).",
            partial(figures.exploiting if human else figures.optimal_exploiting, result, name),
        )
    if view.has_verdicts(result):
        caption = f"{SWITCH} After Fig. 6 of Lee et al. (2011)."
        yield Plot(
            "switch", "τ beside optimal play", caption, partial(figures.switch_points, result)
        )


def _reward(result: Result) -> Iterator[Block]:
    yield [*summary.shortfall(result), *summary.learner_shortfall(result)]
    if "shortfall" in result.tables:
        caption = "Luck can put a person above the optimal player's expectation; skill cannot."
        yield Plot("reward", "Reward against optimal", caption, partial(figures.reward, result))
        caption = f"Means over participants. {CAUSES}"
        yield Plot("causes", "Where reward was lost", caption, partial(figures.causes, result))


def _optimal_play(result: Result) -> Iterator[Block]:
    scores = view.optimal_table(result, "scores")
    if scores is not None and scores["model"].isin(view.ranked(result)).any():
        yield Plot(
            "agreement-with-optimal",
            "Agreement with optimal play",
            f"{AGREEMENT} After Fig. 4 of Lee et al. (2011).",
            partial(figures.agreement_with_optimal, result, scores),
        )
    for table in tables.table1(result):
        yield Plot(
            "table1", "Parameters of optimal play", table.note, partial(figures.table1, result)
        )
        yield replace(table, note="", folded=not view.is_optimal_run(result))
