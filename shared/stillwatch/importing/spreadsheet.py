"""Reading a CSV file as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from stillwatch.errors import InvalidInputError
from stillwatch.importing.text_files import read_text

DELIMITERS = ",;\t|"
MAX_LINES_ABOVE_HEADER = 50
INVISIBLE = "\ufeff\u200b\u200e\u200f\u202a\u202c\x1a"

Columns = Mapping[str, Collection[str]]
"""Each column's name, and the other headings that mean it, in lower case with underscores."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]
    """The non-empty cells, by column."""
    columns: frozenset[str]
    """All the columns of the file."""
    error: str = ""
    """Why the cells cannot be trusted."""


def read_rows(path: Path, columns: Columns, required: Collection[str], encoding: str) -> list[Row]:
    """The rows under the first line that names the required columns. Blank rows are left out."""
    text = read_text(path, encoding).strip(INVISIBLE)
    try:
        delimiter, start, headings = _find_header(text, columns, required)
        names = _column_names(headings, columns)
        rows = []
        for line, cells in _records(text, delimiter):
            is_comment = cells[0].startswith(("#", "```")) and not any(cells[1:])
            if line > start and not is_comment and _trimmed(cells) != _trimmed(headings):
                rows.append(_row(line, cells, names, delimiter))
    except (csv.Error, InvalidInputError) as error:
        raise InvalidInputError(f"{path}: {error}") from None
    return rows


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that has something in it, with the number of its first line."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for record in reader:
        if any(cells := [_cell(each) for each in record]):
            yield line, cells
        line = reader.line_num + 1


def _cell(text: str) -> str:
    text = text.strip().strip(INVISIBLE).strip()
    # ="007" is how exports keep a spreadsheet from dropping the zeros.
    return text[2:-1] if re.fullmatch(r'="[^"]*"', text) else text


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", heading).casefold()).strip("_")


def _column(heading: str, columns: Columns) -> str:
    """The column that a heading means: `Person ID`, `personId` and `person_id` are one."""
    bare = _key(heading).replace("_", "")
    for name, synonyms in columns.items():
        if bare in (each.replace("_", "") for each in (name, *synonyms)):
            return name
    return _key(heading)


def _find_header(
    text: str, columns: Columns, required: Collection[str]
) -> tuple[str, int, list[str]]:
    """The delimiter that shows the most known columns on a line, that line, and its headings."""
    found = []
    for delimiter in DELIMITERS:
        for line, cells in _records(text, delimiter):
            names = {_column(cell, columns) for cell in cells}
            if line > MAX_LINES_ABOVE_HEADER:
                break
            if names.issuperset(required):
                found.append((-len(names.intersection(columns)), line, delimiter, cells))
    if not found:
        first = text.strip().partition("\n")[0].strip()[:80]
        raise InvalidInputError(
            f"no line names the columns; add a header such as `{','.join(required)}` "
            + (f"(the first line is {first!r})" if first else "(the file is empty)")
        )
    _, line, delimiter, headings = min(found)
    return delimiter, line, headings


def _column_names(headings: list[str], columns: Columns) -> list[str]:
    """Each heading's column. If a column's own name is present, its synonyms keep their names."""
    keys = [_key(heading) for heading in headings]
    meant = [_column(heading, columns) for heading in headings]
    names = [key if name in keys else name for key, name in zip(keys, meant, strict=True)]
    for name in columns:
        clashing = [heading for heading, each in zip(headings, names, strict=True) if each == name]
        if len(clashing) > 1:
            raise InvalidInputError(
                f"the columns {clashing[0]!r} and {clashing[1]!r} could both be `{name}`; "
                f"call only the right one `{name}`"
            )
    return names


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(index for index, cell in enumerate(cells) if cell) + 1]


def _row(line: int, cells: list[str], names: list[str], delimiter: str) -> Row:
    named = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
    error = ""
    if any(cells[len(names) :]):
        error = (
            f"the row has {len(_trimmed(cells))} cells under {len(names)} headings; "
            f"put quotes around a value that holds {delimiter!r}"
        )
    elif any("\n" in cell and cell.count(delimiter) >= len(names) - 1 > 0 for cell in cells):
        error = "a quote is not closed, so the next rows became part of this one"
    return Row(line, named, frozenset(filter(None, names)), error)
