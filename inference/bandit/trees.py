"""One model's draws for every cell, as a DataTree that ArviZ and PyMC take as their own."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.bandit.describe import Kept
from cuebandit.inference.common import CHAINS
from cuebandit.inference.tables import cell_coords
from cuebandit.models.bandit.heuristic import Heuristic
from cuebandit.models.priors import OneOf


def _by_chain(values: np.ndarray, *dims: str) -> tuple[tuple[str, ...], np.ndarray]:
    """From (..., chain × draw)."""
    draws = np.moveaxis(values, -1, 0)
    return ("chain", "draw", *dims), draws.reshape(CHAINS, -1, *draws.shape[1:])


def tree(
    model: Heuristic,
    data: BanditData,
    kept: Kept,
    draws: Mapping[str, np.ndarray],
    log_likelihood: np.ndarray,
    choices: np.ndarray,
    methods: np.ndarray,
    stats: xr.Dataset,
    population: Mapping[str, np.ndarray],
) -> xr.DataTree:
    """`draws` has discrete parameters by level. `population` is a pooled model's other nodes."""
    variables = {}
    for name, values in draws.items():
        dims = ("cell", "trial")[: values.ndim - 1]
        if prior := model.discrete.get(name):
            if isinstance(prior, OneOf) or (population and not prior.per_trial):
                variables[f"{name}_level"] = _by_chain(values, *dims)
            values = prior.levels(kept.longest)[values]
        variables[name] = _by_chain(values, *dims)
    for name, values in population.items():
        dims = tuple(f"{name}_dim_{axis}" for axis in range(values.ndim - 1))
        variables[name] = _by_chain(values, *dims)

    def numbered(draws: np.ndarray) -> dict[str, np.ndarray]:
        return {"chain": np.arange(CHAINS), "draw": draws[: len(draws) // CHAINS]}

    coords = (
        numbered(np.arange(kept.count)) | cell_coords(data.cells) | {"method": ("cell", methods)}
    )
    if model.per_trial:
        coords["trial"] = np.arange(1, kept.longest + 1)
    cell, game = data.trials["cell"].values, data.game_of_row
    free = data.trials["scored"].values
    scored = slice(None) if free.all() else free  # a slice copies nothing
    groups = {
        "posterior": xr.Dataset(variables, coords),
        "log_likelihood": xr.Dataset(
            {"choice": _by_chain(log_likelihood, "game")}, numbered(kept.log_likelihood)
        ),
        "posterior_predictive": xr.Dataset(
            {"choice": _by_chain(choices[scored], "row")}, numbered(kept.replicated[kept.choices])
        ),
        "observed_data": xr.Dataset({"choice": ("row", data.trials["choice"].values[scored])}),
        "constant_data": xr.Dataset(
            {
                "game_of_row": ("row", game[scored]),
                "trial_of_row": ("row", data.trials["trial"].values[scored]),
                "cell_of_game": ("game", cell[np.diff(game, prepend=-1) > 0]),
            }
        ),
    }
    if stats:
        groups["sample_stats"] = stats.assign_coords(numbered(np.arange(kept.count)))
    attrs = {"model": model.name, **data.source.attrs}
    groups["/"] = xr.Dataset()
    return xr.DataTree.from_dict({name: x.assign_attrs(attrs) for name, x in groups.items()})
