"""One task of a sweep: a few simulated people play one model, and every model is fitted."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit.fit import Fit, fit_models, log_evidence
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.common import TAILS, generator
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.bandit.design import Design
from cuebandit.models.bandit.faults import fingerprint
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.priors import AnyTrial

RANKS = 100  # the truth's possible places among 99 draws


@dataclass(frozen=True)
class Replication:
    design: Design  # of just this task's people
    first_person: int
    player: Heuristic  # with the priors that people are drawn from
    model: Heuristic  # the same, with those that they are fitted under
    rivals: Sequence[Heuristic]
    settings: Settings

    @property
    def key(self) -> str:
        task = self.design.tasks(self.settings.untried)[0][1]
        recipe = (self.design.recipe, self.first_person, self.settings, version("cuebandit"))
        models = b"".join(
            fingerprint(model, task) for model in (self.player, self.model, *self.rivals)
        )
        return hashlib.sha256(repr(recipe).encode() + models).hexdigest()[:24]

    def __call__(self) -> pd.DataFrame:
        """A row per cell × parameter of the player, with each model's evidence for the cell."""
        design, player = self.design, self.player
        rng = generator(self.settings.seed, design.recipe, self.first_person, player.name)
        settings = replace(self.settings, seed=int(rng.integers(2**62)))
        rows = simulate_players(
            [(player, {})] * design.people,
            design,
            settings.seed,
            settings.untried,
            self.first_person - 1,
        )
        data = design.read(rows, "simulated")
        cells = data.cells.assign(
            participant=self.first_person + pd.factorize(data.cells["participant"])[0],
            cell=data.cells.groupby("participant").cumcount(),
        )
        for model in self.rivals:
            cells[f"log_evidence_{model.name}"] = log_evidence(model, data, settings)
        fit = fit_models([self.model], data, settings)[player.name]
        estimates = pd.DataFrame(self._estimates(rows, data, fit, rng))
        return cells.join(estimates.set_index("cell")) if len(estimates) else cells

    def _estimates(
        self, rows: pd.DataFrame, data: BanditData, fit: Fit, rng: np.random.Generator
    ) -> Iterator[dict[str, Any]]:
        """Per-trial states are judged by their mean over trials."""
        model = self.player
        names = [*model.continuous, *model.discrete]
        first = data.trials["input_row"].values[data.trials["game_number"].values == 0]
        cell = data.trials["cell"].values[data.trials["game_number"].values == 0]
        truths = rows[[f"true_{name}" for name in names]].iloc[first].groupby(cell).mean()
        posterior = {name: fit.tree["posterior"].dataset[name].values for name in names}
        for index, (horizon, method) in enumerate(
            fit.tables["scores"][["horizon", "method"]].values
        ):
            draws = {
                name: (
                    x[:, :, index, :horizon].mean(axis=-1) if x.ndim == 4 else x[:, :, index]
                ).ravel()
                for name, x in posterior.items()
            }
            for name, values in draws.items():
                true, (lower, upper) = (
                    truths[f"true_{name}"].iloc[index],
                    np.quantile(values, TAILS),
                )
                is_trial = isinstance(model.priors[name], AnyTrial)
                yield {
                    "cell": index,
                    "parameter": name,
                    "true": true,
                    "mean": values.mean(),
                    "lower": lower,
                    "upper": upper,
                    "rank": rank(true, values, rng),
                    "trials_off": abs(np.median(values) - true) if is_trial else np.nan,
                    "method": method,
                }


def rank(true: float, draws: np.ndarray, rng: np.random.Generator) -> int:
    """Uniform on 0…RANKS − 1 if the posterior is right. Ties fall at random."""
    gaps = (draws[:: len(draws) // RANKS][: RANKS - 1] - true).round(12)
    return int((gaps < 0).sum() + rng.integers((gaps == 0).sum() + 1))
