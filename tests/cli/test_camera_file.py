import pytest

from stillwatch.cli.camera_file import read_camera_file
from stillwatch.errors import InvalidInputError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cameras:\n  - id:\N{NO-BREAK SPACE}door\n", "line 2, .* a no-break space"),
        ("cameras:\n\t- id: door\n", "line 2, .* indent with spaces"),
        ("cameras:\n  - id: do\x07or\n", "line 2, holds a control character"),
        ("Cameras:\n  - id: door\n", "has the key 'Cameras'"),
        ("cameras:\n  - id: door\n    address: *hunter2\n", "line 3, .* undefined alias$"),
        ("cameras:\n  - id: door\n    address: !hunter2 x\n", "line 3, .* for the tag$"),
    ],
)
def test_what_editors_and_pasting_leave_is_named(tmp_path, text, cause):
    (tmp_path / "cameras.yaml").write_text(text, "utf-8")
    with pytest.raises(InvalidInputError, match=cause):
        read_camera_file(tmp_path / "cameras.yaml")


def test_a_file_in_a_code_page_is_read_only_when_that_is_named(tmp_path):
    (file := tmp_path / "cameras.yaml").write_text("cameras:\n  - id: entrée\n", "cp1252")
    with pytest.raises(InvalidInputError, match=r"line 2, is not UTF-8.*--encoding"):
        read_camera_file(file)
    assert [camera.camera_id for camera in read_camera_file(file, "cp1252")] == ["entrée"]
