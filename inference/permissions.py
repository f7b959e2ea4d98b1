"""Who may read and write a file: checked before a run, and handed on to the file's successor."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from cuebandit.datasets.errors import InputError

type Permissions = dict[str, Any]  # plain values, so that run.json can hold them


def require_writable(path: Path) -> None:
    """Refuse a path that is protected, or that could not be created."""
    path = next(p for p in (path.absolute(), *path.absolute().parents) if os.path.exists(p))
    # os.access says yes to root. Windows marks ordinary folders read-only, and means nothing by it.
    meant = path.stat().st_mode & stat.S_IWUSR or (os.name == "nt" and path.is_dir())
    if not (meant and os.access(path, os.W_OK | (os.X_OK if path.is_dir() else 0))):
        raise InputError(f"{path} is write-protected. Allow writing to it, or save somewhere else.")


def permissions_of(path: Path) -> Permissions:
    found = path.stat()
    ids = {"owner": found.st_uid, "group": found.st_gid}
    return {"mode": stat.S_IMODE(found.st_mode), **ids, "lists": _access_lists(path)}


def grant(path: Path, wanted: Permissions) -> None:
    mode = wanted["mode"]
    if sys.platform == "linux":
        for name in _access_lists(path):
            os.removexattr(path, name)
        for name, value in wanted["lists"].items():
            with suppress(OSError):  # the result was since moved to a disk that has no such lists
                os.setxattr(path, name, bytes.fromhex(value))
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, wanted["owner"] if os.geteuid() == 0 else -1, wanted["group"])
        if path.stat().st_gid != wanted["group"]:  # another group must not get that one's rights
            mode &= ~stat.S_IRWXG
    if stat.S_IMODE(path.stat().st_mode) != mode:  # a disk with fixed modes refuses any chmod
        path.chmod(mode)


def _access_lists(path: Path) -> dict[str, str]:
    if sys.platform == "linux":
        with suppress(OSError):
            names = [name for name in os.listxattr(path) if name.startswith("system.posix_acl")]
            return {name: os.getxattr(path, name).hex() for name in names}
    return {}
