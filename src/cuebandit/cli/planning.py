"""The commands that make and use simulated data."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cuebandit.cli import options as o
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.source import Source

TASKS = ".cuebandit-tasks"
BANDITS, CUES = "Bandit designs", "Cue-search designs"


def simulate(
    model: Annotated[
        str, Argument(help="A bandit model or .py file, optimal, biased:additive, or fitted.")
    ],
    out: Annotated[Path | None, Option(help="A new CSV file. By default, under results/.")] = None,
    parameters: Annotated[
        str | None, Option(help="tau=5,gamma=0.9. The rest are drawn from their priors.")
    ] = None,
    people: Annotated[int | None, Option(help="By default 10, or 24 for cue search.")] = None,
    seed: o.Seed = 0,
    games: Annotated[int | None, Option(help="Per condition: 50.", rich_help_panel=BANDITS)] = None,
    environment: o.Environments = None,
    horizons: Annotated[str | None, Option(help="8,16.", rich_help_panel=BANDITS)] = None,
    arms: Annotated[int | None, Option(help="2.", rich_help_panel=BANDITS)] = None,
    untried: o.Untried = None,
    prior: o.Priors = None,
    cues: Annotated[str | None, Option(help="Per environment: 8,9.", rich_help_panel=CUES)] = None,
    trials: Annotated[
        int | None, Option(help="Per environment: 100.", rich_help_panel=CUES)
    ] = None,
    opened: Annotated[float | None, Option(help="Cues a trial: 4.", rich_help_panel=CUES)] = None,
) -> None:
    """Write simulated people to a file that fit-human or cue-search reads."""
    from cuebandit import planning
    from cuebandit.cli.running import default_folder
    from cuebandit.inference.permissions import require_writable
    from cuebandit.inference.scratch import scratch_beside

    searching = planning.searches_cues(model)
    if environment if searching else cues:
        raise InputError("--cues is for cue search, and --environment for bandits. Drop one.")
    sizes = {"people": people, "games": games, "trials": trials, "opened": opened}
    design: dict[str, Any] = o.design(environment, horizons, arms)
    design |= {name: size for name, size in sizes.items() if size is not None}
    if cues:
        design["environments"] = {f"{count}-cue": count for count in o.numbers("--cues", cues, int)}
    given = o.pairs("--parameters", o.items(parameters), "tau=5,gamma=0.9")
    values = {name: o.numbers("--parameters", x or "nan", float)[0] for name, x in given.items()}
    recipe = (model, values, design, seed, untried, prior)
    name = re.sub(r"\.py$", "", Path(model).name)
    out = out or default_folder(Source.of_simulation(name, *recipe)).with_suffix(".csv")
    if out.exists() or out.suffix.lower() != ".csv":
        raise InputError(f"{out} exists, or does not end in .csv. Name a new file with --out.")
    require_writable(out)
    rows = planning.simulate(
        model, values, seed=seed, untried=untried, priors=o.priors(prior), **design
    )
    with scratch_beside(out) as scratch:
        rows.to_csv(scratch / out.name, index=False)
        (scratch / out.name).rename(out)
    known = "".join(f" --environment {text}" for text in environment or () if "=" in text)
    print(f"Wrote {len(rows):,} simulated rows. To fit them:")
    print(f"cuebandit {'cue-search' if searching else 'fit-human'} {out}{known}")


def recover(
    games: Annotated[str, Option(help="Games per condition; several make several designs.")] = "50",
    people: Annotated[int, Option(help="Simulated people per model and design.")] = 50,
    environment: o.Environments = None,
    horizons: o.Horizons = "8,16",
    arms: o.ArmCount = 2,
    out: o.Out = None,
    models: o.Models = "paper",
    method: o.Method = "auto",
    seed: o.Seed = 0,
    no_report: o.NoReport = False,
    untried: o.Untried = None,
    prior: o.Priors = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Size a bandit study: recovery, coverage, calibration and confusion, by simulation."""
    from cuebandit import planning
    from cuebandit.cli.running import default_folder, run
    from cuebandit.models.bandit.cohort import Design

    shared = o.design(environment, horizons, arms)
    designs = [Design(games=n, people=people, **shared) for n in o.numbers("--games", games, int)]
    recipe = (designs, models, method, seed, untried, prior)
    folder = out or default_folder(Source.of_simulation("recovery", *recipe))
    run(
        lambda progress: planning.recover(
            designs,
            models=models,
            method=method,
            seed=seed,
            untried=untried,
            priors=o.priors(prior),
            keep=folder.parent / TASKS,
            scheduler=scheduler,
            progress=progress,
        ),
        folder,
        not no_report,
    )
