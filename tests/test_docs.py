"""`python` and `sh` blocks run. `console` blocks are long or need more, so they are only parsed."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from cuebandit.cli import app
from cuebandit.models.bandit import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["datasets", "models", "inference", "reports"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, commands = page.read_text(), typer.main.get_command(app).commands
    for kind, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if kind == "python":
            if named := re.match(r"# (\w+\.py)\n", code):
                (tmp_path / named[1]).write_text(code)
            exec(code, {})
            continue
        for program, name, *rest in (shlex.split(x, comments=True) for x in code.splitlines()):
            if program == "make":
                assert re.search(rf"^[\w -]*{name}[\w -]*:", (ROOT / "Makefile").read_text(), re.M)
            elif kind == "console":
                commands[name].make_context(name, rest)
            else:
                done = command(name, *rest)
                assert done.returncode == 0, done.stderr
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in titles]
    for path in re.findall(r"`((?:datasets|models|inference|reports|src|tests)/\w[\w/.]*)`", text):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_above_it_and_branches_on_no_models_name(layer):
    for file in (ROOT / layer).rglob("*.py"):
        code = file.read_text()
        imported = set(re.findall(r"(?:from|import) cuebandit\.?(\w*)", code))
        assert imported <= set(LAYERS[: LAYERS.index(layer) + 1]), file
        assert not re.search(rf"[=!]= ['\"]({'|'.join(MODELS)})['\"]", code), file
