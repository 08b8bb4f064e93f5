"""Dates as people type them and spreadsheets save them."""

import re
import unicodedata
from datetime import datetime, timedelta, timezone
from functools import lru_cache

from dateutil import parser

from stillwatch.errors import InvalidInputError

NO_EXPIRY = ("", "-", "never", "none", "null", "n/a")
LAST_YEAR = 9999
"""Personnel systems write 9999-12-31 for "never"."""

# These defaults differ in every field. Parsing with both shows which fields a text leaves out.
DAY_START, DAY_END = datetime(2000, 1, 1), datetime(2004, 3, 3, 23, 59, 59)


def parse_expiry(text: str) -> datetime | None:
    """An expiry time, or None for never. A bare date lasts through that day, in local time."""
    if text.strip().casefold() in NO_EXPIRY:
        return None
    time = _parse(text, "the expiry date", DAY_END)
    return None if time.year == LAST_YEAR else _with_zone(time, text)


def parse_time(text: str, *, end_of_day: bool = False) -> datetime:
    """A moment, in local time unless it names an offset. A bare date means that day's start."""
    return _with_zone(_parse(text, "the time", DAY_END if end_of_day else DAY_START), text)


class _ThisCentury(parser.parserinfo):
    """Left alone, dateutil reads 12/31/99 as 1999."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if year >= 100 or century_specified else 2000 + year


def _parse(text: str, what: str, default_time: datetime) -> datetime:
    """Parse a date that can be read in only one way. `default_time` fills in the time of day."""
    plain = unicodedata.normalize("NFKC", text).strip()
    plain = re.sub(r"\s*[年月년월]\s*", "-", re.sub(r"[日일]", " ", plain))
    # dateutil reads UTC+2 as POSIX does, as two hours behind.
    plain = re.sub(r"(?i)(UTC|GMT)(?=[+-])", "", plain)
    advice = "write it as year-month-day, such as 2028-01-31 or 2028-01-31T18:00+01:00"
    if re.fullmatch(r"\d{1,7}([.,]\d+)?", plain):
        raise InvalidInputError(
            f"{what} {text!r} is a number; format the column as a date, or {advice}"
        )
    readings = _interpretations(plain, DAY_START), _interpretations(plain, DAY_END)
    days = sorted({time.date() for time in readings[0]})
    if not days or days != sorted({time.date() for time in readings[1]}):
        raise InvalidInputError(f"{what} {text!r} is not a whole date that exists; {advice}")
    if len(days) > 1:
        raise InvalidInputError(
            f"{what} {text!r} is ambiguous; write {' or '.join(map(str, days))} (year-month-day)"
        )
    early, late = readings[0][0], readings[1][0]
    return early if early.hour == late.hour else datetime.combine(early, default_time.time())


@lru_cache(4096)
def _interpretations(text: str, default: datetime) -> list[datetime]:
    """The text parsed under each order of day, month and year that someone may have meant."""
    orders = [(False, False), (True, False), (False, True)]
    if re.match(r"\d{4}", text):
        orders = [(False, True)]
    elif re.search(r"(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", text):
        orders = [(True, False)]
    found = []
    for day_first, year_first in orders:
        try:
            info = _ThisCentury(day_first, year_first)
            found.append(parser.parse(text, info, default=default, tzinfos=_zone))
        except ValueError, OverflowError:
            continue
    return found


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:
        raise ValueError("abbreviations such as CST stand for several zones")
    return None if offset is None else timezone(timedelta(seconds=offset))


def _with_zone(time: datetime, text: str) -> datetime:
    if not 1970 < time.year < LAST_YEAR:
        raise InvalidInputError(f"{text!r} is in the year {time.year}, which cannot be meant")
    return time if time.tzinfo else time.astimezone()
