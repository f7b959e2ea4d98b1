"""Jobs that hold Python's lock, shared between this process and a few helper processes.

A helper takes seconds to import the libraries. This process never waits for that: it starts on the
jobs at once, and a helper joins in when it is ready. Helpers stay for a while, for the next stage.
"""

import gc
import io
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import resource_tracker
from queue import SimpleQueue
from types import FunctionType
from typing import Any

from cloudpickle import Pickler
from joblib import cpu_count
from joblib.externals.loky import process_executor
from threadpoolctl import threadpool_limits

from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.parallel import start_worker

MAX_HELPERS, IDLE_SECONDS = 3, 30  # each holds about 0.4 GB
LIBRARIES = {"cuebandit", "cloudpickle", "numpy", "pandas", "pyarrow", "pymc", "pytensor", "scipy"}
LIBRARIES |= {"xarray", *sys.stdlib_module_names}

_helpers: dict[int, Any] = {}


@dataclass(frozen=True)
class LocalProgress:
    """For a job: it reports from this process, and says nothing from a helper."""

    report: Progress

    def __call__(self, stage: str, done: float) -> None:
        self.report(stage, done)

    def __reduce__(self) -> tuple:
        return LocalProgress, (quiet,)


def helpers_at_hand() -> int:
    """A sweep's workers already fill the cores."""
    return 0 if multiprocessing.parent_process() else min(cpu_count() - 1, MAX_HELPERS)


def shared_out[Item, Done](
    job: Callable[[Item], Callable[[], Done]],
    items: Sequence[Item],
    module: str,
    patience: float | None,
    from_last: bool = False,
) -> Generator[tuple[Item, Done]]:
    """Each item with its job's result, as they finish. The first item is done in this process.
    Helpers take the next ones or, `from_last`, the last. New ones start after `patience` seconds,
    and import `module`. With None, there are no helpers."""
    todo, over, cold = deque(items[1:]), threading.Event(), not _helpers
    returned: SimpleQueue[tuple[Item, Callable[[], Done] | None]] = SimpleQueue()
    for first in items[:1]:
        returned.put((first, None))

    def feed(number: int) -> None:
        if patience is None or over.wait(patience * cold):
            return
        with suppress(Exception):  # the last item was taken, or the helper could not start
            helper = _ready(number, module)
            while number in _helpers:
                item, answer = todo.pop() if from_last else todo.popleft(), None
                with suppress(Exception):
                    answer = _result(number, helper.submit(_run, _packed(job(item))))
                returned.put((item, answer))

    for number in range(helpers_at_hand()):
        threading.Thread(target=feed, args=(number,), daemon=True).start()
    try:
        with threadpool_limits(1, "blas"):  # its idle threads would spin on the helpers' cores
            for _ in items:
                try:
                    item, answer = (todo.popleft(), None) if returned.empty() else returned.get()
                except IndexError:
                    item, answer = returned.get()
                # What failed in a helper is done here, where any error has its own traceback.
                yield item, (answer or job(item))()
    except BaseException:
        todo.clear()
        dismiss()
        raise
    finally:
        over.set()


def call_up(*modules: str) -> None:
    """Start a helper now, to import these while this process does."""

    def start() -> None:
        with suppress(Exception):
            _ready(0, *modules)

    if helpers_at_hand():
        threading.Thread(target=start, daemon=True).start()


def dismiss() -> None:
    while _helpers:
        _helpers.popitem()[1].shutdown(kill_workers=True)


def _ready(number: int, *modules: str) -> Any:
    helper = _helpers.get(number) or _helpers.setdefault(number, _new_helper())
    _result(number, helper.submit(_load, *modules))
    return helper


class _OwnCodeOnly(Pickler):
    """A helper would import a user's module afresh, and could find it in another state."""

    def reducer_override(self, thing: Any) -> Any:
        package = str(getattr(thing, "__module__", "")).partition(".")[0]
        if isinstance(thing, FunctionType | type) and package not in LIBRARIES:
            raise pickle.PicklingError(f"{package} is the user's, so this job stays here")
        return super().reducer_override(thing)


def _packed(job: Callable[[], Any]) -> bytes:
    _OwnCodeOnly(file := io.BytesIO()).dump(job)
    return file.getvalue()


def _run(packed: bytes) -> Any:
    return pickle.loads(packed)()


def _result[Done](number: int, future: Future[Done]) -> Callable[[], Done]:
    """Wait for it. A helper that has died is forgotten, so that the next stage starts another."""
    if isinstance(future.exception(), BrokenExecutor):
        _helpers.pop(number, None)
    future.result()
    return future.result


def _new_helper() -> Any:
    helper = process_executor.ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),)
    )
    if os.name == "posix":  # it inherits this thread's mask, so Ctrl-C can't break its imports
        resource_tracker.ensure_running()  # which would lift the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    return helper


def _start(parent: int) -> None:
    start_worker(parent)
    # loky would take the compiled models for a leak, and restart the helper.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")


def _load(*modules: str) -> None:
    for module in modules:
        import_module(module)
    threadpool_limits(1, "blas")
    gc.freeze()  # loky collects garbage between jobs
