import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from samples import played

import cuebandit
from cuebandit.datasets import public as sets


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the download host, on loopback."""
    folder = tmp_path / "host"
    folder.mkdir()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(sets, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("CUEBANDIT_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_and_then_served_from_the_cache(served):
    (served / "x.mat").write_bytes(b"simulated")
    wrong = replace(sets.PUBLIC_SETS["guan2020"], address="/x.mat")
    with pytest.raises(cuebandit.InputError, match="checksum is wrong"):
        wrong.fetch()
    assert not wrong.path.exists()
    right = replace(wrong, sha256=hashlib.sha256(b"simulated").hexdigest())
    assert right.fetch().read_bytes() == b"simulated"
    (served / "x.mat").unlink()
    assert right.fetch().read_bytes() == b"simulated"


def test_a_failed_download_is_one_message_and_no_folder(served, tmp_path, monkeypatch):
    from cuebandit.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["cuebandit", "fit-human", "lee2011"])
    with pytest.raises(SystemExit, match=r"Could not download lee2011 .* Check the connection"):
        main()
    assert not (tmp_path / "results").exists()


def test_a_file_that_is_not_lee2011_is_refused(served):
    path = served / sets.PUBLIC_SETS["lee2011"].address
    path.parent.mkdir(parents=True)
    played("wsls").to_csv(path)
    with pytest.raises(cuebandit.InputError, match="not lee2011's 10 people"):
        cuebandit.bandit_data("lee2011")


def test_guan2020_pairs_each_person_with_their_own_rewards(public):
    frame = cuebandit.bandit_data(public("guan2020")).to_frame()
    assert (len(frame), frame["participant"].nunique()) == (107_520, 56)
    after_loss = (frame["trial"] > 1) & (frame["reward"].shift() == 0)
    assert round((frame["choice"] == frame["choice"].shift())[after_loss].mean(), 2) == 0.82
