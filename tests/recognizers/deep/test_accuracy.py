"""The figures of docs/internals/accuracy.md, on people whom the constants were not fitted on."""

import pytest

from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, search_and_decide
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE, Conditions
from stillwatch.vision.media.video import Video
from stillwatch.vision.tracks.scanning import Scanner
from tools.accuracy import photos
from tools.accuracy.crowd import Crowd, Tally
from tools.accuracy.footage import HARDER, ORIGINAL


@pytest.fixture(scope="module")
def crowd(data, models):
    return Crowd(data, models)


def test_lfw_strangers_are_flagged_at_no_more_than_about_the_rate_set(data, models):
    for row in photos.lfw(data, models, repeats=3):
        # The rate has to hold among like people, so a mixed list stays well under it.
        assert row.flagged.value <= 2 * row.rate, row
        assert row.missed.value <= 0.075, row


def test_the_rate_is_an_upper_bound_in_one_studio(data, models):
    for row in photos.studios(data, models, track_repeats=2):
        # One dark photo of a look-alike takes faces95 over, as docs/internals/accuracy.md says.
        allowed = 1.5 if row.name.startswith("faces95") else 1
        assert row.flagged.value <= allowed * row.rate, row


def test_the_crowd(crowd):
    assert crowd.screen(ORIGINAL).at_rate(DEFAULT_FALSE_ALARM_RATE) == (24, 0)


def test_harder_crowds(crowd):
    ours = sum(map(crowd.screen, HARDER), Tally())
    plain = sum(map(crowd.screen_plainly, HARDER), Tally())
    found, false_alerts = ours.at_rate(DEFAULT_FALSE_ALARM_RATE)
    assert false_alerts == 0
    assert found >= plain.tuned(0)
    for allowed in (3, 7):
        assert 144 - ours.tuned(allowed) <= 2 / 3 * (144 - plain.tuned(allowed))


@pytest.mark.parametrize(("clip", "has_faces"), [("strangers.mp4", True), ("no-faces.mp4", False)])
def test_other_clips_raise_no_alert(crowd, data, clip, has_faces):
    deep = crowd.deep
    gallery, scanner = Gallery(deep), Scanner(crowd.detector, deep.sampling)
    for person, views in crowd.enrolled.items():
        gallery.put(person, deep.fit(views))
    evidence = {}
    for update in scanner.scan_all(Video(data / "clips" / clip)):
        faces = [update.sample.face] if update.sample else []
        held, conditions = evidence.get(update.track, {}), Conditions(final=update.ended)
        features = encode(deep, faces) if faces else {}
        decision = search_and_decide(deep, gallery, held, faces, features, conditions)
        evidence[update.track] = decision.evidence
        assert not decision.matches
    assert len(evidence) > 5 or not has_faces
