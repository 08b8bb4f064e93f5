import time
from io import BytesIO
from zipfile import ZipFile

import pytest

from stillwatch.bus.callers import caller
from stillwatch.errors import (
    AlreadyExistsError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    NotReadyError,
)
from stillwatch.registry import paging
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.access_pb2 import ROLE_OPERATOR, Caller
from stillwatch.v1.cameras_pb2 import Camera, PutCameraRequest
from stillwatch.v1.records_pb2 import ReadChangesRequest
from stillwatch.v1.registry_pb2 import ReadStatusRequest


async def test_a_person_comes_back_as_enrolled(registry):
    await registry.enroll("Zoë/李", name="Zoë O'Brien", watchlists=["vip", "staff"])
    asked = api.GetPersonRequest(person_id="Zoe\u0308/李", include_pictures=True)
    found = await registry.GetPerson(asked)
    assert (found.person.name, found.person.face_count) == ("Zoë O'Brien", 1)
    assert found.person.watchlists == ["staff", "vip"]
    assert found.pictures == ["face of Zoë/李".encode()]
    with pytest.raises(NotFoundError, match="zoë"):
        await registry.GetPerson(api.GetPersonRequest(person_id="zoë/李"))


async def test_an_update_changes_only_what_it_names(registry):
    (before,) = (await registry.enroll("ada", name="Ada", watchlists=["staff"])).people
    moved = await registry.UpdatePerson(api.UpdatePersonRequest(person_id="ada", watchlists=["a"]))
    assert (moved.person.name, moved.person.watchlists) == ("Ada", ["a"])
    after = (await registry.UpdatePerson(api.UpdatePersonRequest(person_id="ada", name=""))).person
    assert (after.name, after.watchlists, after.create_time) == ("", ["a"], before.create_time)
    assert after.update_time.ToMicroseconds() > before.update_time.ToMicroseconds()


async def test_searching_ignores_case_and_takes_wildcards_literally(registry):
    await registry.enroll("a", name="Jürgen STRAßE")
    await registry.enroll("100%", "b_c", "bxc", "back\\slash", watchlists=["odd"])
    assert await registry.ids(search="JÜRGEN strasse") == ["a"]
    assert await registry.ids(search="%") == ["100%"]
    assert await registry.ids(search="b_") == ["b_c"]
    assert await registry.ids(search="\\") == ["back\\slash"]
    assert await registry.ids(watchlist="default") == ["a"]
    assert await registry.ids(person_ids=["bxc", "nobody"]) == ["bxc"]
    with pytest.raises(NotFoundError, match="od"):
        await registry.ids(watchlist="od")


async def test_pages_skip_and_repeat_nobody_while_people_come_and_go(registry):
    everyone = [f"p{number:02}" for number in range(10)]
    await registry.enroll(*everyone)
    request, seen = api.ListPeopleRequest(page_size=3), []
    while True:
        page = await registry.ListPeople(request)
        seen += [person.person_id for person in page.people]
        if not page.next_page_token:
            break
        request.page_token = page.next_page_token
        await registry.RemovePerson(api.RemovePersonRequest(person_id=seen[-1]))
        await registry.enroll(f"a{len(seen)}")
    assert seen == everyone


async def test_made_up_page_sizes_and_tokens_are_refused(registry):
    for token in ("!", "/w==", paging.text_token("\0")):
        with pytest.raises(InvalidInputError, match="page token"):
            await registry.ids(page_token=token)
    with pytest.raises(InvalidInputError, match="negative"):
        await registry.ids(page_size=-1)


async def test_watchlists_count_their_people_and_outlive_them(registry):
    await registry.CreateWatchlist(api.CreateWatchlistRequest(watchlist_id="empty"))
    await registry.enroll("ada", "bob", watchlists=["staff"])
    lists = (await registry.ListWatchlists(api.ListWatchlistsRequest())).watchlists
    counts = [(each.watchlist_id, each.person_count) for each in lists]
    assert counts == [("default", 0), ("empty", 0), ("staff", 2)]
    with pytest.raises(AlreadyExistsError):
        await registry.CreateWatchlist(api.CreateWatchlistRequest(watchlist_id="staff"))
    deletion = api.DeleteWatchlistRequest(watchlist_id="staff")
    with pytest.raises(NotReadyError, match=r"\(2\)"):
        await registry.DeleteWatchlist(deletion)
    for person_id in ("ada", "bob"):
        await registry.RemovePerson(api.RemovePersonRequest(person_id=person_id))
    await registry.DeleteWatchlist(deletion)
    with pytest.raises(NotFoundError):
        await registry.DeleteWatchlist(deletion)


async def test_a_watchlist_that_a_camera_searches_stays(registry):
    await registry.CreateWatchlist(api.CreateWatchlistRequest(watchlist_id="staff"))
    await registry.PutCamera(
        PutCameraRequest(camera=Camera(camera_id="door", watchlists=["staff"]))
    )
    with pytest.raises(NotReadyError, match="door"):
        await registry.DeleteWatchlist(api.DeleteWatchlistRequest(watchlist_id="staff"))


async def test_a_reason_and_an_expiry_date_are_set_kept_and_cleared(registry):
    async def update(**terms):
        request = api.UpdatePersonRequest(person_id="ada", **terms)
        person = (await registry.UpdatePerson(request)).person
        return person.reason, person.expire_time.seconds

    await registry.enroll("ada")
    later = int(time.time()) + 60
    assert await update(reason="Ban\n no. 7", expire_time={"seconds": later}) == (
        "Ban no. 7",
        later,
    )
    for cause, terms in {
        "has passed": {"expire_time": {"seconds": 0}},
        "9999": {"expire_time": {"seconds": 2**62}},
        "not both": {"expire_time": {"seconds": later}, "never_expires": True},
        "longer": {"reason": "x" * 2001},
    }.items():
        with pytest.raises(InvalidInputError, match=cause):
            await update(**terms)
    assert await update(name="Ada") == ("Ban no. 7", later)
    assert await update(reason="", never_expires=True) == ("", 0)


async def test_leaving_a_list_erases_only_whoever_is_on_no_other(registry):
    async def leave(watchlist):
        request = api.RemovePersonRequest(person_id="ada", watchlist=watchlist)
        return (await registry.RemovePerson(request)).erased

    await registry.enroll("ada", watchlists=["a", "b"])
    assert not await leave("a")
    with pytest.raises(NotFoundError, match="not on"):
        await leave("a")
    assert await leave("b")
    assert await registry.ids() == []


@pytest.fixture
async def limited(registry):
    """Once it is called, the test goes on as a key that is limited to `own`."""
    await registry.enroll("mine", watchlists=["own"])
    await registry.enroll("both", watchlists=["own", "secret"])
    await registry.enroll("theirs", watchlists=["secret"])
    return lambda: caller.set(Caller(role=ROLE_OPERATOR, watchlists=["own"]))


async def test_to_a_limited_key_only_its_own_people_and_lists_exist(registry, limited):
    limited()
    found = (await registry.ListPeople(api.ListPeopleRequest())).people
    assert {each.person_id: each.watchlists for each in found} == {"both": ["own"], "mine": ["own"]}
    assert await registry.ids(person_ids=["theirs"]) == await registry.ids(search="their") == []
    (shown,) = (await registry.ListWatchlists(api.ListWatchlistsRequest())).watchlists
    assert (shown.watchlist_id, shown.person_count) == ("own", 2)
    assert (await registry.ReadStatus(ReadStatusRequest())).status.people == 2
    for call in (
        lambda: registry.GetPerson(api.GetPersonRequest(person_id="theirs")),
        lambda: registry.UpdatePerson(api.UpdatePersonRequest(person_id="theirs", name="x")),
        lambda: registry.RemovePerson(api.RemovePersonRequest(person_id="theirs")),
        lambda: anext(registry.ExportPerson(api.ExportPersonRequest(person_id="theirs"))),
        lambda: registry.ids(watchlist="secret"),
    ):
        with pytest.raises(NotFoundError):
            await call()
    # A shard may catch up during this key's search, and goes on to serve everyone's.
    page = await registry.ReadChanges(ReadChangesRequest(generation=1, shards=1))
    assert [sorted(each.split()) for each in page.watchlists] == [
        ["own"],
        ["own", "secret"],
        ["secret"],
    ]


async def test_a_limited_key_changes_only_people_who_are_its_alone(registry, limited):
    limited()
    before = await registry.snapshot()
    for call in (
        lambda: registry.UpdatePerson(api.UpdatePersonRequest(person_id="both", name="x")),
        lambda: registry.UpdatePerson(api.UpdatePersonRequest(person_id="mine", watchlists=["x"])),
        lambda: registry.RemovePerson(api.RemovePersonRequest(person_id="both")),
        lambda: registry.enroll("both", watchlists=["own"]),
        lambda: registry.enroll("theirs", watchlists=["own"]),
        lambda: registry.enroll("new"),
    ):
        with pytest.raises(ForbiddenError) as refusal:
            await call()
        assert "secret" not in str(refusal.value)
    assert await registry.snapshot() == before
    await registry.enroll("mine", "new", watchlists=["own"])
    await registry.RemovePerson(api.RemovePersonRequest(person_id="mine"))
    assert await registry.ids() == ["both", "new"]


async def test_an_export_as_a_zip_archive_holds_the_same_files(registry):
    async def export(**options):
        request = api.ExportPersonRequest(person_id="ada", **options)
        return [each async for each in registry.ExportPerson(request)]

    await registry.enroll("ada", model=lambda person_id: bytes(8))
    await registry.visit("ada", 1)
    pieces = await export(as_zip=True)
    assert {each.path for each in pieces} == {"export.zip"}
    with ZipFile(BytesIO(b"".join(each.content for each in pieces))) as archive:
        files = [(name, archive.read(name)) for name in archive.namelist()]
    assert files == [(each.path, each.content) for each in await export()]
