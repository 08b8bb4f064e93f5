import csv
from dataclasses import replace

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.matching import local
from stillwatch.matching.gallery import Gallery
from stillwatch.recognizers.decision import Conditions, Verdict
from stillwatch.recognizers.deep import deciding
from stillwatch.recognizers.deep.evidence import REMEMBERED_FACES
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.recognizers.deep.views import shrunk
from tests.support.calibrated import PHOTO, as_calibration_faces, calibrated, decided, gallery_of
from tests.support.resources import faces_in
from tests.support.scenes import enlarged_from


@pytest.fixture(scope="module")
def deep(models):
    return Deep({}, models)


@pytest.fixture(scope="module")
def people(orl_faces):
    return list(orl_faces.values())


@pytest.fixture(scope="module")
def gallery(deep, people):
    """The first ten, by their number."""
    return gallery_of(deep, {str(number): own[:1] for number, own in enumerate(people[:10])})


def named(decision):
    return [match.person_id for match in decision.matches]


def followed(deep, gallery, faces):
    """A track's decisions, one for each face and one for its end."""
    decisions = []
    for face in faces:
        evidence = decisions[-1].evidence if decisions else {}
        decisions.append(decided(deep, gallery, [face], Conditions(), evidence))
    return [*decisions, deep.decide(decisions[-1].evidence, [], Conditions(final=True))]


def test_listed_people_are_named_and_strangers_are_unknown(deep, gallery, people):
    for number, own in enumerate(people[:10]):
        decision = decided(deep, gallery, [own[2]])
        assert named(decision) == [str(number)]
        assert decision.best.score >= decision.threshold
    for own in people[10:]:
        decision = decided(deep, gallery, own[:1])
        assert decision.verdict is Verdict.UNKNOWN
        assert decision.best.score < decision.threshold


@pytest.mark.parametrize("conditions", [PHOTO, Conditions(), Conditions(final=True)])
def test_a_face_matches_at_any_rate_from_its_stranger_rate_up(deep, gallery, people, conditions):
    face = [shrunk(people[0][3], 20)]
    rate = decided(deep, gallery, face, conditions).best.stranger_rate
    for factor, verdict in ((1.01, Verdict.MATCH), (0.99, Verdict.UNKNOWN)):
        asked = replace(conditions, false_alarm_rate=rate * factor)
        assert decided(deep, gallery, face, asked).verdict is verdict


def test_an_empty_list_knows_nobody(deep, people):
    for decision in followed(deep, Gallery(deep), people[0][:2]):
        assert (decision.verdict, decision.best) == (Verdict.UNKNOWN, None)


def test_a_poor_face_is_too_poor_at_any_rate_and_however_often_seen(deep, gallery, people):
    face = people[0][0]
    for poor in (shrunk(face, 9), enlarged_from(face, 7)):
        photo = decided(deep, gallery, [poor], replace(PHOTO, false_alarm_rate=0.9))
        for decision in (photo, *followed(deep, gallery, [poor] * 3)):
            assert (decision.verdict, decision.best) == (Verdict.TOO_POOR, None)


def test_a_track_once_judged_is_not_too_poor_later(deep, gallery, people):
    faces = [people[11][0], shrunk(people[11][1], 9)]
    assert {each.verdict for each in followed(deep, gallery, faces)} == {Verdict.UNKNOWN}


def test_two_ids_too_close_to_tell_apart_are_both_given(deep, people):
    listed = {"a": people[0][:1], "twin": people[0][:1], "other": people[1][:1]}
    assert named(decided(deep, gallery_of(deep, listed), [people[0][2]])) == ["a", "twin"]


def test_pooling_beats_the_best_of_its_faces(deep, people):
    gallery = gallery_of(deep, {str(number): own[:1] for number, own in enumerate(people[:13])})
    gains = []
    for own in people[:13]:
        faces = [replace(shrunk(face, 22), still=False) for face in own[1:6]]
        alone = [each.best for face in faces if (each := decided(deep, gallery, [face])).best]
        # Judged one by one, the faces would have to share the rate.
        unpooled = len(faces) * min(each.stranger_rate for each in alone)
        gains.append(np.log(unpooled / followed(deep, gallery, faces)[-1].best.stranger_rate))
    assert np.exp(np.mean(gains)) > 2


def test_an_outlier_is_not_named_and_costs_the_track_nothing(deep, gallery, people):
    faces = people[0][1:4]
    clean = followed(deep, gallery, faces)
    spoiled = followed(deep, gallery, [*faces[:2], people[11][0], faces[2]])
    assert [named(each) for each in spoiled] == [["0"], ["0"], [], ["0"], ["0"]]
    assert spoiled[-1].best.score == pytest.approx(clean[-1].best.score)


def test_after_a_swap_the_name_is_that_of_the_face_shown(deep, gallery, people):
    for second, expected in ((1, ["1"]), (12, [])):
        decisions = followed(deep, gallery, [*people[0][1:6], *people[second][1:3]])
        assert [named(each) for each in decisions] == [["0"]] * 5 + [expected] * 3


def test_later_samples_need_more_the_end_needs_least_and_evidence_is_bounded(deep, gallery, people):
    *samples, end = followed(deep, gallery, [people[11][0]] * 20)
    assert end.threshold < samples[0].threshold < samples[5].threshold < samples[-1].threshold
    assert len(end.evidence["faces"]) == REMEMBERED_FACES


@pytest.mark.parametrize("early_samples", [(), (0,), (3,), (1, 2, 5)])
def test_a_track_s_chances_add_up_to_the_rate_at_most(
    deep, gallery, people, early_samples, monkeypatch
):
    shares, original = [], deciding._best_matches
    monkeypatch.setattr(
        deciding, "_best_matches", lambda *given: shares.append(given[2]) or original(*given)
    )
    evidence = {}
    for number, face in enumerate(people[11]):
        conditions = Conditions(early=number in early_samples)
        evidence = decided(deep, gallery, [face], conditions, evidence).evidence
    before_the_end = sum(shares)
    deep.decide(evidence, [], Conditions(final=True))
    assert 0.9 < sum(shares) <= 1
    assert (before_the_end > 0.3) == bool(early_samples)


def test_a_glimpse_needs_more_than_a_longer_track(deep, gallery, people):
    faces = [shrunk(people[11][0], 30)] * 5
    glimpse, longer = (followed(deep, gallery, each)[-1] for each in (faces[:1], faces))
    assert glimpse.threshold > longer.threshold + 0.02


def test_the_far_view_helps_far_faces(deep, people):
    gains = []
    for own in people[:13]:
        features = local.encode(deep, deep.views(own[:1]))["sface"]
        models = np.array([deep.fit({"sface": each}) for each in (features, features[:1])])
        faces = [shrunk(own[1], 16)]
        probes = deep.observe({}, faces, local.encode(deep, faces), PHOTO)[1]
        gains.append(np.subtract(*deep.score(deep.prepare(models), probes, "")[0]))
    assert np.mean(gains) > 0.01


@pytest.fixture(scope="module")
def site(people):
    """Calibrated on people who are not listed, at two cameras, of which one is far away."""
    near = as_calibration_faces(own[:3] for own in people[10:])
    far = [replace(each, face=shrunk(each.face, 14), camera="far") for each in near]
    return calibrated("deep", [*(replace(each, camera="near") for each in near), *far])


def test_calibration_lowers_strangers_scores_and_keeps_the_listed(deep, site, gallery, people):
    def scores(recognizer):
        probes = [own[1] for own in people[:10]]
        models = np.array([local.fit_person(recognizer, own[:1]) for own in people[:10]])
        models, at = recognizer.prepare(models), replace(PHOTO, camera="near")
        rows = (recognizer.observe({}, [p], local.encode(deep, [p]), at)[1] for p in probes)
        return np.concatenate([recognizer.score(models, row, "near") for row in rows])

    before, after = scores(deep), scores(site)
    others = ~np.eye(10, dtype=bool)
    assert after[others].mean() < before[others].mean() - 0.02
    assert after.diagonal().min() > after[others].max()


def test_each_camera_has_its_own_calibration_and_others_use_the_sites(site, gallery, people):
    def score(camera):
        return decided(site, gallery, [people[0][1]], replace(PHOTO, camera=camera)).best.score

    assert len({score("near"), score("far"), score("")}) == 3
    assert score("new") == score("")


def test_someone_who_passed_during_calibration_can_be_enrolled(site, people):
    gallery = gallery_of(site, {"passer-by": people[11][:1], "other": people[0][:1]})
    assert named(decided(site, gallery, [people[11][4]])) == ["passer-by"]


def test_too_few_faces_are_refused(deep, people):
    with pytest.raises(InvalidInputError, match="at least 20 faces"):
        deep.calibrate(as_calibration_faces(people[:1]), lambda share: None)


def test_the_default_rate_is_a_measured_one(deep):
    assert 0.001 < deep.lowest_measured_rate < Conditions().false_alarm_rate


def test_misses_are_expected_to_grow_with_the_list_and_as_the_rate_falls(deep):
    asked = (Conditions(10, 0.01), Conditions(10, 0.003), Conditions(1000, 0.003))
    few, more, most = map(deep.expected_miss_rate, asked)
    assert 0 < few < more < most < 1


def test_adults_are_distinct(deep, people):
    assert not any(deep.is_indistinct(local.fit_person(deep, own[:1])) for own in people)


def test_everyday_photos(deep, yunet, data):
    stills = sorted((data / "london/neutral").iterdir())
    gallery = gallery_of(deep, {path.stem: faces_in(yunet, path) for path in stills})
    with (data / "photos/expected.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["expected"] != "error"]
    for row in rows:
        faces = faces_in(yunet, data / "photos" / row["file"])
        decisions = [decided(deep, gallery, [face]) for face in faces]
        names = sorted(name for each in decisions for name in named(each))
        assert (" ".join(names) or "nobody") == row["expected"]
        if row["file"] == "blurred.jpg":
            assert [each.verdict for each in decisions] == [Verdict.TOO_POOR]
