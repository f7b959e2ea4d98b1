"""A heuristic as a PyMC model with observed choices, in two forms that have one posterior.

The per-trial form is as it would be written in WinBUGS. The collapsed form, which is the one that
is fitted, observes counts of choices and has its discrete parameters summed out.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from cuebandit.datasets.bandit import BanditData
from cuebandit.models.bandit import likelihood
from cuebandit.models.bandit.heuristic import Features, Heuristic
from cuebandit.models.bandit.history import histories, history_of
from cuebandit.models.bandit.levels import IMPOSSIBLE, Axis
from cuebandit.models.bandit.likelihood import COUNTS, LEVEL_PRIOR, STATE_PRIOR, Packed
from cuebandit.models.bandit.task import tasks
from cuebandit.models.bandit.terms import arrange, by_step, features_of
from cuebandit.models.pooling import Ordinal, Population
from cuebandit.models.priors import level_node
from cuebandit.models.symbolic import Tensor, Values


def per_trial_model(
    model: Heuristic,
    data: BanditData,
    untried: float | None = None,
    population: Population | None = None,
) -> pm.Model:
    cell, trial = data.trials["cell"].values, data.trials["trial"].values
    horizon = data.cells["horizon"].to_numpy()
    coords = {"cell": data.cell_labels, "trial": np.arange(1, horizon.max() + 1), "arm": data.arms}
    features = _joined([features_of(model, history) for history in histories(data, untried)])
    scored = np.flatnonzero(data.trials["scored"].values)
    coords |= {"answered": np.arange(len(cell)), "row": np.arange(len(scored))}
    with pm.Model(coords=coords) as graph:
        nodes = _nodes(model, horizon, population)
        data_nodes = {
            name: pm.Data(
                f"{name}_data", x, dims=("arm", "answered")[-x.ndim :] if x.ndim < 3 else None
            )
            for name, x in features.items()
        }
        if model.learn:
            p = _scanned(model, data_nodes, nodes, data)
        else:
            by_row = {n: x[cell, trial - 1] if x.ndim == 2 else x[cell] for n, x in nodes.items()}
            p = model.choose(model.completed(data_nodes | by_row, 1))
        p = pt.broadcast_to(p, (len(data.arms), len(cell))).T[scored]
        pm.Categorical("choice", p=p, observed=data.trials["choice"].values[scored], dims="row")
    return graph


def _nodes(model: Heuristic, horizon: np.ndarray, population: Population | None) -> Values:
    pooled, nodes = population.nodes() if population else {}, {}
    for name, prior in model.continuous.items():
        nodes[name] = (
            pm.Deterministic(name, pooled[name], dims="cell")
            if pooled
            else prior.node(name, dims=("cell",))
        )
    for name, levels in model.discrete.items():
        nodes[name] = (
            level_node(name, levels.levels(horizon.max()), pooled[name].T)
            if name in pooled
            else levels.node(name, horizon)
        )
    return nodes


def _scanned(model: Heuristic, features: Values, nodes: Values, data: BanditData) -> Tensor:
    game, cell = data.game_of_row, data.trials["cell"].values
    step, rows = by_step(game)
    inputs = {name: pt.moveaxis(x[..., rows], -2, 0) for name, x in features.items()}
    by_game = model.completed({n: x[cell[rows[0]]].astype(float) for n, x in nodes.items()}, 1)
    p = likelihood.over_trials(model, inputs, by_game, lambda v: {"p": model.choose(v)})["p"]
    return p[step, :, game].T


def _joined(cells: list[Features]) -> Features:
    def joined(arrays: list[np.ndarray]) -> np.ndarray:
        shape = np.array([x.shape for x in arrays]).max(axis=0)
        widths = ([*((0, n) for n in (shape - x.shape)[:-1]), (0, 0)] for x in arrays)
        return np.concatenate(list(map(np.pad, arrays, widths)), -1).astype(float)

    return {name: joined([cell[name] for cell in cells]) for name in cells[0]}


def population_of(model: Heuristic, data: BanditData) -> Population:
    """Per-trial states are not pooled."""
    horizon, ordinal = data.cells["horizon"].to_numpy(), {}
    for name, prior in model.discrete.items():
        if not prior.per_trial:
            logs = {x: Axis({name: prior}, x, horizon.max()).log_prior for x in np.unique(horizon)}
            allowed = np.transpose([logs[own] for own in horizon]) > IMPOSSIBLE
            ordinal[name] = Ordinal(prior.levels(horizon.max()), allowed, _kinds(model, name, data))
    return Population(model.name, data.regression, model.continuous, ordinal)


def _kinds(model: Heuristic, name: str, data: BanditData) -> np.ndarray:
    """Numbers a parameter's levels, with one number for neighbours that no trial can tell apart."""
    needed, longest = tasks(data), int(data.cells["horizon"].max())
    distinct, differs = list(dict.fromkeys(needed)), np.zeros(1, bool)
    of_row = np.array([distinct.index(task) for task in needed])[data.trials["cell"].values]
    for index, task in enumerate(distinct):
        terms = arrange(model, history_of(data, task, np.flatnonzero(of_row == index)), longest)
        axis = list(terms.levels.priors).index(name)
        by_level = np.moveaxis(terms.term_of_pattern.reshape(*terms.levels.shape, -1), axis, 0)
        differs = differs | np.diff(by_level.reshape(len(by_level), -1), axis=0).any(axis=1)
    return np.r_[0, differs.cumsum()][: len(by_level)]


def collapsed_model(model: Heuristic, packed: Values, shape: Any) -> pm.Model:
    """Its parameters have this `shape`, (cell, point). Each point is a separate copy of the model,
    so one call gives the log probability at many. `packed` may be tensors."""
    with pm.Model() as graph:
        priors = model.continuous.items()
        nodes = {name: pt.specify_shape(p.node(name, shape=shape), shape) for name, p in priors}
        _observe(model, {name: _data(name, x) for name, x in packed.items()}, nodes)
    return graph


def pooled_model(model: Heuristic, packed: Values, population: Population) -> pm.Model:
    """The collapsed form under a population's priors."""
    with pm.Model() as graph:
        nodes, log_prior = population.nodes(), pt.zeros((1, 1))
        levels = np.indices([len(own.levels) for own in population.ordinal.values()])
        for (name, own), index in zip(population.ordinal.items(), levels, strict=True):
            barred = ~own.allowed
            log_prior += (pt.log(nodes[name] + barred) + IMPOSSIBLE * barred)[index.ravel()]
        data = {name: pm.Data(f"{name} data", x, shape=x.shape) for name, x in packed.items()}
        points = {name: nodes[name][:, None] for name in model.continuous}
        _observe(model, data | {LEVEL_PRIOR: log_prior.T[..., None]}, points)
    return graph


def _data(name: str, array: Any) -> Tensor:
    """An array becomes data that can be swapped for another of any size."""
    if not isinstance(array, np.ndarray):
        return array
    return pm.Data(f"{name} data", array, shape=[1 if n == 1 else None for n in array.shape])


def _observe(model: Heuristic, data: Values, nodes: Values) -> None:
    counts, level_prior = data[COUNTS], data[LEVEL_PRIOR]

    def logp(observed: Tensor, _: Tensor, level_prior: Tensor, *parameters: Tensor) -> Tensor:
        values = {**data, COUNTS: observed, **dict(zip(nodes, parameters, strict=True))}
        by_level = likelihood.by_level(model, values)
        return likelihood.marginal(by_level, data[STATE_PRIOR], level_prior)

    axes = f"({','.join('abcdef'[: counts.ndim])})"
    pm.CustomDist(
        "choice",
        counts,  # gives the node its shape
        level_prior,
        *nodes.values(),
        logp=logp,
        signature=f"{axes},(g,h,i){',(j,k)' * len(nodes)}->{axes}",
        observed=counts,
    )


def as_data(packed: Packed) -> Packed:
    """Under the names that the collapsed and pooled graphs give them."""
    return {f"{name} data": x for name, x in packed.items()}
