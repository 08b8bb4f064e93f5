from dataclasses import replace

import cv2
import numpy as np

from stillwatch.recognizers.gray import gray_face


def test_tilt_and_exposure_are_taken_out(orl_faces):
    face = next(iter(orl_faces.values()))[0]
    side = len(face.crop)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), 20, 1)
    altered = replace(
        face,
        crop=cv2.warpAffine(face.crop // 2, turn, (side, side)),
        landmarks=cv2.transform(face.landmarks[None], turn)[0],
    )

    def difference(equalize):
        first, second = (gray_face(each, 48, equalize).astype(int) for each in (face, altered))
        assert first.shape == (48, 48)
        return np.abs(first - second).mean()

    assert difference(equalize=True) < 10 < 40 < difference(equalize=False)
