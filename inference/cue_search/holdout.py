"""Every model's one-step-ahead predictions of each sequence's second half, scored alike.

`tau` is of one order per trial, the cues by their mean predicted position; `tau_drawn` is the
mean over drawn orders, as in the paper. A baseline's orders differ only in how ties fall, so
for it the two are the same.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import xarray as xr
from scipy.special import gammaln, softmax

from cuebandit.datasets.cue_search import CueData
from cuebandit.inference.common import Progress, mean_interval
from cuebandit.inference.cue_search import scoring
from cuebandit.inference.cue_search.summaries import CELL, name_of
from cuebandit.inference.cue_search.tau import partial_tau
from cuebandit.inference.population import Pooled
from cuebandit.models.cue_search.baselines import BASELINE, FLOOR
from cuebandit.models.cue_search.graph import Learners
from cuebandit.models.cue_search.measures import Measures
from cuebandit.models.cue_search.parametric_graph import Searches, switched
from cuebandit.models.priors import Continuous
from cuebandit.models.symbolic import UNCOMPILED

FITTED, HABIT = "fitted", "repeat_last"
SAMPLES = 200  # orders a trial
POSTERIOR_DRAWS = 4 * SAMPLES  # a rare order's probability needs more
LAPSES = (np.arange(100) + 0.5) / 100
SCORES = ["tau", "tau_drawn", "log_probability"]


def first_half(sequence: xr.Dataset) -> int:
    return sequence.sizes["trial"] // 2


def _scores(
    sequence: xr.Dataset, drawn: np.ndarray, log_probability: np.ndarray, penalty: float
) -> pd.DataFrame:
    """A row per held-out trial with a cue opened. `drawn` is positions (trial, cue, sample)."""
    observed = sequence["position"].values
    kept = np.isfinite(observed).any(axis=1) & (np.arange(len(observed)) >= first_half(sequence))
    drawn, observed = drawn[kept], observed[kept]
    central = drawn.sum(axis=-1) + drawn[..., 0] / 100  # the first draw breaks any tie
    return pd.DataFrame(
        {
            "tau": partial_tau(central, observed, penalty),
            "tau_drawn": partial_tau(drawn.swapaxes(1, 2), observed[:, None], penalty).mean(axis=1),
            "log_probability": log_probability[kept],
        }
    )


class Predictor:
    """Scores a posterior of the learner with parameters."""

    def __init__(
        self,
        data: CueData,
        searches: Searches,
        priors: Mapping[str, Continuous],
        held: Mapping[str, float],
        penalty: float,
    ) -> None:
        self.data, self.searches, self.penalty = data, searches, penalty
        free, on = pt.matrix(), pt.vector()
        values = {name: prior.bounded(free[i]) for i, (name, prior) in enumerate(priors.items())}
        utility = searches.utility(switched(values, on), held)
        outputs = [utility, searches.log_probability(utility)]
        self.function = pytensor.function([free, on], outputs, mode=UNCOMPILED)

    def __call__(
        self, model: str, pooled: Pooled, on: np.ndarray, rng: np.random.Generator
    ) -> pd.DataFrame:
        draws, orders, total = pooled.draws["free"], [], -np.inf
        for i, draw in enumerate(np.linspace(0, draws.shape[-1] - 1, POSTERIOR_DRAWS).astype(int)):
            utility, log_probability = self.function(draws[..., draw], on)
            total = np.logaddexp(total, log_probability)
            if i % (POSTERIOR_DRAWS // SAMPLES) == 0:
                noisy = utility + rng.gumbel(size=utility.shape)
                order = np.where(self.searches.present, -noisy, np.inf).argsort(axis=1)
                orders.append(1 + order.argsort(axis=1).astype(np.int8))
        drawn, mean = np.stack(orders, -1), total - np.log(POSTERIOR_DRAWS)
        parts = []
        for cell, own in enumerate(self.data.sequences.values()):
            trials, cues = own["position"].shape
            scores = _scores(own, drawn[:trials, :cues, cell], mean[:trials, cell], self.penalty)
            parts.append(scores.assign(cell=cell, model=model))
        return pd.concat(parts)


def parameter_free(
    data: CueData, measures: Measures, seed: int, penalty: float, progress: Progress
) -> Iterator[pd.DataFrame]:
    learners = Learners(next(iter(data.sequences.values())), measures, SAMPLES)
    for index, (cell, sequence) in enumerate(data.sequences.items()):
        chunks = defaultdict(list)
        for model, _, order in scoring.predictions(learners, sequence, cell, seed):
            chunks[model].append(order)
        for model, orders in chunks.items():
            drawn = np.concatenate(orders)
            scores = _scores(sequence, drawn, _with_lapses(sequence, drawn, model[1]), penalty)
            if model[0] == BASELINE:
                scores["tau"] = scores["tau_drawn"]
            yield scores.assign(cell=index, model=name_of(model).removeprefix(f"{BASELINE} "))
        progress("held-out trials", (index + 1) / len(data.sequences))


def _with_lapses(sequence: xr.Dataset, drawn: np.ndarray, name: str) -> np.ndarray:
    """The log probability of each observed order. These models rule most orders out, so each
    gets a rate of random searches, learned from the first half like any other parameter."""
    observed = sequence["position"].values
    opened, cues = np.isfinite(observed), observed.shape[1]
    chance = gammaln(cues + 1 - opened.sum(axis=1)) - gammaln(cues + 1)
    if name in ("random", FLOOR):
        return chance if name == "random" else np.zeros_like(chance)
    matches = ((drawn == observed[..., None]) | ~opened[..., None]).all(axis=1).mean(axis=-1)
    p = np.outer(1 - LAPSES, matches) + np.outer(LAPSES, np.exp(chance))
    return np.log(softmax(np.log(p[:, : first_half(sequence)]).sum(axis=1)) @ p)


def tables(data: CueData, trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    groups = trials.groupby(["cell", "model"], sort=False)
    cells = groups[SCORES].mean().assign(trials=groups.size()).reset_index("model")
    cells = data.cells.join(cells, how="inner").reset_index(drop=True)
    people = cells.groupby([CELL[0], "model"], sort=False)[SCORES].mean().unstack()
    rows = []
    for model in cells["model"].unique():
        row = {"model": model} | {score: people[score, model].mean() for score in SCORES}
        for score, rival in (("tau", HABIT), ("tau_drawn", HABIT), ("log_probability", FITTED)):
            gap = mean_interval(people[score, model] - people[score, rival])
            row |= dict(zip((f"{score}_gap", f"{score}_lower", f"{score}_upper"), gap, strict=True))
        rows.append(row)
    return {
        "holdout": cells,
        "holdout_group": pd.DataFrame(rows),
        "mechanisms": _mechanisms(people["log_probability"]),
    }


def _mechanisms(logs: pd.DataFrame) -> pd.DataFrame:
    """Each person's gain in log probability over a random order: from habit with standing
    preferences, from learning, and from both. Each can mimic the other, so they don't add up."""
    models = {"habit": "without sensitivity", "learning": "without habit or prior", "both": FITTED}
    if not set(models.values()) <= set(logs):
        return pd.DataFrame()
    gains = {name: logs[model] - logs["random"] for name, model in models.items()}
    return pd.DataFrame(gains).reset_index()
