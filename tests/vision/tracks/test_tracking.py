import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.vision.face import Box, Detection
from stillwatch.vision.tracks.tracking import Tracker


def at(x, y=100, height=50):
    return Detection(Box(x, y, 0.8 * height, height), np.zeros((5, 2), np.float32), 0.9)


def numbers(searches, step=0.2):
    """The track numbers given to each search's detections."""
    tracker, given_out = Tracker(), []
    for index, detections in enumerate(searches):
        tracker.drop_lost(index * step)
        given_out.append([track.number for track in tracker.update(detections, index * step)])
    return given_out


def test_a_brisk_walk_across_the_picture_is_one_track():
    assert numbers([at(75 * step)] for step in range(8)) == [[1]] * 8


def test_people_who_cross_keep_their_tracks():
    crossing = ([at(30 * step), at(315 - 30 * step, y=115)] for step in range(11))
    assert numbers(crossing) == [[1, 2]] * 11


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    assert numbers([[at(0)], [], [], [at(5)]])[-1] == [1]
    assert numbers([[at(0)], [], [], [], [], [at(5)]])[-1] == [2]


def test_a_slow_camera_is_tracked():
    assert numbers([[at(0)], [at(10)], [at(20)]], step=1) == [[1]] * 3


def test_a_much_larger_face_in_the_same_place_is_someone_else():
    assert numbers([[at(0)], [at(0)], [at(-40, 50, height=150)]])[-1] == [2]


def test_a_face_that_fits_two_tracks_ends_both():
    both = [at(0), at(60)]
    assert numbers([both, both, [at(30)], [at(30), at(-5)]])[2:] == [[3], [3, 4]]


@given(st.lists(st.lists(st.tuples(st.integers(0, 300), st.integers(10, 90)), max_size=5)))
def test_each_track_has_one_face_at_a_time_and_ends_once(searches):
    tracker, seen, ended = Tracker(), set(), []
    for index, faces in enumerate(searches):
        ended += tracker.drop_lost(index / 5)
        tracks = tracker.update([at(x, height=height) for x, height in faces], index / 5)
        assert len(set(tracks) - set(ended)) == len(faces)
        seen.update(tracks)
    ended += tracker.drop_lost(math.inf)
    assert len(ended) == len(seen) == len(seen.union(ended))


def test_a_face_is_marked_leaving_as_it_heads_out_and_its_last_sliver_starts_no_track():
    tracker, leaving = Tracker(), []
    for step in range(5):
        tracker.drop_lost(step / 5)
        fast, slow, standing = at(500 + 30 * step), at(572 + 8 * step, y=200), at(-20, y=300)
        tracker.update([fast, slow, standing] if step < 4 else [fast], step / 5)
        leaving.append([track.number for track in tracker.mark_leaving(640, 480)])
    assert leaving == [[], [], [], [1], [2]]
    assert len(tracker.tracks) == 3
    assert [track.number for track in tracker.drop_lost(1)] == [1]
