"""`python` and `sh` blocks run. `console` blocks are long or need more, so they are only parsed."""

import ast
import re
import shlex
from pathlib import Path

import pytest
import typer

from cuebandit.cli import app
from cuebandit.datasets.public import PUBLIC_SETS
from cuebandit.models.bandit import MODELS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LAYERS = ["datasets", "models", "inference", "reports"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_code_runs_and_its_links_lead_somewhere(
    page, command, public, tmp_path, monkeypatch
):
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
                for data in set(rest) & set(PUBLIC_SETS):
                    public(data)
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
        assert not names_tested_in(code), file


def names_tested_in(code):
    """Models' names in any comparison, `match` case, or call that selects by a value."""
    selecting = {"isin", "eq", "ne", "startswith", "endswith", "query"}
    tests = (
        node
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Compare | ast.MatchValue)
        or (isinstance(node, ast.Call) and getattr(node.func, "attr", "") in selecting)
    )
    texts = (x.value for node in tests for x in ast.walk(node) if isinstance(x, ast.Constant))
    return {word for text in texts for word in re.findall(r"\w+", str(text))} & set(MODELS)


@pytest.mark.parametrize(
    "code",
    [
        "name == 'wsls'",
        "'wsls' != model.name",
        "name in ('wsls', 'x')",
        "rows.model.isin(['wsls'])",
        "rows.query('model == \"wsls\"')",
        "match name:\n  case 'wsls': pass",
    ],
)
def test_each_way_of_branching_on_a_name_is_noticed(code):
    assert names_tested_in(code) == {"wsls"}
