"""A heuristic as a PyMC model: with a node per trial, collapsed and marginalised, or pooled."""

from collections.abc import Mapping, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from cuebandit.datasets.bandit import BanditData
from cuebandit.models.bandit.collapse import Collapsed
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.bandit.history import histories
from cuebandit.models.pooling import Population
from cuebandit.models.symbolic import Tensor, call

IMPOSSIBLE = -1e30  # a log probability that, unlike −inf, has a gradient


def per_trial_model(model: Heuristic, data: BanditData, untried: float = 0.0) -> pm.Model:
    """The graph as it would be written in WinBUGS: discrete nodes, and a choice per trial."""
    cell, trial = data.trials["cell"].values, data.trials["trial"].values
    horizon = data.cells["horizon"].to_numpy()
    coords = {
        "cell": data.cell_labels,
        "trial": np.arange(1, horizon.max() + 1),
        "arm": data.arms,
        "row": np.arange(len(cell)),
    }
    by_cell = [model.features(history) for history in histories(data, untried)]
    with pm.Model(coords=coords) as graph:
        values = {}
        for name in by_cell[0]:
            lead = np.max([features[name].shape for features in by_cell], axis=0)[:-1]
            joined = np.concatenate(
                [_pad(f[name], (*lead, f[name].shape[-1])) for f in by_cell], -1
            )
            dims = (*(f"{name}_{axis}" for axis in range(len(lead) - 1)), "arm", "row")
            values[name] = pm.Data(f"{name}_data", joined, dims=dims[-joined.ndim :])
        for name, prior in model.continuous.items():
            values[name] = prior.node(name, ("cell",))[cell]
        if model.discrete:
            name, discrete = model.discrete
            node = discrete.node(name, horizon)
            values[name] = node[cell, trial - 1] if discrete.per_trial else node[cell]
        p = model.expression(values).T
        pm.Categorical("choice", p=p, observed=data.trials["choice"].values, dims="row")
    return graph


def pack(cells: Sequence[Collapsed]) -> dict[str, np.ndarray]:
    """Cells side by side: terms (..., cell, term), counts (level, block, cell, term), and each
    level's log prior (level, 1, cell). Padding has no counts and no prior mass."""
    shape = np.max([cell.counts.shape for cell in cells], axis=0)
    packed = {
        "counts": np.stack([_pad(cell.counts, shape) for cell in cells], axis=2).swapaxes(0, 1),
        "log_prior": np.full((shape[1], 1, len(cells)), IMPOSSIBLE),
    }
    for index, cell in enumerate(cells):
        packed["log_prior"][: len(cell.levels), 0, index] = -np.log(len(cell.levels))
    for name in cells[0].terms:
        lead = np.max([cell.terms[name].shape for cell in cells], axis=0)[:-1]
        # Spare terms repeat a real one, so that their probability is defined.
        terms = [np.take(cell.terms[name], np.arange(shape[2]), -1, mode="clip") for cell in cells]
        packed[f"{name}_data"] = np.stack([_pad(t, (*lead, shape[2])) for t in terms], axis=-2)
    return packed


def collapsed_model(model: Heuristic, packed: Mapping[str, np.ndarray]) -> pm.Model:
    """The same posterior for the continuous parameters, from counts alone.

    Its data can be swapped for another pack with the same number of cells.
    """
    cells = packed["counts"].shape[2]
    with pm.Model(coords={"cell": np.arange(cells)}) as graph:
        data = {
            name: pt.specify_shape(pm.Data(name, x), _known_shape(name, x.shape, cells))
            for name, x in packed.items()
        }
        parameters = {name: prior.node(name, ("cell",)) for name, prior in model.continuous.items()}
        by_level = log_likelihood_by_level(model, parameters, data)
        pm.Potential("choices", marginalise(model, by_level, data["log_prior"]))
    return graph


def pooled_model(
    model: Heuristic, packed: Mapping[str, np.ndarray], population: Population
) -> pm.Model:
    """The collapsed graph under a population's priors. Per-trial states are not pooled."""
    with pm.Model() as graph:
        by_level = log_likelihood_by_level(
            model, population.continuous(model.continuous, {}), packed
        )
        log_prior = packed["log_prior"]
        if model.discrete and not model.per_trial:
            allowed = log_prior[:, 0] > IMPOSSIBLE
            log_prior = pt.log(population.ordinal(allowed) + ~allowed) + IMPOSSIBLE * ~allowed
            log_prior = log_prior[:, None]
        pm.Potential("choices", marginalise(model, by_level, log_prior))
    return graph


def log_likelihood_by_level(
    model: Heuristic, parameters: Mapping[str, Tensor], packed: Mapping[str, Tensor]
) -> Tensor:
    """(level, block, cell)"""
    values = {name.removesuffix("_data"): pt.as_tensor(x) for name, x in packed.items()}
    values |= {name: value[:, None] for name, value in parameters.items()}
    chosen = call(model.probability, values)[0]
    return (packed["counts"] * pt.log(chosen + 1e-300)).sum(axis=-1)


def marginalise(model: Heuristic, by_level: Tensor, log_prior: Tensor) -> Tensor:
    if not model.discrete:
        return by_level.sum()
    joint = by_level + log_prior
    # The shift cancels, so its gradient need not be compiled.
    peak = disconnected_grad(joint.max(axis=0))
    return (peak + pt.log(pt.exp(joint - peak).sum(axis=0))).sum()


def _known_shape(name: str, shape: tuple[int, ...], cells: int) -> tuple[int | None, ...]:
    if name == "log_prior":
        return (None, 1, cells)
    return (*(None for _ in shape[:-2]), cells, None)


def _pad(array: np.ndarray, shape: Sequence[int] | np.ndarray) -> np.ndarray:
    padded = np.zeros(shape)
    padded[tuple(map(slice, array.shape))] = array
    return padded
