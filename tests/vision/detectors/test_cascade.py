import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Box, Detection, cut_face, resize
from stillwatch.vision.media.photo import decode_photo
from stillwatch.vision.models import Models
from stillwatch.vision.stills import find_faces
from tests.benchmarks.cascade import crowd_findings, looks_in


@pytest.fixture(scope="module")
def cascade(tmp_path_factory):
    return load_detector("cascade", Models(tmp_path_factory.mktemp("no-models")))


@pytest.fixture(scope="module")
def photos(orl):
    return [decode_photo(paths[0].read_bytes()) for paths in list(orl.values())[:12]]


def eyes_in_picture(face):
    """Faces this small are cut out without resizing."""
    side = face.crop.shape[0]
    return face.landmarks[:2] + np.round(np.array(face.box.center) - side / 2)


def test_a_tight_photo_gives_one_face_that_lies_where_yunets_does(cascade, yunet, photos):
    errors = []
    for photo in photos:
        (ours,), theirs = find_faces(cascade, photo), find_faces(yunet, photo)[0]
        assert ours.box.overlap(theirs.box) > 0.75
        errors.append(np.abs(ours.landmarks - yunet.refine(ours).landmarks) / theirs.box.width)
    assert np.mean(errors) < 0.05


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1.13), (8, 1), (-15, 0.8), (25, 1)])
def test_the_eyes_move_with_the_picture(cascade, photos, degrees, scale):
    errors = []
    for photo in photos[:8]:
        scene = cv2.copyMakeBorder(photo, 30, 30, 40, 40, cv2.BORDER_REPLICATE)
        move = cv2.getRotationMatrix2D((83.3, 91.7), degrees, scale)
        moved = cv2.warpAffine(scene, move, (172, 172), borderMode=cv2.BORDER_REPLICATE)
        before, after = (eyes_in_picture(find_faces(cascade, each)[0]) for each in (scene, moved))
        expected = before @ move[:, :2].T + move[:, 2]
        errors.append(np.linalg.norm(after - expected, axis=1) / np.linalg.norm(np.diff(after.T)))
    assert np.median(errors) < 0.04


@pytest.mark.parametrize("scale", [0.35, 1, 9])
def test_faces_of_any_size_are_found(cascade, yunet, photos, scale):
    (face,) = find_faces(cascade, resize(np.pad(photos[1], [(60, 60), (90, 20), (0, 0)]), scale))
    expected = np.add(find_faces(yunet, photos[1])[0].box.center, (90, 60))
    assert np.divide(face.box.center, scale) == pytest.approx(expected, abs=8)


def test_faces_in_the_dark_are_found(cascade, photos):
    assert len(find_faces(cascade, np.hstack(photos[:4]) // 6)) == 4


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (19, 19), (240, 320)])
def test_noise_has_no_face(cascade, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert find_faces(cascade, cv2.blur(noise, (5, 5))) == []


def test_refining_drops_what_is_no_face(cascade, photos):
    for photo in photos[:4]:
        mistake = Detection(Box(10, 10, 70, 90), np.zeros((5, 2), np.float32), 0.9)
        assert cascade.refine(cut_face(np.rot90(photo).copy(), mistake)) is None


def test_threads_get_the_same_faces(cascade, photos):
    def found(photo):
        return pickle.dumps(find_faces(cascade, photo))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(found, photos)) == list(map(found, photos))


def test_the_crowd_is_found_and_an_empty_scene_stays_empty(cascade, data):
    walkers, unlabeled = crowd_findings(cascade, data)
    assert walkers >= 22
    assert unlabeled <= 0.1
    assert looks_in(cascade, data / "clips/no-faces.mp4") == []
