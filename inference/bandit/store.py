"""One model's draws for every cell, gathered into a DataTree that plain ArviZ opens."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from cuebandit.datasets.bandit import BanditData
from cuebandit.inference.common import CHAINS
from cuebandit.inference.tables import cell_coords


class DrawStore:
    """Arrays over all cells, filled a cell at a time. Counts past a cell's horizon are 0."""

    def __init__(self, data: BanditData) -> None:
        self.data = data
        self.longest = int(data.cells["horizon"].max())
        self.groups: dict[str, dict[str, tuple[tuple[str, ...], np.ndarray]]] = {}

    def put(
        self, group: str, name: str, cell: int, values: np.ndarray, dims: tuple[str, ...]
    ) -> None:
        """`dims` is ("draw",), ("trial",) or ("trial", "draw")."""
        variables = self.groups.setdefault(group, {})
        if name not in variables:
            shape = [
                self.longest if d == "trial" else n for d, n in zip(dims, values.shape, strict=True)
            ]
            # Single precision halves the memory and is far finer than Monte Carlo error.
            dtype = np.float32 if values.dtype.kind == "f" else values.dtype
            variables[name] = (dims, np.zeros((len(self.data.cells), *shape), dtype))
        variables[name][1][cell, : len(values)] = values

    def put_draws(
        self, name: str, cell: int, draws: np.ndarray, levels: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Per-trial states past the cell's horizon keep their prior, as in the per-trial graph."""
        if draws.ndim == 2:
            unplayed = rng.choice(levels, (self.longest - len(draws), draws.shape[1]))
            draws = np.vstack([draws, unplayed])
        self.put("posterior", name, cell, draws, ("trial", "draw")[-draws.ndim :])

    def tree(self, attrs: Mapping[str, object]) -> xr.DataTree:
        datasets = {}
        for group, variables in self.groups.items():
            dataset = xr.Dataset(attrs=dict(attrs))
            for name, (dims, values) in variables.items():
                if "draw" in dims:
                    values = values.reshape(*values.shape[:-1], CHAINS, -1)
                    dims = (*dims[:-1], "chain", "draw")
                dataset[name] = (("cell", *dims), values)
            dataset = dataset.transpose("chain", "draw", ..., missing_dims="ignore")
            starts = {"chain": 0, "draw": 0, "trial": 1}
            numbered = {
                d: np.arange(n) + starts[str(d)] for d, n in dataset.sizes.items() if d in starts
            }
            datasets[group] = dataset.assign_coords(numbered | cell_coords(self.data.cells))
        return xr.DataTree.from_dict({"/": xr.Dataset(attrs=dict(attrs)), **datasets})
