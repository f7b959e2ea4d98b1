"""The six models as a lab would write them for JAGS: a node per trial, and no cuebandit code."""

from pathlib import Path

import numpy as np
import pandas as pd

GAMMA = "gamma[c] ~ dunif(0.5, 1)"
ANY_TRIAL = "~ dcat(flat[c, 1:longest])"
LATENT = "0.5 + (gamma[cell[i]] - 0.5) * (better[i] + dilemma[i] * (2 * {state} - 1))"

# Each model's priors for cell c, and the probability of the first arm on row i. The data that
# it reads are +1 where they point to the first arm, −1 for the second, and 0 for neither.
MODELS = {
    "wsls": (["gamma[c] ~ dunif(0, 1)"], "0.5 + (gamma[cell[i]] - 0.5) * rule[i]"),
    "epsilon_greedy": (
        ["epsilon[c] ~ dunif(0, 1)"],
        "0.5 + (1 - epsilon[cell[i]]) * greedy[i] / 2",
    ),
    "epsilon_decreasing": (
        ["epsilon0[c] ~ dunif(0, 1)"],
        "0.5 + (1 - epsilon0[cell[i]] / trial[i]) * greedy[i] / 2",
    ),
    "pi_first": (
        [GAMMA, f"switch[c] {ANY_TRIAL}"],
        "0.5 + (gamma[cell[i]] - 0.5) * greedy[i] * (trial[i] > switch[cell[i]])",
    ),
    "latent_state": (
        [GAMMA, "for (t in 1:longest) { z[c, t] ~ dbern(0.5) }"],
        LATENT.format(state="z[cell[i], trial[i]]"),
    ),
    "tau_switch": (
        [GAMMA, f"tau[c] {ANY_TRIAL}"],
        LATENT.format(state="(trial[i] >= tau[cell[i]])"),
    ),
}
NAMES = {
    "gamma": "gamma",
    "epsilon": "epsilon",
    "epsilon0": "epsilon0",
    "switch": "pi",
    "tau": "tau",
    "z": "z",
}


def script(name: str) -> str:
    priors, first = MODELS[name]
    return (
        "model {\n  for (c in 1:cells) {\n    " + "\n    ".join(priors) + "\n  }\n"
        f"  for (i in 1:rows) {{\n    first[i] ~ dbern({first})\n  }}\n}}\n"
    )


def monitored(name: str) -> list[str]:
    return [node for node in NAMES if f" {node}[c" in script(name).partition("for (i")[0]]


def write_data(trials: pd.DataFrame, path: Path) -> None:
    """`trials` is sorted by cell, game and trial, with two arms and nothing missed."""
    cell = trials.groupby(["participant", "environment", "horizon"], sort=False).ngroup() + 1
    game = (trials["trial"] == 1).cumsum()
    first, won = trials["choice"].cat.codes == 0, trials["reward"] == 1
    s0, f0, s1, f1 = (
        event.groupby(game).cumsum() - event
        for event in (first & won, first & ~won, ~first & won, ~first & ~won)
    )
    ds, df = s0 - s1, f0 - f1
    horizon = trials["horizon"].groupby(cell).first().to_numpy()
    arrays = {
        "cells": [len(horizon)],
        "rows": [len(trials)],
        "longest": [horizon.max()],
        "cell": cell,
        "trial": trials["trial"],
        "first": first,
        "rule": (2 * (first == won) - 1).groupby(game).shift(fill_value=0),
        "greedy": np.sign(s0 / np.maximum(s0 + f0, 1) - s1 / np.maximum(s1 + f1, 1)),
        "better": np.sign(ds - df) * (ds * df <= 0),
        "dilemma": np.sign(ds) * (ds * df > 0),
    }
    flat = np.arange(horizon.max())[:, None] < horizon
    lines = [f"{name} <- {_vector(values)}" for name, values in arrays.items()]
    lines.append(f"flat <- structure({_vector(flat.ravel())}, .Dim = {_vector(flat.shape[::-1])})")
    path.write_text("\n".join(lines) + "\n")


def _vector(values: object) -> str:
    return f"c({', '.join(map(str, np.asarray(values, int)))})"
