"""What every analysing command does around its analysis: folder, progress, saving, summary."""

import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from cuebandit.analysis import Analysis, draw_pages
from cuebandit.datasets.source import SIMULATED, Source
from cuebandit.inference.common import Progress
from cuebandit.inference.folder import check_writable
from cuebandit.reports import terminal

LOG_SECONDS = 5


def default_folder(source: Source) -> Path:
    """Named for the input. The checksum keeps apart two files with one name."""
    if source.citation:
        return Path("results", source.name)
    name = re.sub(r"[^\w-]+", "-", source.name)[:60].strip("-")
    if source.simulated and SIMULATED not in name:
        name = f"{SIMULATED}-{name}"
    return Path("results", f"{name}-{source.checksum[:8]}")


def log_lines() -> Progress:
    """For a log: a line when a stage starts and ends, and now and then between."""
    last: dict[str, tuple[float, float]] = {}

    def progress(stage: str, done: float) -> None:
        when, before = last.get(stage, (-math.inf, 0))
        if before < 1 and (done == 1 or time.monotonic() - when >= LOG_SECONDS):
            print(f"{time.strftime('%H:%M:%S')} {stage}: {done:.0%}", file=sys.stderr, flush=True)
            last[stage] = time.monotonic(), done

    return progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield log_lines()
        return
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Bar(*columns, console=console, transient=True) as bar:
        tasks = {}

        def progress(stage: str, done: float) -> None:
            if stage not in tasks:
                tasks[stage] = bar.add_task(stage, total=1)
            bar.update(tasks[stage], completed=done)

        yield progress


def run(analyse: Callable[[Progress], Analysis], out: Path, report: bool) -> None:
    check_writable(out)  # now, rather than after the fit
    with progress_bar() as progress:
        result = analyse(progress)
        result.save(out, report=False)
    if report:  # said beforehand, since a run that is killed can say nothing
        finish = f'cuebandit report "{out}"' if " " in str(out) else f"cuebandit report {out}"
        print(
            f"The fits are saved. If the run stops now, finish it with: {finish}", file=sys.stderr
        )
    show(result, out, report)


def show(result: Analysis, out: Path, report: bool) -> None:
    """Draw the pages of a result that is saved in `out`, and print its summary."""
    if report:
        with progress_bar() as progress:
            draw_pages(result, out, progress)
    terminal.show(result)
    print(f"\nResults: {out / 'index.html' if report else out}")
