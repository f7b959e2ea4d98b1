"""The command line. Commands import what they need when run, so that --help is instant."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from cuebandit.cli import options as o
from cuebandit.cli import planning
from cuebandit.cli.repeats import Command
from cuebandit.datasets.errors import InputError, printable
from cuebandit.datasets.source import Source

app = typer.Typer(
    help="Bayesian models of how people explore bandits and search cues.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
command = app.command(cls=Command)
FITTING = ("cuebandit.inference.bandit.analysis", "arviz_stats")


def _call_up_helper(*modules: str) -> None:
    """Before the slow imports, so that another core does the helper's meanwhile."""
    from cuebandit.inference import helpers

    helpers.call_up(*modules)


@command
def fit_human(
    data: o.Data = None,
    out: o.Out = None,
    models: o.Models = "all",
    method: o.Method = "auto",
    seed: o.Seed = 0,
    no_report: o.NoReport = False,
    untried: o.Untried = None,
    prior: o.Priors = None,
    loo: Annotated[
        bool | None,
        typer.Option(help="Leave-one-game-out cross-validation. On if going past the paper's six."),
    ] = None,
    hierarchical: Annotated[
        bool, typer.Option("--hierarchical", help="Pool across people, and contrast conditions.")
    ] = False,
    switching: Annotated[
        bool, typer.Option("--switching", help="Let each person change among the --models.")
    ] = False,
    formula: o.Formula = None,
    predictor: o.Predictor = None,
    environment: o.Environments = None,
    columns: o.Columns = None,
    horizon: o.Horizon = None,
    arms: o.Arms = None,
    by: o.By = None,
    renumber: o.Renumber = False,
    scored: o.Scored = None,
    rewards: o.Rewards = None,
    rates: o.Rates = None,
    files: o.Files = None,
) -> None:
    """Fit bandit models to each participant, and compare them with optimal play."""
    _call_up_helper(*FITTING)
    from cuebandit import bandit
    from cuebandit.cli.running import default_folder, run
    from cuebandit.data import bandit_data

    reading = o.reading(
        columns,
        by,
        horizon,
        arms,
        environment,
        predictor,
        renumber,
        scored,
        rewards,
        rates,
        files,
        formula,
    )
    read = bandit_data(o.data(data), seed=seed, **reading)
    run(
        lambda progress: bandit.fit_human(
            read,
            models=models,
            method=method,
            seed=seed,
            untried=untried,
            priors=o.priors(prior),
            loo=loo,
            hierarchical=hierarchical,
            switching=switching,
            progress=progress,
        ),
        out or default_folder(read.source),
        not no_report,
    )


@command
def fit_optimal(
    games: Annotated[int, typer.Option(help="Games per condition.")] = 10_000,
    out: o.Out = None,
    models: o.Models = "paper",
    method: o.Method = "auto",
    seed: o.Seed = 0,
    no_report: o.NoReport = False,
    untried: Annotated[float, typer.Option(help="The success rate of an untried arm.")] = 0.0,
    prior: o.Priors = None,
    environment: o.Environments = None,
    horizons: o.Horizons = "8,16",
    arms: o.ArmCount = 2,
) -> None:
    """Fit bandit models to simulated optimal play, and print the paper's Table 1 beside ours."""
    _call_up_helper(*FITTING)
    from cuebandit import bandit
    from cuebandit.cli.running import default_folder, run

    design = o.design(environment, horizons, arms)
    run(
        lambda progress: bandit.fit_optimal(
            games,
            models=models,
            method=method,
            seed=seed,
            untried=untried,
            priors=o.priors(prior),
            progress=progress,
            **design,
        ),
        out or default_folder(Source.of_simulation("optimal-play", games, design, seed)),
        not no_report,
    )


@command
def cue_search(
    data: o.Data = None,
    out: o.Out = None,
    samples: Annotated[int, typer.Option(help="Predicted orders per trial.")] = 100,
    seed: o.Seed = 0,
    no_report: o.NoReport = False,
    measures: Annotated[
        str, typer.Option(help="paper, or names and .py files with commas between.")
    ] = "paper",
    penalty: Annotated[float, typer.Option(help="The cost of a pair that one order ties.")] = 0.5,
    fit: Annotated[
        bool, typer.Option("--fit", help="Also fit the learner with parameters and a habit.")
    ] = False,
    hierarchical: Annotated[
        bool, typer.Option(help="With --fit, pool people for estimates. This is the slow part.")
    ] = True,
    off: Annotated[
        str | None, typer.Option(help="Parameters to switch off, or hold: decay,bias=1.")
    ] = None,
    prior: o.Priors = None,
    switching: Annotated[bool, typer.Option(help="Let people change how they decide.")] = True,
    formula: o.Formula = None,
    predictor: o.Predictor = None,
    columns: o.Columns = None,
    by: o.By = None,
) -> None:
    """Score 16 learners of search orders beside habit, and classify how people decide."""
    if fit:
        _call_up_helper("cuebandit.inference.cue_search.analysis")
    from cuebandit import search
    from cuebandit.cli.running import default_folder, run
    from cuebandit.data import cue_data

    read = cue_data(
        o.data(data), seed=seed, **o.reading(columns, by, predictor=predictor, formula=formula)
    )
    run(
        lambda progress: search.cue_search(
            read,
            measures=measures,
            samples=samples,
            seed=seed,
            penalty=penalty,
            fit=fit,
            hierarchical=hierarchical,
            off=o.settings("--off", off),
            priors=o.priors(prior),
            switching=switching,
            progress=progress,
        ),
        out or default_folder(read.source),
        not no_report,
    )


@command
def check(
    data: Annotated[list[str], typer.Argument(help="Files, a folder or a public set.")],
    formula: o.Formula = None,
    predictor: o.Predictor = None,
    environment: o.Environments = None,
    columns: o.Columns = None,
    horizon: o.Horizon = None,
    arms: o.Arms = None,
    by: o.By = None,
    renumber: o.Renumber = False,
    scored: o.Scored = None,
    rewards: o.Rewards = None,
    rates: o.Rates = None,
    files: o.Files = None,
) -> None:
    """Show how data were understood, or list their problems."""
    from cuebandit import checking

    reading = o.reading(
        columns,
        by,
        horizon,
        arms,
        environment,
        predictor,
        renumber,
        scored,
        rewards,
        rates,
        files,
        formula,
    )
    try:
        print(checking.check(o.data(data) or [], **reading))
    except InputError as error:
        sys.exit("\n".join(f"Error: {problem}" for problem in error.problems))


@command
def report(folder: Annotated[Path, typer.Argument(help="A result folder.")]) -> None:
    """Rebuild the pages of a saved result, without refitting."""
    _call_up_helper("arviz", "cuebandit.reports.style")
    from cuebandit.analysis import load
    from cuebandit.cli.running import show

    show(load(folder), folder, report=True)


command(planning.simulate)
command(planning.recover)


def main() -> None:
    gc.set_threshold(100_000)  # the libraries make millions of objects, and little garbage
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(printable(f"Error: {error}. Mend that and run again."))
    finally:
        if helpers := sys.modules.get("cuebandit.inference.helpers"):
            helpers.dismiss()  # rather than wait for one that is still importing
        gc.freeze()  # or exiting spends half a second on them
