import time
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.importing.dates import parse_expiry, parse_time


@pytest.fixture(scope="module", autouse=True)
def in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "text",
    [
        *["2028-01-31", "2028/1/31", "20280131", "31/01/2028", "1/31/2028", "31.01.2028"],
        *["31-Jan-28", "January 31, 2028", "Monday, 31 January 2028", "1/31/28", "2028年1月31日"],
    ],
)
def test_a_bare_date_lasts_through_that_day_in_local_time(text):
    assert parse_expiry(text).isoformat() == "2028-01-31T23:59:59-05:00"
    assert parse_time(text).isoformat() == "2028-01-31T00:00:00-05:00"


@pytest.mark.parametrize(
    "text",
    [
        *["2028-07-01 12:00", "2028-07-01T16:00:00Z", "2028-07-01T18:00+02:00"],
        *["2028-07-01 18:00 UTC+2", "1 July 2028 12pm", "2028-07-01 16:00 UTC"],
    ],
)
def test_a_time_of_day_is_kept_with_its_zone(text):
    assert parse_expiry(text) == parse_time(text) == datetime(2028, 7, 1, 16, tzinfo=UTC)


@pytest.mark.parametrize("text", ["", "Never", "n/a", "9999-12-31", "31.12.9999"])
def test_words_for_never(text):
    assert parse_expiry(text) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2028", "'01/02/2028' is ambiguous; write 2028-01-02 or 2028-02-01"),
        ("1.2.2028 10:00", "ambiguous"),
        ("31/01/28", "write 2028-01-31 or 2031-01-28"),
        ("46783", "format the column as a date"),
        ("March 2028", "not a whole date"),
        ("31 March", "not a whole date"),
        ("2028-02-30", "not a whole date"),
        ("2028-01-31 10:00 CST", "2028-01-31T18:00"),
        ("1900-01-01", "cannot be meant"),
        ("soon", "year-month-day"),
    ],
)
def test_a_date_is_never_guessed(text, message):
    with pytest.raises(InvalidInputError, match=message):
        parse_expiry(text)


@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d-%b-%y"]),
)
def test_a_date_in_any_order_is_read_rightly_or_refused(day, form):
    try:
        read = parse_expiry(day.strftime(form)).date()
    except InvalidInputError as error:
        read = day if str(day) in str(error) else None
    assert read == day
