"""What the learners come to believe about each cue, and how sure they are."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betaincinv

from cuebandit.datasets.cue_search import CueData
from cuebandit.inference.common import TAILS
from cuebandit.inference.cue_search.bayes_factor import paired_test
from cuebandit.inference.cue_search.scoring import Cell
from cuebandit.inference.tables import cell_coords
from cuebandit.models.cue_search.learning import BIAS, beliefs

TRUE = "true value"
RATES = {"v": "hit_rate", "d": "discrimination_rate"}


def belief_table(sequence: xr.Dataset) -> pd.DataFrame:
    """A row per learning × trial × cue: exact Beta summaries, before that trial."""
    shapes = [beliefs(sequence, learning) for learning in BIAS]
    index = pd.MultiIndex.from_product(
        [list(BIAS), sequence["trial"].values, sequence["cue"].values],
        names=["learning", "trial", "cue"],
    )
    columns = {"searched": np.tile(np.isfinite(sequence["position"].values).ravel(), len(BIAS))}
    for name in RATES:
        a, b = np.stack([shape[name] for shape in shapes], axis=1).reshape(2, -1)
        distinct, which = np.unique(a + 1j * b, return_inverse=True)
        lower, upper = (betaincinv(distinct.real, distinct.imag, tail)[which] for tail in TAILS)
        sd = np.sqrt(a * b / (a + b + 1)) / (a + b)
        summary = {"": a / (a + b), "_sd": sd, "_lower": lower, "_upper": upper}
        columns |= {name + suffix: x.astype(np.float32) for suffix, x in summary.items()}
    return pd.DataFrame(columns, index).reset_index()


def cue_table(data: CueData) -> pd.DataFrame:
    """How often each cue was used, and the values that learning is judged against."""
    table = data.cue_rates()
    for name, rate in RATES.items():
        truth = pd.Series(np.concatenate([x[0][name] for x in data.by_environment().values()]))
        table[f"{name}_reference"] = truth.fillna(table[rate])
        table[f"{name}_reference_is"] = np.where(truth.isna(), "rate in the data", TRUE)
    return table


def last_trial(by_trial: pd.DataFrame, cues: pd.DataFrame) -> pd.DataFrame:
    final = by_trial.groupby(["participant", "environment"])["trial"].transform("max")
    references = cues.filter(regex="^(environment|cue|[vd]_reference.*)$")
    rows = by_trial[by_trial["trial"] == final].drop(columns="searched")
    return rows.astype(dict.fromkeys(rows.select_dtypes("category"), str)).merge(references)


def spread_tests(learned: pd.DataFrame) -> pd.DataFrame:
    """A person's spread is the standard deviation of a belief, averaged over cues."""
    pairs = [((rule, "d"), (rule, "v")) for rule in BIAS]
    pairs += [(("biased", name), ("standard", name)) for name in RATES]
    rows = []
    for environment, own in learned.groupby("environment", sort=False):
        spread = own.pivot_table(["v_sd", "d_sd"], "participant", "learning").astype(float)
        for pair in pairs:
            lower, higher = (spread[f"{name}_sd", rule].to_numpy() for rule, name in pair)
            sides = dict(zip(("lower", "higher"), map(" ".join, pair), strict=True))
            rows.append({"environment": environment, **sides, **paired_test(lower, higher)})
    return pd.DataFrame(rows)


def last_trial_tree(data: CueData, nodes: Mapping[Cell, Mapping[str, np.ndarray]]) -> xr.DataTree:
    """One learning rule's draws on everyone's last trial. A cue that a cell lacks is NaN."""
    cues = pd.Index(np.concatenate([s["cue"].values for s in data.sequences.values()])).unique()
    example, variables = next(iter(nodes.values())), {}
    for name in (name for name in example if not name.startswith("order_")):
        draws = np.full((1, example[name].shape[1], len(data.cells), len(cues)), np.nan, np.float32)
        for index, (cell, own) in enumerate(data.sequences.items()):
            if cell in nodes:
                draws[0, :, index, cues.get_indexer(own["cue"].values)] = nodes[cell][name]
        variables[name] = (("chain", "draw", "cell", "cue"), draws)
    coords = {"chain": [0], "draw": np.arange(draws.shape[1]), "cue": list(cues)}
    posterior = xr.Dataset(variables, coords | cell_coords(data.cells))
    return xr.DataTree.from_dict({"posterior": posterior.assign_attrs(data.source.attrs)})
