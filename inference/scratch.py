"""A private, hidden folder in which to build something before it takes its place.

Its run holds a lock, which the system drops however the run ends. So a later run can tell what
was abandoned from what is in use.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """Yield a scratch folder that holds an empty `new`, and clear those of dead runs."""
    prefix = f".{target.name}.partial-"
    target.parent.mkdir(parents=True, exist_ok=True)
    others = [path for path in target.parent.iterdir() if path.name.startswith(prefix)]
    own = TemporaryDirectory("", prefix, target.parent, ignore_cleanup_errors=True, delete=False)
    scratch = Path(own.name)
    try:
        with FileLock(scratch / "lock"):
            (scratch / "new").mkdir()
            for other in others:
                with suppress(OSError):  # in use, or not ours to clear
                    _clear(other, target, scratch)
            yield scratch
    finally:
        _undo_half_a_swap(scratch, target)
        own.cleanup()


def swap(scratch: Path, target: Path) -> None:
    """Put the scratch folder's `new` in the place of `target`."""
    if target.exists():
        target.rename(scratch / "old")
    (scratch / "new").rename(target)


def _undo_half_a_swap(scratch: Path, target: Path) -> None:
    if (scratch / "old").exists() and (scratch / "new").exists():
        (scratch / "old").rename(target)


def _clear(other: Path, target: Path, scratch: Path) -> None:
    empty = all(path.name == "lock" for path in other.iterdir())
    if empty and time.time() - other.stat().st_mtime < 60:
        return  # its run may be just about to take the lock
    with FileLock(other / "lock", timeout=0):
        _undo_half_a_swap(other, target)
    other.rename(scratch / other.name)  # to be deleted with our own
