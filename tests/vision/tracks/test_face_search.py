import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.vision.alignment import whole_tilt
from stillwatch.vision.face import cut_face
from stillwatch.vision.tracks.face_search import FaceSearch
from stillwatch.vision.tracks.search_scale import SearchScale
from tests.support.scenes import frames, scene, tilted
from tests.vision.tracks.test_scanning import Watched

SIZE = 480, 480


@pytest.fixture(scope="module")
def photos(orl):
    return [own[0] for own in orl.values()]


def standing(photo, width, degrees, count):
    """Frames of a face that sways about the picture's middle."""
    x, y = 240 - round(0.65 * width), 240 - round(0.9 * width)
    return [tilted(scene(SIZE, (photo, width, x + 4 * (n % 2), y)), degrees) for n in range(count)]


def searched(search, images):
    """Each frame's faces. Every third frame's are refined, as a track's do."""
    found = []
    for frame in frames(images):
        yield (found := search.faces(frame, [each.box for each in found]))
        for each in found if frame.index % 3 == 0 else ():
            search.refine(cut_face(frame.image, each))


@pytest.mark.parametrize("degrees", [-90, -45, 45, 90])
def test_a_tilted_camera_finds_small_faces_where_they_are(yunet, photos, degrees):
    images = standing(photos[3], 80, degrees, 4) + standing(photos[4], 34, degrees, 6)
    for image, found in list(zip(images, searched(FaceSearch(yunet), images), strict=True))[4:]:
        (face,) = found
        assert math.dist(face.box.center, (240, 240)) < 10
        assert whole_tilt(yunet.refine(cut_face(image, face))) == pytest.approx(degrees, abs=15)


def test_a_tilted_head_costs_no_upright_face_and_is_forgotten(yunet, photos):
    def searches_by_frame(first_tilt):
        watched, counts = Watched(yunet), []
        images = standing(photos[3], 80, first_tilt, 3) + standing(photos[4], 40, 0, 25)
        for found in searched(FaceSearch(watched), images):
            assert len(found) == 1
            counts.append(len(watched.pixels))
            watched.pixels.clear()
        return counts

    after_tilt, upright = searches_by_frame(80), searches_by_frame(0)
    # The minimum of several frames, since some of them have a sweep for tilted faces too.
    assert min(after_tilt[3:8]) > min(upright[3:8])
    assert min(after_tilt[-5:]) == min(upright[-5:])


def smallest(longer_side, widest, narrowest):
    scale = SearchScale()
    for second in range(8 if widest else 0):
        scale.record(second, widest)
    return scale.smallest(8, longer_side, [narrowest] if widest else [])


@given(st.floats(10, 400) | st.just(0), st.floats(0.2, 1))
def test_the_size_searched_for_has_no_step_by_frame_size(widest, share):
    sizes = [smallest(side, widest, share * widest) for side in range(200, 4000, 4)]
    assert all(a <= b <= 1.05 * a for a, b in pairwise(sizes))


@given(st.integers(480, 4000), st.floats(0.2, 1))
def test_the_size_searched_for_follows_the_faces_without_a_step(side, share):
    widths = [10 * 1.02**step for step in range(190)]
    sizes = [smallest(side, width, share * width) for width in widths]
    assert all(a <= b <= 1.05 * a for a, b in pairwise(sizes))
    assert sizes[0] < 0.7 * sizes[-1]
