"""Replace a result folder whole or not at all, and never touch what we did not write.

run.json lists a checksum for every file of ours. New results are built in a hidden folder beside
the old ones, which are only renamed away once everything is on disk.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuebandit.datasets.errors import InputError
from cuebandit.inference.result import read_run, write_run


def check_writable(folder: Path) -> list[Path]:
    """Refuse a folder that can't be replaced safely. Returns the user's own entries in it."""
    folder = folder.resolve()
    _recover(folder)
    if not folder.exists():
        parent = next(parent for parent in folder.parents if parent.exists())
        if not (parent.is_dir() and os.access(parent, os.W_OK)):
            raise InputError(f"{folder} can't be created in {parent}. Name another with --out.")
        return []
    run = read_run(folder)
    if not folder.is_dir() or (run is None and any(folder.iterdir())):
        raise InputError(
            f"{folder} exists and is not a cuebandit result. Name a new folder with --out."
        )
    if Path.cwd().is_relative_to(folder):
        raise InputError(f"{folder} is about to be replaced. Run the command from outside it.")
    ours, theirs = (run or {}).get("files", {}), []
    our_folders = {parent for name in ours for parent in Path(name).parents}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if relative.as_posix() in ours:
            if (
                path.is_symlink()
                or not path.is_file()
                or _checksum(path) != ours[relative.as_posix()]
            ):
                raise InputError(
                    f"{path} was changed after cuebandit wrote it, and would be overwritten. "
                    "Rename it, or name another folder with --out."
                )
        elif relative != Path("run.json") and (path.is_symlink() or relative not in our_folders):
            theirs.append(relative)
    return theirs


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write a result into. It becomes `folder` if all goes well."""
    folder = folder.resolve()
    check_writable(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        prefix=f".{folder.name}.partial-", dir=folder.parent
    ) as scratch:
        staged = Path(scratch) / "new"
        staged.mkdir()
        yield staged
        files = [path for path in sorted(staged.rglob("*")) if path.is_file()]
        listing = {path.relative_to(staged).as_posix(): _checksum(path) for path in files}
        del listing["run.json"]
        write_run(staged, (read_run(staged) or {}) | {"files": listing})
        for relative in check_writable(folder):
            _carry_over(folder / relative, staged / relative)
        try:
            if _previous(folder).exists():  # left by a crash just after an earlier replacement
                _previous(folder).rename(Path(scratch) / "older")
            if folder.exists():
                folder.rename(_previous(folder))
            staged.rename(folder)
        finally:
            _recover(folder)
        if _previous(folder).exists():
            _previous(folder).rename(Path(scratch) / "old")


def _carry_over(source: Path, destination: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        destination.mkdir(parents=True, exist_ok=True)
    elif destination.exists():
        raise InputError(f"{source} is yours, and a result has the same name. Rename it.")
    else:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, destination, follow_symlinks=False)


def _previous(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.cuebandit-previous")


def _recover(folder: Path) -> None:
    """Undo a replacement that stopped between its two renames."""
    if _previous(folder).exists() and not folder.exists():
        _previous(folder).rename(folder)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
