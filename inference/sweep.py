"""Independent tasks, on local cores or a Dask cluster. Finished ones are kept for a rerun."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from cuebandit.datasets.errors import InputError
from cuebandit.inference.common import Progress

type Tasks = Mapping[str, Callable[[], pd.DataFrame]]  # by a key that covers all they depend on
type Finished = Iterator[tuple[str, pd.DataFrame]]


def sweep(
    tasks: Tasks, keep: Path | None, scheduler: str | None, workers: int, progress: Progress
) -> list[pd.DataFrame]:
    """Each task's table, in the order of the tasks."""
    done = {}
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        done = {k: pd.read_parquet(f) for k in tasks if (f := keep / f"{k}.parquet").exists()}
    todo = {key: task for key, task in tasks.items() if key not in done}
    progress("simulating and fitting", len(done) / len(tasks))
    for key, table in _on_cluster(todo, scheduler) if scheduler else _locally(todo, workers):
        if keep:
            partial = keep / f"{key}.{os.getpid()}.partial"
            table.to_parquet(partial)
            partial.replace(keep / f"{key}.parquet")
        done[key] = table
        progress("simulating and fitting", len(done) / len(tasks))
    return [done[key] for key in tasks]


def _run(key: str, task: Callable[[], pd.DataFrame]) -> tuple[str, pd.DataFrame]:
    return key, task()


def _locally(tasks: Tasks, workers: int) -> Finished:
    from joblib import Parallel, delayed

    parallel = Parallel(workers, return_as="generator_unordered")
    yield from parallel(delayed(_run)(key, task) for key, task in tasks.items())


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
