from dataclasses import replace

import cv2
import pytest

from stillwatch.recognizers.averaging import REMEMBERED_FACES, AveragingRecognizer
from stillwatch.recognizers.base import Options
from stillwatch.recognizers.decision import Candidate, Conditions, Verdict
from stillwatch.recognizers.tail import Tail


class Rule(AveragingRecognizer):
    name = "rule"
    options_class = Options
    channels = calibrate = encode = fit = score = None


@pytest.fixture
def face(orl_faces):
    return next(iter(orl_faces.values()))[0]


def follow(samples, photo=False):
    """The last decision on a track of (face, scores by person). A match needs about 0.9."""
    rule, evidence = Rule({}, None, Tail(0, 0.1).to_arrays()), {}
    conditions = Conditions(10, photo=photo)
    for face, scores in samples:
        evidence, _ = rule.observe(evidence, [face], {}, conditions)
        decision = rule.decide(evidence, [[*map(Candidate._make, scores.items())]], conditions)
        evidence = decision.evidence
    return decision


def test_scores_are_averaged(face):
    decision = follow([(face, {"ann": 1.5, "bob": 0.1}), (face, {"bob": 1.0, "ann": 0.7})])
    assert decision.verdict is Verdict.MATCH
    assert [(m.person_id, m.score) for m in decision.matches] == [("ann", pytest.approx(1.1))]


def test_one_lucky_face_does_not_carry_a_track(face):
    decision = follow([(face, {"bob": 0.5})] * 2 + [(face, {"ann": 1.5})])
    assert decision.verdict is Verdict.UNKNOWN
    assert decision.best.score == pytest.approx(0.5)


def test_people_too_close_to_tell_apart_are_all_named(face):
    decision = follow([(face, {"ann": 1.5, "twin": 1.45, "bob": 1.0})])
    assert [match.person_id for match in decision.matches] == ["ann", "twin"]


def test_someone_erased_mid_track_is_not_named(face):
    decision = follow([(face, {"ann": 9.0}), (face, {})])
    assert (decision.verdict, decision.best) == (Verdict.UNKNOWN, None)


def test_evidence_is_bounded(face):
    evidence = follow([(face, {"ann": 0.0})] * 30).evidence
    assert {len(each) for each in evidence.values()} == {REMEMBERED_FACES}


def test_a_tiny_face_is_too_poor_and_counts_for_nothing(face):
    tiny = replace(face, box=face.box._replace(width=8))
    assert follow([(tiny, {"ann": 9.0})]).verdict is Verdict.TOO_POOR
    assert follow([(tiny, {"ann": 9.0}), (face, {"ann": 0.0})]).verdict is Verdict.UNKNOWN


def test_a_blurred_photo_is_too_poor(face):
    blurred = replace(face, crop=cv2.GaussianBlur(face.crop, (0, 0), 8))
    assert follow([(face, {"ann": 9.0})], photo=True).verdict is Verdict.MATCH
    assert follow([(blurred, {"ann": 9.0})], photo=True).verdict is Verdict.TOO_POOR
