import pytest

from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, NotReadyError
from stillwatch.registry import paging
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.cameras_pb2 import Camera, PutCameraRequest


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


async def test_made_up_page_terms_are_refused(registry):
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
