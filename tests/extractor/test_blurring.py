import math
from collections import defaultdict

import numpy as np
import pytest

from stillwatch.extractor.blurring import MAX_SIDE, blurred
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Box, resize
from stillwatch.vision.media.video import Video
from stillwatch.vision.stills import find_faces
from tests.support.crowd import true_boxes
from tests.support.detail import detail
from tests.support.scenes import scene, tilted


def middle_of(box):
    return Box(box.x + box.width / 5, box.y + box.height / 5, box.width * 0.6, box.height * 0.6)


def test_only_the_chosen_face_keeps_its_detail_whatever_the_others_size(yunet, orl):
    placed = [("s05", 70, 20, 20), ("s06", 300, 330, 20), ("s12", 30, 200, 40), ("s16", 9, 60, 400)]
    image = scene((800, 560), *((orl[person][0], *place) for person, *place in placed))
    faces = [Box(x + 0.2 * w, y + 0.4 * w, 0.9 * w, w) for _, w, x, y in placed]
    (chosen,) = [face.box for face in find_faces(yunet, image) if face.box.overlap(faces[0]) > 0.5]
    result = blurred(yunet, image, [chosen])
    assert detail(result, middle_of(chosen)) == detail(image, middle_of(chosen))
    for face in faces[1:]:
        assert detail(result, face) < 0.3 * detail(image, face)
    assert np.array_equal(result[480:, :100], image[480:, :100])


@pytest.mark.parametrize("turns", range(4))
def test_a_large_picture_is_shrunk_and_no_face_is_left_whichever_way_up(yunet, orl, turns):
    image = np.rot90(
        scene((2000, 500), (orl["s05"][0], 150, 900, 99), (orl["s06"][3], 90, 0, 0)), turns
    )
    result = blurred(yunet, image)
    assert max(result.shape) == MAX_SIDE
    upright, sharp = np.rot90(result, -turns), resize(np.rot90(image, -turns), 0.64)
    for face in (Box(595, 100, 85, 95), Box(12, 22, 52, 58)):
        assert detail(upright, face) < 0.3 * detail(sharp, face)


@pytest.mark.parametrize(("degrees", "smallest"), [(-135, 24), (-45, 14), (45, 14), (135, 24)])
def test_tilted_faces_are_blurred(yunet, orl, degrees, smallest):
    for person, width in zip(orl, (smallest, 24, 30, 120), strict=False):
        corner = 160 - round(0.65 * width), 160 - round(0.9 * width)
        image = tilted(scene((320, 320), (orl[person][0], width, *corner)), degrees)
        face = Box(160 - 0.4 * width, 160 - 0.4 * width, 0.8 * width, 0.8 * width)
        assert detail(blurred(yunet, image), face) < 0.3 * detail(image, face), width


def test_a_face_within_the_chosen_box_is_still_blurred(yunet, orl):
    image = scene((400, 300), (orl["s06"][0], 40, 100, 100))
    face = Box(108, 116, 36, 40)
    result = blurred(yunet, image, [Box(50, 50, 200, 200)])
    assert detail(result, face) < 0.3 * detail(image, face)


def test_with_the_cascade_all_but_the_chosen_face_is_blurred(models, orl):
    cascade = load_detector("cascade", models)
    image = scene((480, 240), (orl["s05"][0], 70, 20, 20), (orl["s06"][0], 12, 300, 100))
    (chosen,) = [face.box for face in find_faces(cascade, image)]
    result, unseen = blurred(cascade, image, [chosen]), Box(302, 104, 11, 12)
    assert detail(result, middle_of(chosen)) == detail(image, middle_of(chosen))
    assert detail(result, unseen) < 0.1 * detail(image, unseen)


def test_the_crowds_labelled_faces_are_covered(yunet, data):
    """In the clip's second half, whose labels had no part in choosing the constants."""
    labelled, covered = defaultdict(list), defaultdict(list)
    for own in true_boxes(data).values():
        for index, box in own.items():
            labelled[index].append(box)
    for frame in Video(data / "chokepoint/crowd.mp4", math.inf):
        if frame.index < 403 or frame.index % 3 or frame.index not in labelled:
            continue
        for scale in (1, 0.3):
            image = resize(frame.image, scale)
            changed = (blurred(yunet, image) != image).any(axis=2)
            for box in labelled[frame.index]:
                x, y, width, height = (max(round(side * scale), 0) for side in box)
                covered[scale].append(changed[y : y + height, x : x + width].mean() >= 0.95)
    for scale, results in covered.items():
        print(f"at {scale:.0%} of the size, {sum(results)} of {len(results)} faces are covered")
        assert np.mean(results) >= 0.98
