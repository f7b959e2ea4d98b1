"""The methods paragraph of a bandit analysis."""

import re
from collections.abc import Iterator

from cuebandit.inference.bandit import adequacy
from cuebandit.inference.bandit.posterior import EFFORT
from cuebandit.inference.bandit.settings import EXACT, IMPORTANCE, NUTS
from cuebandit.inference.common import CHAINS, DRAWS
from cuebandit.inference.importance import WANTED_ESS
from cuebandit.inference.result import Result
from cuebandit.inference.sampler import MAX_R_HAT, MIN_ESS
from cuebandit.reports import methods, population, switching, text
from cuebandit.reports.bandit import summary, view

NOTATION = "In the models below, P is each arm's probability on trial t, among K arms."
# Each is given only if some model's equations match its pattern.
TERMS = {
    r"(?<!')\b[sf]\b": "An arm has had s successes and f failures.",
    r"\blast\b": "last is 1 for the arm taken last, and 0 for the rest.",
    "softmax": "softmax(u) is proportional to exp(u).",
    r"lapse\(": "lapse(x, e) is (1 − e)x + e/K, and tied arms are equally likely.",
    "Beta posterior|Bayes": "An arm's Beta posterior starts from the environment's, or from "
    "Beta(1, 1) if that is unknown.",
    "loss_weight": "A trial's outcome is the reward less loss_weight × the loss.",
}


def paragraphs(result: Result) -> list[str]:
    models = [
        f"{facts['label']}: {facts.get('equations') or facts['description']}"
        + (f" Priors: {text.priors(facts['priors'])}." if facts["priors"] else "")
        for facts in result.run["models"].values()
    ]
    terms = (said for pattern, said in TERMS.items() if re.search(pattern, " ".join(models)))
    return methods.paragraphs(
        result, list(_sentences(result)), " ".join([NOTATION, *terms]), *models
    )


def _sentences(result: Result) -> Iterator[str]:
    run, used = result.run, result.scores["method"].value_counts()
    yield from summary.size(result)
    yield from summary.task(result)
    yield from (note for note in run["input"]["notes"] if note.startswith("Left out"))
    if result.cells["missed"].any():
        yield "Missed trials were not scored, and taught the models nothing."
    yield (
        f"We fitted {text.count(len(run['models']), 'model')}, given below, to each participant in "
        "each condition"
        + ", following and extending Lee et al. (2011)"
        * any(x["paper"] for x in run["models"].values())
        + "."
    )
    if not run["rewards"]["binary"]:
        yield (
            "Rewards kept their own units. Starting values and priors were scaled by their mean "
            f"({run['rewards']['centre']:.4g}) and standard deviation "
            f"({run['rewards']['span'] / 2:.4g})."
        )
    if "forced" in result.cells:
        yield "Forced trials updated each model's beliefs, and were not scored."
    if (untried := run["options"]["untried"]) is not None:
        yield f"An untried arm's success rate was taken as {untried:g}."
    if sampled := used.drop([EXACT, IMPORTANCE], errors="ignore").sum():
        yield (
            f"For {text.count(sampled, 'fit')} the posterior was sampled by NUTS ({CHAINS} chains "
            f"of at least {DRAWS:,} draws after at least {EFFORT.tune} of tuning), with discrete "
            "parameters summed out and then drawn from their exact conditionals. A fit had to show "
            f"no divergences, R-hat ≤ {MAX_R_HAT}, ESS ≥ {MIN_ESS:,} and agreement with an "
            "independent integration of its posterior, or else that integration was used "
            f"({text.count(sampled - used.get(NUTS, 0), 'fit')})."
        )
    if EXACT in used:
        yield f"For {text.count(used[EXACT], 'fit')} an adaptive grid gave the posterior."
    if IMPORTANCE in used:
        yield (
            f"For {text.count(used[IMPORTANCE], 'fit')} the posterior was found by adaptive "
            f"importance sampling, to an effective sample size of at least {WANTED_ESS:,}."
        )
    if len(run["models"]) > 1:
        yield "Models were compared by marginal likelihood."
    if len(view.by_agreement(result)) > 1:
        yield "We also report that paper's score, posterior predictive agreement."
    yield "Intervals are central 95% intervals."
    if "yardstick_gain" in result.participants:
        yield (
            "A person's best model was judged inadequate if adding a logistic regression on recent "
            "choices and outcomes raised the estimated out-of-sample log likelihood (by Akaike's "
            f"criterion) by more than {adequacy.CLEAR_GAIN:g} in all, {adequacy.GAIN_PER_TRIAL:g} "
            f"per trial, and {adequacy.GAIN_SHARE:.0%} of its whole gain over guessing."
        )
    if "elpd" in result.comparison and len(run["models"]) > 1:
        yield (
            "As a check, each game's second half was predicted from its first."
            if view.one_game_each(result)
            else "Leave-one-game-out cross-validation reweighted each posterior."
        )
    if len(result.participants) > 1 and "frequencies" in result.tables:
        yield (
            "Model frequencies had a flat Dirichlet prior (Stephan et al., 2009), and exceedance "
            "probabilities were protected (Rigoux et al., 2014)."
        )
    if "pooling" in result.tables:
        yield "Each person's best model was chosen from separate fits."
    yield from switching.methods(result)
    yield from population.methods(result, view.model_labels(result))
    if "learner_shortfall" in result.tables:
        yield (
            "People were also set beside a player who learns the Beta distribution of reward rates "
            "from game to game, and plays each game optimally for that belief. An environment that "
            "was not given was estimated from all the games in it."
        )
    if run["environments"] and ("shortfall" in result.tables or view.is_optimal_run(result)):
        shapes = (f"{name} Beta({a:g}, {b:g})" for name, (a, b) in run["environments"].items())
        yield (
            "Optimal play was computed by dynamic programming with the environment known "
            f"({text.listed(shapes)}) and simulated on freshly drawn games."
        )
