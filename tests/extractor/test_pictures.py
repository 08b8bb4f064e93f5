from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from stillwatch.bus.callers import caller
from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.v1.access_pb2 import Caller
from stillwatch.v1.cameras_pb2 import Camera, GetCameraPictureRequest, Region
from stillwatch.v1.cameras_pb2_grpc import CameraServiceStub
from stillwatch.vision.face import Box
from tests.support.detail import detail
from tests.support.rtsp import CameraServer, record, web_server
from tests.support.scenes import scene
from tests.support.sites import embedded, run_command, variables

PLACES = {"s05": 30, "s06": 260, "s12": 500}


@pytest.fixture(scope="module")
def door(orl, tmp_path_factory):
    """A camera that lies on its side, and sees s05, s06 and a stranger."""
    folder = tmp_path_factory.mktemp("door")
    image = scene((640, 240), *((orl[person][1], 70, x, 60) for person, x in PLACES.items()))
    clip = record(folder / "door.mp4", [np.ascontiguousarray(np.rot90(image))] * 10, 5, 1)

    def sharp(jpeg):
        """Whose faces can be made out."""
        picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert picture.shape == image.shape
        faces = {person: Box(x + 24, 100, 46, 54) for person, x in PLACES.items()}
        kept = {who: detail(picture, box) / detail(image, box) for who, box in faces.items()}
        assert not any(0.3 < share < 0.8 for share in kept.values()), kept
        return [person for person, share in kept.items() if share >= 0.8]

    with web_server(folder) as address:
        camera = Camera(camera_id="door", address=f"{address}/door.mp4", rotation=90)
        camera.region.CopyFrom(Region(width=0.3, height=1))
        yield SimpleNamespace(camera=camera, sharp=sharp, clip=clip)


async def test_only_people_in_the_keys_scope_are_shown_and_nobody_if_matching_fails(site, door):
    async def picture():
        request = GetCameraPictureRequest(camera_id="door")
        taken = await CameraServiceStub(site.bus.channel()).GetCameraPicture(request)
        assert taken.faces_shown == len(door.sharp(taken.picture))
        return door.sharp(taken.picture), taken.problem

    site.client.put_camera(door.camera)
    assert await picture() == (["s05", "s06"], "")
    site.down = ["classifier"]
    shown, problem = await picture()
    assert (shown, "unavailable" in problem) == ([], True)
    site.down = []
    caller.set(Caller(watchlists=["vip"]))
    assert await picture() == (["s06"], "")
    site.client.put_camera(Camera(camera_id="door", watchlists=["default"]), fields=["watchlists"])
    with pytest.raises(NotFoundError):
        await picture()
    caller.set(Caller())
    assert await picture() == (["s05"], "")
    assert site.alerted() == []

    site.client.put_camera(
        Camera(camera_id="door", address=f"{door.camera.address}?a=hunter2/x".replace(".mp4", ""))
    )
    with pytest.raises(InvalidInputError) as refusal:
        await picture()
    assert "hunter2" not in str(refusal.value)


def test_the_command_saves_the_picture_and_the_audit_log_has_it(door, orl, tmp_path):
    with embedded(tmp_path) as client:
        client.enroll("s06", orl["s06"][0])
        client.put_camera(door.camera)
    out = tmp_path / "door.jpg"
    (result,) = run_command(
        variables(tmp_path), "cameras", "picture", "door", out, "--json"
    ).objects
    assert (result["faces_shown"], door.sharp(out.read_bytes())) == (1, ["s06"])
    assert out.stat().st_mode & 0o077 == 0
    entries = run_command(variables(tmp_path), "audit", "--json").objects
    (entry,) = [each for each in entries if each["method"] == "GetCameraPicture"]
    assert (entry["action"], entry["details"]) == ("ACTION_VIEWED", "camera_id=door")


@pytest.mark.system
def test_a_stream_that_is_joined_between_keyframes_gives_a_whole_picture(door, orl, tmp_path):
    with closing(CameraServer()) as server, embedded(tmp_path) as client:
        client.enroll("s05", orl["s05"][0])
        address = server.play("door", door.clip).address
        client.put_camera(Camera(camera_id="door", address=address, rotation=90))
        for _ in range(3):
            assert door.sharp(client.camera_picture("door").picture) == ["s05"]
