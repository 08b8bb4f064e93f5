from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA

from stillwatch.errors import InvalidInputError, NotReadyError, TooLargeError
from stillwatch.matching import local
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.decision import Conditions, Verdict
from stillwatch.recognizers.eigenfaces.pixels import Preprocessor
from stillwatch.recognizers.eigenfaces.templates import nearest, pack
from stillwatch.validation.identifiers import person_key
from stillwatch.vision.face import Box
from stillwatch.vision.tracks.enrollment_faces import pick_faces
from tests.support.calibrated import (
    PHOTO,
    as_calibration_faces,
    calibrated,
    decided,
    gallery_of,
    holding,
)

TRACK, END = Conditions(), Conditions(final=True)


@pytest.fixture(scope="module")
def people(orl_faces):
    """The first ten never pass by during calibration."""
    return list(orl_faces.values())


@pytest.fixture(scope="module")
def eigenfaces(people):
    return calibrated("eigenfaces", as_calibration_faces(people[10:]))


@pytest.fixture
def gallery(eigenfaces, people):
    return gallery_of(eigenfaces, {str(at): pick_faces(people[at][:6]) for at in range(5)})


def followed(recognizer, gallery, faces):
    """The decision after each face of a track."""
    decisions, evidence = [], {}
    for face in faces:
        decisions.append(decided(recognizer, gallery, [face], TRACK, evidence))
        evidence = decisions[-1].evidence
    return decisions


def test_names_the_listed_and_not_strangers(eigenfaces, gallery, people):
    named = [decided(eigenfaces, gallery, faces[6:], END).matches for faces in people[:10]]
    assert all(matches[0].person_id == str(at) for at, matches in enumerate(named) if matches)
    assert sum(map(bool, named)) >= 4


def test_plain_scores_and_threshold_are_the_papers(people):
    cohort = as_calibration_faces(people[10:])
    plain = calibrated("eigenfaces", cohort, plain=True, components=20, tcpara=4)
    learned = Preprocessor(None).of([each.face for each in cohort])
    pca = PCA(20, svd_solver="full").fit(learned)
    stills, track = [own[0] for own in people[:5]], people[1][1:]
    impostor_distances = cdist(
        *(pca.transform(Preprocessor(None).of(each)) for each in (track, stills))
    )
    mode = np.bincount(impostor_distances.argmin(axis=1)).argmax()
    mean, span = (
        impostor_distances[impostor_distances.argmin(axis=1) == mode, mode].mean(),
        pdist(pca.transform(learned)).max(),
    )
    gallery = gallery_of(plain, {str(at): [still] for at, still in enumerate(stills)})
    decision = decided(plain, gallery, track, END)
    assert decision.best.person_id == str(mode)
    assert decision.best.score == pytest.approx(1 - mean / span, abs=1e-3)
    for tcpara, verdict in (0.99, Verdict.MATCH), (1.01, Verdict.UNKNOWN):
        options = plain.options.model_dump() | {"tcpara": tcpara * span / mean}
        tuned = type(plain)(options, plain.models, plain.calibration)
        assert decided(tuned, gallery, track, END).verdict == verdict


def test_a_model_gives_the_distance_to_its_nearest_template():
    rng = np.random.default_rng(0)
    probes = rng.normal(size=(70, 9)).astype(np.float32)
    templates = [rng.normal(size=(count, 9)).astype(np.float32) for count in (1, 5, 24)]
    expected = np.transpose([cdist(probes, own).min(axis=1) for own in templates])
    found = nearest(np.array([pack(own, 1.5) for own in templates]), probes)
    assert found == pytest.approx(1.5 * expected, abs=1e-3)
    with pytest.raises(TooLargeError, match="limit is 24"):
        pack(probes[:25])


def test_registration_takes_out_the_detectors_error(people):
    faces = [own[0] for own in people]
    error = np.array([[2, 1], [1, -1], [0, 0], [0, 0], [0, 0]], np.float32)
    moved = [replace(face, landmarks=face.landmarks + error) for face in faces]

    def shift(pixels):
        exact = pixels.of(faces)
        return np.median(np.linalg.norm(pixels.of(moved) - exact, axis=1)) / np.median(pdist(exact))

    assert shift(Preprocessor.learn(faces, plain=False)) < 0.6 * shift(Preprocessor(None))


def test_more_templates_do_not_bring_strangers_nearer(eigenfaces, people):
    impostors = local.encode(eigenfaces, [face for faces in people[5:10] for face in faces])
    one, many = (
        eigenfaces.score(
            np.array([local.fit_person(eigenfaces, choose(own)) for own in people[:5]]),
            impostors,
            "",
        )
        for choose in (lambda own: own[:1], lambda own: own + pick_faces(own))
    )
    assert np.quantile(many, 0.95) < np.quantile(one, 0.95) + 0.02


def test_means_are_learned_from(eigenfaces, people):
    assert sum(face.averaged for face in eigenfaces.views(pick_faces(people[0]))) == 3


def test_a_track_waits_for_five_votes_or_its_end(eigenfaces, gallery, people):
    decisions = followed(eigenfaces, gallery, people[0][:6])
    assert [each.verdict for each in decisions] == [Verdict.UNKNOWN] * 4 + [Verdict.MATCH] * 2
    # No shard is asked at the end, so the caller does not know how many are listed.
    ended = eigenfaces.decide(decisions[1].evidence, [], END)
    assert ended.matches[0].person_id == "0"
    assert ended.threshold == decisions[1].threshold


def test_a_track_is_judged_the_same_in_one_call_or_many(eigenfaces, gallery, people):
    track = people[2] + people[7][:3]
    at_once, in_turn = (
        decided(eigenfaces, gallery, track, TRACK),
        followed(eigenfaces, gallery, track),
    )
    assert in_turn[-1].best.person_id == at_once.best.person_id == "2"
    assert in_turn[-1].best.score == pytest.approx(at_once.best.score, abs=1e-3)


def test_an_erased_person_loses_their_votes(eigenfaces, gallery, people):
    evidence = followed(eigenfaces, gallery, people[0][:6])[-1].evidence
    gallery.remove(person_key("0"))
    decision = decided(eigenfaces, gallery, people[0][:1], TRACK, evidence)
    assert decision.verdict == Verdict.UNKNOWN
    assert "0" not in decision.evidence["people"]


def test_one_face_under_two_ids_names_both(eigenfaces, people):
    twins = gallery_of(eigenfaces, {"a": people[1][:4], "b": people[1][:4], "c": people[2]})
    matches = decided(eigenfaces, twins, people[1][4:], END).matches
    assert {match.person_id for match in matches} == {"a", "b"}


def test_the_threshold_follows_the_lists_size_and_not_its_people(eigenfaces, people):
    first, second, longer = (
        decided(
            eigenfaces, gallery_of(eigenfaces, {str(at): people[at] for at in ids}), people[9][:1]
        )
        for ids in ([0, 1], [2, 3], range(8))
    )
    assert first.threshold == second.threshold < longer.threshold


def test_the_stranger_rate_and_the_threshold_agree(eigenfaces, gallery, people):
    best = decided(eigenfaces, gallery, people[9][:1]).best
    conditions = replace(PHOTO, false_alarm_rate=best.stranger_rate)
    threshold = decided(eigenfaces, gallery, people[9][:1], conditions).threshold
    assert threshold == pytest.approx(best.score, abs=1e-4)


def test_poor_faces_do_not_vote(eigenfaces, gallery, people):
    face = people[0][0]
    for poor in replace(face, box=Box(0, 0, 8, 8)), replace(face, crop=0 * face.crop):
        assert decided(eigenfaces, gallery, [poor]).verdict == Verdict.TOO_POOR
    assert decided(eigenfaces, gallery_of(eigenfaces, {}), [face]).verdict == Verdict.UNKNOWN


def test_each_service_needs_only_its_own_arrays(eigenfaces, people):
    features = local.encode(holding(eigenfaces, "pixels"), people[0][:1])
    model = holding(eigenfaces, "fit").fit(features)
    fusion = holding(eigenfaces)
    gallery = gallery_of(fusion, {})
    gallery.put("0", model)
    assert local.search_and_decide(fusion, gallery, {}, people[0][:1], features, PHOTO).matches


def test_says_when_it_lacks_calibration(models, people):
    with pytest.raises(NotReadyError, match="stillwatch calibrate"):
        local.encode(recognizer_class("eigenfaces")({}, models), people[0])


def test_unfit_calibration_faces_are_refused(people):
    with pytest.raises(InvalidInputError, match="at least 20 faces"):
        calibrated("eigenfaces", as_calibration_faces(people[:1]))
    with pytest.raises(InvalidInputError, match="all the same"):
        calibrated("eigenfaces", as_calibration_faces([people[0][:1]] * 30))
