import numpy as np

from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE, align
from tools.degrading import MAX_WIDTH, degraded


def test_a_degraded_face_is_smaller_and_its_landmarks_stay_on_it(orl_faces):
    face, rng = orl_faces["s05"][0], np.random.default_rng(0)
    clean = align(face, ARCFACE_LANDMARKS, ARCFACE_SIDE)
    likenesses = []
    for poor in (degraded(face, rng) for _ in range(40)):
        assert poor.crop.dtype == np.uint8
        assert poor.box.width <= min(face.box.width + 1, MAX_WIDTH)
        aligned = align(poor, ARCFACE_LANDMARKS, ARCFACE_SIDE)
        likenesses.append(np.corrcoef(clean.mean(axis=2).flat, aligned.mean(axis=2).flat)[0, 1])
    assert 0.8 < np.median(likenesses) < 0.99


def test_the_seed_decides_the_result(orl_faces):
    face = orl_faces["s05"][0]
    first, again, other = (degraded(face, np.random.default_rng(seed)).crop for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
