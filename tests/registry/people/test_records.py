import asyncio
import random

import pytest

from stillwatch.errors import OutdatedError
from stillwatch.registry.people import records
from stillwatch.v1 import records_pb2 as api
from stillwatch.v1.people_pb2 import RemovePersonRequest, UpdatePersonRequest
from stillwatch.validation.identifiers import person_key


class Follower:
    """What a shard would hold."""

    def __init__(self, shard=0, shards=1):
        self.request = api.ReadChangesRequest(generation=1, shard=shard, shards=shards)
        self.people = {}

    async def read_page(self, registry):
        page = await registry.ReadChanges(self.request)
        for key in page.removed_keys:
            self.people.pop(key, None)
        self.people |= zip(map(person_key, page.person_ids), page.watchlists, strict=True)
        assert page.models == [each.encode() for each in page.person_ids]
        self.request.after_revision = page.revision
        return page.more


async def test_a_write_over_someone_elses_is_refused_whole(registry):
    await registry.enroll("ada", "bob")
    stale = (await registry.ReadRecords(api.ReadRecordsRequest(person_ids=["ada", "bob"]))).records
    await registry.UpdatePerson(UpdatePersonRequest(person_id="bob", name="Bob"))
    stale[0].person.name = "changed"
    before = await registry.snapshot()
    with pytest.raises(OutdatedError, match="same person"):
        await registry.WriteRecords(api.WriteRecordsRequest(generation=1, records=stale))
    with pytest.raises(OutdatedError, match="generation"):
        await registry.WriteRecords(api.WriteRecordsRequest(generation=2, records=stale[:1]))
    assert await registry.snapshot() == before
    assert await registry.ids(search="changed") == []


async def test_a_late_write_does_not_bring_back_an_erased_person(registry):
    await registry.enroll("ada")
    stale = (await registry.ReadRecords(api.ReadRecordsRequest(person_ids=["ada"]))).records
    await registry.RemovePerson(RemovePersonRequest(person_id="ada"))
    with pytest.raises(OutdatedError):
        await registry.WriteRecords(api.WriteRecordsRequest(generation=1, records=stale))
    (again,) = (await registry.enroll("ada")).people
    assert again.face_count == 1


async def test_shards_that_page_through_changes_end_up_with_everyone_once(registry, monkeypatch):
    monkeypatch.setattr(records, "MAX_PAGE_PEOPLE", 2)
    chance, truth = random.Random(0), {}
    followers = [Follower(shard, 3) for shard in range(3)]
    for step in range(60):
        person_id = f"p{chance.randrange(20)}"
        if person_key(person_id) in truth and chance.random() < 0.4:
            await registry.RemovePerson(RemovePersonRequest(person_id=person_id))
            del truth[person_key(person_id)]
        else:
            await registry.enroll(person_id, watchlists=[f"list{step}"])
            truth[person_key(person_id)] = f"list{step}"
        if chance.random() < 0.3:
            await chance.choice(followers).read_page(registry)
    for shard, follower in enumerate(followers):
        while await follower.read_page(registry):
            pass
        assert follower.people == {key: lists for key, lists in truth.items() if key % 3 == shard}
        assert follower.request.after_revision == (await registry.snapshot()).revision == 60


async def test_replicas_number_their_changes_in_commit_order(registry, replica):
    async def enroll(through, prefix):
        return [(await through.enroll(f"{prefix}{n}")).snapshot.revision for n in range(20)]

    follower = Follower()
    writing = asyncio.gather(enroll(registry, "a"), enroll(replica, "b"))
    while not writing.done():
        await follower.read_page(replica)
    await follower.read_page(registry)
    assert sorted(revision for each in await writing for revision in each) == list(range(1, 41))
    assert len(follower.people) == 40


async def test_of_two_replicas_that_create_one_person_only_one_succeeds(registry, replica):
    record = api.Record(person={"person_id": "ada", "watchlists": ["default"]}, faces=[{}])
    request = api.WriteRecordsRequest(generation=1, records=[record])
    writes = (each.WriteRecords(request) for each in (registry, replica))
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert {type(each) for each in results} == {api.WriteRecordsResponse, OutdatedError}
