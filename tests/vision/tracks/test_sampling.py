from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.vision.tracks.sampling import Sample, Sampler, Sampling
from tests.support.scenes import enlarged_from

POOLING = Sampling(gain=2, interval=3, first_quality=0.65, last_samples=6, target_evidence=0.8)


@pytest.fixture(scope="module")
def face(orl_faces):
    return next(iter(orl_faces.values()))[0]


def sent(sampler, face, qualities, usual=0):
    """The frames sent while the track lasts, and those sent as it ends."""
    early = []
    for frame, quality in enumerate(qualities):
        if sampler.wants(quality):
            sampler.hold(Sample(face, quality, frame, frame / 5))
        if sample := sampler.take(frame / 5):
            early.append(sample.frame)
    return early, [sample.frame for sample in sampler.take_last(usual)]


def test_an_approach_gets_one_early_sample_and_its_best(face):
    approach = [0.3, 0.5, 0.7, 0.8, 0.95, 0.6]
    assert sent(Sampler(POOLING, 0), face, approach) == ([2], [4])


def test_a_much_better_face_goes_at_once(face):
    assert sent(Sampler(Sampling(), 0), face, [0.4, 0.45, 0.9, 0.5]) == ([0, 2], [])


def test_someone_who_stays_is_sampled_now_and_then_and_less_once_matched(face):
    assert len(sent(Sampler(Sampling(), 0), face, [0.2] * 64)[0]) == 7
    matched = Sampler(Sampling(), 0)
    matched.matched = True
    early, last = sent(matched, face, [0.9] * 64)
    assert (len(early), last) == (4, [])


def test_poor_faces_get_more_samples_the_best_last(face):
    qualities = [0.6, 0.61, 0.62, 0.63, 0.64, 0.59]
    assert sent(Sampler(POOLING, 0), face, qualities)[1] == [2, 3, 4]
    assert sent(Sampler(POOLING, 0), enlarged_from(face, 12), qualities)[1] == [5, 0, 1, 2, 3, 4]


def test_a_glimpse_in_good_footage_gets_one_sample(face):
    assert len(sent(Sampler(POOLING, 0), face, [0.3] * 6, usual=0.3)[1]) == 6
    assert len(sent(Sampler(POOLING, 0), face, [0.3] * 6, usual=0.9)[1]) == 1


def test_a_face_that_refining_rejects_gives_way_to_the_next(face):
    answers = iter([None, face])
    sampler = Sampler(Sampling(), 0, lambda _: next(answers))
    assert sent(sampler, face, [0.9, 0.5]) == ([1], [])


@given(st.lists(st.floats(0, 1), max_size=40))
def test_no_face_goes_twice_and_the_best_usable_one_is_not_far_missed(face, qualities):
    early, last = sent(Sampler(POOLING, 0), face, qualities)
    assert len(set(early + last)) == len(early + last)
    assert len(last) <= POOLING.last_samples
    assert all(qualities[frame] > 0 for frame in early + last)
    best_sent = max((qualities[frame] for frame in early + last), default=0)
    assert best_sent >= POOLING.last_gain * max(qualities, default=0)


def test_a_live_track_sends_its_good_faces_as_they_are_seen_but_only_so_many(face):
    rule, approach = replace(POOLING, live_samples=3), [0.3, 0.5, 0.7, 0.5, 0.68, 0.8, 0.95]
    assert sent(Sampler(rule, 0), face, approach) == sent(Sampler(POOLING, 0), face, approach)
    assert sent(Sampler(replace(rule, live=True), 0), face, approach) == ([1, 2, 4], [6])


@pytest.mark.parametrize(("live", "expected"), [(True, [1]), (False, [])])
def test_one_sample_of_a_live_track_is_marked_for_an_early_decision(face, live, expected):
    sampler, early = Sampler(replace(POOLING, interval=0, early_evidence=0.3, live=live), 0), []
    for frame in range(6):
        sampler.hold(Sample(face, 0.5, frame, frame / 5))
        early += [frame] * sampler.take(frame / 5).early
    assert early == expected


def test_a_track_near_the_threshold_gets_more_samples_and_one_far_from_it_fewer(face):
    sampler = Sampler(replace(POOLING, last_samples=10, spare_samples=3), 0)
    for frame in range(20):
        sampler.hold(Sample(face, 0.2 + frame / 1000, frame, frame / 5))
    samples = [*sampler.take_last(), *sampler.take_spare(lambda face: face)]
    unknown, near, middling, far = (
        [sample.frame for sample in samples if sample.if_worthwhile(rate_ratio)]
        for rate_ratio in (None, 2, 50, 1000)
    )
    assert unknown == middling == list(range(10, 20))
    assert sorted(near) == list(range(7, 20))
    assert len(far) < 10
    assert far[-1] == 19
