"""Results of every released format open whole. The archive is as release 0.1.0 saved it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import cuebandit
from cuebandit.inference.migration import MISREAD, from_format_1


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("simulated-format-1.zip"), tmp_path / "old")
    return tmp_path / "old"


def test_format_1_keeps_every_table_and_draw_and_claims_no_new_check(folder):
    result, run = cuebandit.load(folder), json.loads((folder / "run.json").read_text())
    assert list(result.tables) == run["tables"]
    for name in run["tables"]:
        saved = pd.read_parquet(folder / "tables" / f"{name}.parquet")
        pd.testing.assert_frame_equal(result.tables[name][list(saved)], saved)
    for name in run["posteriors"]:
        assert result.posterior[name].equals(xr.load_datatree(folder / "posterior" / f"{name}.nc"))
    assert not result.participants["adequate"].fillna(False).any()
    assert result.parameters["informed"].isna().all()
    assert result.draws("wsls", "simulated-2")["posterior"].sizes["cell"] == 1


def test_format_1_gives_its_pages_and_can_be_saved_again(folder, tmp_path):
    result = cuebandit.report(folder)
    assert "did not check whether the best model describes" in (folder / "index.html").read_text()
    assert len([*folder.glob("participants/*.html"), *folder.glob("models/*.html")]) == 4
    again = cuebandit.load(result.save(tmp_path / "again", report=False))
    assert again.run["input"] == result.run["input"]
    pd.testing.assert_frame_equal(again.participants, result.participants)


def test_a_format_1_searcher_claims_no_check_of_its_estimates():
    source = {"name": "searches", "citation": "", "notes": []}
    people = pd.DataFrame({"learning": ["biased"], "measure": ["additive"]})
    saved = {"participants": people, "parameters": pd.DataFrame({"parameter": ["habit_decay"]})}
    _, tables = from_format_1({"command": "cue-search", "input": source}, saved)
    assert tables["parameters"]["informed"].isna().all()


def test_a_format_1_result_on_the_misread_set_says_so():
    source = {"name": "walsh2016", "citation": "Walsh & Gluck (2016)", "notes": []}
    run, _ = from_format_1({"command": "cue-search", "input": source}, {})
    assert run["input"]["notes"] == [MISREAD]
