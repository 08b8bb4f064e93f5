import asyncio
from contextlib import suppress
from itertools import takewhile

import pytest

from stillwatch.bus.callers import Credentials, credentials
from stillwatch.errors import ForbiddenError, NotFoundError, NotReadyError, StillwatchError
from stillwatch.gateway.auditing import entry_for
from stillwatch.gateway.guard import Guard
from stillwatch.registry.access.audit import Audit
from stillwatch.runtime.assembly import assembled
from stillwatch.settings import Settings
from stillwatch.v1.access_pb2 import ACTION_CHANGED, ACTION_ERASED, Action
from stillwatch.v1.audit_pb2 import ListAuditEntriesRequest
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.enrollment_pb2 import Enrollee, EnrollRequest, RemoveFaceRequest
from stillwatch.v1.people_pb2 import (
    CreateWatchlistRequest,
    ListPeopleRequest,
    ListWatchlistsRequest,
    MovePeopleRequest,
)
from stillwatch.v1.types_pb2 import Scope


@pytest.fixture
def logged(keyed):
    """Gives what has been logged since the test began, oldest first."""
    newest = next(keyed.admin.audit())

    def since():
        entries = takewhile(lambda each: each != newest, keyed.admin.audit())
        return [each for each in entries if each.method != "ListAuditEntries"][::-1]

    return since


def summary(entry):
    did = entry.failure or Action.Name(entry.action).removeprefix("ACTION_").lower()
    return " ".join(filter(None, [entry.actor, did, entry.person_id, entry.details]))


def test_it_says_who_did_what(keyed, logged, orl):
    operator = keyed.operator
    operator.enroll("zoe\u0308", orl["s08"][0], name="Secret Name", watchlists=["night shift"])
    operator.identify(orl["s08"][1], Scope(camera="door"))
    keyed.reader.person("zoë", include_pictures=True)
    operator.update_person("zoë", name="Other Name")
    list(keyed.reader.people(search="Other Name"))
    with pytest.raises(ForbiddenError):
        keyed.reader.remove_person("zoë")
    operator.remove_person("zoë")
    with pytest.raises(NotFoundError):
        operator.remove_person("zoë")
    entries = logged()
    assert [*map(summary, entries)] == [
        'operator enrolled zoë watchlists="night shift"',
        "operator searched camera=door",
        "reader viewed zoë include_pictures",
        "operator changed zoë name",
        "reader viewed",
        "reader PERMISSION_DENIED zoë",
        "operator erased zoë",
        "operator erased zoë",
        "operator NOT_FOUND zoë",
    ]
    assert all("127.0.0.1" in each.address and each.key_id and each.request_id for each in entries)
    only = ListAuditEntriesRequest(actor="operator", action=ACTION_ERASED, person_id="zoë")
    assert list(keyed.admin.audit(only)) == entries[:-4:-1]


def test_a_move_and_a_removed_face_are_logged_with_what_they_name():
    move = MovePeopleRequest(from_watchlist="a", to_watchlist="b", person_ids=["ada"])
    credentials.set(Credentials())
    entry = entry_for("MovePeople", ACTION_CHANGED, move)
    assert entry.details == "from_watchlist=a to_watchlist=b person_ids=ada"
    entry = entry_for("RemoveFace", ACTION_ERASED, RemoveFaceRequest(person_id="ada", face_id="f"))
    assert (entry.person_id, entry.details) == ("ada", "face_id=f")


def test_each_item_of_a_bulk_call_has_its_entry(keyed, logged, orl):
    photos = {"a": orl["s12"][0].read_bytes(), "b": b"no photo", "c": orl["s16"][0].read_bytes()}
    requests = (EnrollRequest(person=Enrollee(person_id=k), photo=v) for k, v in photos.items())
    list(keyed.operator.enroll_many(requests))
    expected = [*(f"operator enrolled {each}" for each in photos), "operator INVALID_ARGUMENT b"]
    assert sorted(map(summary, logged())) == sorted(expected)


def test_no_password_gets_in_whatever_field_it_is_put_in(keyed, logged):
    address = "rtsp://user:hunter2@camera.invalid/"
    for camera in (Camera(camera_id=address), Camera(camera_id="x\ny", address=address)):
        with suppress(StillwatchError):
            keyed.admin.put_camera(camera)
    entries = logged()
    assert len(entries) == 4
    assert not [each for each in entries if "hunter2" in str(each) or "\n" in each.details]


async def test_without_its_entry_nothing_is_changed_or_shown(tmp_path, monkeypatch):
    async def refuse(self, request):
        await asyncio.sleep(0.05)
        raise NotReadyError("the log cannot be written")

    monkeypatch.setattr(Audit, "AppendAudit", refuse)
    settings = Settings(home=tmp_path)
    async with assembled(["registry"], settings) as (bus, services):
        await bus.serve(services["registry"].on_bus)
        guard = Guard(bus, settings)
        people = next(each for each in services["registry"].on_bus if "People" in each.name)
        call = {each.descriptor.name: guard.around(each).handler for each in people.methods}
        credentials.set(Credentials())
        with pytest.raises(NotReadyError, match="log"):
            await call["CreateWatchlist"](CreateWatchlistRequest(watchlist_id="unlogged"))
        with pytest.raises(NotReadyError, match="log"):
            await call["ListPeople"](ListPeopleRequest())
        assert "unlogged" not in str(await call["ListWatchlists"](ListWatchlistsRequest()))
