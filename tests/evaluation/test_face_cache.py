import av
import cv2
import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.face_cache import FaceCache, crop_face
from stillwatch.evaluation.loading import load_dataset
from stillwatch.vision.alignment import align
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Box


@pytest.fixture(scope="module")
def pair(orl):
    """Two people side by side."""
    photos = [cv2.imread(str(paths[0])) for paths in list(orl.values())[1:3]]
    return np.pad(np.hstack(photos), [(8, 8), (8, 0), (0, 0)])


def test_a_crop_can_be_aligned_back_to_itself(pair):
    crop = cv2.resize(pair[:, :100], (48, 48))
    eyes = np.array([[0.34, 0.38], [0.66, 0.38]], np.float32) * 48 - 0.5
    assert np.abs(align(crop_face(crop, "head"), eyes, 48) - crop.astype(int)).max() <= 1


def test_a_small_picture_is_a_crop_unless_told_otherwise(yunet, tmp_path):
    cv2.imwrite(str(tmp_path / "blank.png"), np.full((48, 48), 128, np.uint8))
    shots = [Shot("a", tmp_path / "blank.png")]
    guessing, told = FaceCache(yunet), FaceCache(yunet, "photo")
    assert (guessing.with_faces(shots), told.with_faces(shots)) == (shots, [])
    assert "tight crops" in next(guessing.notes())
    assert "No face was found in 1 of 1" in next(told.notes())


@pytest.mark.parametrize("name", ["yunet", "cascade"])
def test_boxes_choose_the_face_and_the_frame_in_a_video(name, models, pair, tmp_path):
    path = tmp_path / "pair.mkv"
    with av.open(str(path), "w") as output:
        stream = output.add_stream("ffv1", 10, width=pair.shape[1], height=pair.shape[0])
        for image in (np.zeros_like(pair), pair, np.zeros_like(pair)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        output.mux(stream.encode())
    left, right = Box(18, 28, 72, 88), Box(110, 28, 72, 88)
    places = [(0, left), (1, left), (1, right), (2, right)]
    shots = [Shot("a", path, frame=frame, box=box) for frame, box in places]
    faces = FaceCache(load_detector(name, models))
    assert faces.with_faces(shots) == shots[1:3]
    assert all(faces[shot].box.overlap(shot.box) > 0.7 for shot in shots[1:3])
    with pytest.raises(InvalidInputError, match="ends before frame 3"):
        faces.with_faces([Shot("a", path, frame=3, box=left)])


def test_a_damaged_photo_is_named(yunet, tmp_path):
    (tmp_path / "bad.jpg").write_text("not a photo")
    with pytest.raises(InvalidInputError, match=r"bad\.jpg: the file is not a photo"):
        FaceCache(yunet).with_faces([Shot("a", tmp_path / "bad.jpg")])


@pytest.mark.parametrize("detector", ["yunet", "cascade"])
@pytest.mark.parametrize(
    ("folder", "framing"), [("yale_b", "inner"), ("orl", "photo"), ("faces95", "photo")]
)
def test_the_framing_of_published_sets_is_guessed(data, models, detector, folder, framing):
    faces = FaceCache(load_detector(detector, models))
    shots = load_dataset(data / folder).shots[::13][:24]
    assert faces.with_faces(shots) == shots
    assert faces.framing == framing
