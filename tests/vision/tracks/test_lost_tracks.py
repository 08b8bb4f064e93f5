import pytest

from stillwatch.vision.face import Box
from stillwatch.vision.tracks.lost_tracks import LostTracks
from stillwatch.vision.tracks.tracking import Track


def found(seconds, x, height=50):
    return Track(2, Box(x, 0, height, height), seconds, seconds)


@pytest.fixture
def lost():
    tracks = LostTracks(2.5)
    tracks.add(Track(1, Box(500, 0, 50, 50), 0, 10, velocity=(150, 0)))
    return tracks


@pytest.mark.parametrize(
    ("track", "could_be"),
    [
        pytest.param(found(11, 650), True, id="walked on"),
        pytest.param(found(11, 510), True, id="stopped"),
        pytest.param(found(11, 350), False, id="someone behind"),
        pytest.param(found(11, 650, height=20), False, id="far away"),
        pytest.param(found(9.8, 500), False, id="in view together"),
        pytest.param(found(13, 650), False, id="too late"),
    ],
)
def test_a_track_can_continue_one_that_was_lost_on_its_path(lost, track, could_be):
    assert bool(lost.before(track)) == could_be


def test_a_lost_track_stays_open_until_no_other_could_continue_it(lost):
    assert not lost.close(12, [])
    assert not lost.close(14, [found(11, 650)])
    assert [track.number for track in lost.close(14, [found(11, 0)])] == [1]
    assert not lost.before(found(11, 650))
