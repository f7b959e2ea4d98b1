"""The methods paragraph of a cue-search analysis."""

from collections.abc import Iterator

from cuebandit.inference.result import Result
from cuebandit.reports import methods, text
from cuebandit.reports.cue_search import decisions, fitted, summary, view


def paragraphs(result: Result) -> list[str]:
    searched = "tau" in result.tables
    sentences = [
        *summary.size(result),
        *(_sentences(result) if searched else ()),
        *decisions.methods(result),
        *fitted.methods(result),
    ]
    return methods.paragraphs(result, sentences)


def _sentences(result: Result) -> Iterator[str]:
    options = result.run["options"]
    yield (
        "Following Mistry, Lee and Newell, beliefs about each cue's validity and discriminability "
        "started at Beta(1, 1) and were updated from earlier trials by standard or biased "
        f"learning. On each trial we drew {options['samples']:,} samples of both and ranked the "
        f"cues by {text.listed(map(view.words, result.run['measures']), 100)}, all from the same "
        "draws. Predictions were scored by partial Kendall tau (Fagin et al., 2006), with "
        f"unopened cues tied for last and a penalty of {options['penalty']:g} for a pair that only "
        "one order ties, and by the energy score of that distance (penalty 0.5) after cutting "
        "each prediction to the number of cues opened. Trials with no cue opened, and training "
        "trials, were not scored. Baselines were a random order, the previous trial's order, the "
        "most-searched cues first and any stated order of validity, with ties broken at random. "
        "Bayes factors are from one-sided paired t-tests with a Cauchy prior of scale 0.707 on "
        "the effect size."
    )
