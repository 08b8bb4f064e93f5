"""A real server under a memory cap refuses what is damaged or past a limit, and goes on."""

import random
import resource
import struct
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import grpc
import numpy as np
import PIL.Image
import psutil
import pytest

from stillwatch import limits
from stillwatch.client import Client
from stillwatch.errors import InvalidInputError, TooLargeError, UnavailableError
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.recognition_pb2 import ScreenHeader, ScreenRequest
from stillwatch.v1.recognition_pb2_grpc import RecognitionServiceStub
from stillwatch.vision.face import resize
from stillwatch.vision.media.photo import decode_photo
from tests.support.messages import public_methods, random_request
from tests.support.photos import KINDS, damaged, declaring, saved
from tests.support.scenes import scene
from tests.support.sites import screened, variables
from tests.support.videos import BOMBS, encoded, with_frames_of
from tools.processes import STILLWATCH, Process

MEMORY_CAP = 2 * 2**30
"""A gigapixel takes 3 GB."""


@contextmanager
def capped_server(home, orl):
    settings = variables(home, grpc_port=0, http_port=0, requests_per_second=10**6)
    # Each thread's stack and heap count toward the cap, so it would depend on the machine's cores.
    process = Process([STILLWATCH, "serve"], settings | {"MALLOC_ARENA_MAX": "4"})
    try:
        resource.prlimit(process.popen.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        address = process.ready()["grpc"]
        with Client(address) as client, grpc.insecure_channel(address) as channel:
            client.enroll("s05", orl["s05"][0])
            yield SimpleNamespace(
                client=client,
                channel=channel,
                process=psutil.Process(process.popen.pid),
                log=process.lines,
            )
    finally:
        process.stop()


@pytest.fixture(scope="module")
def running(tmp_path_factory, orl):
    with capped_server(tmp_path_factory.mktemp("home"), orl) as server:
        yield server


@pytest.fixture
def server(running, orl):
    running.log.clear()
    yield running
    assert running.client.compare(*orl["s05"][:2]).HasField("match")
    assert [line for line in running.log if "Traceback" in line] == []


@contextmanager
def promptly(server):
    """By the server's CPU time, which other work on the machine does not stretch."""
    before = sum(server.process.cpu_times()[:2])
    yield
    assert sum(server.process.cpu_times()[:2]) - before < 1


def peak_megabytes(server):
    """Since the last call."""
    files = Path(f"/proc/{server.process.pid}")
    peak = int((files / "status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    (files / "clear_refs").write_text("5")
    return peak


def screen_bytes(server, data, folder):
    (folder / "video").write_bytes(data)
    return screened(server.client, folder / "video")


@pytest.mark.parametrize("kind", KINDS)
def test_a_photo_that_declares_a_gigapixel(server, kind):
    for side in (15_000, 40_000):
        with promptly(server), pytest.raises(TooLargeError, match="210 megapixels"):
            server.client.identify(declaring(kind, side, side))


@pytest.mark.parametrize(("container", "codec"), BOMBS)
def test_a_video_frame_that_declares_a_gigapixel(server, container, codec, tmp_path):
    for side in (16_000, 40_000):
        with promptly(server), pytest.raises((TooLargeError, InvalidInputError)):
            screen_bytes(server, with_frames_of(side, container, codec), tmp_path)


def test_too_many_bytes(server, tmp_path):
    with promptly(server), pytest.raises(TooLargeError, match="64 MiB"):
        server.client.identify(bytes(limits.MAX_PHOTO_BYTES + 1))
    with (tmp_path / "long.mp4").open("wb") as file:
        file.truncate(limits.MAX_VIDEO_BYTES + 1)
    with promptly(server), pytest.raises(TooLargeError, match="16,384 MiB"):
        screened(server.client, tmp_path / "long.mp4")


def test_too_long_a_video(server, tmp_path):
    data = encoded([scene((64, 64))] * 2, "matroska")
    at = data.index(b"\x44\x89\x88") + 3
    with promptly(server), pytest.raises(TooLargeError, match="7 days"):
        screen_bytes(server, data[:at] + struct.pack(">d", 1e9) + data[at + 8 :], tmp_path)


def test_too_many_faces(server, orl):
    face = resize(decode_photo(orl["s05"][0].read_bytes()), 0.35)
    crowd = saved(np.tile(face, (45, 60, 1)), "JPEG")
    with promptly(server), pytest.raises(TooLargeError, match="faces; the limit is 500"):
        server.client.identify(crowd)


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.XHDTYPE, tarfile.GNUTYPE_LONGNAME])
def test_an_archive_of_frames_that_declares_gigabytes(server, kind):
    member = tarfile.TarInfo("1.jpg")
    member.type, member.size = kind, 7 * 2**30
    header, chunk = ScreenHeader(frame_rate=1), member.tobuf(tarfile.GNU_FORMAT) + bytes(2048)
    requests = iter([ScreenRequest(header=header), ScreenRequest(chunk=chunk)])
    with promptly(server), pytest.raises(grpc.RpcError, match="over the limit of 64 MiB"):
        list(RecognitionServiceStub(server.channel).Screen(requests))


def test_an_upload_that_the_disk_cannot_take_fails_clearly_and_leaves_nothing(server, tmp_path):
    files = {each.path for each in server.process.open_files()}
    unlimited = server.process.rlimit(resource.RLIMIT_FSIZE)
    server.process.rlimit(resource.RLIMIT_FSIZE, (20 * 10**6, unlimited[1]))
    try:
        with pytest.raises(UnavailableError, match="cannot hold the video"):
            screen_bytes(server, bytes(30 * 10**6), tmp_path)
    finally:
        server.process.rlimit(resource.RLIMIT_FSIZE, unlimited)
    held = [link.readlink() for link in Path(f"/proc/{server.process.pid}/fd").iterdir()]
    assert [each for each in map(str, held) if "(deleted)" in each and each not in files] == []


@pytest.mark.system
def test_the_largest_photos_fit_under_the_cap_together(server, orl):
    picture = PIL.Image.new("RGB", (16_320, 12_240), "gray")
    picture.paste(PIL.Image.open(orl["s05"][1]).resize((920, 1120)), (9000, 7000))
    photo = saved(picture, "JPEG")
    peak_megabytes(server)
    idle = peak_megabytes(server)
    with ThreadPoolExecutor(4) as callers:
        answers = list(callers.map(server.client.identify, [photo] * 4))
    # One alone, read whole, would take 1,400.
    assert peak_megabytes(server) - idle < 900
    for (face,) in answers:
        assert face.match.person_id == "s05"
        assert 8900 < face.box.x < 9200
        assert 7000 < face.box.y < 7400


def test_damaged_photos_and_videos(server, orl, tmp_path):
    rng, image = random.Random(1), decode_photo(orl["s05"][1].read_bytes())
    photos = [damaged(saved(image, kind), rng) for kind in KINDS for _ in range(5)]
    codes = {result.failure.code for result in server.client.identify_many(photos)}
    assert {"", "INVALID_ARGUMENT"} <= codes <= {"", "INVALID_ARGUMENT", "OUT_OF_RANGE"}
    outcomes = set()
    for container in ("mp4", "matroska", "mpegts", "avi", "flv"):
        whole = encoded([image] * 8, container)
        for _ in range(6):
            try:
                outcomes.add(screen_bytes(server, damaged(whole, rng), tmp_path)[1].frames > 0)
            except InvalidInputError, TooLargeError:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


def send(server, method, requests):
    """The status of a call with those bytes as its requests."""
    path = f"/{method.containing_service.full_name}/{method.name}"
    endless = method.name.startswith("Watch")
    call = server.channel.stream_stream(path)(iter(requests), timeout=0.05 if endless else 60)
    try:
        list(call)
    except grpc.RpcError as error:
        if not (endless and error.code() == grpc.StatusCode.DEADLINE_EXCEEDED):
            return error.code().name, error.details()
    return "OK", ""


FAULTS = ("INTERNAL", "UNKNOWN", "DEADLINE_EXCEEDED", "UNAVAILABLE", "UNIMPLEMENTED")


@pytest.mark.parametrize("rounds", [4, pytest.param(60, marks=pytest.mark.system)])
def test_odd_and_undecodable_messages(tmp_path, orl, clip, rounds):
    photo, video = (
        orl["s05"][1].read_bytes(),
        encoded([scene((128, 128), (orl["s05"][1], 60, 9, 9))]),
    )
    files = [photo, photo, photo, video, photo[:500], b"", b"\xff" * 9]
    faults = []
    with capped_server(tmp_path, orl) as server:
        alerts = [alert.alert_id for alert in screened(server.client, clip)[0]]
        server.client.put_camera(Camera(camera_id="door"))
        known = {
            **dict.fromkeys(["watchlist", "watchlists", "watchlist_id"], ("default", "staff")),
            **dict.fromkeys(["camera", "camera_id"], ("door",)),
            **dict.fromkeys(["alert_id", "alert_ids"], alerts),
            **dict.fromkeys(["from_watchlist", "to_watchlist"], ("default", "staff")),
            **dict.fromkeys(["person_id", "person_ids"], ("s05", "new")),
            "face_id": [face.face_id for face in server.client.faces("s05")],
        }
        # These take away what the others need; and once there is a key, every call needs one.
        last = ("Unlist", "Rename", "Remove", "Delete", "Erase", "Apply", "Restore", "CreateKey")
        order = lambda method: [method.name.startswith(each) for each in last[::-1]]  # noqa: E731
        for method in sorted(public_methods(), key=order):
            rng = random.Random(method.name)
            for number in range(rounds):
                count = rng.randint(0, 3) if method.client_streaming else 1
                made = [random_request(method, rng, files, known) for _ in range(count)]
                sent = [each.SerializeToString() for each in made]
                if number < 2:
                    sent = [*sent[1:], b"\xff\xff\xff" if number else b"\x0a\x05\xff"]
                code, details = send(server, method, sent)
                if code in FAULTS:
                    faults.append(f"FAULT {method.name}, round {number}: {code}, {details}")
        print(*[line for line in server.log if "Traceback" in line], sep="")
        assert server.process.is_running()
    assert not faults, "\n".join(faults)
