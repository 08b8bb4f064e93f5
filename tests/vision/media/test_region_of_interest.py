import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.extractor.region_scanner import RegionScanner
from stillwatch.vision.face import Box
from stillwatch.vision.media.region_of_interest import WHOLE, RegionOfInterest
from stillwatch.vision.tracks.sampling import Sampling
from tests.support.scenes import frames, scene


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_turned_camera_gives_the_upright_boxes_of_its_region_only(yunet, orl, rotation):
    upright = scene((640, 400), (orl["s05"][0], 80, 60, 100), (orl["s06"][0], 80, 450, 220))
    mounted = np.ascontiguousarray(np.rot90(upright, rotation // 90))

    def centers(region):
        scanner = RegionScanner(yunet, Sampling(), 0, RegionOfInterest(rotation, region))
        boxes = [u.sample.face.box for u in scanner.scan_all(frames([mounted])) if u.sample]
        assert (scanner.width, scanner.height) == (640, 400)
        return sorted(box.center for box in boxes)

    left, right = centers(WHOLE)
    assert left == pytest.approx((112, 170), abs=15)
    assert centers(Box(0.5, 0.25, 0.5, 0.75)) == [pytest.approx(right, abs=5)]


@given(st.floats(0, 1), st.floats(0, 1), st.integers(1, 50))
def test_no_region_is_empty(start, share, side):
    image = np.zeros((side, side, 3), np.uint8)
    view = RegionOfInterest(region=Box(start, start, share * (1 - start), share * (1 - start)))
    assert image[view.window(image)].size
