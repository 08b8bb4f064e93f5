import numpy as np
import pytest

from stillwatch.recognizers.track_merging import Outlook, Piece, join
from stillwatch.vision.face import Box
from stillwatch.vision.tracks.tracking import Track

FAR = Outlook("eve", 300)


def piece(seconds, cosine=1.0, outlook=FAR, looks=1):
    faces = np.tile([cosine, (1 - cosine**2) ** 0.5], (looks, 1))
    track = Track(1, Box(0, 0, 50, 50), seconds, seconds)
    return Piece(track, {"faces": faces, "looks": np.asarray(looks)}, outlook)


def test_the_pieces_pool_their_faces_and_what_they_have_spent():
    first = piece(0, looks=3)
    track, evidence = join(piece(1, 0.4, looks=2), [first])
    assert (track, len(evidence["faces"]), evidence["looks"]) == (first.track, 4, 3)


def test_a_longer_gap_needs_a_closer_likeness():
    assert join(piece(0.5, 0.3), [piece(0)])
    assert not join(piece(2.5, 0.3), [piece(0)])


@pytest.mark.parametrize(
    ("own", "joined"),
    [(Outlook("ada", 5), True), (Outlook("bob", 5), False), (Outlook("ada", 40), False)],
)
def test_a_name_passes_only_to_a_face_that_suggests_it_alone(own, joined):
    assert bool(join(piece(1, outlook=own), [piece(0, outlook=Outlook("ada", 0.001))])) == joined


def test_poor_pieces_and_doubtful_ones_are_not_joined():
    assert not join(piece(1, outlook=None), [piece(0)])
    assert not join(piece(1), [piece(0, outlook=None)])
    assert not join(piece(1), [piece(0), piece(0.2)])
