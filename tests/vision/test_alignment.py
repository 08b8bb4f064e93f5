from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skimage.transform import SimilarityTransform

from stillwatch.vision.alignment import ARCFACE_LANDMARKS, align, similarity_transform


@given(st.floats(0.1, 10), st.floats(-3, 3), st.integers(0, 1000))
def test_the_transform_is_scikit_images(scale, angle, seed):
    rng = np.random.default_rng(seed)
    moved = SimilarityTransform(scale=scale, rotation=angle, translation=rng.normal(0, 50, 2))
    source = moved(ARCFACE_LANDMARKS + rng.normal(0, 3, (5, 2)))
    expected = SimilarityTransform.from_estimate(source, ARCFACE_LANDMARKS).params[:2]
    np.testing.assert_allclose(similarity_transform(source, ARCFACE_LANDMARKS), expected, atol=0.01)


def test_a_turned_picture_aligns_to_the_same_face(orl_faces):
    face = next(iter(orl_faces.values()))[0]
    x, y = face.landmarks.T
    landmarks = np.column_stack([y, len(face.crop) - 1 - x])
    turned = replace(face, crop=np.rot90(face.crop).copy(), landmarks=landmarks)
    first, second = (align(each, ARCFACE_LANDMARKS, 112).astype(int) for each in (face, turned))
    assert np.abs(first - second).mean() < 0.5


def test_shrinking_does_not_alias(orl_faces):
    face = next(iter(orl_faces.values()))[0]
    checks = (np.indices(face.crop.shape[:2]).sum(axis=0) % 2 * 255).astype(np.uint8)
    aligned = align(replace(face, crop=np.dstack([checks] * 3)), ARCFACE_LANDMARKS / 5, 22)
    assert aligned[6:16, 6:16].std() < 10
