"""The methods paragraph of a bandit analysis."""

from collections.abc import Iterator

from cuebandit.inference.bandit.nuts import EFFORT, EXACT, MENDED
from cuebandit.inference.common import CHAINS, DRAWS
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import MIN_ESS
from cuebandit.reports import methods, population, text
from cuebandit.reports.bandit import view

LEE = (
    "Lee, M. D., Zhang, S., Munro, M., & Steyvers, M. (2011). Psychological models of human and "
    "optimal performance in bandit problems. Cognitive Systems Research, 12, 164–174."
)


def paragraphs(result: Result) -> list[str]:
    return methods.paragraphs(result, list(_sentences(result)), [LEE])


def _sentences(result: Result) -> Iterator[str]:
    run, used = result.run, result.scores["method"].value_counts()
    yield (
        "Following Lee et al. (2011), we fitted these models to each participant in each "
        f"condition, with priors in parentheses: {methods.priors(result)}. An untried arm's "
        f"success rate was taken as {run['options']['untried']:g}, and tied arms as equally likely."
    )
    if set(used.index) != {EXACT}:
        yield (
            f"Posteriors were sampled by NUTS ({CHAINS} chains of {DRAWS:,} draws after "
            f"{EFFORT.tune} of tuning, target acceptance {EFFORT.target_accept}), with "
            "discrete parameters summed out and then drawn from their exact conditionals. A fit "
            f"had to show no divergences, R-hat ≤ 1.01, ESS ≥ {MIN_ESS:,} and agreement with an "
            "independent integration of its posterior; failing that it was rerun with longer "
            f"chains or replaced by exact draws ({text.count(used.get(MENDED, 0), 'fit')})."
        )
    if EXACT in used:
        yield (
            f"For {text.count(used[EXACT], 'fit')} the posterior was integrated on an adaptive "
            f"grid, giving {CHAINS * DRAWS:,} independent draws."
        )
    estimated = " or, past two continuous parameters, by importance sampling"
    yield (
        "Models were compared by marginal likelihood, computed on a grid"
        f"{estimated if result.scores['log_evidence_se'].any() else ''}, and by posterior "
        "predictive agreement with the observed choices. Intervals are central 95% intervals."
    )
    if "elpd" in result.comparison:
        yield "Leave-one-game-out cross-validation used Pareto-smoothed importance sampling."
    if len(result.participants) > 1 and len(view.ranked(result)) > 1:
        yield (
            "Model frequencies had a flat Dirichlet prior and were estimated by sequential Monte "
            "Carlo, with protected exceedance probabilities."
        )
    if "pooling" in result.tables:
        yield "Model comparison, shortfall and advice used each person's separate fit."
    yield from population.methods(result, view.model_labels(result))
    if run["environments"]:
        shapes = (f"{name} Beta({a:g}, {b:g})" for name, (a, b) in run["environments"].items())
        yield (
            "Optimal play was computed by dynamic programming with the environment known "
            f"({text.listed(shapes)}) and simulated on freshly drawn games."
        )
