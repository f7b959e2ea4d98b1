"""Write a result's pages. Each is one file that needs no server and no network."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.helpers import shared_out
from cuebandit.inference.result import Result
from cuebandit.reports.content import Page, Plot
from cuebandit.reports.references import cited_in

FEW_PAGES = 6  # would not repay a helper's start
TEMPLATES = Environment(
    loader=PackageLoader("cuebandit.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["kind"] = lambda block: type(block).__name__
# Each package has `summary` (findings, headline) and `pages` (dashboard, and any others).
PACKAGES = {
    "fit-human": "bandit",
    "fit-optimal": "bandit",
    "cue-search": "cue_search",
    "recover": "recovery",
    "power": "power",
}


def part(result: Result, module: str) -> Any:
    return import_module(f"cuebandit.reports.{PACKAGES[result.run['command']]}.{module}")


def title(result: Result) -> str:
    source = result.run["input"]
    return source["name"] + (" (simulated data)" if source["simulated"] else "")


def notebook_view(result: Result) -> str:
    summary = part(result, "summary")
    return TEMPLATES.get_template("notebook.html").render(
        title=title(result), findings=summary.findings(result), tables=summary.headline(result)
    )


def page_names(ids: Iterable[str]) -> dict[str, str]:
    """File names that stay in their folder, and differ even where letter case is ignored."""
    people = list(ids)
    spellings = Counter(person.casefold() for person in people)
    names = {}
    for person in people:
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", person)[:40].strip("-")
        reserved = re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name)
        if name != person or reserved or spellings[person.casefold()] > 1:
            name = f"id-{name}.{hashlib.sha256(person.encode()).hexdigest()[:10]}"
        names[person] = f"participants/{name}.html"
    return names


def write(result: Result, folder: Path, progress: Progress = quiet) -> None:
    pages = part(result, "pages")
    links, own = page_names(pages.people(result)), result.by_participant(pages.PARTICIPANT_TREES)

    def job(page: tuple[str, str]) -> Callable[[], None]:
        kind, name = page
        if kind == "participant":
            return partial(_write_participant, own(name), name, folder / links[name])
        if kind == "model":
            return partial(_write_model, result.of_model(name), name, folder)
        return partial(_write_dashboard, result, links, folder)

    # Models come last, so that often only a helper has to import ArviZ.
    todo = [("dashboard", ""), *(("participant", person) for person in links)]
    todo += [("model", model) for model in pages.models(result)]
    progress("pages", 0)
    patience = 0 if len(todo) > FEW_PAGES else 2
    with closing(shared_out(job, todo, pages.__name__, patience, from_last=True)) as drawn:
        for done, _ in enumerate(drawn, start=1):
            progress("pages", done / len(todo))


def _write_dashboard(result: Result, links: dict[str, str], folder: Path) -> None:
    dashboard = part(result, "pages").dashboard(result, links)
    _write_page(result, dashboard, folder / "index.html", folder / "figures")
    methods = "\n\n".join(dashboard.sections["Methods"])
    (folder / "methods.txt").write_text(methods + "\n", encoding="utf-8")
    entries = "\n".join(work.bibtex() for work in cited_in(methods))
    (folder / "references.bib").write_text(entries, encoding="utf-8")


def _write_model(result: Result, model: str, folder: Path) -> None:
    page = part(result, "pages").model(result, model)
    _write_page(result, page, folder / "models" / f"{model}.html", home="../index.html")


def _write_participant(result: Result, person: str, path: Path) -> None:
    _write_page(result, part(result, "pages").participant(result, person), path)


def _write_page(
    result: Result, page: Page, path: Path, figures: Path | None = None, home: str = ""
) -> None:
    from cuebandit.reports.style import export, styled

    images = {}
    for plot in page.plots():
        figure = draw(result, plot)
        with styled():
            svg = export(figure, "svg")
            if figures:
                figures.mkdir(exist_ok=True)
                (figures / f"{plot.name}.svg").write_bytes(svg)
                (figures / f"{plot.name}.pdf").write_bytes(export(figure, "pdf"))
        images[plot.name] = base64.b64encode(svg).decode()
    html = TEMPLATES.get_template("page.html").render(
        page=page, images=images, pdf=bool(figures), home=home, run=result.run
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text(html, encoding="utf-8")


def draw(result: Result, plot: Plot) -> Any:
    from cuebandit.reports.style import BASELINE, styled

    with styled():
        figure = plot.draw()
        if result.run["input"]["simulated"]:  # figures travel without their page
            if figure.get_layout_engine() and not figure.get_supxlabel():
                room = 0.12 / figure.get_figheight()
                figure.get_layout_engine().set(rect=(0, room, 1, 1 - room))
            figure.text(
                0.995, 0.005, "simulated data", ha="right", va="bottom", color=BASELINE, size=7
            )
    return figure
