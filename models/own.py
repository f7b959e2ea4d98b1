"""A user's own Python file of models or measures."""

import runpy
from typing import Any

from cuebandit.datasets.errors import InputError


def run_file(path: str) -> dict[str, Any]:
    """What the file defines."""
    try:
        return runpy.run_path(path, run_name="own")
    except Exception as error:
        raise InputError(f"{path}: {type(error).__name__}: {error}. Mend the file.") from error
