from contextlib import closing

import pytest
import sqlalchemy as sql
from alembic import command, config
from hypothesis import given, strategies

from stillwatch.errors import (
    AlreadyExistsError,
    InvalidInputError,
    NotFoundError,
    NotReadyError,
    OutdatedError,
)
from stillwatch.registry.access import keys
from stillwatch.registry.people import lists
from stillwatch.registry.storage.database import Database, migrate
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.access_pb2 import ROLE_OPERATOR
from stillwatch.v1.admission_pb2 import ReadKeysRequest
from stillwatch.v1.alerts_pb2 import AlertFilter, WatchAlertsRequest
from stillwatch.v1.cameras_pb2 import Camera, GetCameraRequest, PutCameraRequest
from stillwatch.v1.keys_pb2 import CreateKeyRequest, ListKeysRequest
from stillwatch.v1.receivers_pb2 import AddReceiverRequest, ListReceiversRequest
from stillwatch.v1.records_pb2 import ReadChangesRequest
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.validation.identifiers import folded

WIDE = "\uff42\uff41\uff52\uff52\uff45\uff44"
"""The word "barred" in full-width letters."""


@pytest.fixture(autouse=True)
def no_waiting_for_gateways(monkeypatch):
    for module in (keys, lists):
        monkeypatch.setattr(module, "KEY_CACHE_SECONDS", 0)


async def counts(registry):
    found = (await registry.ListWatchlists(api.ListWatchlistsRequest())).watchlists
    return {each.watchlist_id: each.person_count for each in found if each.person_count}


async def name_everywhere(registry, name):
    await registry.PutCamera(PutCameraRequest(camera=Camera(camera_id="door", watchlists=[name])))
    await registry.CreateKey(CreateKeyRequest(holder="h", role=ROLE_OPERATOR, watchlists=[name]))
    hook = AddReceiverRequest(receiver_id="r", address="http://127.0.0.1:21000/", watchlists=[name])
    await registry.AddReceiver(hook)


async def named_everywhere(registry):
    """The lists as named by the camera, the key, its cached copy, the receiver and the shards."""
    holders = [
        (await registry.GetCamera(GetCameraRequest(camera_id="door"))).camera,
        *(await registry.ListKeys(ListKeysRequest())).keys,
        *(await registry.ReadKeys(ReadKeysRequest())).callers.values(),
        *(await registry.ListReceivers(ListReceiversRequest())).receivers,
    ]
    page = await registry.ReadChanges(ReadChangesRequest(generation=1, shards=1))
    return {*(name for each in holders for name in each.watchlists), *page.watchlists}


async def rename(registry, old, new):
    request = api.RenameWatchlistRequest(watchlist_id=old, new_watchlist_id=new)
    return (await registry.RenameWatchlist(request)).watchlist


@given(strategies.text())
def test_folding_a_name_again_or_in_another_case_changes_nothing(name):
    assert folded(folded(name)) == folded(name.casefold()) == folded(name)


async def test_names_that_differ_in_case_or_width_are_one_list(registry):
    await registry.enroll("ada", watchlists=["barred", "Barred"])
    await registry.enroll("bob", watchlists=["BARRED", WIDE])
    assert await counts(registry) == {"barred": 2}
    await name_everywhere(registry, "BARRED")
    assert await named_everywhere(registry) == {"barred"}
    terms = PrepareQueryRequest(scope={"watchlists": [WIDE]})
    assert (await registry.PrepareQuery(terms)).query.scope.watchlists == ["barred"]
    alert = await registry.visit("bob", 100)
    assert await registry.alerts(filter=AlertFilter(watchlist="BARRED")) == [alert]
    with pytest.raises(AlreadyExistsError, match="'barred'"):
        await registry.CreateWatchlist(api.CreateWatchlistRequest(watchlist_id=WIDE))


async def test_everything_follows_a_list_that_is_renamed(registry):
    await registry.enroll("ada", "bob", watchlists=["barred"])
    await name_everywhere(registry, "barred")
    before = (await registry.snapshot()).revision
    for name in ("Barred", "banned"):
        assert (await rename(registry, "BARRED", name)).person_count == 2
        assert await named_everywhere(registry) == {name}
    changes = ReadChangesRequest(generation=1, shards=1, after_revision=before)
    assert (await registry.ReadChanges(changes)).watchlists == ["banned", "banned"]
    with pytest.raises(NotFoundError):
        await registry.ids(watchlist="barred")
    with pytest.raises(AlreadyExistsError):
        await rename(registry, "banned", "DEFAULT")


async def test_a_watcher_or_a_match_of_a_renamed_list_is_told_and_does_not_go_quiet(registry):
    await registry.enroll("ada", watchlists=["barred"])
    watching = registry.WatchAlerts(WatchAlertsRequest(filter={"watchlist": "barred"}))
    await anext(watching)
    await rename(registry, "barred", "banned")
    with pytest.raises(OutdatedError, match="renamed"):
        await registry.visit("ada", 100, watchlists=["barred"])
    await registry.visit("ada", 100, watchlists=["banned"])
    with pytest.raises(OutdatedError, match="renamed"):
        await anext(watching)


async def test_people_move_all_or_none(registry):
    async def move(*ids, target="b", **terms):
        request = api.MovePeopleRequest(
            from_watchlist="A", to_watchlist=target, person_ids=ids, **terms
        )
        return (await registry.MovePeople(request)).moved

    await registry.enroll("ada", "bob", "gone", watchlists=["a"])
    await registry.enroll("eve", watchlists=["a", "b"])
    await registry.UnlistPerson(api.UnlistPersonRequest(person_id="gone"))
    for error, call in (
        (NotFoundError, move("ada", "nobody")),
        (NotFoundError, move("ada", target="misspelled")),
        (InvalidInputError, move()),
        (InvalidInputError, move("ada", target="a")),
    ):
        with pytest.raises(error):
            await call
    assert await counts(registry) == {"a": 3, "b": 1}
    assert (await move("ada", "bob", "eve"), await move("ada")) == (3, 0)
    deletion = api.DeleteWatchlistRequest(watchlist_id="a")
    with pytest.raises(NotReadyError, match="can still be put back"):
        await registry.DeleteWatchlist(deletion)
    assert await move(everyone=True) == 1
    await registry.DeleteWatchlist(deletion)
    assert await counts(registry) == {"b": 3}


def test_the_migration_merges_twin_lists_and_loses_no_membership(settings):
    def insert(table, **values):
        """Any other column gets an empty value."""
        empty = {each.name: each.type.python_type() for each in old.tables[table].columns}
        db.execute(sql.insert(old.tables[table]).values(empty | values))

    def stored(table, *columns):
        return sorted(map(tuple, db.execute(sql.select(*old.tables[table].c[columns]))))

    members = {1: ["barred"], 2: ["barred", "BARRED"], 3: [WIDE, "vip"], 4: ["barred"]}
    with closing(Database.of(settings)) as database:
        with database.engines.writes.begin() as db:
            options = config.Config(attributes={"connection": db})
            options.set_main_option("script_location", "stillwatch.registry:migrations")
            command.upgrade(options, "0001")
            (old := sql.MetaData()).reflect(db)
            for name in ("barred", "BARRED", WIDE, "vip"):
                insert("watchlists", watchlist_id=name)
            for key, names in members.items():
                insert("people", key=key, person_id=str(key))
                for name in names:
                    insert("memberships", key=key, watchlist_id=name)
            insert("cameras", camera_id="door")
            for name in ("BARRED", WIDE):
                insert("camera_watchlists", camera_id="door", watchlist_id=name)
            insert("keys", watchlists="BARRED\nbarred\ndeleted")
            insert("receivers", watchlists=WIDE)
        migrate(database.engines)
        with database.engines.reads.begin() as db:
            assert stored("watchlists", "watchlist_id") == [("barred",), ("vip",)]
            assert stored("memberships", "watchlist_id", "key") == [
                *(("barred", key) for key in members),
                ("vip", 3),
            ]
            assert stored("camera_watchlists", "watchlist_id") == [("barred",)]
            assert stored("keys", "watchlists") == [("barred\ndeleted",)]
            assert stored("receivers", "watchlists") == [("barred",)]
