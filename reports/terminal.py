"""The summary that a command prints."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from cuebandit.datasets.errors import printable
from cuebandit.inference.result import Result
from cuebandit.reports import pages
from cuebandit.reports.content import Table

MAX_ROWS = 60


def show(result: Result) -> None:
    # Markup is off: ids and labels are the user's text.
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 110)
    source, summary = result.run["input"], pages.part(result, "summary")
    console.print(printable(pages.title(result)), style="bold")
    for line in filter(None, [source["citation"], *source["notes"]]):
        console.print(printable(line), style="dim", soft_wrap=True)
    for table in summary.headline(result):
        print_table(console, table)
    console.print()
    for sentence in summary.findings(result):
        console.print(f"• {printable(sentence)}", soft_wrap=True)


def print_table(console: Console, table: Table) -> None:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in table.rows:
        grid.add_column(Text(printable(str(name))), overflow="fold")
    for row in table.rows.head(MAX_ROWS).itertuples(index=False):
        grid.add_row(*(Text(printable(str(cell))) for cell in row))
    console.print(f"\n{printable(table.title)}", style="bold")
    console.print(grid)
    if len(table.rows) > MAX_ROWS:
        console.print(f"… and {len(table.rows) - MAX_ROWS:,} more rows in the result folder.")
    if table.note:
        console.print(printable(table.note), style="dim")
