"""A site full of made-up people and alerts, written straight to its database, to time queries on.

The people have no faces or models, and only a few alerts have a picture. The values are as uneven
as a real site's, with the cases that are hard for a query: see FILTERS and LIMITS.
"""

import time
from contextlib import closing

import sqlalchemy as sql

from stillwatch.registry import site, tables
from stillwatch.registry.storage.database import Database, migrate
from stillwatch.registry.tables.alerts import alert_pictures, alerts, close_matches, negatives
from stillwatch.registry.tables.people import memberships, people, watchlists
from stillwatch.validation.identifiers import person_key

DAYS = 29
"""The alerts are spread evenly over these, so none has expired."""

LISTS = {
    "default": lambda n: n % 10 != 9,
    "half": lambda n: n % 2 == 1,
    "tenth": lambda n: n % 10 == 9,
    "hundredth": lambda n: n % 100 == 7,
    "few": lambda n: n in (3, 5, 19),
    # Many people, none of whom was ever seen.
    "unseen": lambda n: n % 5 == 4 and n % 10 != 9,
    "empty": lambda n: False,
}
LIMITS = [[], *([name] for name in LISTS), ["half", "tenth", "few"]]
"""Watchlists to limit keys to."""

FILTERS = {
    # The first has a twentieth of all alerts, and the last has none.
    "person_id": ["p000000", "p000003", "p000004"],
    # The gate has a third of all alerts, the vault sees only the list "tenth", and the attic saw
    # a few people at the very start.
    "camera": ["gate", "door-7", "vault", "attic", "nowhere"],
    "watchlist": list(LISTS),
    # Most are confirmed. The newest wait, and so do a few old ones.
    "decision": ["DECISION_UNSPECIFIED", "DECISION_CONFIRMED", "DECISION_REJECTED"],
    "sighting_id": ["s300", "none"],
}

_FIRST = ("Ada", "Bruno", "Chen", "Dalia", "Émile", "Farah", "Goran", "Hana", "Ivo", "Jun", "Kofi")
_LAST = ("Abara", "Berg", "Costa", "Dubois", "Eze", "Fischer", "García", "Horvat", "Ito", "Jensen")


def fill(settings, person_count=100_000, alert_count=1_000_000, picture=b""):
    """Fill a new site that is not running. People are p000000 and up, and alerts a1 and up."""
    with closing(Database.of(settings)) as database:
        engines = database.engines
        migrate(engines)
        with engines.writes.begin() as db:
            engines.lock(db, lengthy=True)
            site.create(db, settings.recognizer, "{}")
            _add_people(db, person_count)
            for index in alerts.indexes:
                index.drop(db)
            _add_alerts(db, person_count, alert_count)
            for index in alerts.indexes:
                index.create(db)
            _add_details(db, alert_count, picture)
            site.count_up(db, tables.site.site.c.alert_number, alert_count)
        if settings.database_url:
            # As the server does by itself within a minute. SQLite does nothing of the kind.
            with engines.reads.connect() as db:
                db.exec_driver_sql("VACUUM ANALYZE")


def _add_people(db, count):
    ids, now = [f"p{n:06}" for n in range(count)], time.time()
    keys = list(map(person_key, ids))
    names = [f"{_FIRST[n % len(_FIRST)]} {_LAST[n // 11 % len(_LAST)]}" for n in range(count)]
    rows = [
        {"key": key, "person_id": id_, "name": name, "search_text": f"{id_}\n{name}".casefold()}
        for key, id_, name in zip(keys, ids, names, strict=True)
    ]
    db.execute(sql.insert(people).values(created=now, updated=now), rows)
    db.execute(sql.insert(watchlists), [{"watchlist_id": x} for x in LISTS if x != "default"])
    listed = [(key, name) for name, has in LISTS.items() for n, key in enumerate(keys) if has(n)]
    db.execute(sql.insert(memberships), [{"key": k, "watchlist_id": name} for k, name in listed])


def _add_alerts(db, person_count, count):
    """The database makes the rows itself, many times faster than they could be sent."""
    counter = sql.select(sql.cast(1, sql.BigInteger).label("n")).cte(recursive=True)
    counter = counter.union_all(sql.select(counter.c.n + 1).where(counter.c.n < count))
    n = counter.c.n
    # Three alerts in a row make a sighting.
    sighting = n // 3
    drawn = sighting * 7919 % person_count
    who = sql.case((sighting % 20 == 1, 0), (drawn % 10 == 4, drawn + 1), else_=drawn)
    person_id = "p" + sql.func.substr(sql.cast(who + 1_000_000, sql.Text), 2, type_=sql.Text)
    camera = sql.case(
        (n <= 12, "attic"),
        ((who % 10 == 9) & (n % 2 == 0), "vault"),
        (n % 3 == 0, "gate"),
        else_="door-" + sql.cast(n % 47, sql.Text),
    )
    waits = (n > count * 0.98) | (n % 9973 == 0)
    decision = sql.case((waits, 0), (sighting % 23 == 0, 2), else_=1)
    step = DAYS * 86_400 / count
    created = time.time() - DAYS * 86_400 + sql.cast(n, sql.Double) * step
    columns = {
        "number": n,
        "alert_id": "a" + sql.cast(n, sql.Text),
        "sighting_id": "s" + sql.cast(sighting, sql.Text),
        "key": people.c.key,
        "decision": decision,
        "reviewer": sql.case((waits, ""), else_="night shift"),
        "reviewed": sql.case((waits, 0), else_=created),
        **dict.fromkeys(("camera", "place"), camera),
        **dict.fromkeys(("created", "seen", "first_seen", "last_seen"), created),
        **dict.fromkeys(("frame", "seconds", "x", "y", "width", "height"), n % 400),
        "source": sql.literal("rtsp://camera.example/stream"),
        "score": sql.literal(0.6),
        "stranger_rate": sql.literal(1e-4),
    }
    rows = sql.select(*(value.label(name) for name, value in columns.items()))
    rows = rows.select_from(counter.join(people, people.c.person_id == person_id)).order_by(n)
    db.execute(sql.insert(alerts).from_select(list(columns), rows))


def _add_details(db, count, picture):
    """Close matches, negatives, and the pictures of those and of the newest alerts."""
    number, kept = alerts.c.number, alerts.c.decision == 2
    close = sql.select(number, sql.literal(person_key("p000001")), sql.literal(0.5), sql.literal(0))
    db.execute(
        sql.insert(close_matches).from_select(close_matches.c, close.where(number % 50 == 0))
    )
    rejected = sql.select(number, alerts.c.key, sql.literal(0), number % 4, alerts.c.created)
    db.execute(sql.insert(negatives).from_select(negatives.c, rejected.where(kept)))
    newest = number > count - 1000
    shown = sql.case((newest, sql.literal(picture)), else_=sql.literal(b""))
    pictures = sql.select(number, shown).where(kept | newest)
    db.execute(sql.insert(alert_pictures).from_select(["number", "picture"], pictures))
