import json
import socket

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.client import Client
from stillwatch.errors import StillwatchError
from stillwatch.gateway.web.failures import STATUSES
from stillwatch.v1.recognition_pb2 import IdentifyResponse
from tests.support.nodes import wait_until
from tests.support.servers import in_base64

JSON, LINES, FILE = (
    {"Content-Type": f"application/{kind}"} for kind in ("json", "x-ndjson", "octet-stream")
)


def lines_of(response):
    assert response.headers["content-type"] == "application/x-ndjson"
    return [json.loads(line) for line in response.text.splitlines() if line]


def begun(http, path, *headers):
    """A connection on which a call's headers have been sent, and none of its body."""
    connection = socket.create_connection((http.base_url.host, http.base_url.port), 30)
    head = [f"POST /api/v1/{path} HTTP/1.1", "Host: localhost", *headers, "", ""]
    connection.sendall("\r\n".join(head).encode())
    return connection


def ending_of(server, request_id, method):
    wait_until(lambda: calls(server, request_id, method), f"the end of {method}", 30)
    return calls(server, request_id, method)[-1]["code"]


def calls(server, request_id, method):
    entries = (json.loads(line) for line in server.lines if request_id in line)
    return [entry for entry in entries if entry.get("method", "").endswith(f"/{method}")]


def test_a_call_answers_as_it_does_on_grpc(http, server, orl):
    answer = http.post("RecognitionService/Identify", json={"photo": in_base64(orl["s05"][1])})
    (face,) = answer.json()["faces"]
    assert (face["match"]["person_id"], face["close_matches"]) == ("s05", [])
    with Client(server.ready()["grpc"]) as client:
        faces = list(client.identify(orl["s05"][1]))
    assert list(ParseDict(answer.json(), IdentifyResponse()).faces) == faces


def test_every_code_has_a_status():
    assert set(STATUSES) == {kind.code for kind in StillwatchError.__subclasses__()} | {"INTERNAL"}


@pytest.mark.parametrize(
    ("path", "headers", "body", "status", "cause"),
    [
        ("PeopleService/GetPerson", JSON, '{"person_id": "nobody"}', 404, "nobody"),
        ("PeopleService/GetPerson", JSON, '{"persn_id": "s05"}', 400, 'no field named "persn_id"'),
        ("PeopleService/GetPerson", JSON, '{"person_id": "a", "person_id": "b"}', 400, "duplicate"),
        ("PeopleService/ListPeople", JSON, '{"page_size": "many"}', 400, "page_size"),
        ("PeopleService/ListPeople", JSON, "[]", 400, "a JSON object"),
        ("PeopleService/ListPeople", JSON, b'{"search": "\xff"}', 400, "UTF-8"),
        ("PeopleService/ListPeople?search=a", JSON, "{}", 400, "no 'search' in its address"),
        ("PeopleService/ListPeople", FILE, "{}", 400, "has to be application/json"),
        ("PeopleService/ListPeople", JSON | {"Content-Encoding": "gzip"}, "", 400, "compressed"),
        ("PeopleService/Nothing", JSON, "{}", 404, "openapi.json"),
        ("QueryService/ReadStatus", JSON, "{}", 404, "openapi.json"),
        ("AlertService/WatchAlerts", JSON, '{"cursor": "99999999"}', 400, "cursor"),
        ("RecognitionService/Screen", FILE, "text", 400, "not a video"),
        pytest.param("PeopleService/ListPeople", JSON, '{"a":' * 10**5, 400, "used", id="deep"),
        pytest.param("PeopleService/ListPeople", JSON, "{}," * 2**20, 413, "values", id="many"),
    ],
)
def test_a_failure_has_its_status_and_names_the_cause(http, path, headers, body, status, cause):
    answer = http.post(path, headers=headers, content=body)
    assert answer.status_code == STATUSES[answer.json()["code"]] == status
    assert cause in answer.json()["message"]


def test_a_misplaced_address_is_not_quoted_with_its_password(http):
    camera = {"watchlists": "rtsp://admin:hunter2@door/live"}
    message = http.post("CameraService/PutCamera", json={"camera": camera}).json()["message"]
    assert "watchlists" in message
    assert "hunter2" not in message


def test_a_call_is_a_post(http):
    answer = http.get("PeopleService/ListPeople")
    assert (answer.status_code, answer.headers["allow"]) == (405, "POST")


NAMES = st.sampled_from(["filter", "since", "page_size", "page_token", "person_id", "camera"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)


@given(body=st.dictionaries(NAMES, VALUES, max_size=2).map(json.dumps) | st.binary())
def test_no_body_is_an_internal_error(http, body):
    answer = http.post("AlertService/ListAlerts", headers=JSON, content=body)
    assert answer.status_code in (200, 400, 404), answer.text


@pytest.mark.parametrize(
    ("path", "kind", "size"),
    [
        ("PeopleService/ListPeople", "json", 17 * 2**20),
        ("RecognitionService/Identify", "json", 102 * 2**20),
        ("RecognitionService/Screen", "octet-stream", 17 * 2**30),
    ],
)
def test_a_body_past_the_limit_is_refused_unread(http, path, kind, size):
    headers = f"Content-Type: application/{kind}", f"Content-Length: {size}", "Expect: 100-continue"
    with begun(http, path, *headers) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_body_of_unstated_length_is_cut_off_at_the_limit(http):
    pieces = (b" " * 2**20 for _ in range(17))
    assert http.post("PeopleService/ListPeople", headers=JSON, content=pieces).status_code == 413


def test_a_wrong_key_is_refused_before_the_body_is_read(http):
    headers = "Authorization: Bearer wrong", "Content-Type: application/json", "Content-Length: 99"
    with begun(http, "RecognitionService/Identify", *headers, "Expect: 100-continue") as connection:
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_bulk_call_takes_a_request_a_line_and_ends_with_a_bad_lines_failure(http, orl):
    photos = in_base64(orl["s05"][2]), "AAAA", in_base64(orl["s12"][0])
    body = "\r\n\n".join(json.dumps({"identification": {"photo": photo}}) for photo in photos)
    path = "RecognitionService/BulkIdentify"
    known, broken, stranger = lines_of(http.post(path, headers=LINES, content=body))
    assert known["identification"]["faces"][0]["match"]["person_id"] == "s05"
    assert broken["failure"]["code"] == "INVALID_ARGUMENT"
    assert "match" not in stranger["identification"]["faces"][0]
    *answered, last = lines_of(http.post(path, headers=LINES, content=body + "\n{oops\n"))
    assert answered == [known, broken, stranger]
    assert last["error"]["message"].startswith("line 6 cannot be used")


def test_an_uploaded_video_raises_an_alert_that_a_watcher_gets_until_it_leaves(http, server, clip):
    named = {"X-Request-Id": "the-watch"}
    with http.stream("POST", "AlertService/WatchAlerts", json={}, headers=named) as watch:
        news = map(json.loads, filter(None, watch.iter_lines()))
        assert "alert" not in next(news)
        first = {"request": json.dumps({"header": {"source": "Tür & Tor"}})}
        path = "RecognitionService/Screen"
        events = lines_of(http.post(path, params=first, headers=FILE, content=clip.read_bytes()))
        (alert,) = [event["alert"] for event in events if "alert" in event]
        assert (alert["person_id"], alert["source"]) == ("s05", "Tür & Tor")
        assert events[-1]["summary"]["alerts"] == 1
        assert next(news)["alert"]["alert_id"] == alert["alert_id"]
    assert ending_of(server, "the-watch", "WatchAlerts") == "CANCELLED"


def test_an_upload_that_breaks_off_is_not_taken_for_a_whole_file(http, server, clip):
    video = clip.read_bytes()
    headers = "Content-Type: application/octet-stream", f"Content-Length: {len(video) + 1}"
    with begun(http, "RecognitionService/Screen", *headers, "X-Request-Id: broken") as connection:
        connection.sendall(video)
    assert ending_of(server, "broken", "Screen") == "CANCELLED"
    assert not calls(server, "broken", "ScreenVideo")


def test_a_refusal_names_the_field_that_overcomes_it(http, orl):
    stranger = {"person": {"person_id": "s05"}, "photo": in_base64(orl["s10"][0])}
    assert http.post("EnrollmentService/Enroll", json=stranger).json()["remedy"] == "force"
    assert "remedy" not in http.post("PeopleService/GetPerson", json={"person_id": "x"}).json()
