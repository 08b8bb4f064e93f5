from stillwatch.registry.generations import calibration
from stillwatch.v1 import registry_pb2 as api
from tests.support.stores import add_faces, stored_faces


async def test_faces_are_kept_once_and_their_groups_lose_their_names(registry, monkeypatch):
    monkeypatch.setattr(calibration, "PAGE_FACES", 2)
    await add_faces(registry, [0, 1, 1], group="Ada Lovelace")
    await add_faces(registry, [1, 2, 3, 4])
    faces = await stored_faces(registry)
    assert [each.face.jpeg[0] for each in faces] == [0, 1, 2, 3, 4]
    assert faces[0].group == faces[1].group != "Ada Lovelace"
    assert len({each.group for each in faces}) == 4


async def test_past_the_limit_the_camera_with_the_most_loses_its_oldest(registry, monkeypatch):
    monkeypatch.setattr(calibration, "MAX_CALIBRATION_FACES", 6)
    await add_faces(registry, [0, 1], "yard")
    await add_faces(registry, range(2, 8), "door")
    assert [each.face.jpeg[0] for each in await stored_faces(registry)] == [0, 1, 4, 5, 6, 7]


async def test_erasing_one_camera_or_all(registry):
    async def erase(**terms):
        return await registry.DeleteCalibrationFaces(api.DeleteCalibrationFacesRequest(**terms))

    for camera in ("", "door", "yard"):
        await add_faces(registry, [0, 1], camera)
    assert (await erase(camera="")).faces == 2
    status = (await registry.ReadStatus(api.ReadStatusRequest())).status
    assert status.calibration_faces == {"door": 2, "yard": 2}
    assert (await erase()).faces == 4
    assert await stored_faces(registry) == []
