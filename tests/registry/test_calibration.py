from stillwatch.registry import calibration
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import CalibrationFace, Face


async def add(registry, numbers, camera="", group=""):
    faces = [
        CalibrationFace(face=Face(jpeg=bytes([n])), camera=camera, group=group) for n in numbers
    ]
    await registry.WriteCalibrationFaces(api.WriteCalibrationFacesRequest(faces=faces))


async def stored(registry):
    pages = registry.ReadCalibrationFaces(api.ReadCalibrationFacesRequest())
    return [face async for page in pages for face in page.faces]


async def test_faces_are_kept_once_and_their_groups_lose_their_names(registry, monkeypatch):
    monkeypatch.setattr(calibration, "PAGE_FACES", 2)
    await add(registry, [0, 1, 1], group="Ada Lovelace")
    await add(registry, [1, 2, 3, 4])
    faces = await stored(registry)
    assert [each.face.jpeg[0] for each in faces] == [0, 1, 2, 3, 4]
    assert faces[0].group == faces[1].group != "Ada Lovelace"
    assert len({each.group for each in faces}) == 4


async def test_past_the_limit_the_camera_with_the_most_loses_its_oldest(registry, monkeypatch):
    monkeypatch.setattr(calibration, "MOST_CALIBRATION_FACES", 6)
    await add(registry, [0, 1], "yard")
    await add(registry, range(2, 8), "door")
    assert [each.face.jpeg[0] for each in await stored(registry)] == [0, 1, 4, 5, 6, 7]


async def test_erasing_one_camera_or_all(registry):
    async def erase(**terms):
        return await registry.DeleteCalibrationFaces(api.DeleteCalibrationFacesRequest(**terms))

    for camera in ("", "door", "yard"):
        await add(registry, [0, 1], camera)
    assert (await erase(camera="")).faces == 2
    status = (await registry.ReadStatus(api.ReadStatusRequest())).status
    assert status.calibration_faces == {"door": 2, "yard": 2}
    assert (await erase()).faces == 4
    assert await stored(registry) == []
