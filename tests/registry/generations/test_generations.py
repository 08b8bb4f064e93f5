import pytest

from stillwatch.errors import OutdatedError
from stillwatch.registry.cluster import leases
from stillwatch.registry.generations import generations
from stillwatch.registry.recovery.backups import back_up
from stillwatch.registry.recovery.restoring import restore
from stillwatch.v1 import records_pb2
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Array, CalibrationFace, Face
from stillwatch.v1.people_pb2 import RemovePersonRequest, UpdatePersonRequest
from tests.support.stores import add_faces, run, stored_faces


async def models_of(registry, generation):
    page = await registry.ReadChanges(
        records_pb2.ReadChangesRequest(generation=generation, shards=1)
    )
    return dict(zip(page.person_ids, page.models, strict=True))


async def claim(registry, holder):
    return await registry.LeaseGeneration(api.LeaseGenerationRequest(lease={"holder": holder}))


async def test_a_generation_takes_over_only_once_everyone_has_a_model(registry, monkeypatch):
    monkeypatch.setattr(generations, "PEOPLE_PER_STEP", 2)
    await registry.enroll("a", "b", "c", "d", "e")
    lease = await registry.begin()
    unfitted = await registry.advance(lease, await registry.advance(lease))
    assert await models_of(registry, 2) == {"a": b"refitted", "b": b"refitted"}

    # One that is done and one that is being fitted get a new face, and others change or leave.
    await registry.enroll("a", "c", "new")
    await registry.UpdatePerson(UpdatePersonRequest(person_id="b", name="Bea"))
    await registry.RemovePerson(RemovePersonRequest(person_id="d"))
    while unfitted:
        assert (await registry.snapshot()).generation == 1
        faces = {each.person.person_id: b"%d" % len(each.faces) for each in unfitted}
        unfitted = await registry.advance(lease, unfitted, faces.get)

    assert (await registry.snapshot()).generation == 2
    expected = {"a": b"2", "b": b"refitted", "c": b"2", "e": b"1", "new": b"1"}
    assert await models_of(registry, 2) == expected
    with pytest.raises(OutdatedError):
        await models_of(registry, 1)


async def test_steps_in_progress_are_not_handed_out_again_and_hold_back_the_switch(
    registry, monkeypatch
):
    async def advance(fitted, in_progress):
        request = api.AdvanceGenerationRequest(lease=lease, in_progress_revision=in_progress)
        for each in fitted:
            request.fitted.add(person=each.person, revision=each.revision, model=b"refitted")
        return (await registry.AdvanceGeneration(request)).unfitted

    monkeypatch.setattr(generations, "PEOPLE_PER_STEP", 1)
    await registry.enroll("a", "b")
    lease = await registry.begin()
    (a,) = await advance([], 0)
    (b,) = await advance([], a.revision)
    assert not await advance([a], b.revision)
    assert (await registry.snapshot()).generation == 1
    # A fusion that takes over starts at the step that was never stored.
    assert await advance([], 0) == [b]
    assert not await advance([b], 0)
    assert await models_of(registry, 2) == {"a": b"refitted", "b": b"refitted"}
    assert (await registry.snapshot()).generation == 2


async def test_a_step_that_is_sent_twice_counts_once(registry, monkeypatch):
    monkeypatch.setattr(generations, "PEOPLE_PER_STEP", 1)
    await registry.enroll("a", "b")
    lease = await registry.begin()
    first = await registry.advance(lease)
    assert await registry.advance(lease, first) == await registry.advance(lease, first)


async def test_a_lease_keeps_others_out_until_it_lapses(registry, replica, monkeypatch):
    assert not (await claim(registry, "early")).HasField("generation")
    lease = await registry.begin("first")
    array = Array(dtype="|u1", shape=[1], data=b"\0")
    await registry.WriteArray(api.WriteArrayRequest(lease=lease, name="basis", array=array))
    assert not (await registry.ReadLayout(api.ReadLayoutRequest())).layout.next_generation
    await registry.WriteArray(api.WriteArrayRequest(lease=lease, calibration_faces=9))
    assert (await registry.ReadLayout(api.ReadLayoutRequest())).layout.next_generation == 2
    assert not (await claim(replica, "second")).HasField("generation")

    monkeypatch.setitem(leases.SECONDS, "rebuild", -1)
    await registry.LeaseGeneration(api.LeaseGenerationRequest(lease=lease))
    resumed = await claim(replica, "second")
    assert (resumed.generation.number, resumed.calibrated) == (2, True)
    assert (
        await replica.ReadArray(api.ReadArrayRequest(generation=2, name="basis"))
    ).array == array
    with pytest.raises(OutdatedError, match="taken over"):
        await registry.advance(lease)


async def test_an_unfinished_generation_is_kept_only_while_it_is_still_what_is_wanted(registry):
    async def begin(options="{}"):
        request = api.BeginGenerationRequest(recognizer="deep", options=options)
        return (await registry.BeginGeneration(request)).generation.number

    assert [await begin(), await begin(), await begin('{"other": 1}'), await begin()] == [
        2,
        2,
        3,
        4,
    ]
    faces = [CalibrationFace(face=Face(jpeg=b"new"))]
    await registry.WriteCalibrationFaces(api.WriteCalibrationFacesRequest(faces=faces))
    assert await begin() == 5
    with pytest.raises(OutdatedError):
        await registry.GetGeneration(api.GetGenerationRequest(generation=4))


async def test_a_failed_build_is_shown_and_not_taken_up_again(registry, monkeypatch):
    monkeypatch.setitem(leases.SECONDS, "rebuild", -1)
    failure = {"code": "INVALID_ARGUMENT", "message": "too few faces"}
    lease = await registry.begin()
    await registry.LeaseGeneration(api.LeaseGenerationRequest(lease=lease, failure=failure))
    status = (await registry.ReadStatus(api.ReadStatusRequest())).status
    assert (status.active.number, status.building.failure.message) == (1, "too few faces")
    assert not (await claim(registry, "second")).HasField("generation")
    assert (await registry.begin()).generation == 3


async def begin_erasing(registry):
    request = api.BeginGenerationRequest(recognizer="deep", options="{}", erase_marked=True)
    await registry.BeginGeneration(request)
    number = (await claim(registry, "builder")).generation.number
    return api.Lease(generation=number, holder="builder")


async def mark(registry, camera):
    request = api.DeleteCalibrationFacesRequest(camera=camera, mark_only=True)
    return (await registry.DeleteCalibrationFaces(request)).faces


async def faces_held(registry):
    return (await registry.ReadStatus(api.ReadStatusRequest())).status.calibration_faces


async def test_marked_and_unused_faces_go_only_when_the_generation_takes_over(registry, tmp_path):
    await add_faces(registry, [0, 1, 2], "door")
    await run(back_up, registry.settings, tmp_path / "before", False)
    assert await mark(registry, "door") == 3
    await add_faces(registry, [2, 3, 4], "door")
    lease = await begin_erasing(registry)
    read = await stored_faces(registry)
    assert [each.face.jpeg[0] for each in read] == [2, 3, 4]
    await registry.WriteArray(api.WriteArrayRequest(lease=lease, unused_faces=[read[-1].number]))
    assert await faces_held(registry) == {"door": 5}
    await registry.advance(lease)
    assert await faces_held(registry) == {"door": 2}

    # A restore keeps the new faces, and does not bring back the old.
    await run(back_up, registry.settings, tmp_path / "after", False)
    for backup, left_out in (("after", 0), ("before", 3)):
        restored = await run(restore, registry.settings, tmp_path / backup, True)
        assert restored.calibration_faces_left_out == left_out


@pytest.mark.parametrize("erasing", [False, True])
async def test_a_later_rebuild_does_not_carry_out_a_failed_erasure(registry, erasing):
    await add_faces(registry, [0, 1], "door")
    await add_faces(registry, [2], "yard")
    await mark(registry, "door")
    failure = {"code": "FAILED_PRECONDITION", "message": "refused"}
    lease = await begin_erasing(registry)
    await registry.LeaseGeneration(api.LeaseGenerationRequest(lease=lease, failure=failure))
    if erasing:
        await mark(registry, "yard")
    await registry.advance(await (begin_erasing(registry) if erasing else registry.begin()))
    assert await faces_held(registry) == ({"door": 2} if erasing else {"door": 2, "yard": 1})
