"""One person's predicted orders in full: the model, its draws, and what they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cuebandit.datasets.errors import require_between, require_one_of
from cuebandit.inference.common import generator
from cuebandit.inference.cue_search.scoring import Cell
from cuebandit.models.cue_search.graph import Learners, learner_model
from cuebandit.models.cue_search.measures import Measures


@dataclass(repr=False)
class Predictions:
    """The draws are those that `cue_search` scores, given the same seed and samples."""

    sequence: xr.Dataset
    cell: Cell
    learning: str
    measures: Measures
    samples: int
    seed: int

    @cached_property
    def model(self) -> Any:
        """A plain `pm.Model`."""
        return learner_model(self.sequence, self.learning, self.measures)

    @cached_property
    def draws(self) -> xr.DataTree:
        """`prior` holds `v`, `d`, and each `measure_*` and `order_*` (a cue's position)."""
        learners = Learners(self.sequence, self.measures, self.samples)
        rng = generator(self.seed, *self.cell, self.learning)
        chunks = [nodes for _, nodes in learners.draw(self.sequence, self.learning, rng)]
        prior = xr.Dataset(
            {
                name: (("trial", "cue", "draw"), np.concatenate([chunk[name] for chunk in chunks]))
                for name in learners.names
            },
            {**self.sequence.coords, "draw": np.arange(self.samples)},
        )
        prior = prior.expand_dims(chain=[0]).transpose("chain", "draw", ...)
        return xr.DataTree.from_dict({"prior": prior, "observed_data": self.sequence[["position"]]})

    def orders(self, trial: int, measure: str) -> pd.DataFrame:
        """Each order that was drawn, as cues from first to last, and its probability."""
        cues = self.sequence["cue"].values.astype(object)
        drawn = pd.Series([tuple(row) for row in cues[self._drawn(trial, measure).argsort()]])
        return (
            drawn.value_counts(normalize=True).rename_axis("order").reset_index(name="probability")
        )

    def positions(self, trial: int, measure: str) -> pd.DataFrame:
        """Each cue's probability (rows) of each position (columns)."""
        places = pd.RangeIndex(1, self.sequence.sizes["cue"] + 1, name="position")
        share = (self._drawn(trial, measure)[..., None] == places.to_numpy()).mean(axis=0)
        return pd.DataFrame(share, self.sequence.indexes["cue"], places)

    def _drawn(self, trial: int, measure: str) -> np.ndarray:
        require_one_of("measure", measure, self.measures)
        require_between("The trial", trial, 1, self.sequence.sizes["trial"])
        return self.draws["prior"].dataset[f"order_{measure}"].values[0, :, trial - 1]
