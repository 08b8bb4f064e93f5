from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.validation.addresses import redacted_address, with_password


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://admin:hunter2@door:554/live", "rtsp://door:554"),
        ("rtsps://admin:hun@ter2@[::1]:322/", "rtsps://[::1]:322"),
        ("http://door/video?user=admin&pwd=hunter2", "http://door"),
        ("rtsp://door/user=admin_password=hunter2_channel=1", "rtsp://door"),
    ],
)
def test_only_the_scheme_host_and_port_are_shown(address, shown):
    assert redacted_address(address) == shown


@pytest.mark.parametrize(
    "address",
    [
        "/hunter2.mp4",
        "file:///hunter2.mp4",
        "concat://hunter2.mp4",
        "subfile,,start,0,end,0,,:rtsp://hunter2",
        "RTSP://admin:hunter2@door",
        "rtsp://",
        "rtsp:///hunter2",
        "rtsp://admin:hunter2",
        "rtsp://admin:1/hunter2@door",
        "http://door/video?pwd=x@hunter2",
        "rtsp://admin:hunter2[@door",
        "rtsp://door/hunter2\r\nHost: x",
        "rtsp://door/hunter2" + "x" * 1000,
    ],
)
def test_any_other_address_is_refused_without_being_repeated(address):
    with pytest.raises(InvalidInputError) as refusal:
        redacted_address(address)
    assert "hunter2" not in str(refusal.value)


@given(st.text(min_size=1, max_size=30))
def test_any_password_reaches_the_camera_whole_and_is_never_shown(password):
    for address in ("rtsp://admin@door/live", "rtsp://admin:{password}@door/live"):
        filled = with_password(address, password)
        assert unquote(urlsplit(filled).password) == password
        assert redacted_address(filled) == "rtsp://door"


@pytest.mark.parametrize("address", ["rtsp://door/live", "rtsp://admin:other@door/live"])
def test_a_password_needs_a_place(address):
    with pytest.raises(InvalidInputError, match="no place"):
        with_password(address, "hunter2")
