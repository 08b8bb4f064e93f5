import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Dataset, Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.loading import load_dataset
from stillwatch.evaluation.protocols.gabor import run
from stillwatch.evaluation.study import Study
from stillwatch.vision.models import Models

SYNTHETIC = "occlusion (synthetic)"


def errors(result):
    return {(row["test"], row["method"]): row["EER"].value for row in result.table("Best EER")}


def study_of(orl, yunet, models, people, conditions=("",) * 6):
    shots = [
        Shot(person, path, condition=condition)
        for person in list(orl)[:people]
        for path, condition in zip(orl[person], conditions, strict=False)
    ]
    return Study(Dataset("orl", shots), FaceCache(yunet), models, repeats=1)


def test_reports_the_method_its_baselines_and_deep(orl, yunet, models):
    result = run(study_of(orl, yunet, models, 8))
    found = errors(result)
    methods = ["pixels", "points", "downsampled", "gabor", "deep"]
    assert list(found) == [(test, method) for test in ("neutral", SYNTHETIC) for method in methods]
    assert found["neutral", "gabor"] < 0.1
    assert found["neutral", "points"] < found[SYNTHETIC, "points"]
    assert [len(row) for row in result.table("EER by scale")] == [6, 6]
    assert result.plots[0].curves[0].x == [10, 20, 30, 31]


def test_stated_conditions_become_tests(orl, yunet, tmp_path):
    conditions = ["gestures", *["neutral"] * 4, "occlusion"]
    found = errors(run(study_of(orl, yunet, Models(tmp_path), 3, conditions)))
    assert {test for test, _ in found} == {"gestures", "occlusion"}
    assert "deep" not in {method for _, method in found}


def test_too_few_photos_are_refused(orl, yunet, models):
    with pytest.raises(InvalidInputError, match="4 neutral photos and one more"):
        run(study_of(orl, yunet, models, 5, [""] * 4))


@pytest.mark.parametrize(
    ("name", "test", "most"), [("orl", "neutral", 0.035), ("yale_b", "illumination", 0.1)]
)
def test_the_documented_figures_hold(data, yunet, tmp_path, name, test, most):
    found = errors(
        run(Study(load_dataset(data / name), FaceCache(yunet), Models(tmp_path), repeats=2))
    )
    assert found[test, "gabor"] < most
    baselines = [found[SYNTHETIC, method] for method in ("pixels", "points", "downsampled")]
    assert found[SYNTHETIC, "gabor"] <= min(baselines)
