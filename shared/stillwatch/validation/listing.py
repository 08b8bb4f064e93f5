"""Why a person is listed, until when, and whether they still are."""

import time
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp

from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.v1.people_pb2 import PERSON_STATE_EXPIRED, PERSON_STATE_UNLISTED, Person
from stillwatch.validation.identifiers import clean_text, terminal_safe

MAX_REASON_CHARACTERS = 2000
MAX_PHOTO_PROBLEM_CHARACTERS = 500
LAST_SECOND = datetime.max.replace(tzinfo=UTC).timestamp()


def clean_reason(text: str) -> str:
    """Validate a reason and join it into one line, since a spreadsheet's cell may have several."""
    cleaned = " ".join(unicodedata.normalize("NFC", text).split())
    if len(cleaned) > MAX_REASON_CHARACTERS:
        raise InvalidInputError(f"the reason is longer than {MAX_REASON_CHARACTERS:,} characters")
    if cleaned != terminal_safe(cleaned):
        raise InvalidInputError("the reason holds a control character")
    return cleaned


TEXT_FIELDS: dict[str, Callable[[str], str]] = {
    "name": lambda text: clean_text(text, "name"),
    "reason": clean_reason,
}
"""A person's free-text fields, each with the function that validates it. A field has the same
name in Person, Enrollee, UpdatePersonRequest and the `people` table."""


def checked_expiry(given: Timestamp) -> Timestamp:
    """Truncate to the second. A past date is refused, since a typo would unlist someone."""
    if not 0 <= given.seconds < LAST_SECOND - 86_400:
        raise InvalidInputError("the expiry date is not between 1970 and the year 9999")
    if given.seconds <= time.time():
        passed = datetime.fromtimestamp(given.seconds, UTC)
        raise InvalidInputError(f"the expiry date, {passed:%Y-%m-%d %H:%M:%S} UTC, has passed")
    return Timestamp(seconds=given.seconds)


def clean_photo_problem(text: str) -> str:
    """Make one non-empty line of any text. It may quote a file's name, so nothing is refused."""
    line = terminal_safe(" ".join(text[: 4 * MAX_PHOTO_PROBLEM_CHARACTERS].split()))
    return line[:MAX_PHOTO_PROBLEM_CHARACTERS] or "no photo was given"


def has_left(person: Person) -> bool:
    return person.state in (PERSON_STATE_EXPIRED, PERSON_STATE_UNLISTED)


def departure(person: Person) -> str:
    """How and when they left, such as "expired on 2028-01-31"."""
    cause = "expired" if person.state == PERSON_STATE_EXPIRED else "was taken off their list"
    return f"{cause} on {person.leave_time.ToDatetime():%Y-%m-%d}"


def check_listed(person: Person) -> None:
    if has_left(person):
        raise NotReadyError(f"{person.person_id!r} {departure(person)}; put them back first")
