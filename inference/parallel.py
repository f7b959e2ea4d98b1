"""Work shared among this machine's cores."""

import atexit
import ctypes
import gc
import multiprocessing
import os
import platform
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

MAX_THREADS = 4  # past this, threads mostly wait for the interpreter


def in_threads[Item, Done](work: Callable[[Item], Done], items: Iterable[Item]) -> Generator[Done]:
    """For NumPy and JAX, which let other threads run meanwhile. Results are in order, and only a
    few are worked out ahead, so memory stays bounded."""
    threads = min(cpu_count(), MAX_THREADS)
    pool, started = ThreadPoolExecutor(threads), deque[Future[Done]]()
    try:
        with threadpool_limits(1, "blas"):
            for item in items:
                started.append(pool.submit(work, item))
                if len(started) > 3 * threads:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def release_memory() -> None:
    """glibc keeps what one thread has freed for that thread alone, which can be half a gigabyte."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def in_processes[Done](jobs: Iterable[Callable[[], Done]], workers: int = -1) -> Iterator[Done]:
    """For plain Python. The jobs start at once, and results come as they finish."""
    parallel = Parallel(
        workers, "loky", "generator_unordered", initializer=start_worker, initargs=(os.getpid(),)
    )
    return parallel(delayed(job)() for job in jobs)


def start_worker(parent: int) -> None:
    gc.set_threshold(100_000)  # the libraries make millions of objects, and little garbage
    atexit.register(gc.freeze)  # or exiting spends half a second on them
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
    _end_with(parent)


def _end_with(parent: int) -> None:
    """A parent that is killed can't stop its workers, so each one watches for that itself."""

    def watch() -> None:
        if os.name == "nt" and (process := multiprocessing.parent_process()):
            process.join()  # Windows gives an orphan no new parent
        else:
            while os.getppid() == parent:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
