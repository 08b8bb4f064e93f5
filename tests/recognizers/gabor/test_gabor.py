import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.matching import local
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.gabor.descriptors import gray_faces
from stillwatch.recognizers.gabor.ensemble import fit_model, mean_scores
from stillwatch.recognizers.gabor.wavelets import CHANNELS
from tests.support.calibrated import as_calibration_faces, calibrated, decided, gallery_of, holding
from tests.support.plain_gabor import PlainGabor, fit_svm


@pytest.fixture(scope="module")
def people(orl_faces):
    """The first ten never pass by during calibration."""
    return list(orl_faces.values())


@pytest.fixture(scope="module")
def gabor(people):
    return calibrated("gabor", as_calibration_faces(people[10:]))


def test_names_the_listed_and_not_strangers(gabor, people):
    gallery = gallery_of(gabor, {str(number): people[number][:4] for number in range(5)})
    named = [
        (number, decided(gabor, gallery, [face]).matches)
        for number in range(10)
        for face in people[number][4:]
    ]
    assert all(matches[0].person_id == str(number) for number, matches in named if matches)
    assert sum(bool(matches) for _, matches in named) >= 15


@settings(max_examples=10)
@given(st.lists(st.sampled_from(list(CHANNELS)), min_size=1, unique=True))
def test_an_encoder_needs_only_its_own_channels(gabor, people, channels):
    whole = local.encode(gabor, people[0][:2])
    part = holding(gabor, *channels).encode(people[0][:2], channels)
    assert list(part) == channels
    assert all(np.array_equal(part[channel], whole[channel]) for channel in channels)


def test_a_shard_needs_no_basis(gabor, people):
    features = local.encode(gabor, people[0][:2])
    model = holding(gabor, "fit").fit(features)
    assert model.dtype == np.float32
    assert model.shape == local.fit_person(gabor, people[1][:1]).shape
    assert holding(gabor).score(model[None], features, "").min() > 0


@pytest.mark.parametrize(("photos", "cost"), [(1, 1), (4, 1), (10, 0.3), (4, 100)])
def test_the_svms_and_their_mean_agree_with_scikit_learn(gabor, people, photos, cost):
    own, others, probes = (
        list(local.encode(gabor, faces).values())[::4]
        for faces in (people[0][:photos], people[1] + people[2], people[0][-2:] + people[3][:3])
    )
    usable = np.arange(len(others[0])) != 3
    model = fit_model(own, np.swapaxes(others, 1, 2), usable, cost)
    expected = [
        fit_svm(positives, negatives[usable], cost).decision_function(each)
        for positives, negatives, each in zip(own, others, probes, strict=True)
    ]
    found = mean_scores(model[None], probes)[:, 0]
    assert found == pytest.approx(np.mean(expected, axis=0), abs=2e-3)


@pytest.mark.parametrize("compact", [True, False])
def test_the_whole_path_agrees_with_the_plain_one(people, compact):
    cohort = [faces[:2] for faces in people[10:22]]
    still, probes = people[0][:1], people[0][1:3] + people[1][:2]
    ours = calibrated("gabor", as_calibration_faces(cohort), compact=compact)
    images = gray_faces([face for own in cohort for face in own])
    # A site this small also learns from its mirror images.
    plain = PlainGabor(np.concatenate([images, images[..., ::-1]]), 47)
    expected = plain.score(
        [plain.fit(plain.encode(gray_faces(still)))], plain.encode(gray_faces(probes))
    )
    model = against_everyone(ours, still)
    found = ours.score(model[None], local.encode(ours, probes), "")
    assert found == pytest.approx(expected, abs=0.02)


def against_everyone(gabor, faces):
    """The paper's SVMs as they are: no passer-by left out, and no scores narrowed."""
    negatives = gabor.calibration["fit/negatives"].astype(np.float32)
    own = list(local.encode(gabor, faces).values())
    return fit_model(own, negatives, np.ones(negatives.shape[2], bool), 1)


def test_more_photos_do_not_spread_strangers_scores(gabor, people):
    probes = local.encode(gabor, [face for faces in people[:10] for face in faces])
    impostors = np.repeat(np.arange(10), 10)[:, None] != np.arange(10)

    def spread(fit, count):
        models = np.array([fit(gabor, own[:count]) for own in people[:10]])
        return gabor.score(models, probes, "")[impostors].std()

    assert spread(against_everyone, 10) > 1.2 * spread(local.fit_person, 1)
    assert spread(local.fit_person, 10) < 1.1 * spread(local.fit_person, 1)


def test_someone_who_passed_during_calibration_does_not_learn_against_themselves(gabor, people):
    spared, unspared = [], []
    for own in people[10:16]:
        models = np.array([fit(gabor, own[5:6]) for fit in (local.fit_person, against_everyone)])
        scores = gabor.score(models, local.encode(gabor, own[:5]), "")
        spared.append(scores[:, 0].mean())
        unspared.append(scores[:, 1].mean())
    assert np.mean(spared) > np.mean(unspared) + 0.3


def test_no_faces_encode_to_no_rows(gabor):
    assert gabor.encode([], ["gabor.39"])["gabor.39"].shape == (0, 100)


def test_says_when_it_lacks_calibration(models, people):
    with pytest.raises(NotReadyError, match="stillwatch calibrate"):
        local.encode(recognizer_class("gabor")({}, models), people[0])


def test_unfit_calibration_faces_are_refused(people):
    with pytest.raises(InvalidInputError, match="at least 20 faces"):
        calibrated("gabor", as_calibration_faces(people[:1]))
    with pytest.raises(InvalidInputError, match="all the same"):
        calibrated("gabor", as_calibration_faces([people[0][:1]] * 30))
