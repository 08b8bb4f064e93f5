import pytest

from stillwatch.errors import TooLargeError
from stillwatch.vision import stills
from stillwatch.vision.face import resize
from stillwatch.vision.photo import decode_photo
from stillwatch.vision.stills import find_faces
from tests.support.scenes import scene


@pytest.fixture(scope="module")
def photos(orl):
    return [own[0] for own in orl.values()]


def test_faces_of_every_size_are_found_once_largest_first(yunet, photos):
    placed = [(24, 30, 30), (600, 500, 50), (120, 100, 400)]
    image = scene(
        (1400, 1000), *((path, *each) for path, each in zip(photos, placed, strict=False))
    )
    widths = [face.box.width for face in find_faces(yunet, image)]
    assert widths == pytest.approx([600, 120, 24], rel=0.25)


@pytest.mark.parametrize("scale", [0.7, 3, 12])
def test_a_face_that_fills_the_photo_is_found(yunet, photos, scale):
    tight = decode_photo(photos[0].read_bytes())[25:108, 8:84]
    assert len(find_faces(yunet, resize(tight, scale))) == 1


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (640, 480)])
def test_a_blank_photo_has_no_face(yunet, size):
    assert find_faces(yunet, scene(size)) == []


def test_too_many_faces_are_refused(yunet, photos, monkeypatch):
    monkeypatch.setattr(stills, "MOST_FACES_PER_PHOTO", 1)
    with pytest.raises(TooLargeError, match="2 faces"):
        find_faces(yunet, scene((300, 150), (photos[0], 60, 20, 20), (photos[1], 60, 180, 20)))


def test_a_tiny_face_alone_in_a_small_photo_is_found(yunet, photos):
    assert len(find_faces(yunet, scene((320, 240), (photos[0], 13, 100, 100)))) == 1
