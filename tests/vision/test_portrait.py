import csv
from dataclasses import replace

import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.deep.views import shrunk
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Video
from stillwatch.vision.portrait import by_prominence, check_enrollable, is_portrait, main_face
from stillwatch.vision.stills import find_faces
from tests.support.scenes import enlarged_from, scene


def refusal(detector, image):
    try:
        faces, size = find_faces(detector, image), image.shape[1::-1]
        check_enrollable(main_face(faces, *size))
        if not is_portrait(by_prominence(faces, *size), *size):
            return "it is not a portrait"
    except InvalidInputError as error:
        return str(error)
    return ""


def refusals(detector, paths):
    reasons = {path: refusal(detector, decode_photo(path.read_bytes())) for path in paths}
    return {path: reason for path, reason in reasons.items() if reason}


@pytest.fixture(scope="module")
def photos(orl):
    return [own[0] for own in orl.values()]


@pytest.fixture(scope="module", params=["yunet", "cascade"])
def detector(request, models):
    return load_detector(request.param, models)


def test_each_refusal_gives_its_reason(detector, photos):
    first, second = photos[:2]
    assert "no face" in refusal(detector, scene((300, 200)))
    pair = scene((400, 200), (first, 78, 60, 40), (second, 78, 240, 40))
    assert "several faces (2)" in refusal(detector, pair)
    assert "too small" in refusal(detector, scene((120, 120), (first, 26, 40, 40)))
    face = find_faces(detector, scene((200, 200), (first, 90, 40, 30)))[0]
    check_enrollable(face)
    with pytest.raises(InvalidInputError, match="too blurred"):
        check_enrollable(enlarged_from(face, 10))
    landmarks = face.landmarks.copy()
    landmarks[2, 0] = landmarks[1, 0] + 20
    with pytest.raises(InvalidInputError, match="turned away"):
        check_enrollable(replace(face, landmarks=landmarks))
    check_enrollable(shrunk(face, 40))


def test_the_middle_of_three_like_faces_is_not_assumed(yunet, photos):
    row = [(path, 78, x, 40) for path, x in zip(photos, (34, 194, 354), strict=False)]
    assert "several faces (3)" in refusal(yunet, scene((480, 200), *row))


def test_a_bystander_is_passed_over(yunet, photos):
    image = scene((400, 240), (photos[0], 110, 135, 40), (photos[1], 60, 10, 20))
    faces = find_faces(yunet, image)
    assert len(faces) == 2
    assert main_face(faces[::-1], 400, 240) is faces[0]


def test_whoever_is_nearest_the_camera_is_not_taken_for_a_portrait(yunet, data):
    """With the rule for one face that stands out, most of these frames gave a bystander."""
    crowded = portraits = 0
    for frame in Video(data / "chokepoint/crowd.mp4"):
        size = frame.image.shape[1::-1]
        if len(faces := find_faces(yunet, frame.image)) >= 3:
            crowded += 1
            portraits += is_portrait(by_prominence(faces, *size), *size)
    assert crowded > 50
    assert portraits <= 0.02 * crowded


def test_orl_enrolls(yunet, orl):
    assert refusals(yunet, [path for own in orl.values() for path in own]) == {}


def test_studio_stills_enroll(detector, data):
    patterns = "chokepoint/stills/*", "faces95/*/01.jpg", "london/neutral/0[0-3]*"
    paths = [path for pattern in patterns for path in data.glob(pattern)]
    assert len(refusals(detector, paths)) <= (type(detector).__name__ == "Cascade")


def test_under_two_percent_of_lfw_is_refused(yunet, data):
    paths = sorted(data.glob("lfw/*/1.jpg"))[::2]
    assert len(refusals(yunet, paths)) < 0.02 * len(paths)


def test_everyday_photos(detector, data):
    with (data / "photos/expected.csv").open(encoding="utf-8") as file:
        names = [row["file"] for row in csv.DictReader(file) if row["expected"] != "error"]
    refused = refusals(detector, [data / "photos" / name for name in names])
    reasons = {path.name: reason for path, reason in refused.items()}
    assert reasons.keys() == {"two-people.jpg", "skin.jpg", "blurred.jpg"}
    assert "several faces" in reasons["two-people.jpg"]
    assert "no face" in reasons["skin.jpg"]
    assert "too blurred" in reasons["blurred.jpg"]
