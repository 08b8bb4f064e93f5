"""Cameras from the API to their alerts, with a recording on a web server standing for a stream."""

import asyncio
from collections import Counter
from dataclasses import replace

import pytest
from prometheus_client import REGISTRY

from stillwatch.errors import InvalidInputError
from stillwatch.extractor import leasing
from stillwatch.extractor.camera import LiveCamera
from stillwatch.recognizers.eigenfaces.recognizer import Eigenfaces
from stillwatch.v1 import cameras_pb2 as api
from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest
from tests.support.rtsp import record, web_server
from tests.support.scenes import scene


@pytest.fixture(scope="module")
def stream(orl, tmp_path_factory):
    """For two seconds, s05 is on the left and s06 on the right."""
    folder = tmp_path_factory.mktemp("streams")
    pictures = (
        scene((480, 240), (orl["s05"][2], 80, 30 + step, 50), (orl["s06"][2], 80, 300 + step, 50))
        for step in range(20)
    )
    record(folder / "door.mp4", pictures, 10)
    with web_server(folder) as address:
        yield folder, address


@pytest.fixture
def serving(site, monkeypatch):
    monkeypatch.setattr(leasing, "HEARTBEAT_SECONDS", 0.2)
    return site.running(site.services["extractor"].background_tasks[0]())


async def test_each_camera_keeps_to_its_lists_and_region_and_reconnects(site, serving, stream):
    address = stream[1].replace("//", "//admin:hunter2@")
    for name, settings in {
        "lists": {"watchlists": ["vip"]},
        "left": {"region": api.Region(width=0.5, height=1)},
        "gone": {"address": f"{address}/gone.mp4"},
    }.items():
        camera = api.Camera(**{"camera_id": name, "address": f"{address}/door.mp4", **settings})
        assert site.client.put_camera(camera).status.state == api.CAMERA_STATE_WAITING
    async with serving:
        await site.until(lambda: all(c.status.tracks >= 2 for c in site.client.cameras()[1:]))
        await site.until(lambda: all(c.status.reconnects >= 2 for c in site.client.cameras()))
        gone, left, _ = site.client.cameras()
        assert REGISTRY.get_sample_value("stillwatch_camera_up", {"camera": "gone"}) == 0
        assert REGISTRY.get_sample_value("stillwatch_camera_frames_total", {"camera": "left"}) >= 40
    assert gone.status.state == api.CAMERA_STATE_FAILING
    assert "404" in gone.status.problem
    assert (left.status.width, left.status.height, left.status.usable_share) == (480, 240, 1)
    alerts = list(site.client.alerts())
    assert sorted((a.camera, a.person_id) for a in alerts) == [("left", "s05"), ("lists", "s06")]
    assert "hunter2" not in str([gone, left, alerts])
    assert site.client.camera("left").status.state == api.CAMERA_STATE_WAITING


async def test_a_running_camera_takes_up_a_new_generations_sampling_rule(
    site, serving, stream, orl, monkeypatch
):
    rules, new_scanner = [], LiveCamera._new_scanner

    def noted(camera):
        rules.append(camera._context.sampling)
        return new_scanner(camera)

    def switch():
        strangers = [path for person in list(orl)[6:] for path in orl[person][:2]]
        requests = (AddCalibrationPhotosRequest(photo=path.read_bytes()) for path in strangers)
        list(site.client.add_calibration_photos(requests))
        list(site.client.rebuild("eigenfaces"))

    monkeypatch.setattr(LiveCamera, "_new_scanner", noted)
    site.client.put_camera(api.Camera(camera_id="door", address=f"{stream[1]}/door.mp4"))
    async with serving:
        await site.until(site.alerted)
        await asyncio.to_thread(switch)
        await site.until(lambda: rules[-1] == replace(Eigenfaces.sampling, live=True))
        tracks = site.client.camera("door").status.tracks
        await site.until(lambda: site.client.camera("door").status.tracks >= tracks + 4)
        status = site.client.camera("door").status
    assert (status.lost_faces, status.usable_share) == (0, 1)


def test_a_trial_says_what_a_stream_shows_and_cannot_be_led_to_a_local_file(site, stream):
    folder, address = stream
    found = site.client.test_camera(api.Camera(address=f"{address}/door.mp4", rotation=180), 1)
    assert (found.codec, found.width, found.height) == ("h264", 480, 240)
    found = site.client.test_camera(api.Camera(address=f"{address}/door.mp4"), 1)
    assert (found.tracks, found.face_width) == (2, pytest.approx(80, abs=15))

    local = folder / "door.mp4"
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile://{local}\n#EXT-X-ENDLIST\n"
    (folder / "list.m3u8").write_text(playlist)
    (folder / "list.ffconcat").write_text(f"ffconcat version 1.0\nfile 'file:{local}'\n")
    for leading in ("list.m3u8", "list.ffconcat", f"moved{local}"):
        with pytest.raises(InvalidInputError, match="cannot be opened"):
            site.client.test_camera(api.Camera(address=f"{address}/{leading}"), 1)
    for direct in (str(local), f"file://{local}"):
        with pytest.raises(InvalidInputError, match="starts with rtsp"):
            site.client.test_camera(api.Camera(address=direct), 1)


async def test_a_busy_camera_polls_only_its_heartbeat_and_finds_someone_newly_enrolled(
    site, serving, stream, orl
):
    site.client.remove_person("s06")
    site.client.put_camera(api.Camera(camera_id="door", address=f"{stream[1]}/door.mp4"))
    async with serving:
        await site.until(site.alerted)
        site.client.enroll("new", orl["s06"][0])
        await site.until(lambda: "new" in site.alerted())
        settled = len(site.calls)
        await site.until(lambda: site.calls[settled:].count("MatchTracks") >= 10)
        since = set(site.calls[settled:])
    work = {"MatchTracks", "Encode", "Score", "RecordVisits", "CountPassersBy"}
    assert since - work == {"RenewLeases"}
    assert (site.calls.count("WatchCameraQueries"), site.calls.count("PrepareQuery")) == (1, 0)


async def test_an_idle_camera_polls_only_its_heartbeat(site, serving, stream):
    folder, address = stream
    record(folder / "empty.mp4", [scene((480, 240))] * 20, 10)
    site.client.put_camera(api.Camera(camera_id="yard", address=f"{address}/empty.mp4"))
    async with serving:
        await site.until(lambda: site.client.camera("yard").status.frames >= 40)
        calls = Counter(site.calls)
    assert calls.pop("RenewLeases") > 2
    assert calls == {"WatchCameraQueries": 1, "GetGeneration": 1}
