"""How soon the console answers with 100,000 people and a million alerts, on both databases.

A call's figure is that of its slowest case over HTTP: each filter alone and a seeded sample of
mixes, on the first page and the second, under keys that are limited to watchlists and keys that are
not. Times are medians by the clock, so the machine has to be otherwise idle.
"""

import itertools
import random
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import cv2
import httpx
import numpy as np
import sqlalchemy as sql

from stillwatch.registry.storage.database import Database
from stillwatch.registry.tables.access import audit
from stillwatch.registry.tables.alerts import alerts
from stillwatch.registry.tables.people import faces, people
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ACTION_ERASED, ACTION_VIEWED, ROLE_OPERATOR
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.internal_pb2 import Face
from stillwatch.vision.face import MAX_CROP
from tests.benchmarks.figures import Figure, median_seconds
from tests.support import filler
from tests.support.browser import ServedSite, chromium, new_page, settled, sign_in
from tests.support.postgres import Postgres
from tools.samples import orl_people

PEOPLE, ALERTS, AUDIT_ENTRIES, CAMERAS = 100_000, 1_000_000, 1_000_000, 1000
MAX_MILLISECONDS = 200
MIXES, SUSPECTS, REPEATS = 300, 8, 5

PAGES = {
    "Alerts": "#/alerts",
    "Alerts, filtered": "#/alerts?show=rejected&camera=gate&watchlist=half",
    "People": "#/people",
    "People, searched": "#/people?search=p09999&watchlist=few",
    "a person": "#/person?id=p000000",
    "Watchlists": "#/watchlists",
    "Enroll": "#/enroll",
    "Cameras": "#/cameras",
    "Try": "#/try",
    "Status": "#/status",
    "Audit log": "#/audit",
}
# Milliseconds from following a link until the page is drawn, and until the faces in view are too.
TURN = """async (hash) => {
  const start = performance.now();
  await new Promise((turned) => {
    addEventListener("hashchange", turned, { once: true });
    location.hash = hash;
  });
  const until = async (waiting) => {
    do await new Promise(requestAnimationFrame);
    while (waiting());
    await new Promise((painted) => setTimeout(painted));
    return performance.now() - start;
  };
  const inView = (face) => face.getBoundingClientRect().top < innerHeight - 30;
  const drawn = await until(() => document.querySelector("[aria-busy=true]"));
  const blank = () => [...document.querySelectorAll(".face:empty, .review:empty")].some(inView);
  return [drawn, await until(blank)];
}"""


def run():
    with Postgres() as postgres:
        return [
            *_figures("SQLite"),
            *_figures("PostgreSQL", database_url=postgres.new_database()),
        ]


def _figures(database, **settings):
    with tempfile.TemporaryDirectory() as home:
        _fill(Settings(home=home, **settings))
        with closing(ServedSite(home, **settings)) as site:
            site.client.apply_cameras(Camera(camera_id=f"door-{n}") for n in range(CAMERAS))
            calls = _slowest_calls(site)
            pages, with_faces, reload = _page_times(site)
    return [
        *(
            Figure(f"{database}: {name}", value, "ms", at_most=MAX_MILLISECONDS)
            for name, value in (calls | pages).items()
        ),
        Figure(f"{database}: in Chromium, the slowest page with its faces", with_faces, "ms"),
        Figure(f"{database}: in Chromium, loading the console afresh", reload, "ms"),
    ]


def _fill(settings):
    """Adds to the filler's site an audit log, and a face for the people on the timed pages."""
    photo = cv2.imread(str(orl_people()["s05"][0]))
    picture = cv2.imencode(".jpg", cv2.resize(photo, (MAX_CROP, MAX_CROP)))[1].tobytes()
    filler.fill(settings, PEOPLE, ALERTS, picture)
    lately = sql.select(alerts.c.key).where(alerts.c.number > ALERTS - 1000)
    face = sql.literal(Face(jpeg=picture).SerializeToString())
    shown = sql.select(people.c.key, sql.literal(0), face).where(
        people.c.key.in_(lately) | ~people.c.person_id.between("p000100", "p099900")
    )
    number = alerts.c.number
    entries = {
        "entry_id": alerts.c.alert_id,
        "time": alerts.c.created,
        "action": sql.case((number % 5000 == 0, ACTION_ERASED), else_=ACTION_VIEWED),
        "actor": sql.case((number % 2 == 1, "day shift"), (number < 99, "left"), else_="night"),
        "person_id": people.c.person_id,
        "method": sql.literal("GetPerson"),
        **dict.fromkeys(("key_id", "details", "failure", "request_id", "address"), sql.literal("")),
    }
    logged = sql.select(*(value.label(name) for name, value in entries.items()))
    logged = logged.select_from(alerts.join(people)).where(number <= AUDIT_ENTRIES).order_by(number)
    with closing(Database.of(settings)) as database:
        with database.engines.writes.begin() as db:
            database.engines.lock(db, lengthy=True)
            db.execute(sql.insert(faces).from_select(["key", "position", "face"], shown))
            db.execute(sql.insert(audit).from_select(list(entries), logged))
        if settings.database_url:
            with database.engines.reads.connect() as db:
                db.exec_driver_sql("VACUUM ANALYZE")


def _slowest_calls(site):
    """For each method: its slowest case's milliseconds."""
    keys = {
        tuple(lists): site.client.create_key("guard", ROLE_OPERATOR, lists).secret
        for lists in filler.LIMITS
        if lists
    }
    with httpx.Client(base_url=f"{site.url}api/v1/", timeout=120, trust_env=False) as http:

        def call(method, lists, request):
            key = keys[tuple(lists)] if lists else site.key
            answer = http.post(method, json=request, headers={"Authorization": f"Bearer {key}"})
            assert answer.is_success, (method, lists, request, answer.text)
            return answer.json()

        def slowest(method, cases):
            tried, cases = [], list(cases)
            for lists, request in cases:
                start = time.perf_counter()
                token = call(method, lists, request).get("next_page_token")
                tried.append((time.perf_counter() - start, lists, request))
                if token and "page_token" not in request:
                    cases.append((lists, request | {"page_token": token}))
            suspects = [case for _, *case in sorted(tried, key=lambda each: -each[0])[:SUSPECTS]]
            times = [median_seconds(partial(call, method, *case), REPEATS) for case in suspects]
            return 1000 * max(times)

        return {method.split("/")[1]: slowest(method, cases) for method, cases in _cases().items()}


def _cases():
    """For each method, pairs of a key's watchlists and a request, as the console sends them."""

    def ago(days):
        return (datetime.now(UTC) - timedelta(days)).isoformat()

    def every_key(request):
        return [(lists, request) for lists in filler.LIMITS]

    times = {"since": [ago(0.1), ago(10), ago(40)], "until": [ago(0.1), ago(10), ago(28.9)]}
    of_alerts = {name: each for name, each in filler.FILTERS.items() if name != "sighting_id"}
    of_people = {"search": ["a", "garcía", "p09999", "nobody"], "watchlist": list(filler.LISTS)}
    of_audit = {
        "actor": ["day shift", "left", "nobody"],
        "action": ["ACTION_VIEWED", "ACTION_ERASED", "ACTION_ENROLLED"],
        "person_id": filler.FILTERS["person_id"],
    }
    newest = [f"a{ALERTS - n}" for n in range(3)]
    return {
        "KeyService/GetCaller": every_key({}),
        "AlertService/ListAlerts": [
            *((lists, {"filter": x, "page_size": 50}) for lists, x in _mixes(of_alerts | times)),
            *every_key({"filter": {"sighting_id": "s300"}, "page_size": 1000}),
        ],
        "AlertService/GetAlert": [([], {"alert_id": newest[0]})],
        "ReviewService/ReviewAlerts": [
            ([], {"alert_ids": newest, "decision": "DECISION_CONFIRMED"})
        ],
        "ReviewService/GetReviewCounts": [
            *every_key({"since": ago(1)}),
            *every_key({"since": ago(1), "live_only": True}),
        ],
        "ReviewService/ListNegatives": [
            ([], {"person_id": each, "page_size": 12}) for each in filler.FILTERS["person_id"]
        ],
        "PeopleService/ListPeople": [(key, x | {"page_size": 25}) for key, x in _mixes(of_people)],
        "PeopleService/GetPerson": [([], {"person_id": "p000000", "include_pictures": True})],
        "PeopleService/ListWatchlists": every_key({}),
        "CameraService/ListCameras": every_key({}),
        "SiteService/GetStatus": every_key({}),
        "ReceiverService/ListReceivers": [([], {})],
        "AuditService/ListAuditEntries": [
            ([], x | {"page_size": 50}) for _, x in _mixes(of_audit | times, [[]])
        ],
    }


def _mixes(choices, limits=filler.LIMITS):
    """Pairs of a key's watchlists and filters. A key is offered only its own lists."""
    single, mixed = [], []
    for lists, *values in itertools.product(limits, *([None, *x] for x in choices.values())):
        given = {name: value for name, value in zip(choices, values, strict=True) if value}
        if not lists or given.get("watchlist", lists[0]) in lists:
            (single if len(given) <= 1 else mixed).append((lists, given))
    return single + random.Random(0).sample(mixed, min(MIXES, len(mixed)))


def _page_times(site):
    """Milliseconds: of each page, of the slowest with its faces, and of a reload.

    Each is the slower of an admin's and that of a guard whose key is limited to four lists.
    """
    guard = site.client.create_key(
        "guard", ROLE_OPERATOR, ["default", "half", "tenth", "few"]
    ).secret
    with chromium() as browser:
        times = [_times_with(new_page(browser), site, key) for key in (site.key, guard)]
    turns, afresh = (np.max(both, axis=0) for both in zip(*times, strict=True))
    drawn = {f"in Chromium, {name}": each for name, (each, _) in zip(PAGES, turns, strict=True)}
    return drawn, max(with_faces for _, with_faces in turns), afresh


def _times_with(page, site, key):
    """Each page's two times from TURN, and a reload's."""

    def reload():
        page.reload()
        page.locator(".sighting").first.wait_for()

    with closing(sign_in(page, site, key, name="nowhere")):
        rounds = [[page.evaluate(TURN, each) for each in PAGES.values()] for _ in range(REPEATS)]
        page.goto(site.address("alerts"))
        settled(page)
        afresh = 1000 * median_seconds(reload, REPEATS)
    assert not page.errors, page.errors
    return np.median(rounds, axis=0), afresh
