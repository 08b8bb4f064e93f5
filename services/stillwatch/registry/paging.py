"""Keyset pagination: a token names the last item sent, so no item is skipped or repeated."""

import base64
import re

from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_PAGE_SIZE
from stillwatch.validation.identifiers import clean_text

DEFAULT_PAGE_SIZE = 100


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidInputError("the page size is negative")
    return min(asked or DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE)


def text_token(last: str) -> str:
    return base64.urlsafe_b64encode(last.encode()).decode()


def token_text(token: str) -> str:
    try:
        return clean_text(base64.b64decode(token, b"-_", validate=True).decode(), "page token")
    except ValueError, InvalidInputError:
        raise InvalidInputError("the page token did not come from this service") from None


def token_number(token: str) -> int:
    if not (token.isascii() and token.isdigit() and len(token) <= 18):
        raise InvalidInputError("the page token or cursor did not come from this service")
    return int(token)


def position_token(time: float, number: int) -> str:
    """The token for rows that are ordered by time, and then by number."""
    return f"{number}@{time!r}"


def token_position(token: str) -> tuple[float, int]:
    number, _, time = token.partition("@")
    if not re.fullmatch(r"-?[0-9]{1,12}\.[0-9]{1,20}", time):
        raise InvalidInputError("the page token did not come from this service")
    return float(time), token_number(number)
