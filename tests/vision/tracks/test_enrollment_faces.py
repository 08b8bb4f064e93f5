import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, align
from stillwatch.vision.face import Box, Face, resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.media.video import Frame, Video
from stillwatch.vision.tracks.enrollment_faces import (
    MAX_TRACK_FACES,
    Distance,
    distance_classes,
    mean_face,
    pick_faces,
    track_main_subject,
)


@pytest.fixture(scope="module")
def portraits(orl):
    return [decode_photo(paths[0].read_bytes()) for paths in list(orl.values())[:2]]


def film(scenes):
    """Five frames a second. A scene lists what is in view: a portrait, its scale and left edge."""
    for index, scene in enumerate(scenes):
        image = np.full((192, 320, 3), 60, np.uint8)
        for portrait, scale, left in scene:
            shown = resize(portrait, scale)
            image[10 : 10 + shown.shape[0], left : left + shown.shape[1]] = shown
        yield Frame(index, index / 5, image)


def approach(portrait, count=12):
    return [[(portrait, scale, 20)] for scale in np.linspace(0.6, 1.5, count)]


def test_a_walk_gives_the_best_face_and_the_mean_of_each_class(yunet, portraits):
    walk = track_main_subject(yunet, film(approach(portraits[0])))
    picked = pick_faces(walk)
    assert len(walk) == 12
    assert [face.averaged for face in picked] == [False] * 3 + [True] * 3
    for face, third in zip(picked, (walk[8:], walk[4:8], walk[:4]), strict=False):
        assert face in third


def test_someone_in_the_background_is_ignored(yunet, portraits):
    scenes = [[*scene, (portraits[1], 0.45, 250)] for scene in approach(portraits[0])]
    walk = track_main_subject(yunet, film(scenes))
    assert len(walk) == 12
    assert all(face.box.center[0] < 160 for face in walk)


def test_two_people_side_by_side_are_refused(yunet, portraits):
    scenes = [[(portraits[0], 1, 20), (portraits[1], 1, 200)]] * 5
    with pytest.raises(InvalidInputError, match="unclear who"):
        track_main_subject(yunet, film(scenes))


def test_two_people_in_turn_are_refused(yunet, portraits):
    scenes = approach(portraits[0], 6) + [[]] * 6 + approach(portraits[1], 6)
    with pytest.raises(InvalidInputError, match="unclear who"):
        track_main_subject(yunet, film(scenes))


@pytest.mark.parametrize("count", [0, 5])
def test_a_recording_of_nobody_is_refused(yunet, count):
    with pytest.raises(InvalidInputError, match="no face"):
        track_main_subject(yunet, film([[]] * count))


def test_a_long_recording_is_thinned_evenly_in_bounded_memory(yunet, portraits):
    scenes = [[(portraits[0], 1, 20 + index // 2)] for index in range(300)]
    tracemalloc.start()
    walk = track_main_subject(yunet, film(scenes))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert MAX_TRACK_FACES / 2 <= len(walk) <= MAX_TRACK_FACES
    assert peak < 2 * MAX_TRACK_FACES * walk[0].crop.nbytes
    steps = np.diff([face.box.center[0] for face in walk])
    assert steps.sum() > 135
    assert steps.max() < 10


def test_the_mean_face_is_the_mean_of_the_aligned_faces(orl_faces):
    faces = next(iter(orl_faces.values()))[:4]
    eyes = ARCFACE_LANDMARKS[:2]
    expected = np.mean([align(face, eyes, 112) for face in faces], axis=0)
    assert np.abs(align(mean_face(faces), eyes, 112) - expected).mean() < 2


def test_the_mean_of_tilted_copies_stays_sharp_and_level(orl_faces):
    face = next(iter(orl_faces.values()))[0]
    side = len(face.crop)
    turns = [cv2.getRotationMatrix2D((side / 2, side / 2), angle, 1) for angle in (-20, 5, 25)]
    mean = mean_face(
        [
            replace(
                face,
                crop=cv2.warpAffine(face.crop, turn, (side, side)),
                landmarks=cv2.transform(face.landmarks[None], turn)[0],
            )
            for turn in turns
        ]
    )
    aligned, expected = (align(each, ARCFACE_LANDMARKS, 112) for each in (mean, face))
    assert mean.landmarks[0, 1] == pytest.approx(mean.landmarks[1, 1], abs=0.01)
    assert cv2.absdiff(aligned, expected).mean() < 4


@given(st.lists(st.integers(14, 300), max_size=70))
def test_classes_are_even_thirds_from_narrow_to_wide(widths):
    crop = np.zeros((8, 8, 3), np.uint8)
    walk = [Face(crop, ARCFACE_LANDMARKS / 14, Box(0, 0, width, width), 0.9) for width in widths]
    classes = distance_classes(walk)
    sizes = [len(classes[each]) for each in Distance]
    assert [face.box.width for each in Distance for face in classes[each]] == sorted(widths)
    assert max(sizes) - min(sizes) <= 1
    assert sum(not face.averaged for face in pick_faces(walk)) == min(len(walk), 3)


def test_a_crowd_is_refused(yunet, data):
    with pytest.raises(InvalidInputError, match="unclear who"):
        track_main_subject(yunet, Video(data / "chokepoint/crowd.mp4"))


def test_real_walks_are_followed_to_their_end(yunet, data):
    for folder in sorted((data / "faces95").glob("e*"))[:12]:
        images = [decode_photo(path.read_bytes()) for path in sorted(folder.iterdir())]
        frames = (Frame(index, index / 2, image) for index, image in enumerate(images))
        assert len(track_main_subject(yunet, frames)) == 20
