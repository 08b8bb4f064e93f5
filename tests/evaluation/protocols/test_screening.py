from dataclasses import replace

import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.baselines.plain_rule import USUAL_THRESHOLD
from stillwatch.evaluation.dataset import Dataset, Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.loading import load_dataset
from stillwatch.evaluation.protocols import screening
from stillwatch.evaluation.screening.roles import Roles
from stillwatch.evaluation.study import Study
from stillwatch.recognizers import recognizer_class
from stillwatch.vision.models import Models

AS_SET = "At the rate that was set"


@pytest.fixture(scope="module")
def study(orl, yunet, models):
    """Twelve people with four photos, and six with one."""
    shots = [
        Shot(person, path, group="odd" if index % 2 else "even")
        for index, (person, paths) in enumerate(list(orl.items())[:18])
        for path in paths[: 4 if index < 12 else 1]
    ]
    return Study(Dataset("orl", shots), FaceCache(yunet), models, repeats=2)


def rows_of(result, title, **cells):
    return [row for row in result.table(title) if cells.items() <= row.items()]


def test_deep_and_the_plain_rule_tell_orl_apart(study):
    result = screening.run(replace(study, list_sizes=[2, 8], false_alarm_rates=[0.5, 0.003]))
    strict, lenient = rows_of(result, AS_SET, Listed=8, Method="deep")
    assert (strict["Setting"], lenient["Setting"]) == ("0.3%", "50%")
    assert strict["Missed"].value < 0.1
    assert strict["False alarms"].value < 0.05 < lenient["False alarms"].value
    assert rows_of(result, AS_SET, Listed=2, Setting=f"cosine {USUAL_THRESHOLD}")
    assert all(row["EER"].value < 0.05 for row in result.table("Over all thresholds"))
    assert {row["Group"] for row in result.table("By group")} == {"odd", "even"}
    assert any("too few to confirm" in note for note in result.notes)


def test_wrong_labels_show_as_misses_and_false_alarms(study):
    first, second = study.dataset.people[:2]
    swapped = {first: second, second: first}
    shots = [
        replace(shot, person=swapped[shot.person])
        if shot in study.dataset.probes(shot.person) and shot.person in swapped
        else shot
        for shot in study.dataset.shots
    ]
    shots.sort(key=lambda shot: shot.path.name)
    result = screening.run(replace(study, dataset=Dataset("orl", shots), repeats=6))
    row = rows_of(result, AS_SET, Method="deep", Setting="0.3%")[0]
    assert row["Missed"].value == pytest.approx(2 / 12, abs=0.03)
    assert row["False alarms"].value > 0.01
    assert row["Wrong name"].value > 0.01
    closest = result.table("Closest strangers")[0]
    assert {closest["Stranger"], closest["Nearest listed person"]} == {first, second}


def test_a_face_that_is_not_found_is_a_miss(study):
    result = screening.run(replace(study, scales=[1, 0.02]))
    unseen = rows_of(result, "By face size", **{"Face size": "no face found"})
    assert [(row["Missed"].value, row["False alarms"]) for row in unseen] == [(1, None)] * 2
    assert result.table(AS_SET)[0]["Missed"].value >= 0.5


def test_each_face_is_encoded_once(study, monkeypatch):
    encoded, deep = [], recognizer_class("deep")
    original = deep.encode

    def encode(self, faces, channels):
        encoded.extend(faces)
        return original(self, faces, channels)

    monkeypatch.setattr(deep, "encode", encode)
    screening.run(replace(study, list_sizes=[3, 9], repeats=3))
    assert len(encoded) == len(set(encoded)) >= len(study.dataset.shots)


@pytest.mark.parametrize("size", [1, 5, 9, 17])
def test_everyone_is_listed_once_and_no_stranger_is_on_the_list(study, size):
    rng = np.random.default_rng(0)
    roles = Roles.of(replace(study, list_sizes=[size]), study.dataset.people, rng)
    rounds = list(roles.rounds(size, rng))
    for stills, listed, impostors in rounds:
        on_list = {still.person for still in stills}
        assert len(on_list) == size
        assert on_list >= set(listed)
        assert impostors
        assert on_list.isdisjoint(impostors)
        assert set(stills).isdisjoint(roles.probes)
    assert sorted(person for each in rounds for person in each.listed) == sorted(roles.stills)


def test_a_method_is_calibrated_on_people_outside_the_test(orl, study, tmp_path, monkeypatch):
    shots = [Shot(person, path) for person, paths in orl.items() for path in paths[:5]]
    calibrated, tested, kind = set(), set(), recognizer_class("eigenfaces")
    calibrate, passages_of = kind.calibrate, screening.passages_of

    def spy_on_calibration(self, faces, progress):
        calibrated.update(each.group for each in faces)
        return calibrate(self, faces, progress)

    def spy_on_test(probes, *rest):
        tested.update(shot.person for shot in probes)
        return passages_of(probes, *rest)

    monkeypatch.setattr(kind, "calibrate", spy_on_calibration)
    monkeypatch.setattr(screening, "passages_of", spy_on_test)
    changes = {"recognizer": "eigenfaces", "models": Models(tmp_path), "calibration_people": 20}
    result = screening.run(replace(study, dataset=Dataset("orl", shots), **changes))
    assert len(calibrated) == 20
    assert tested
    assert calibrated.isdisjoint(tested)
    assert {row["Method"] for row in result.table(AS_SET)} == {"eigenfaces"}
    assert result.table("Over all thresholds")[0]["EER"].value < 0.45
    assert any("model file" in note for note in result.notes)


@pytest.mark.parametrize(
    ("keep", "changes", "message"),
    [
        (slice(None), {"list_sizes": [100]}, "at most 17 people, not 100"),
        (slice(None), {"calibration_people": 17}, "too few to calibrate"),
        (slice(4), {}, "one person to list and one stranger"),
        (slice(-6, None), {}, "nobody in orl has both a still"),
    ],
)
def test_a_set_that_is_too_small_says_what_it_lacks(study, keep, changes, message):
    with pytest.raises(InvalidInputError, match=message):
        screening.run(replace(study, dataset=Dataset("orl", study.dataset.shots[keep]), **changes))


def test_the_crowd_clip_is_screened_by_track(data, yunet, models):
    dataset = load_dataset(data / "chokepoint/crowd.mp4", distractors=data / "lfw")
    result = screening.run(Study(dataset, FaceCache(yunet), models, list_sizes=[200], repeats=2))
    assert "24 tracks" in result.summary
    ours, plain = result.table(AS_SET)[0], result.table(AS_SET)[-1]
    assert ours["Missed"].value < 0.05
    assert plain["False alarms"].value > max(0.2, 2 * ours["False alarms"].value)
