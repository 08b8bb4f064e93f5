from dataclasses import replace

import pytest

from stillwatch.extractor.screening import Screening
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.v1.cameras_pb2 import Camera
from stillwatch.v1.registry_pb2 import CountPassersByRequest, PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.v1.types_pb2 import VERDICT_MATCH, VERDICT_UNKNOWN, Scope
from stillwatch.vision.tracks.sampling import Sample
from stillwatch.vision.tracks.scanning import Scanner, Update
from stillwatch.vision.tracks.tracking import Track
from tests.matching.test_measurement import simulated_tracks
from tests.support.scenes import frames, scene


async def walk_past(site, yunet, first, second):
    """Someone walks behind a pillar, and a second later someone comes out on its other side."""
    images = (
        scene((640, 240), *([(photo, 70, 20 + 25 * step, 60)] if photo else []))
        for step, photo in enumerate([first] * 5 + [None] * 5 + [second] * 5)
    )
    search = PrepareQueryRequest(scope={"camera": "door"}, live=True)
    screening = Screening(site.bus, search, "rtsp://door", Deep.sampling, 10)
    await screening.match(list(Scanner(yunet, Deep.sampling).scan_all(frames(images))))
    return screening.matcher


async def test_a_stranger_who_is_hidden_for_a_moment_is_one_passer_by(site, yunet, orl):
    site.client.put_camera(Camera(camera_id="door"))
    matcher = await walk_past(site, yunet, *orl["s12"][:2])
    assert matcher.ended == {VERDICT_UNKNOWN: 1}
    rates = site.client.status().rates
    assert (rates.unmatched_tracks_last_day, rates.measured["door"].tracks) == (1, 1)


async def test_a_stranger_who_comes_out_in_a_listed_persons_place_stays_one(site, yunet, orl):
    site.client.put_camera(Camera(camera_id="door"))
    matcher = await walk_past(site, yunet, orl["s05"][1], orl["s12"][0])
    assert matcher.ended == {VERDICT_MATCH: 1, VERDICT_UNKNOWN: 1}
    assert {each.track for each in matcher.take_results()[1] if each.person_id} == {1}
    assert site.client.status().rates.measured["door"].tracks == 2


async def test_a_camera_that_has_measured_leniency_alone_has_its_threshold_raised(site, orl):
    def result(camera):
        return site.client.identify(orl["s05"][1], Scope(camera=camera))[0]

    for name in ("door", "yard"):
        site.client.put_camera(Camera(camera_id=name))
    before = result("door")
    scores = [each._asdict() for each in simulated_tracks(0, 2000, shift=1, spread=0.3)]
    count = CountPassersByRequest(camera="door", generation=1, scores=scores)
    await QueryServiceStub(site.bus.channel()).CountPassersBy(count)
    assert result("door").threshold > before.threshold == result("yard").threshold
    assert result("door").match.stranger_rate == pytest.approx(3 / 2000)


@pytest.mark.parametrize(("rate_ratio", "samples"), [(3, 2), (50, 1)])
async def test_a_spare_sample_is_sent_only_near_the_threshold(site, orl_faces, rate_ratio, samples):
    first, second = (Sample(face, 1, 0, 0) for face in orl_faces["s05"][1:3])
    track = Track(1, first.face.box, 0, 0)

    async def matched(rate, *updates):
        search = PrepareQueryRequest(scope={"false_alarm_rate": rate})
        screening = Screening(site.bus, search, "clip", Deep.sampling, 10)
        await screening.match(list(updates))
        return screening.matcher

    probed = await matched(1e-100, Update(track, first, ended=False))
    rate = probed.states[track].provisional.rate_ratio * 1e-100 / rate_ratio
    spare = replace(second, spare=lambda face: face)
    matcher = await matched(rate, *(Update(track, each, ended=False) for each in (first, spare)))
    assert len(matcher.take_results()[1]) == samples
