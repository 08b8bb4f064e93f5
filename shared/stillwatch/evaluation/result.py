"""What a protocol finds: plain tables and curves, which every kind of report can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stillwatch.evaluation.estimates import Estimate

Cell = str | int | float | Estimate | None
"""An Estimate is shown in percent, a float as it is, and None as a dash."""

Scale = Literal["linear", "log", "percent", "log percent"]
"""An axis in percent takes shares from 0 to 1."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""

    @property
    def numeric_columns(self) -> list[bool]:
        columns = range(len(self.columns))
        return [not any(isinstance(row[at], str) for row in self.rows) for at in columns]

    @property
    def section_starts(self) -> list[bool]:
        """For each row, whether it opens a run of rows that share their first cell."""
        firsts = [row[0] for row in self.rows]
        has_runs = len(set(firsts)) < len(firsts)
        return [has_runs and at > 0 and first != firsts[at - 1] for at, first in enumerate(firsts)]


@dataclass(frozen=True)
class Curve:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    dashed: bool = False
    """For a baseline."""


@dataclass(frozen=True)
class Axis:
    label: str
    scale: Scale = "percent"
    from_zero: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    curves: Sequence[Curve]
    caption: str = ""


@dataclass(frozen=True)
class Result:
    title: str
    summary: str
    """What was measured, in a sentence or two."""
    tables: Sequence[Table]
    plots: Sequence[Plot] = ()
    notes: Sequence[str] = ()
    """Whatever limits the figures, such as a split smaller than the paper's."""

    def table(self, title: str) -> list[dict[str, Cell]]:
        """A table's rows, by column."""
        (table,) = (each for each in self.tables if each.title == title)
        return [dict(zip(table.columns, row, strict=True)) for row in table.rows]
