import numpy as np
import pytest

from stillwatch.matching.track_merging import ProvisionalResult, Tracklet, join
from stillwatch.vision.face import Box
from stillwatch.vision.tracks.tracking import Track

FAR = ProvisionalResult("eve", 300)


def tracklet(seconds, cosine=1.0, provisional=FAR, samples=1):
    faces = np.tile([cosine, (1 - cosine**2) ** 0.5], (samples, 1))
    track = Track(1, Box(0, 0, 50, 50), seconds, seconds)
    return Tracklet(track, {"faces": faces, "samples": np.asarray(samples)}, provisional)


def test_the_tracklets_pool_their_faces_and_what_they_have_spent():
    first = tracklet(0, samples=3)
    track, evidence = join(tracklet(1, 0.4, samples=2), [first])
    assert (track, len(evidence["faces"]), evidence["samples"]) == (first.track, 4, 3)


def test_a_longer_gap_needs_a_higher_similarity():
    assert join(tracklet(0.5, 0.3), [tracklet(0)])
    assert not join(tracklet(2.5, 0.3), [tracklet(0)])


@pytest.mark.parametrize(
    ("own", "joined"),
    [
        (ProvisionalResult("ada", 5), True),
        (ProvisionalResult("bob", 5), False),
        (ProvisionalResult("ada", 40), False),
    ],
)
def test_a_name_passes_only_to_a_face_that_suggests_it_alone(own, joined):
    assert (
        bool(
            join(
                tracklet(1, provisional=own),
                [tracklet(0, provisional=ProvisionalResult("ada", 0.001))],
            )
        )
        == joined
    )


def test_poor_tracklets_and_doubtful_ones_are_not_joined():
    assert not join(tracklet(1, provisional=None), [tracklet(0)])
    assert not join(tracklet(1), [tracklet(0, provisional=None)])
    assert not join(tracklet(1), [tracklet(0), tracklet(0.2)])
