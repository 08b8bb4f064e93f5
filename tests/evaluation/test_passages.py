from dataclasses import replace

import numpy as np
import pytest

from stillwatch.evaluation.baselines.plain_rule import PlainRule
from stillwatch.evaluation.dataset import Dataset, Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.screening.passages import Replay, passages_of, samples_of
from stillwatch.evaluation.study import Study
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, fit_person, search_and_decide
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.deep.networks import load_sface
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE, align

RATES = [0.001, 0.05, 0.5]


@pytest.fixture(scope="module")
def study(orl, yunet, models):
    """The first six people are tested, with a still and a made-up track; the rest pass by."""
    shots = [
        Shot(
            person, path, still=at == 0, recording="walk" if at else "", camera=f"door {index % 2}"
        )
        for index, (person, paths) in enumerate(orl.items())
        for at, path in enumerate(paths[: 8 if index < 6 else 4])
    ]
    return Study(Dataset("orl", shots[:48], passers_by=shots[48:]), FaceCache(yunet), models)


def first_alert(recognizer, gallery, passage, faces, rate):
    """One track at one rate, a face at a time, as fusion gets it."""
    evidence, samples = {}, samples_of(passage, faces, recognizer.sampling)
    for step, shot in enumerate(samples, 1):
        if shot is None and not recognizer.sampling.waits_for_end:
            break
        seen = [faces[shot]] if shot else []
        conditions = Conditions(
            0, rate, passage.first.camera, passage.is_photo, step == len(samples)
        )
        features = encode(recognizer, seen) if seen else {}
        decision = search_and_decide(recognizer, gallery, evidence, seen, features, conditions)
        if decision.matches:
            return decision.matches[0].person_id
        evidence = decision.evidence
    return None


@pytest.mark.parametrize("name", ["deep", "eigenfaces"])
def test_batched_replay_decides_as_one_track_at_a_time_does(study, name):
    dataset, faces = study.dataset, study.faces
    runner = study.runner(name, {}, dataset.passers_by if name != "deep" else ())
    stills = [dataset.still(person) for person in dataset.people[:3]]
    probes = [shot for shot in dataset.shots if not shot.still]
    lone = [replace(shot, recording="") for shot in probes[::7]]
    passages = passages_of(probes + lone, faces, frame_rate=5)
    gallery = Gallery(runner.recognizer)
    for still in stills:
        gallery.put(still.person, fit_person(runner.recognizer, [faces[still]]))

    outcomes = Replay(runner, passages, RATES).screen(stills, passages)

    expected = [
        [first_alert(runner.recognizer, gallery, passage, faces, rate) for rate in RATES]
        for passage in passages
    ]
    assert [outcome.named for outcome in outcomes] == expected
    assert len({person for named in expected for person in named}) > 2
    for outcome in outcomes:
        swept = [max(outcome.scores.values(), default=-1) >= -rate for rate in RATES]
        assert swept == [person is not None for person in outcome.named]


@pytest.mark.parametrize(("frame_rate", "searched"), [(2, 7), (5, 7), (15, 3), (30, 2)])
def test_a_track_is_searched_five_times_a_second(study, frame_rate, searched):
    (passage,) = passages_of(study.dataset.shots[1:8], study.faces, frame_rate)
    assert len(passage.sightings) == searched


def test_the_plain_rule_uses_raw_sface_embeddings(study, models):
    shot, rule = study.dataset.shots[0], PlainRule(study.deep, [])
    rule.prepare([shot])
    network = load_sface(models, None)
    raw = network(align(study.faces[shot], ARCFACE_LANDMARKS, ARCFACE_SIDE)[..., ::-1])[0]
    np.testing.assert_allclose(rule._units[shot], raw.ravel() / np.linalg.norm(raw), atol=1e-5)


def test_scores_take_each_probe_alone(study):
    dataset = study.dataset
    probes = [dataset.probes(person)[0] for person in dataset.people]
    scores = study.deep.scores([[dataset.still(person)] for person in dataset.people], probes)
    assert scores.argmax(axis=1).tolist() == list(range(6))
