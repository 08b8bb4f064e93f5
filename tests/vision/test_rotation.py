import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.vision.alignment import ARCFACE_LANDMARKS, tilt_of
from stillwatch.vision.face import Box, Detection, cut_face
from stillwatch.vision.rotation import derotated, wrap_degrees

tilts = st.floats(-180, 180)


@given(tilts, st.integers(2, 57), st.integers(2, 37))
def test_a_detection_in_a_derotated_picture_maps_back_to_where_it_is(tilt, x, y):
    image = np.zeros((40, 60, 3), np.uint8)
    image[y, x] = 255
    level, back = derotated(image, tilt)
    row, column = np.unravel_index(level[..., 0].argmax(), level.shape[:2])
    found = Detection(Box(column, row, 1, 1), np.tile([column, row], (5, 1)), 1)
    placed = found.rotated_back(tilt, back)
    assert placed.box.center == pytest.approx((x + 0.5, y + 0.5), abs=1)
    assert placed.landmarks[0] == pytest.approx((x, y), abs=1)


@given(tilts)
def test_a_face_that_was_found_at_a_tilt_is_cut_upright(tilt):
    image = np.zeros((200, 200, 3), np.uint8)
    found = Detection(Box(20, 10, 70, 90), ARCFACE_LANDMARKS, 1)
    placed = found.rotated_back(tilt, derotated(image, tilt)[1])
    assert wrap_degrees(tilt_of(placed.landmarks) - tilt) == pytest.approx(0, abs=0.01)
    assert tilt_of(cut_face(image, placed).landmarks) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_quarter_turn_changes_no_pixel(turns):
    image = np.random.default_rng(0).integers(0, 256, (31, 48, 3), np.uint8)
    assert np.array_equal(derotated(np.rot90(image, turns).copy(), 90 * turns)[0], image)
