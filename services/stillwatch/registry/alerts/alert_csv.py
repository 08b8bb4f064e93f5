"""Alerts as the rows of a CSV file, in which no text can become a formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable

from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED, DECISION_REJECTED, Alert
from stillwatch.v1.types_pb2 import Likeness

_DECISIONS = {DECISION_CONFIRMED: "confirmed", DECISION_REJECTED: "rejected"}

_COLUMNS: dict[str, Callable[[Alert], str | float]] = {
    "create_time": lambda alert: alert.create_time.ToJsonString(),
    "seen_time": lambda alert: alert.seen_time.ToJsonString() if alert.seen_time.seconds else "",
    "person_id": lambda alert: alert.person_id,
    "name": lambda alert: alert.name,
    "camera": lambda alert: alert.camera,
    "source": lambda alert: alert.source,
    "frame": lambda alert: alert.frame,
    "seconds": lambda alert: round(alert.seconds, 3),
    "score": lambda alert: round(alert.score, 4),
    "stranger_rate": lambda alert: float(f"{alert.stranger_rate:.3g}"),
    "close_matches": lambda alert: " | ".join(each.person_id for each in alert.close_matches),
    "decision": lambda alert: _DECISIONS.get(alert.review.decision, ""),
    "reviewer": lambda alert: alert.review.reviewer,
    "review_time": lambda alert: alert.review.time.ToJsonString() if alert.review.decision else "",
    "note": lambda alert: alert.review.note,
    "sighting_id": lambda alert: alert.sighting_id,
    "alert_id": lambda alert: alert.alert_id,
    "stranger_rate_is_bound": lambda alert: str(alert.stranger_rate_is_bound).lower(),
    "likeness": lambda alert: Likeness.Name(alert.likeness).removeprefix("LIKENESS_").lower(),
}

HEADING = "\ufeff" + ",".join(_COLUMNS) + "\r\n"
"""Without the byte order mark, Excel misreads every name that is not ASCII."""

# A spreadsheet that expects semicolons or tabs between cells ignores our quotes, and so also starts
# a cell after one of those, or after a line break. Some treat full-width signs as ASCII ones.
_FORMULA = re.compile(
    r'\A(?=[\t\r])|(?:\A|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|")*[=+\-@\uff1d\uff0b\uff0d\uff20])'
)


def rows(alerts: Iterable[Alert]) -> str:
    written = io.StringIO()
    csv.writer(written).writerows(
        [_escape_formula(cell(alert)) for cell in _COLUMNS.values()] for alert in alerts
    )
    return written.getvalue()


def _escape_formula(cell: str | float) -> str | float:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
