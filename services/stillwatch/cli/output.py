"""What commands print: text and tables for people, or one JSON object a line."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

from stillwatch.validation.identifiers import terminal_safe

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from google.protobuf.timestamp_pb2 import Timestamp

TableColumns = dict[str, Callable[[Any], object]]
"""Each heading, with the function that gives its cell for a message."""

ReportProgress = Callable[[str, float], None]


class Output:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.failures = 0

    def result(self, text: str, message: Message | None = None, **keys: Any) -> None:
        """Print `text` or, with --json, one object of the keys and the message's fields."""
        if self.as_json:
            from stillwatch.messages.proto_json import fields_of

            print(json.dumps(keys | (fields_of(message) if message else {})), flush=True)
        elif text:
            print("\n".join(map(terminal_safe, text.split("\n"))), flush=True)

    def failure(self, source: str, error: object, person_id: str = "") -> None:
        """Report one item's failure. The command goes on, and exits with status 1 at the end."""
        self.failures += 1
        if self.as_json:
            about: dict[str, Any] = {"person_id": terminal_safe(person_id)} if person_id else {}
            self.result("", source=source, error=str(error), **about)
        else:
            whose = "" if person_id in ("", source) else f" (id {person_id})"
            self.note(f"{source}{whose}: {error}")

    def note(self, text: str) -> None:
        """Print a remark on standard error, apart from the results."""
        print(terminal_safe(text), file=sys.stderr, flush=True)

    def table(self, messages: Iterable[Any], columns: TableColumns, empty: str) -> None:
        if self.as_json:
            for message in messages:
                self.result("", message)
            return
        from rich.cells import cell_len, set_cell_size

        # Plain columns, since a drawn table of 100,000 people would take minutes.
        rows: list[Sequence[str]] = [[heading.upper() for heading in columns]]
        rows += [[terminal_safe(str(cell(each))) for cell in columns.values()] for each in messages]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        if len(rows) == 1:
            self.note(empty)
            return
        for row in rows:
            print("  ".join(map(set_cell_size, row, widths, strict=True)).rstrip())


def percent(rate: float) -> str:
    return f"{100 * rate:.2g}%"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def local_time(time: Timestamp) -> str:
    return f"{datetime.fromtimestamp(time.seconds):%Y-%m-%d %H:%M:%S}"


def time_if_set(message: Any, field: str) -> str:
    return local_time(getattr(message, field)) if message.HasField(field) else ""


def enum_words(message: Any, field: str) -> str:
    """An enum field in words: PERSON_STATE_NO_USABLE_PHOTO gives "no usable photo"."""
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    name: str = values[getattr(message, field)].name
    return name.removeprefix(values[0].name.removesuffix("UNSPECIFIED")).lower().replace("_", " ")


def who(person: Any) -> str:
    """A person, a match or an alert, by id and name."""
    return f"{person.person_id} ({person.name})" if person.name else str(person.person_id)


def stranger_odds(match: Any) -> str:
    """A match's stranger rate as "1 in N". N is rounded down to two figures, the weaker claim."""
    strangers = int(1 / max(match.stranger_rate, 1e-15) + 1e-6)
    unit = 10 ** max(len(str(strangers)) - 2, 0)
    return f"{'under ' * match.stranger_rate_is_bound}1 in {strangers // unit * unit:,}"


def likeness(match: Any) -> str:
    return ("", "weak", "moderate", "strong")[int(match.likeness)]


def describe_match(match: Any, close_matches: Sequence[Any] = ()) -> str:
    odds = f"strangers as high: {stranger_odds(match)}"
    text = f"score {match.score:.2f}, a {likeness(match)} likeness; {odds}"
    others = ", ".join(map(who, close_matches))
    return f"{text}; too close to tell from {others}" if close_matches else text


@contextmanager
def progress_bars() -> Iterator[ReportProgress]:
    """Yield a function that draws each task's bar until its share reaches 1, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda task, share: None
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        # Results that go to a file or a pipe must not be drawn into the terminal.
        redirect_stdout=sys.stdout.isatty(),
    )
    running: dict[str, progress.TaskID] = {}

    def report(task: str, share: float) -> None:
        if share < 1:
            if task not in running:
                running[task] = bars.add_task(task, total=1)
            bars.update(running[task], completed=share)
        elif task in running:
            bars.remove_task(running.pop(task))

    with bars:
        yield report
