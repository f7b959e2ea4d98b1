"""Independent tasks, on local cores or a Dask cluster. Finished ones are kept for a rerun."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path

import pandas as pd

from cuebandit.datasets.errors import InputError
from cuebandit.inference.common import Progress
from cuebandit.inference.parallel import in_processes
from cuebandit.inference.permissions import require_writable
from cuebandit.inference.result import read_file, write_table
from cuebandit.inference.scratch import scratch_beside

type Tasks = Mapping[str, Callable[[], pd.DataFrame]]  # by a key that covers all they depend on
type Finished = Iterator[tuple[str, pd.DataFrame]]


def sweep(
    tasks: Tasks, keep: Path | None, scheduler: str | None, workers: int, progress: Progress
) -> list[pd.DataFrame]:
    """Each task's table, in the order of the tasks."""
    done = {}
    if keep:
        require_writable(keep)
        for key in tasks:
            with suppress(InputError):  # missing or damaged, so it is computed again
                done[key] = read_file(keep / f"{key}.parquet")
    todo = {key: task for key, task in tasks.items() if key not in done}
    progress("simulating and fitting", len(done) / len(tasks))
    with scratch_beside(keep / "tasks") if keep else nullcontext() as scratch:
        jobs = (partial(_run, key, task) for key, task in todo.items())
        for key, table in (
            _on_cluster(todo, scheduler) if scheduler else in_processes(jobs, workers)
        ):
            if keep and scratch:
                write_table(table, scratch / key)
                (scratch / key).replace(keep / f"{key}.parquet")
            done[key] = table
            progress("simulating and fitting", len(done) / len(tasks))
    return [done[key] for key in tasks]


def _run(key: str, task: Callable[[], pd.DataFrame]) -> tuple[str, pd.DataFrame]:
    return key, task()


def _on_cluster(tasks: Tasks, scheduler: str) -> Finished:
    """Dask reruns the tasks of a worker that is lost."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install cuebandit[cluster].") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, or drop "
            "--scheduler to use this machine."
        ) from error
    with client:
        futures = client.map(_run, list(tasks), list(tasks.values()), pure=False)
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
