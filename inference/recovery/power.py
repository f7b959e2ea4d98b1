"""How often a pooled study would find a stated difference between two groups."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import betaincinv, expit, logit

from cuebandit.datasets.errors import require_between, require_one_of
from cuebandit.datasets.formulas import read_formulas
from cuebandit.datasets.regression import Regression
from cuebandit.datasets.source import Source
from cuebandit.inference.bandit.analysis import describe_model
from cuebandit.inference.bandit.hierarchical import (
    everyone_packed,
    pooled_names,
    pooled_sampler,
)
from cuebandit.inference.bandit.settings import Settings
from cuebandit.inference.common import TAILS, Progress, generator
from cuebandit.inference.effects import effects
from cuebandit.inference.result import Result, describe_run
from cuebandit.inference.sweep import sweep
from cuebandit.models.bandit.cohort import simulate_players
from cuebandit.models.bandit.design import Design, require_distinct
from cuebandit.models.bandit.faults import fingerprint
from cuebandit.models.bandit.graphs import as_data
from cuebandit.models.bandit.heuristic import Heuristic

STUDIES_PER_TASK = 5  # they share one compiled sampler
SHARES = (np.arange(4000) + 0.5) / 4000
MAX_SHIFT = 8  # in logits


@dataclass(frozen=True)
class Groups:
    """Two groups, which lie half a `shift` either side of the players' usual distribution."""

    player: Heuristic  # with the priors that people are drawn from
    model: Heuristic  # the same, with those that they are fitted under
    horizon: int

    def value(self, name: str, share: np.ndarray, shift: np.ndarray | float = 0) -> np.ndarray:
        """Of the person at this quantile of their group."""
        if prior := self.player.discrete.get(name):
            below = prior.chances(self.horizon).cumsum()[:-1]
            return prior.levels(self.horizon)[np.searchsorted(below, expit(logit(share) + shift))]
        usual, bounds = self.player.continuous[name].quantile(share), self.model.continuous[name]
        return bounds.from_free(bounds.to_free(usual) + shift)

    def shift_for(self, name: str, effect: float) -> float:
        def gap(shift: float) -> float:
            first, second = (self.value(name, SHARES, x * shift).mean() for x in (-0.5, 0.5))
            return float(second - first)

        require_between(
            f"The effect on {name}", effect, *np.round([gap(-MAX_SHIFT), gap(MAX_SHIFT)], 2)
        )
        return brentq(lambda shift: gap(shift) - effect, -2 * MAX_SHIFT, 2 * MAX_SHIFT)


@dataclass(frozen=True)
class Studies:
    """One task of a sweep."""

    design: Design
    groups: Groups
    effects: Mapping[str, float]
    numbers: range
    settings: Settings

    @property
    def key(self) -> str:
        recipe = (
            self.design.recipe,
            self.effects,
            self.numbers,
            self.settings,
            version("cuebandit"),
        )
        task = self.design.tasks()[0][1]
        models = fingerprint(self.groups.player, task) + fingerprint(self.groups.model, task)
        return hashlib.sha256(repr(recipe).encode() + models).hexdigest()[:24]

    def __call__(self) -> pd.DataFrame:
        model, samplers, rows = self.groups.model, {}, []
        for number in self.numbers:
            rng = generator(self.settings.seed, self.design.recipe, number)
            data = self._simulated(rng)
            packed = everyone_packed(model, data, self.settings.untried)
            if (shapes := tuple(x.shape for x in packed.values())) not in samplers:
                samplers[shapes] = pooled_sampler(model, data, packed)
            pooled = samplers[shapes].fit(rng, as_data(packed), self.settings.method)
            for name, true in self.effects.items():
                (found,) = effects(pooled, name)
                kept = {key: found[key] for key in ("parameter", "mean", "lower", "upper")}
                rows.append(
                    {"study": number + 1, **kept, "true": true, "converged": pooled.converged}
                )
        return pd.DataFrame(rows)

    def _simulated(self, rng: np.random.Generator) -> Any:
        player, people = self.groups.player, self.design.people
        group = np.arange(people) % 2
        shifts = {name: self.groups.shift_for(name, x) for name, x in self.effects.items()}
        values = {
            name: self.groups.value(name, rng.random(people), shifts.get(name, 0) * (group - 0.5))
            for name in pooled_names(player)
        }
        players = [
            (self.groups.model, {name: x[i] for name, x in values.items()}) for i in range(people)
        ]
        rows = simulate_players(
            players, self.design, int(rng.integers(2**62)), self.settings.untried
        )
        data = self.design.read(rows, "simulated")
        of_cell = {"simulated group": group[pd.factorize(data.cells["participant"])[0]]}
        formulas = read_formulas(None, list(of_cell), ())
        return replace(data, regression=Regression.of(data.cells, formulas, of_cell))


def analyse_power(
    designs: Sequence[Design],
    player: Heuristic,
    model: Heuristic,
    wanted: Mapping[str, float],
    studies: int,
    settings: Settings,
    keep: Path | None,
    scheduler: str | None,
    workers: int,
    progress: Progress,
) -> Result:
    require_between("The number of studies", studies, 1, 10_000)
    require_distinct(designs)
    tasks = []
    for design in designs:
        require_between("The number of people in a study of two groups", design.people, 4, 10_000)
        groups = Groups(player, model, min(task.horizon for _, task in design.tasks()))
        for name, effect in wanted.items():
            require_one_of(f"parameter of {model.name}", name, pooled_names(model))
            groups.shift_for(name, effect)
        for first in range(0, studies, STUDIES_PER_TASK):
            numbers = range(first, min(first + STUDIES_PER_TASK, studies))
            tasks.append(Studies(design, groups, dict(wanted), numbers, settings))
    found = sweep({task.key: task for task in tasks}, keep, scheduler, workers, progress)
    sizes = [(designs.index(x.design) + 1, x.design.people, x.design.trials) for x in tasks]
    keys = ["design", "people", "trials"]
    table = pd.concat(found, keys=sizes, names=keys).reset_index(keys).reset_index(drop=True)
    power = table.groupby([*keys, "parameter", "true"]).apply(_power).reset_index()
    source = Source.of_simulation("power", [task.key for task in tasks])
    run = describe_run("power", source, asdict(settings)) | {
        "models": {model.name: describe_model(model, model.ranked)},
        "players": {model.name: describe_model(player, player.ranked)["priors"]},
    }
    counts = {"studies": int, "failed": int}
    return Result(run, {"power": power.astype(counts), "studies": table}, {})


def _power(rows: pd.DataFrame) -> pd.Series:
    """A study succeeds if it converges and its interval is on the right side of 0. With no true
    effect, either side counts, so this is the rate of false alarms."""
    true = rows.name[-1]
    above, below = (rows["lower"] > 0) & (true >= 0), (rows["upper"] < 0) & (true <= 0)
    count, sound = ((above | below) & rows["converged"]).sum(), rows[rows["converged"]]
    lower, upper = betaincinv(count + 0.5, len(rows) - count + 0.5, TAILS)  # Jeffreys' interval
    return pd.Series(
        {
            "studies": len(rows),
            "power": count / len(rows),
            "lower": lower * (count > 0),
            "upper": upper if count < len(rows) else 1,
            "estimate": sound["mean"].mean(),
            "coverage": ((sound["lower"] <= true) & (true <= sound["upper"])).mean(),
            "failed": len(rows) - len(sound),
        }
    )
