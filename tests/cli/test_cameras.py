import pytest

from stillwatch.cli.camera_file import read_camera_file
from stillwatch.errors import InvalidInputError
from stillwatch.v1.cameras_pb2 import Camera, Region
from tests.support.sites import run_command, variables

DECLARED = """\
defaults:
  password_env: CAMERA_PASSWORD
  false_alarm_rate: 0.1%
cameras:
  - id: 010
    address: rtsp://admin@door/live
    region: [0.5, 0, 0.5, 1]
    rotation: 90
  - id: no
    address: http://Tür/video?pwd={password}
    password_file: secret
    watchlists: [default]
    smallest_face: 40
    false_alarm_rate:
  - id: settings
"""


@pytest.fixture
def declared(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", "hunter2/@")
    (tmp_path / "secret").write_text("hunter2 b\n")
    (tmp_path / "cameras.yaml").write_text(DECLARED)
    return tmp_path / "cameras.yaml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_declares_cameras_with_their_passwords_by_reference(declared, encoding):
    declared.write_text(DECLARED, encoding, newline="\r\n")
    assert read_camera_file(declared) == [
        Camera(
            camera_id="010",
            address="rtsp://admin:hunter2%2F%40@door/live",
            region=Region(x=0.5, width=0.5, height=1),
            rotation=90,
            false_alarm_rate=0.001,
        ),
        Camera(
            camera_id="no",
            address="http://Tür/video?pwd=hunter2%20b",
            watchlists=["default"],
            smallest_face=40,
        ),
        Camera(camera_id="settings", address="", false_alarm_rate=0.001),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a list `cameras:`"),
        ("cameras: []\ncamera: []", "a list `cameras:`"),
        ("cameras: [rtsp://a:hunter2@door]", "camera 1: write it as"),
        ("cameras: [{address: 'rtsp://a:hunter2@door'}]", "camera 1: id: Field required"),
        ("cameras: [{id: a}, {id: b, password: hunter2}]", "camera 2: password is not one of"),
        ("cameras: [{id: a, password_env: hunter2}]", "variable is not set"),
        ("cameras: [{id: a, password_file: hunter2}]", "file cannot be read"),
        ("cameras: [{id: a, address: 'rtsp://a:{password}@door'}]", "no password is named"),
        ("cameras: [{id: a, region: [0, 0, 1]}]", "four numbers"),
        ("cameras: [{id: a, rotation: 99999999999}]", "rotation"),
        ("cameras:\n- id: a\n  id: b", "line 3, is not valid YAML: a repeated key"),
        ("cameras:\n- id: a\n  address: rtsp://a:hunter2@door: x", "line 3, is not valid YAML"),
    ],
)
def test_a_fault_is_placed_and_named_without_the_password(declared, text, cause):
    declared.write_text(text)
    with pytest.raises(InvalidInputError, match=cause) as refusal:
        read_camera_file(declared)
    assert "hunter2" not in str(refusal.value)


def test_the_commands_manage_cameras_and_a_one_off_command_runs_none(declared, tmp_path):
    def cameras(*arguments):
        done = run_command(variables(tmp_path / "home"), "cameras", *arguments)
        assert "hunter2" not in done.stdout + done.stderr
        return done

    added = cameras("add", "old", "rtsp://a:hunter2@hall", "--rotation=180", "--region=0,0,.5,1")
    assert "source: rtsp://hall" in added.stdout
    (changed,) = cameras("set", "old", "--region=0,0,1,1", "--smallest-face=30", "--json").objects
    assert "region" not in changed
    assert (changed["rotation"], changed["smallest_face"]) == (180, 30)
    assert changed["status"]["state"] == "CAMERA_STATE_WAITING"
    applied = cameras("apply", declared, "--prune")
    assert applied.stdout == "added: 010, no, settings\nremoved: old\n0 unchanged\n"
    assert "settings  settings only" in cameras("list").stdout
    assert "there is no camera 'old'" in cameras("show", "old").stderr
