"""The commands that make and use simulated data."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cuebandit.cli import options as o
from cuebandit.datasets.errors import InputError
from cuebandit.datasets.source import Source

TASKS = ".cuebandit-tasks"
BANDITS, CUES = "Bandit designs", "Cue-search designs"
PANEL: dict[str, Any] = {"rich_help_panel": BANDITS}
GAMES = "Per condition: 50, or 1 if rates change."
Horizons = Annotated[
    str | None, Option(help="Trials a game: 8,16, or 200 if rates change.", **PANEL)
]
Arms = Annotated[int | None, Option(help="2.", **PANEL)]
Rates = Annotated[str | None, Option(help="fixed, reversal or drift.", **PANEL)]
Points = Annotated[bool, Option("--points", help="Rewards are points.", **PANEL)]
Forced = Annotated[int | None, Option(help="Forced trials at the start of a game.", **PANEL)]
Forgone = Annotated[bool, Option("--forgone", help="The other outcome is shown too.", **PANEL)]
Losses = Annotated[bool, Option("--losses", help="A trial can also bring a loss.", **PANEL)]
Offered = Annotated[int | None, Option(help="Arms on offer on each trial: all.", **PANEL)]
Like = Annotated[
    str | None,
    Option(
        help="Take the design from a data file, with any options: 'a.csv --horizon none'.", **PANEL
    ),
]


def _task(like: str | None, **given: Any) -> dict[str, Any]:
    """The fields of a design that were given."""
    if like:
        given["like"] = _read_like(like)
    return {name: value for name, value in given.items() if value}


def _read_like(text: str) -> Any:
    """`check` already knows every reading option, so it parses them."""
    from typer.main import get_command

    from cuebandit.cli import app
    from cuebandit.data import bandit_data

    path, _, options = text.partition(" --")
    try:
        words = [path.strip(), *shlex.split(options and f"--{options}")]
    except ValueError as error:
        raise InputError(f"--like: {error}. Check its quotes and backslashes.") from None
    given = get_command(app).commands["check"].make_context("--like", words).params  # type: ignore[attr-defined]
    return bandit_data(o.data(list(given.pop("data"))), **o.reading(**given))


def simulate(
    model: Annotated[
        str, Argument(help="A bandit model or .py file, optimal, biased:additive, fitted or tally.")
    ],
    out: Annotated[Path | None, Option(help="A new CSV file. By default, under results/.")] = None,
    parameters: Annotated[
        str | None, Option(help="tau=5,gamma=0.9. The rest are drawn from their priors.")
    ] = None,
    people: Annotated[int | None, Option(help="By default 10, or 24 for cue search.")] = None,
    seed: o.Seed = 0,
    games: Annotated[int | None, Option(help=GAMES, **PANEL)] = None,
    environment: o.Environments = None,
    horizons: Horizons = None,
    arms: Arms = None,
    rates: Rates = None,
    points: Points = False,
    forced: Forced = None,
    forgone: Forgone = False,
    losses: Losses = False,
    offered: Offered = None,
    like: Like = None,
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
    from cuebandit.models.bandit.design import Design

    searching = planning.searches_cues(model)
    if environment if searching else cues:
        raise InputError("--cues is for cue search, and --environment for bandits. Drop one.")
    sizes = {"people": people, "games": games, "trials": trials, "opened": opened}
    design: dict[str, Any] = o.design(environment, horizons, arms)
    design |= _task(
        like,
        rates=rates,
        points=points,
        forced=forced,
        forgone=forgone,
        losses=losses,
        offered=offered,
    )
    design |= {name: size for name, size in sizes.items() if size is not None}
    if cues:
        design["environments"] = {f"{count}-cue": count for count in o.numbers("--cues", cues, int)}
    values = o.assigned("--parameters", parameters, "tau=5,gamma=0.9")
    recipe = (model, values, design | {"like": like}, seed, untried, prior)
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
    options = [] if searching else _to_read(Design(**design).reading) + _to_fit(model, rows)
    print(f"Wrote {len(rows):,} simulated rows. To fit them:")
    print(shlex.join(["cuebandit", "cue-search" if searching else "fit-human", str(out), *options]))


def _to_read(reading: dict[str, Any]) -> list[str]:
    from cuebandit.datasets.bandit import ENVIRONMENTS

    shapes = reading["environments"].items() - ENVIRONMENTS.items()
    words = [x for name, (a, b) in sorted(shapes) for x in ("--environment", f"{name}={a:g},{b:g}")]
    words += [x for name in reading["by"] for x in ("--by", name)]
    for name, usual in {"rates": "fixed", "rewards": "binary", "horizon": None}.items():
        words += [f"--{name}", reading[name]] * (reading[name] != usual)
    return words


def _to_fit(model: str, rows: Any) -> list[str]:
    """A fit would take a Kalman learner's beliefs from the rewards, so give it the players' own."""
    if "true_start_variance" not in rows:
        return []
    held = (
        name for name in ("start", "start_variance", "noise_variance") if f"true_{name}" in rows
    )
    given = [
        f"{rows['true_model'][0]}.{name}={rows[f'true_{name}'][0]:g}"
        for name in held
        if rows[f"true_{name}"].nunique() == 1
    ]
    return ["--models", model, *(x for text in given for x in ("--prior", text))]


def recover(
    games: Annotated[
        str | None, Option(help=f"{GAMES} Several make several designs.", **PANEL)
    ] = None,
    people: Annotated[
        str, Option(help="Simulated people per model. With --effect, sizes of study: 20,40,80.")
    ] = "100",
    effect: Annotated[
        str | None, Option(help="Find the power for this group difference: gain_rate=0.15.")
    ] = None,
    studies: Annotated[int, Option(help="With --effect, simulated studies per design.")] = 40,
    environment: o.Environments = None,
    horizons: Horizons = None,
    arms: Arms = None,
    rates: Rates = None,
    points: Points = False,
    forced: Forced = None,
    forgone: Forgone = False,
    losses: Losses = False,
    offered: Offered = None,
    like: Like = None,
    out: o.Out = None,
    models: Annotated[
        str | None, Option(help="By default the paper's six on its task, else all that apply.")
    ] = None,
    players: Annotated[
        str, Option(help="typical parameters, or ones from the prior, which tests calibration.")
    ] = "typical",
    method: o.Method = "auto",
    seed: o.Seed = 0,
    no_report: o.NoReport = False,
    untried: o.Untried = None,
    prior: o.Priors = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Size a bandit study: recovery, calibration and confusion, or power, by simulation."""
    from cuebandit import planning
    from cuebandit.cli.running import default_folder, run
    from cuebandit.models.bandit.design import Design

    shared = o.design(environment, horizons, arms) | _task(
        like,
        rates=rates,
        points=points,
        forced=forced,
        forgone=forgone,
        losses=losses,
        offered=offered,
    )
    counts: list[Any] = o.numbers("--games", games, int) if games else [None]
    sizes, effects = o.numbers("--people", people, int), o.assigned("--effect", effect, "tau=2")
    if len(sizes) != 1 and not (sizes and effects):
        raise InputError("Give one number of --people, or several with an --effect.")
    designs = [Design(games=count, people=size, **shared) for count in counts for size in sizes]
    recipe = ([design.recipe for design in designs], models, players, method, seed, untried, prior)
    name = ("power", effects, studies) if effects else ("recovery",)
    folder = out or default_folder(Source.of_simulation(*name, *recipe))
    run(
        lambda progress: planning.recover(
            designs,
            models=models,
            players=players,
            effect=effects,
            studies=studies,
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
