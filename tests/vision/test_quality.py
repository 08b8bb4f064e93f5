from dataclasses import replace

import cv2
import numpy as np
import pytest

from stillwatch.recognizers.deep.views import shrunk
from stillwatch.vision.quality import clarity, detail, is_blurred, quality, yaw
from tests.support.scenes import enlarged_from


@pytest.fixture(scope="module")
def faces(orl_faces):
    return [own[0] for own in orl_faces.values()]


@pytest.mark.parametrize("width", [9, 12, 16])
def test_detail_is_the_width_that_a_face_was_enlarged_from(faces, width):
    shown = np.median([detail(enlarged_from(face, width)) for face in faces])
    assert shown == pytest.approx(width, rel=0.2)


def test_blur_is_told_from_darkness(faces):
    dark = [replace(face, crop=cv2.convertScaleAbs(face.crop, alpha=0.15)) for face in faces]
    assert not any(map(is_blurred, faces + dark))
    assert all(is_blurred(enlarged_from(face, 7)) for face in faces)
    for face, darker in zip(faces, dark, strict=True):
        assert max(clarity(darker), clarity(enlarged_from(face, 12))) < clarity(face) <= 1


def test_a_blank_crop_is_blurred(faces):
    assert is_blurred(replace(faces[0], crop=np.zeros_like(faces[0].crop)))


def test_quality_falls_with_size_confidence_and_yaw(faces):
    face = faces[0]
    landmarks = face.landmarks.copy()
    landmarks[2, 0] = landmarks[1, 0] + 3
    turned = replace(face, landmarks=landmarks)
    assert yaw(face) < 0.5 < 1 < yaw(turned)
    for worse in (shrunk(face, 30), replace(face, confidence=0.7), turned):
        assert 0 < quality(worse) < quality(face) <= 1
    assert quality(shrunk(face, 9)) == 0
