from itertools import islice

import numpy as np
import pytest

from stillwatch.errors import TooLargeError
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.vision import stills
from stillwatch.vision.alignment import tilt_of
from stillwatch.vision.detectors.yunet_landmarks import MAX_KEPT_TILT
from stillwatch.vision.face import resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Video
from stillwatch.vision.rotation import wrap_degrees
from stillwatch.vision.stills import find_faces
from tests.support.scenes import scene, tilted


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
    monkeypatch.setattr(stills, "MAX_FACES_PER_PHOTO", 1)
    with pytest.raises(TooLargeError, match="2 faces"):
        find_faces(yunet, scene((300, 150), (photos[0], 60, 20, 20), (photos[1], 60, 180, 20)))


def test_a_tiny_face_alone_in_a_small_photo_is_found(yunet, photos):
    assert len(find_faces(yunet, scene((320, 240), (photos[0], 13, 100, 100)))) == 1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_scan_on_its_side_or_head_gives_an_upright_face_where_it_lies(yunet, photos, turns):
    image = scene((700, 400), (photos[4], 90, 400, 60))
    (upright,), (found,) = (find_faces(yunet, np.rot90(image, n).copy()) for n in (0, turns))
    assert np.array_equal(found.crop, upright.crop)
    marked = np.zeros(image.shape[:2])
    marked[tuple(int(middle) for middle in upright.box.center[::-1])] = 1
    assert found.box.center == pytest.approx(np.argwhere(np.rot90(marked, turns))[0][::-1], abs=1)


@pytest.fixture(scope="module")
def likeness(models):
    embedder = Embedder(DeepOptions(), models)

    def cosine(*faces):
        first, second = embedder(faces)
        return first @ second / np.linalg.norm(first) / np.linalg.norm(second)

    return cosine


@pytest.mark.parametrize("degrees", [-90, -45, -30, 30, 45, 60, 90])
@pytest.mark.parametrize("width", [40, 100])
def test_a_tilted_face_beside_an_upright_one_is_straightened(
    yunet, photos, likeness, degrees, width
):
    side = 5 * width // 2
    beside, own = (scene((side, side), (p, width, width // 2, width // 2)) for p in photos[3:5])
    (upright,) = find_faces(yunet, own)
    faces = find_faces(yunet, np.hstack([beside, tilted(own, degrees)]))
    _, found = sorted(faces, key=lambda face: face.box.x)
    assert likeness(found, upright) > 0.8
    assert found.box.center == pytest.approx((1.5 * side, 0.5 * side), abs=0.4 * width)
    assert abs(tilt_of(found.landmarks)) <= MAX_KEPT_TILT


@pytest.mark.parametrize("degrees", [-45, 45])
def test_everyone_in_a_tilted_group_photo_is_found(yunet, photos, degrees):
    widths = (90, 30, 24, 20, 26)
    placed = [(photos[n], width, 110 + 60 * n, 130 if n else 230) for n, width in enumerate(widths)]
    assert len(find_faces(yunet, tilted(scene((500, 500), *placed), degrees))) == len(widths)


def test_turned_portraits_are_set_upright_and_poor_upright_faces_never_turned(yunet, data):
    portraits = sorted(data.glob("london/smiling/*")) + sorted(data.glob("faces95/*/10.jpg"))
    righted = 0
    for number, path in enumerate(portraits):
        turns = number % 3 + 1
        faces = find_faces(yunet, np.rot90(decode_photo(path.read_bytes()), turns).copy())
        righted += bool(faces) and abs(wrap_degrees(faces[0].tilt - 90 * turns)) < 30
    assert righted >= 0.98 * len(portraits)
    poor = [decode_photo(path.read_bytes()) for path in sorted(data.glob("yale_b/*/*"))[::2]]
    for clip in ("chokepoint/crowd.mp4", "clips/strangers.mp4", "clips/no-faces.mp4"):
        poor += [frame.image for frame in islice(Video(data / clip, 1), 30)]
    faces = [face for i in poor for each in (i, resize(i, 0.3)) for face in find_faces(yunet, each)]
    assert [(face.tilt, face.box, face.confidence) for face in faces if abs(face.tilt) > 45] == []
