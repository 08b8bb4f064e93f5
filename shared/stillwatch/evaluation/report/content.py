"""What every kind of report says."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from stillwatch.evaluation.estimates import Estimate
from stillwatch.evaluation.result import Cell, Result


@dataclass(frozen=True)
class Report:
    result: Result
    dataset: str
    facts: Mapping[str, str | int]
    """The settings that reproduce the figures, by snake_case name."""

    @property
    def legend(self) -> str:
        cells = (cell for table in self.result.tables for row in table.rows for cell in row)
        estimates = [cell for cell in cells if isinstance(cell, Estimate)]
        parts = []
        if any(each.interval for each in estimates):
            parts.append("A range in brackets is a 95% confidence interval.")
        if any(each.error is not None and not each.interval for each in estimates):
            parts.append("A figure after ± is a standard error.")
        return " ".join(parts)

    def to_json(self) -> str:
        """One line. Shares go from 0 to 1, and each row is an object keyed by column."""
        content = asdict(self.result)
        for table in content["tables"]:
            table["rows"] = [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
        return json.dumps(_plain({"dataset": self.dataset, **self.facts, **content}))


def _plain(value: Any) -> Any:
    """JSON knows neither NumPy's types nor numbers that are not finite."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


class CellText(NamedTuple):
    """A cell's value as text, and its standard error or confidence interval."""

    text: str
    uncertainty: str = ""


def cell_text(cell: Cell) -> CellText:
    if cell is None:
        return CellText("\N{EN DASH}")
    if isinstance(cell, str):
        return CellText(printable(cell))
    if not isinstance(cell, Estimate):
        return CellText(f"{cell:.4g}" if abs(cell) < 1000 else f"{cell:,.0f}")
    if cell.interval:
        low, high = map(_percent, cell.interval)
        return CellText(f"{_percent(cell.value)}%", f"({low}\N{EN DASH}{high})")
    return CellText(
        f"{_percent(cell.value)}%", "" if cell.error is None else f"± {_percent(cell.error)}"
    )


def _percent(share: float) -> str:
    if round(share, 9) in (0, 1):
        return f"{100 * share:.0f}"
    return f"{100 * share:.2f}" if share < 0.00995 else f"{100 * share:.1f}"


def printable(text: str) -> str:
    """Names come from users' files, and must not reach a terminal as control codes."""
    return "".join(each if each.isprintable() else " " for each in text)
