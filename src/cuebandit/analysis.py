"""The object that every command returns in Python."""

from pathlib import Path

from cuebandit.inference.folder import replacing
from cuebandit.inference.result import Result
from cuebandit.reports import pages


class Analysis(Result):
    """Tables (`.parameters`, `.scores`, … all in `.tables`) and DataTrees (`.posterior`)."""

    def save(self, folder: str | Path, report: bool = True) -> Path:
        """Write the result folder, whole or not at all."""
        with replacing(Path(folder)) as staged:
            self.write(staged)
            if report:
                pages.write(self, staged)
        return Path(folder)

    def __repr__(self) -> str:
        return "\n".join([*pages.findings(self), f"Tables: {', '.join(self.tables)}"])

    def _repr_html_(self) -> str:
        return pages.notebook_view(self)


def load(folder: str | Path) -> Analysis:
    """Open a saved result."""
    return Analysis.read(Path(folder))
