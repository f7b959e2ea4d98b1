"""Replace a result folder's fits whole or not at all, then its pages, and lose nothing else.

run.json lists a checksum for every file of ours. Whatever it doesn't list is the user's.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cuebandit.datasets.errors import InputError
from cuebandit.inference.permissions import Permissions, grant, permissions_of, require_writable
from cuebandit.inference.result import read_file, read_run, require_run, write_run
from cuebandit.inference.scratch import scratch_beside, swap

# What file managers leave in a folder that was only looked at.
LITTER = re.compile(r"(?i)\.DS_Store|\._.*|\.localized|Icon\r|\.directory|Thumbs\.db|desktop\.ini")


def check_writable(folder: Path) -> dict[str, str]:
    """Refuse a folder that can't be replaced safely. Returns what to keep, and under what name."""
    folder = folder.resolve()
    require_writable(folder.parent)
    if folder.parent.is_dir():
        with scratch_beside(folder):  # clears up after dead runs, which may bring the folder back
            pass
    if not folder.exists():
        if not next(parent for parent in folder.parents if parent.exists()).is_dir():
            raise InputError(f"{folder} can't be created inside a file. Name another with --out.")
        return {}
    run = read_run(folder)
    if not folder.is_dir() or not (run or all(map(LITTER.fullmatch, os.listdir(folder)))):
        raise InputError(
            f"{folder} exists and is not a cuebandit result. Name a new folder with --out."
        )
    if Path.cwd().is_relative_to(folder):
        raise InputError(f"{folder} is about to be replaced. Run the command from outside it.")
    files, keep = (run or {}).get("files", {}), {}
    ours = _with_folders([*files, "run.json"])
    for name, path in _entries(folder).items():
        if not path.is_symlink() and not os.access(path, os.R_OK):
            raise InputError(f"{path} can't be read, so it would be lost. Move it elsewhere.")
        if name not in ours or (path.is_symlink() and name not in files):
            keep[name] = name
        elif (changed := _changed(path, files.get(name))) and _damaged(path):
            keep[name] = f"{name}.damaged-{_checksum(path)[:8]}"  # in case it was an edit after all
        else:
            _require_replaceable(path, changed)
    return keep


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to write fits into. It becomes `folder` if all goes well."""
    folder = folder.resolve()
    check_writable(folder)
    with _staging(folder) as staged:
        yield staged
        files = _listing(staged)
        keep, before = check_writable(folder), _permissions(folder)
        for name, kept in keep.items():
            _carry_over(folder / name, staged / kept)
        before |= {kept: before[name] for name, kept in keep.items() if name in before}
        # The old pages go now. Their successors, whenever they are drawn, are to be as private.
        later = {n: p for n, p in before.items() if _is_page(n) and not (staged / n).exists()}
        write_run(staged, require_run(staged) | {"files": files, "permissions": later})
        _grant_all(staged, before)
        swap(staged.parent, folder)


@contextmanager
def redrawing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to draw pages in. They replace those in `folder`; the fits stay put."""
    folder = folder.resolve()
    run = require_run(folder)
    files = run.get("files", {})
    old = {name: checksum for name, checksum in files.items() if _is_page(name)}

    def old_pages() -> list[Path]:
        ours = _with_folders([*old, "run.json"])
        found = {name: path for name, path in _entries(folder).items() if name in ours}
        for name, path in found.items():
            _require_replaceable(path, _changed(path, old.get(name)))
        return [path for name, path in found.items() if name in old]

    old_pages()  # refuse now, rather than after drawing
    require_writable(folder.parent)
    with _staging(folder) as staged:
        yield staged
        if read_run(folder) != run:
            raise InputError(f"Another run saved to {folder} meanwhile. Look at what it saved.")
        pages, stale = _listing(staged), old_pages()
        for name in _with_folders(pages) - old.keys():
            if (path := folder / name).is_symlink() or path.is_file():
                raise InputError(f"{path} is yours, and a result has the same name. Rename it.")
        fits = {name: checksum for name, checksum in files.items() if name not in old}
        before = _permissions(folder)
        write_run(staged, run | {"files": fits | pages, "permissions": {}})
        _grant_all(staged, before)
        # In this order, run.json accounts for every page at whatever moment the run is killed.
        for path in stale:
            path.unlink()
        (staged / "run.json").replace(folder / "run.json")
        for name, path in _entries(staged).items():
            if path.exists() and not (folder / name).is_dir():  # a new subfolder moves whole
                path.replace(folder / name)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    with scratch_beside(folder) as scratch:
        if folder.exists():  # new files may inherit its group
            grant(scratch / "new", permissions_of(folder))
        yield scratch / "new"


def _changed(path: Path, checksum: str | None) -> bool:
    return bool(checksum) and (
        path.is_symlink() or not path.is_file() or _checksum(path) != checksum
    )


def _require_replaceable(path: Path, changed: bool) -> None:
    if changed:
        raise InputError(
            f"{path} was changed after cuebandit wrote it, and would be overwritten. "
            "Rename it, or save somewhere else."
        )
    require_writable(path)


def _damaged(path: Path) -> bool:
    """Whether this is a file that stops `load`. One that was edited still opens."""
    if path.suffix not in (".nc", ".parquet") or not path.is_file():
        return False
    with suppress(InputError):
        read_file(path)
        return False
    return True


def _carry_over(source: Path, destination: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        destination.mkdir(parents=True, exist_ok=True)
    elif not destination.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, destination, follow_symlinks=False)
    elif not (destination.is_file() and _checksum(source) == _checksum(destination)):
        raise InputError(f"{source} is yours, and a result has the same name. Rename it.")


def _permissions(folder: Path) -> dict[str, Permissions]:
    found = {n: permissions_of(p) for n, p in _entries(folder).items() if not p.is_symlink()}
    return (read_run(folder) or {}).get("permissions", {}) | found


def _grant_all(staged: Path, wanted: dict[str, Permissions]) -> None:
    for name, path in reversed(_entries(staged).items()):
        if name in wanted and not path.is_symlink():
            grant(path, wanted[name])


def _is_page(name: str) -> bool:
    return Path(name).suffix not in (".csv", ".parquet", ".nc")


def _entries(folder: Path) -> dict[str, Path]:
    """The folder itself and everything in it, by relative name, with parents first."""
    paths = [folder, *sorted(folder.rglob("*"))] if folder.exists() else []
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _with_folders(names: Iterable[str]) -> set[str]:
    return {path.as_posix() for name in names for path in (Path(name), *Path(name).parents)}


def _listing(staged: Path) -> dict[str, str]:
    return {n: _checksum(p) for n, p in _entries(staged).items() if p.is_file() and n != "run.json"}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
