from dataclasses import replace

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.baselines.template_matchers import template_scores
from stillwatch.evaluation.dataset import Dataset, Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.loading import load_dataset
from stillwatch.evaluation.metrics import Scores
from stillwatch.evaluation.protocols import esvm
from stillwatch.evaluation.study import Study
from stillwatch.matching.local import encode
from stillwatch.recognizers.esvm import recognizer
from stillwatch.recognizers.esvm.ensemble import in_subspaces, plane_outputs
from stillwatch.recognizers.esvm.features import SCALE, joined
from stillwatch.vision.models import Models


@pytest.fixture(scope="module")
def study(orl, yunet, models):
    """ORL's photos, dealt to two made-up cameras."""
    shots = [
        Shot(person, path, still=not index, recording="visit", camera="ab"[index % 2])
        for person, paths in list(orl.items())[:13]
        for index, path in enumerate(paths[:7])
    ]
    dataset = Dataset("orl", shots)
    return Study(dataset, FaceCache(yunet), models, repeats=1, list_sizes=[2], calibration_people=8)


def areas(result, title="Faces"):
    return {row["Method"]: 100 * row["pAUC(20%)"].value for row in result.table(title)}


def test_every_method_is_reported_by_face_track_and_camera(study, monkeypatch):
    monkeypatch.setattr(recognizer, "ENROLLED_PER_FOLD", 1)
    result = esvm.run(study)
    methods = ["scheme 1", "scheme 2", "scheme 2 with selection", "scheme 3", "template matchers"]
    assert list(areas(result)) == [*methods, *(f"{m}, plain features" for m in methods), "deep"]
    for title in ("Faces", "Tracks", "Faces on camera a", "Faces on camera b"):
        assert min(areas(result, title).values()) > 60
    assert len(result.plots) == 3


@pytest.mark.parametrize("seed", range(3))
def test_nobody_has_two_parts(study, seed):
    split = esvm._split(study, np.random.default_rng(seed))
    listed, tested, cohort = (
        {shot.person for shot in shots} for shots in (split.stills, split.probes, split.passers_by)
    )
    assert (len(listed), len(tested - listed), len(cohort)) == (2, 3, 8)
    assert tested.isdisjoint(cohort)
    assert set(split.stills).isdisjoint(split.probes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"calibration_people": 11}, "too few people"),
        ({"list_sizes": [20]}, "needs 20"),
        ({"options": {"scheme": 1}}, "each scheme"),
    ],
)
def test_what_cannot_be_run_is_refused(study, change, cause):
    with pytest.raises(InvalidInputError, match=cause):
        esvm.run(replace(study, **change))


def test_template_matchers_average_their_distances():
    stills, probes = np.random.default_rng(0).integers(-99, 99, (2, 3, 18, 256), dtype=np.int8)
    features = (
        {"lpq": rows[:, :9].reshape(3, -1), "hog": rows[:, 9:].reshape(3, -1)}
        for rows in (stills, probes)
    )
    expected = np.linalg.norm(probes[:, None].astype(float) - stills, axis=3).mean(axis=2)
    np.testing.assert_allclose(template_scores(*features), -expected, rtol=1e-5)


@pytest.fixture(scope="module")
def crops48(data, yunet, models):
    return Study(load_dataset(data / "chokepoint/crops48"), FaceCache(yunet), models, repeats=1)


def test_accuracy_on_chokepoint_crops_holds(crops48, tmp_path):
    result = esvm.run(replace(crops48, models=Models(tmp_path)))
    faces = areas(result)
    assert "deep" not in faces
    assert faces["scheme 2"] > 75
    assert faces["scheme 1"] > 80
    assert areas(result, "Tracks")["scheme 2"] > 95


@pytest.fixture(scope="module")
def crowd(data, yunet, models):
    """The walkers' stills and faces, and a recognizer calibrated on other walkers."""
    study = Study(load_dataset(data / "chokepoint/crowd.mp4"), FaceCache(yunet), models)
    split = esvm._split(study, np.random.default_rng(0))
    return split, study.runner("esvm", {"selection": True}, split.passers_by), study


def mean_area(split, scores):
    trials = esvm._against_unknown(split.stills, split.probes, scores)
    return 100 * np.mean([Scores.partial_auc(each) for _, each in trials])


def test_scheme_2_suffers_from_what_all_stills_have_in_common(crowd):
    """Taking it out, as five people who never walk show it, gains what scheme 1 gains."""
    split, runner, study = crowd
    dataset, probes = study.dataset, runner.features(split.probes)
    absent = [dataset.still(person) for person in dataset.people if not dataset.probes(person)]
    common = {name: rows.mean(axis=0) for name, rows in runner.features(absent).items()}
    esvm = recognizer.Esvm({}, study.models, runner.recognizer.calibration)
    views = [encode(esvm, esvm.views([study.faces[still]])) for still in split.stills]

    def area(share):
        moved = [{name: each[name] - share * common[name] for name in each} for each in views]
        return mean_area(split, esvm.score(np.array([*map(esvm.fit, moved)]), probes, ""))

    stills, others = (joined(runner.features(each)) / SCALE for each in (split.stills, absent))
    similarity = (stills @ others.T).mean() / 18
    print(f"stills' mean cosine {similarity:.2f}; pAUC {area(0):.1f}, moved {area(1):.1f}")
    assert similarity > 0.1
    assert area(1) > area(0) + 4


def test_selection_throws_away_the_votes_against(crowd):
    split, runner, _ = crowd
    points = in_subspaces(
        joined(runner.features(split.probes)), runner.recognizer.calibration["subspaces"]
    )
    votes, tests = plane_outputs(runner.models([still] for still in split.stills), points)
    kept = tests >= 0
    own = np.equal.outer(*([shot.person for shot in each] for each in (split.stills, split.probes)))
    agreement = np.corrcoef(votes.ravel(), tests.ravel())[0, 1]
    shares = kept.mean(axis=0)
    dropped = mean_area(split, (np.where(kept, 0, votes).sum(axis=0) / (~kept).sum(axis=0)).T)
    print(
        f"correlation {agreement:.2f}; kept {shares[own].mean():.0%} for the person and "
        f"{shares[~own].mean():.0%} for others; pAUC of the dropped alone {dropped:.1f}"
    )
    assert agreement > 0.5
    assert shares[own].mean() > shares[~own].mean()
    assert dropped > 30


def test_a_pool_for_each_camera_is_about_as_good_as_one_for_all(crowd):
    """No data at hand has several cameras, so the clip's far and near faces stand for two."""
    split, _, study = crowd

    def on_two_cameras(shots):
        return [replace(shot, camera="far" if shot.box.width < 40 else "near") for shot in shots]

    passers_by = on_two_cameras(split.passers_by)
    split = replace(split, probes=study.faces.with_faces(on_two_cameras(split.probes)))
    shared, separate = (
        mean_area(split, runner.scores(([still] for still in split.stills), split.probes))
        for runner in (study.runner("esvm", {"scheme": each}, passers_by) for each in (2, 3))
    )
    print(f"pAUC of scheme 2 {shared:.1f}, of scheme 3 {separate:.1f}")
    assert 0 < abs(separate - shared) < 8
