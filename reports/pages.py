"""The pages of a result."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from cuebandit.inference.result import Result
from cuebandit.reports.bandit.findings import findings
from cuebandit.reports.bandit.tables import headline

TEMPLATES = Environment(loader=PackageLoader("cuebandit.reports"), autoescape=True)


def title(result: Result) -> str:
    source = result.run["input"]
    return source["name"] + (" (simulated data)" if source["simulated"] else "")


def notebook_view(result: Result) -> str:
    return TEMPLATES.get_template("summary.html").render(
        title=title(result), findings=findings(result), tables=headline(result)
    )


def write(result: Result, folder: Path) -> None:
    page = '<!doctype html><meta charset="utf-8">' + notebook_view(result)
    (folder / "index.html").write_text(page, encoding="utf-8")
