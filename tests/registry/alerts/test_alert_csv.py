import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import NotFoundError
from stillwatch.registry.alerts import alert_csv, alerts
from stillwatch.v1.alerts_pb2 import DECISION_REJECTED, Alert, ExportAlertsRequest, Review


def read(text):
    return list(csv.DictReader(io.StringIO(text.encode().decode("utf-8-sig"), newline="")))


def written(text):
    alert = Alert(name=text, score=-0.25, review=Review(note=text))
    return alert_csv.HEADING + alert_csv.rows([alert])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(1)", "\tx", "\rx", " =1", "\uff1d1"])
def test_text_that_a_spreadsheet_would_work_out_stays_text(text):
    (row,) = read(written(text))
    assert (row["name"], row["note"], row["score"]) == ("'" + text, "'" + text, "-0.25")


@pytest.mark.parametrize("text", ['Zoë "Z", <b>李</b>', "two\nlines; a-b = c", "it's"])
def test_other_text_is_unchanged(text):
    assert read(written(text))[0]["note"] == text


@given(st.text('=+-@\t\r\n;," a', max_size=12), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_the_reader_expects(text, separator):
    for row in csv.reader(io.StringIO(written(text), newline=""), delimiter=separator):
        assert not [c for c in row if c.lstrip()[:1] in set("=+-@") and c != "-0.25"]
    assert read(written(text))[0]["note"].replace("'", "") == text


async def test_an_export_holds_every_page_of_the_filter(registry, monkeypatch):
    async def exported(**only):
        pieces = registry.ExportAlerts(ExportAlertsRequest(filter=only))
        return read("".join([piece.csv async for piece in pieces]))

    monkeypatch.setattr(alerts, "MAX_PAGE_SIZE", 2)
    await registry.enroll("ada", name="=Ada")
    assert await exported() == []
    made = [await registry.visit("ada", 100 * n) for n in range(5)]
    await registry.review(DECISION_REJECTED, made[1], note="too\ntall")
    assert [row["alert_id"] for row in await exported()] == [each.alert_id for each in made[::-1]]
    (row,) = await exported(decision=DECISION_REJECTED)
    assert (row["name"], row["decision"], row["note"]) == ("'=Ada", "rejected", "too\ntall")
    with pytest.raises(NotFoundError):
        await exported(watchlist="misspelled")
