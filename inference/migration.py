"""Results of earlier formats, brought up to date as they are opened. The files stay as they are."""

from typing import Any

import pandas as pd

type Tables = dict[str, pd.DataFrame]

PAPER = ("wsls", "epsilon_greedy", "epsilon_decreasing", "pi_first", "latent_state", "tau_switch")
MISREAD = "These results are wrong: walsh2016 was misread when they were saved. Run it again."
UNCHECKED = (
    "An earlier cuebandit saved these results. It did not check whether the best model describes "
    "each person, and its posteriors lack the groups that az.loo needs. Run it again for both."
)
BY_TAU = (
    "An earlier cuebandit saved these results. It named each person's best learner by tau, which "
    "often picks the wrong one, and best_by_energy is the better guide."
)


def from_format_1(run: dict[str, Any], tables: Tables) -> tuple[dict[str, Any], Tables]:
    """Only adds. What was never worked out is missing (NA), not guessed."""
    source, notes = run["input"], []
    if source["name"] == "walsh2016" and source["citation"]:
        notes.append(MISREAD)
    if run["command"] == "cue-search" and tables:
        notes.append(BY_TAU)
        people = tables["participants"]
        named = people.assign(best_by_tau=people["learning"] + " " + people["measure"])
        run, tables = run | {"doubts": []}, tables | {"participants": named}
    if "parameters" in tables:
        unknown = pd.Series(pd.NA, tables["parameters"].index, "boolean")
        tables = tables | {"parameters": tables["parameters"].assign(informed=unknown)}
    if "pooling" in tables:
        tables = tables | {"pooling": tables["pooling"].assign(sampler="NUTS")}
    if "effects" in tables:
        named = (
            tables["effects"]["contrast"].str.removeprefix("per unit of ").str.split(": ").str[0]
        )
        tables = tables | {"effects": tables["effects"].assign(term=named, at="")}
    if run["command"] in ("fit-human", "fit-optimal"):
        notes.append(UNCHECKED)
        if doubtful := tables["comparison"].get("unreliable_games", pd.Series()).sum():
            notes.append(
                f"{doubtful:,.0f} cross-validated scores had too high a Pareto k to trust."
            )
        people = tables["participants"]
        guesses = ~people["beats_guessing"]
        tables = tables | {
            "participants": people.assign(
                adequate=pd.Series(pd.NA, people.index, "boolean").mask(guesses, False),
                misfit=guesses.map({True: "no model does clearly better than guessing", False: ""}),
            ),
        }
        models = {}
        for name, facts in run["models"].items():
            others = [x for x in facts["priors"] if x not in facts["continuous"]]
            models[name] = facts | {
                "discrete": [] if facts["per_trial"] else others,
                "paper": name in PAPER,
            }
        run = run | {
            "models": models,
            "rewards": {"binary": True, "centre": 0.5},
            "known_horizon": True,
        }
    return run | {
        "input": source | {"notes": list(dict.fromkeys([*notes, *source["notes"]]))}
    }, tables
