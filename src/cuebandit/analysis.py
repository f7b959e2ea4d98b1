"""The object that every command returns in Python."""

from pathlib import Path
from typing import Any

from cuebandit.datasets.errors import require_one_of
from cuebandit.inference.common import Progress, quiet
from cuebandit.inference.folder import redrawing, replacing
from cuebandit.inference.result import Result
from cuebandit.reports import pages
from cuebandit.reports.content import Plot


class Analysis(Result):
    """Tables (`.parameters`, `.scores`, … all in `.tables`) and DataTrees (`.posterior`)."""

    def save(self, folder: str | Path, report: bool = True, progress: Progress = quiet) -> Path:
        """Write the result folder: first the fits, whole or not at all, and then the pages."""
        with replacing(Path(folder)) as staged:
            self.write(staged)
        try:
            if report:
                draw_pages(self, Path(folder), progress)
        except BaseException as error:
            error.add_note(f"The fits are saved. cuebandit.report({str(folder)!r}) adds the pages.")
            raise
        return Path(folder)

    def figures(self, participant: str | None = None, model: str | None = None) -> list[str]:
        """The names of the figures on the dashboard, or on a participant's or a model's page."""
        return list(self._plots(participant, model))

    def figure(self, name: str, participant: str | None = None, model: str | None = None) -> Any:
        """One of them as a Matplotlib figure; `.savefig("x.pdf")` or `"x.svg"` saves it."""
        plots = self._plots(participant, model)
        require_one_of("figure", name, plots)
        return pages.draw(self, plots[name])

    def _plots(self, participant: str | None, model: str | None) -> dict[str, Plot]:
        kind = pages.part(self, "pages")
        if participant is not None:
            require_one_of("participant", str(participant), kind.people(self))
            own = self.by_participant(kind.PARTICIPANT_TREES)(str(participant))
            page = kind.participant(own, str(participant))
        elif model is not None:
            require_one_of("model", model, kind.models(self))
            page = kind.model(self, model)
        else:
            page = kind.dashboard(self, {})
        return {plot.name: plot for plot in page.plots()}

    def __repr__(self) -> str:
        return "\n".join(
            [*pages.part(self, "summary").findings(self), f"Tables: {', '.join(self.tables)}"]
        )

    def _repr_html_(self) -> str:
        return pages.notebook_view(self)


def load(folder: str | Path) -> Analysis:
    """Open a saved result."""
    return Analysis.read(Path(folder))


def report(folder: str | Path, progress: Progress = quiet) -> Analysis:
    """Rebuild a saved result's pages, without refitting."""
    result = load(folder)
    draw_pages(result, Path(folder), progress)
    return result


def draw_pages(result: Analysis, folder: Path, progress: Progress) -> None:
    with redrawing(folder) as staged:
        pages.write(result, staged, progress)
