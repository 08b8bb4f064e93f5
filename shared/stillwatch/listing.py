"""Why a person is listed, and until when."""

import time
import unicodedata
from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp

from stillwatch.errors import InvalidInputError
from stillwatch.identifiers import shown_name

MOST_REASON_CHARACTERS = 2000
LAST_SECOND = datetime.max.replace(tzinfo=UTC).timestamp()


def clean_reason(text: str) -> str:
    """On one line, though a spreadsheet's cell may have several."""
    cleaned = " ".join(unicodedata.normalize("NFC", text).split())
    if len(cleaned) > MOST_REASON_CHARACTERS:
        raise InvalidInputError(f"the reason is longer than {MOST_REASON_CHARACTERS:,} characters")
    if cleaned != shown_name(cleaned):
        raise InvalidInputError("the reason holds a control character")
    return cleaned


def checked_expiry(given: Timestamp) -> Timestamp:
    """To the second. A date that has passed is refused, since a slip in it would erase someone."""
    if not 0 <= given.seconds < LAST_SECOND - 86_400:
        raise InvalidInputError("the expiry date is not between 1970 and the year 9999")
    if given.seconds <= time.time():
        passed = datetime.fromtimestamp(given.seconds, UTC)
        raise InvalidInputError(f"the expiry date, {passed:%Y-%m-%d %H:%M:%S} UTC, has passed")
    return Timestamp(seconds=given.seconds)
