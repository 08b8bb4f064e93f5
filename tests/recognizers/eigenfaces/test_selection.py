from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.recognizers.eigenfaces.selection import CASES, select
from stillwatch.vision.face import Box
from stillwatch.vision.tracks.enrollment_faces import Distance


@pytest.fixture(scope="module")
def walks(orl_faces):
    """Three made-up walks of 12 frames. A box's x is its recording, and its y its class."""
    face = orl_faces["s01"][0]
    return [
        [replace(face, box=Box(recording, at // 4, 40 + at, 50)) for at in range(12)]
        for recording in range(3)
    ]


@pytest.mark.parametrize(
    ("case", "recordings", "real", "means"),
    [
        (2, 1, 1, 0),
        (3, 1, 3, 0),
        (4, 3, 1, 0),
        (5, 1, 0, 1),
        (6, 3, 0, 1),
        (7, 1, 1, 1),
        (8, 3, 1, 1),
    ],
)
def test_each_class_of_each_recording_gives_its_share(walks, case, recordings, real, means):
    chosen = select(CASES[case], walks[:recordings], np.random.default_rng(0))
    assert len(set(chosen)) == len(chosen)
    assert Counter((face.box.x, face.box.y, face.averaged) for face in chosen) == Counter(
        {
            (recording, third, averaged): count
            for recording in range(recordings)
            for third in range(3)
            for averaged, count in ((False, real), (True, means))
        }
    )


@pytest.mark.parametrize("distance", Distance)
def test_case_1_takes_three_from_one_class(walks, distance):
    chosen = select(CASES[1], walks[:1], np.random.default_rng(0), distance)
    assert [face.box.y for face in set(chosen)] == [distance.value] * 3


def test_too_little_footage_is_refused(walks):
    rng = np.random.default_rng(0)
    with pytest.raises(InvalidInputError, match="takes 3 recordings"):
        select(CASES[8], walks[:1], rng)
    with pytest.raises(InvalidInputError, match="needs 9"):
        select(CASES[3], [walks[0][:8]], rng)
