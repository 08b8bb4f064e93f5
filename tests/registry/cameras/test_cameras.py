import math

import pytest

from stillwatch.errors import AlreadyExistsError, InvalidInputError, NotFoundError, NotReadyError
from stillwatch.v1 import cameras_pb2 as api
from stillwatch.v1.leases_pb2 import RenewLeasesRequest
from stillwatch.v1.people_pb2 import CreateWatchlistRequest, DeleteWatchlistRequest

ADDRESS = "rtsp://admin:hunter2@door:554/live?token=hunter2"


async def put(registry, fields=(), only_new=False, **settings):
    camera = api.Camera(**{"camera_id": "door", **settings})
    request = api.PutCameraRequest(camera=camera, update_mask={"paths": fields}, only_new=only_new)
    return (await registry.PutCamera(request)).camera


async def listed(registry):
    return list((await registry.ListCameras(api.ListCamerasRequest())).cameras)


async def stored_addresses(registry):
    leases = await registry.RenewLeases(RenewLeasesRequest(extractor="a"))
    return [camera.address for camera in leases.cameras]


async def test_no_reply_holds_the_password_and_putting_one_back_keeps_it(registry):
    added = await put(registry, address=ADDRESS)
    got = await registry.GetCamera(api.GetCameraRequest(camera_id="door"))
    assert added.source == got.camera.source == "rtsp://door:554"
    assert "hunter2" not in str([added, got, await listed(registry)])
    await registry.PutCamera(api.PutCameraRequest(camera=got.camera))
    assert await stored_addresses(registry) == [ADDRESS]


async def test_a_mask_changes_only_what_it_names(registry):
    region = api.Region(x=0.1, y=0.2, width=0.9, height=0.7)
    await put(registry, address=ADDRESS, watchlists=["default"], region=region, rotation=90)
    camera = await put(registry, ["smallest_face", "rotation"], smallest_face=40, address="")
    assert (camera.rotation, camera.smallest_face, camera.region) == (0, 40, region)
    assert camera.watchlists == ["default"]
    assert await stored_addresses(registry) == [ADDRESS]
    camera = await put(registry, ["region", "watchlists", "address"], address="")
    assert (camera.HasField("region"), camera.watchlists, camera.source) == (False, [], "")
    with pytest.raises(AlreadyExistsError):
        await put(registry, only_new=True)


async def test_bad_settings_are_refused_by_name(registry):
    for settings, cause in [
        ({"address": "file:///clip.mp4"}, "starts with rtsp"),
        ({"camera_id": ADDRESS}, "cannot be an address"),
        ({"camera_id": " "}, "empty"),
        ({"rotation": 45}, "rotation"),
        ({"smallest_face": -1}, "smallest face"),
        ({"false_alarm_rate": 0.9}, "false-alarm rate"),
        ({"region": api.Region(x=100, y=100, width=640, height=480)}, "shares"),
        ({"region": api.Region(width=math.nan, height=1)}, "shares"),
        ({"region": api.Region()}, "shares"),
        ({"fields": ["status"]}, "not one of"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            await put(registry, **settings)
    with pytest.raises(NotFoundError, match="watchlist 'staf'"):
        await put(registry, watchlists=["staf"])
    assert not await listed(registry)


async def test_a_watchlist_that_a_camera_searches_cannot_be_deleted(registry):
    await registry.CreateWatchlist(CreateWatchlistRequest(watchlist_id="staff"))
    await put(registry, watchlists=["staff"])
    with pytest.raises(NotReadyError, match="door"):
        await registry.DeleteWatchlist(DeleteWatchlistRequest(watchlist_id="staff"))
    await registry.RemoveCamera(api.RemoveCameraRequest(camera_id="door"))
    await registry.DeleteWatchlist(DeleteWatchlistRequest(watchlist_id="staff"))


async def test_applying_is_whole_or_nothing_and_says_what_changed(registry):
    async def apply(*cameras, **options):
        done = await registry.ApplyCameras(api.ApplyCamerasRequest(cameras=cameras, **options))
        return list(map(list, (done.added, done.changed, done.unchanged, done.removed)))

    a, b, c, d = (api.Camera(camera_id=name, address=ADDRESS) for name in "abcd")
    assert await apply(c, b, a) == [["c", "b", "a"], [], [], []]
    before, b.rotation = await listed(registry), 180
    assert [camera.camera_id for camera in before] == ["a", "b", "c"]
    with pytest.raises(InvalidInputError, match="camera 'e': the rotation"):
        await apply(b, d, api.Camera(camera_id="e", rotation=1))
    with pytest.raises(InvalidInputError, match="twice"):
        await apply(b, b)
    assert await apply(a, b, d, prune=True, dry_run=True) == [["d"], ["b"], ["a"], ["c"]]
    assert await listed(registry) == before
    assert await apply(a, b, d, prune=True) == [["d"], ["b"], ["a"], ["c"]]
    assert await apply(a, b) == [[], [], ["a", "b"], []]
    assert [camera.camera_id for camera in await listed(registry)] == ["a", "b", "d"]
