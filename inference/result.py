"""What an analysis returns, and the files that it is saved as."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
import xarray as xr

from cuebandit.datasets.errors import InputError, require_one_of
from cuebandit.datasets.source import Source
from cuebandit.inference.helpers import shared_out
from cuebandit.inference.migration import from_format_1

FORMAT = 2
LARGE_TREES = 400_000_000  # bytes: past this, memory matters more than a helper's time
PACKAGES = (
    "cuebandit",
    "pymc",
    "pytensor",
    "nutpie",
    "jax",
    "arviz",
    "numpy",
    "scipy",
    "pandas",
    "xarray",
)


@dataclass(repr=False)
class Result:
    """`tables` are data frames, also reachable as attributes; `posterior` holds DataTrees."""

    run: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    posterior: dict[str, xr.DataTree]

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"No table {name!r}. This result has: {', '.join(tables)}.")
        return tables[name]

    def draws(self, model: str, participant: str) -> xr.DataTree:
        """One person's part of a model's tree: their cells, games and choices."""
        require_one_of("model", model, self.posterior)
        tree = self.posterior[model]
        people = tree["posterior"].coords.get("participant", xr.DataArray([])).values
        require_one_of("participant", str(participant), dict.fromkeys(people))
        own = {"cell": people == str(participant)}
        if "log_likelihood" in tree.children:
            links = tree["constant_data"]
            own["game"] = own["cell"][links["cell_of_game"].values]
            own["row"] = own["game"][links["game_of_row"].values]
        part = _part(tree, {dim: np.flatnonzero(kept) for dim, kept in own.items()})
        for name in ("cell_of_game", "game_of_row") if "game" in own else ():
            link = part["constant_data"].dataset[name]
            part["constant_data"][name] = link - link.min()  # a person's cells are side by side
        return part

    def of_model(self, model: str) -> Self:
        """Without the other models' rows and draws, and without what is kept trial by trial."""
        tables = {
            name: table[table["model"] == model] if "model" in table else table
            for name, table in self.tables.items()
            if name != "trials"
        }
        posterior = xr.DataTree.from_dict({"posterior": self.posterior[model]["posterior"].dataset})
        return type(self)(self.run, tables, {model: posterior})

    def by_participant(self, trees: Sequence[str]) -> Callable[[str], "Result"]:
        """For any person, a result that holds no other individual's rows, and their own draws
        from these `trees`."""
        rows = {
            name: table.groupby("participant").indices
            for name, table in self.tables.items()
            if "participant" in table
        }
        shared = {name: table for name, table in self.tables.items() if name not in rows}
        # The input's name and notes can name people too.
        run = self.run | {"input": self.run["input"] | {"name": "", "notes": []}}

        def of(person: str) -> Result:
            own = {n: self.tables[n].iloc[r[person]] for n, r in rows.items() if person in r}
            cells = {"cell": rows["cells"][person]}
            draws = {
                name: _part(self.posterior[name], cells) for name in trees if name in self.posterior
            }
            return type(self)(run, shared | own, draws)

        return of

    def write(self, folder: Path) -> None:
        def job(name: str | None) -> Callable[[], None]:
            if name is None:
                return partial(self._write_tables, folder)
            return partial(_write_tree, self.posterior[name], folder / "posterior" / f"{name}.nc")

        small = sum(tree.nbytes for tree in self.posterior.values()) < LARGE_TREES
        for _ in shared_out(job, [None, *self.posterior], __name__, 2 if small else None):
            pass
        contents = {"tables": list(self.tables), "posteriors": list(self.posterior)}
        write_run(folder, self.run | contents)

    def _write_tables(self, folder: Path) -> None:
        """CSV is for people. The Parquet copies keep types and every digit, for `read`."""
        (folder / "tables").mkdir()
        for name, table in self.tables.items():
            write_table(table, folder / "tables" / f"{name}.parquet")
            text = pyarrow.Table.from_pandas(spreadsheet_safe(table), preserve_index=False)
            pyarrow.csv.write_csv(text, folder / f"{name}.csv")

    @classmethod
    def read(cls, folder: Path) -> Self:
        run = require_run(folder)
        tables = {name: read_file(folder / "tables" / f"{name}.parquet") for name in run["tables"]}
        trees = {name: read_file(folder / "posterior" / f"{name}.nc") for name in run["posteriors"]}
        if run["format"] == 1:
            run, tables = from_format_1(run, tables)
        return cls(run, tables, trees)


def _part(tree: xr.DataTree, places: Mapping[str, np.ndarray]) -> xr.DataTree:
    """Of the variables that have one of these dimensions."""
    groups = {}
    for name, node in tree.children.items():
        if kept := [key for key, x in node.data_vars.items() if places.keys() & set(x.dims)]:
            groups[name] = node.to_dataset()[kept].isel(places, missing_dims="ignore")
    return xr.DataTree.from_dict(groups)


def write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_parquet(path, index=False, write_page_checksum=True)


def read_file(path: Path) -> Any:
    """A saved table or posterior."""
    try:
        if path.suffix == ".nc":
            return xr.load_datatree(path, engine="h5netcdf")
        return pd.read_parquet(path, page_checksum_verification=True)
    except (PermissionError, MemoryError):
        raise  # nothing is wrong with the file
    except Exception as error:  # the readers raise all sorts, by where the damage is
        raise InputError(f"{path} is damaged or missing. Run the analysis again.") from error


def _write_tree(tree: xr.DataTree, path: Path) -> None:
    """Built in memory: HDF5 can crash the process when a disk fills under it. Discrete draws
    are the bulk of the largest trees, and shrink severalfold."""
    encoding = {
        node.path: {
            name: {"zlib": True, "complevel": 1}
            for name, values in node.data_vars.items()
            if values.dtype.kind == "i"
        }
        for node in tree.leaves
    }
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))


def describe_run(command: str, source: Source, options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "program": "cuebandit",
        "format": FORMAT,
        "command": command,
        "input": asdict(source),
        "seed": options["seed"],
        "options": dict(options),
        "versions": {package: version(package) for package in PACKAGES},
    }


def write_run(folder: Path, run: Mapping[str, Any]) -> None:
    text = json.dumps(run, indent=2, ensure_ascii=False, default=str)
    (folder / "run.json").write_text(text + "\n", encoding="utf-8")


def read_run(folder: Path) -> dict[str, Any] | None:
    """The folder's run.json, if it is one of ours."""
    try:
        run = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return None
    return run if isinstance(run, dict) and run.get("program") == "cuebandit" else None


def require_run(folder: Path) -> dict[str, Any]:
    run = read_run(folder)
    if run is None or not {"format", "tables", "posteriors"} <= run.keys():
        raise InputError(f"{folder} holds no cuebandit results. Name the folder with run.json.")
    if run["format"] > FORMAT:
        raise InputError(f"{folder} was saved by a later cuebandit. Upgrade to open it.")
    return run


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def guard(text: object) -> object:
        risky = isinstance(text, str) and re.match(r"[=@]|[+-](?![\d.]*$)", text)
        return f"'{text}" if risky else text

    texts = table.select_dtypes(exclude=["number", "bool"])
    guarded = {name: column.astype("category").map(guard) for name, column in texts.items()}
    return table.assign(**guarded).rename(columns=guard)
