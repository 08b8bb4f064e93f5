import pytest

from stillwatch.cli.camera_file import read_camera_file
from stillwatch.errors import InvalidInputError


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cameras:\n  - id:\N{NO-BREAK SPACE}door\n", "line 2, .* a no-break space"),
        ("cameras:\n\t- id: door\n", "line 2, .* indent with spaces"),
        ("Cameras:\n  - id: door\n", "has the key 'Cameras'"),
        ("cameras:\n  - id: door\n    address: *hunter2\n", "line 3, .* undefined alias$"),
        ("cameras:\n  - id: door\n    address: !hunter2 x\n", "line 3, .* for the tag$"),
    ],
)
def test_what_editors_and_pasting_leave_is_named(tmp_path, text, cause):
    (tmp_path / "cameras.yaml").write_text(text, "utf-8")
    with pytest.raises(InvalidInputError, match=cause):
        read_camera_file(tmp_path / "cameras.yaml")
