"""A report for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from stillwatch.evaluation.report.content import Report, cell_text, printable
from stillwatch.evaluation.result import Cell, Table


def for_terminal(report: Report) -> RenderableType:
    """Everything is passed as Text, so that brackets in a name are never taken for markup."""
    return Group(*_parts(report))


def _parts(report: Report) -> Iterator[RenderableType]:
    result = report.result
    yield Text(printable(f"{result.title} on {report.dataset}"), "bold")
    yield Text(printable(result.summary))
    for table in result.tables:
        yield Text(f"\n{printable(table.title)}", "bold")
        yield _grid(table)
        if table.caption:
            yield Text(printable(table.caption), "dim")
    yield Text()
    for note in filter(None, [*result.notes, report.legend]):
        yield Text(printable(note))


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.HORIZONTALS, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, is_number in zip(table.columns, table.numeric_columns, strict=True):
        grid.add_column(
            Text(printable(name)), justify="right" if is_number else "left", overflow="fold"
        )
    for row, opens in zip(table.rows, table.section_starts, strict=True):
        if opens:
            grid.add_section()
        grid.add_row(*map(_cell, row))
    return grid


def _cell(cell: Cell) -> Text:
    text, uncertainty = cell_text(cell)
    return Text.assemble(text, (f" {uncertainty}" if uncertainty else "", "dim"))
