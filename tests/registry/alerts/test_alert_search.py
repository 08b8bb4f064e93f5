import random
from collections import Counter
from contextlib import closing

import pytest
import sqlalchemy as sql

from stillwatch.errors import InvalidInputError
from stillwatch.registry.alerts import alert_search
from stillwatch.registry.alerts.alert_search import AlertSearch
from stillwatch.registry.storage.database import Database
from stillwatch.registry.tables.alerts import alerts
from stillwatch.registry.tables.people import memberships
from tests.support.filler import LIMITS, fill


@pytest.fixture
def db(settings):
    fill(settings, person_count=100, alert_count=600)
    with closing(Database.of(settings)) as database, database.engines.writes.begin() as db:
        # Many then share an instant, and their order in time is not that of their numbers.
        db.execute(sql.update(alerts).values(created=alerts.c.number * 37 % 211))
        yield db


def test_every_way_of_searching_finds_what_reading_all_alerts_does(db, monkeypatch):
    everything = db.execute(sql.select(alerts)).all()
    everything.sort(key=lambda row: (row.created, row.number), reverse=True)
    listed, draw, found_some = set(db.execute(sql.select(memberships))), random.Random(0), 0
    for _ in range(150):
        monkeypatch.setattr(alert_search, "MAX_SCANNED", draw.choice([2, 20, 2000]))
        like = draw.choice(everything)._mapping
        chances = {"key": 0.15, "sighting_id": 0.1, "camera": 0.3, "decision": 0.4}
        values = {name: like[name] for name, chance in chances.items() if draw.random() < chance}
        lists, since, until = draw.choice(LIMITS), draw.choice([-1, 50]), draw.choice([150, 999])
        expected = [
            row
            for row in everything
            if all(row._mapping[name] == value for name, value in values.items())
            and (not lists or any((row.key, name) in listed for name in lists))
            and since <= row.created < until
        ]
        search, size = AlertSearch(values, lists, since, until), draw.choice([7, 40])
        numbers, token = search.page(db, size, "")
        while token:
            more, token = search.page(db, size, token)
            assert more
            numbers += more
        assert numbers == [row.number for row in expected], search
        assert Counter(search.counts(db)) == Counter(row.decision for row in expected), search
        found_some += len(expected) > size
    assert found_some > 25


@pytest.mark.parametrize("token", ["5", "x@1.0", "5@nan", "5@1e999", "-1@1.0", "9" * 30 + "@1.0"])
def test_a_page_token_from_nowhere_is_refused(token):
    with pytest.raises(InvalidInputError, match="token"):
        AlertSearch({}, []).page(None, 1, token)
