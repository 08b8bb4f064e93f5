from dataclasses import replace

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, fit_person, search_and_decide
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions, Verdict
from stillwatch.recognizers.esvm import training
from stillwatch.recognizers.esvm.recognizer import Esvm
from stillwatch.recognizers.esvm.schemes import assign_pools


def scores(esvm, still, faces, camera=""):
    return esvm.score(fit_person(esvm, [still])[None], encode(esvm, faces), camera)[:, 0]


@pytest.mark.parametrize("photos", [1, 3])
def test_tracks_of_listed_people_are_named_and_strangers_are_not(esvm, people, photos):
    gallery = Gallery(esvm)
    for number in range(5):
        gallery.put(str(number), fit_person(esvm, people[number][:photos]))

    def named(faces):
        evidence = {}
        for face in faces:
            decision = search_and_decide(
                esvm, gallery, evidence, [face], encode(esvm, [face]), Conditions()
            )
            if decision.verdict is Verdict.MATCH:
                return decision.best.person_id
            evidence = decision.evidence
        return None

    found = [named(faces[3:]) for faces in people[:5]]
    assert all(name in (None, str(number)) for number, name in enumerate(found))
    assert sum(map(bool, found)) >= 3
    assert not any(named(faces) for faces in people[15:])


def test_each_service_needs_only_its_share_of_the_calibration(esvm, people, models):
    def holding(scope):
        share = {
            name: values
            for name, values in esvm.calibration.items()
            if "/" not in name or name.startswith(f"{scope}/")
        }
        return Esvm({}, models, share)

    views = holding("").views(people[0][:1])
    features = {name: holding(name).encode(views, [name])[name] for name in esvm.channels}
    model = holding("fit").fit(features)
    assert model.dtype == np.float32
    assert np.array_equal(model, fit_person(esvm, people[0][:1]))
    assert np.array_equal(
        holding("").score(model[None], features, ""), esvm.score(model[None], features, "")
    )


def test_someone_who_passed_during_calibration_does_not_learn_against_themselves(
    esvm, people, monkeypatch
):
    def own_scores():
        return np.array([scores(esvm, faces[0], faces[1:]).mean() for faces in people[5:11]])

    left_out = own_scores()
    monkeypatch.setattr(
        training, "similarity_outliers", lambda similarity, people: similarity > np.inf
    )
    assert left_out.mean() > own_scores().mean() + 0.1


def test_a_reflected_face_has_the_same_features(esvm, people):
    face = people[0][1]
    landmarks = face.landmarks[[1, 0, 2, 4, 3]] * (-1, 1) + (len(face.crop) - 1, 0)
    reflected = replace(face, crop=face.crop[:, ::-1].copy(), landmarks=landmarks)
    first, second, other = encode(esvm, [face, reflected, people[0][2]])["lpq"].astype(float)
    assert np.linalg.norm(first - second) < 0.75 * np.linalg.norm(first - other)


def test_scheme_1_trains_against_the_stills_but_not_a_persons_own(calibrated, cohort, people):
    video = [replace(each, camera="door") for each in cohort]
    stills = [CalibrationFace(faces[0], f"still {at}") for at, faces in enumerate(people[:5])]
    esvm = calibrated(video + stills, scheme=1)
    assert np.flatnonzero(esvm.calibration["fit/training"]).tolist() == [
        len(video) + at for at in range(5)
    ]
    own, others = (scores(esvm, people[0][0], faces[1:]) for faces in (people[0], people[15]))
    assert np.median(own) > others.max()


def test_scheme_3_scores_each_camera_with_its_own_pool(calibrated, esvm, cohort, people):
    cameras = ["rare"] * 3 + ["east", "west"] * len(cohort)
    site = [replace(each, camera=name) for each, name in zip(cohort, cameras, strict=False)]
    per_camera = calibrated(site, scheme=3)
    model, probes = fit_person(per_camera, people[0][:1])[None], encode(esvm, people[0][1:])
    found = {name: per_camera.score(model, probes, name)[:, 0] for name in {"", "new", *cameras}}
    assert model.size == 3 * 360 * 72
    np.testing.assert_allclose(found[""], scores(esvm, people[0][0], people[0][1:]), atol=0.02)
    assert np.array_equal(found[""], found["new"])
    assert np.array_equal(found[""], found["rare"])
    assert len({found[name].tobytes() for name in ("", "east", "west")}) == 3


@pytest.mark.parametrize("planes", [1, 2])
def test_pools_keep_to_their_camera_and_to_one_message(planes):
    cameras, people = np.repeat(list("abcdefghijkl"), 50), np.arange(600) % 25
    site = assign_pools(3, cameras, people, planes)
    assert 0.9 * 2**20 < len(site["cameras"]) * planes * 360 * 72 * 4 < 2**20
    for name, trained, held in zip(*site.values(), strict=True):
        assert set(cameras[trained | held]) == (set(name) or set(cameras))
        assert held.any()
        assert set(people[trained]).isdisjoint(people[held])


def test_the_smallest_calibration_of_lone_stills_works_and_reports_progress(people, models):
    stills = [CalibrationFace(faces[0], "folder") for faces in people[1:21]]
    shares = []
    options = {"scheme": 1, "selection": True}
    esvm = Esvm(options, models, Esvm(options, models).calibrate(stills, shares.append))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    own, others = (scores(esvm, people[0][0], faces[1:]) for faces in (people[0], people[21]))
    assert np.median(own) > others.max()


def test_one_person_may_outnumber_all_the_rest(calibrated, cohort, people):
    esvm = calibrated(cohort[:10] * 12 + cohort[10::3])
    assert np.isfinite(esvm.calibration["tail"]).all()
    for faces in (people[0], people[5]):
        own, others = (scores(esvm, faces[0], each[1:]) for each in (faces, people[15]))
        assert np.median(own) > others.max()


def test_what_is_missing_or_wrong_is_named(calibrated, cohort, models):
    with pytest.raises(NotReadyError, match="stillwatch calibrate"):
        Esvm({}, models).check_calibrated()
    with pytest.raises(InvalidInputError, match="at least 20 faces"):
        calibrated(cohort[:19])
    with pytest.raises(InvalidInputError, match="all alike"):
        calibrated(cohort[:1] * 30)
    with pytest.raises(InvalidInputError, match="other people's stills"):
        calibrated([replace(each, camera="door") for each in cohort], scheme=1)
    with pytest.raises(InvalidInputError, match="scheme"):
        Esvm({"scheme": 4}, models)
