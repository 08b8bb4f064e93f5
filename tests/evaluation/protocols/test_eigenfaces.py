import cv2
import numpy as np
import pytest

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.dataset import Dataset, Shot
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.loading import load_dataset
from stillwatch.evaluation.protocols.eigenfaces import run
from stillwatch.evaluation.recordings import load_walks
from stillwatch.evaluation.study import Study
from stillwatch.vision.models import Models

PLAIN = "plain, frames left out"


def rates(result, title, column):
    return {row["case"]: row[column] and row[column].value for row in result.table(title)}


@pytest.fixture
def film(orl, tmp_path):
    """Makes a recording of one photo, which grows from frame to frame."""

    def recording(person, photo, name, frames=18, label=None):
        image = cv2.imread(str(orl[person][photo]))
        for frame, side in enumerate(np.linspace(40, 90, frames).astype(int)):
            path = tmp_path / f"{label or person}-{name}-{frame}.png"
            cv2.imwrite(str(path), cv2.resize(image, (side, side)))
            yield Shot(label or person, path, recording=name, cropped=True)

    return recording


def study_of(shots, yunet, models):
    return Study(Dataset("made up", shots), FaceCache(yunet), models, repeats=1)


def test_three_recordings_fill_all_eight_cases(orl, film, yunet, tmp_path):
    # Everyone looks wholly different each time, so only training on all three can recall them.
    shots = [
        shot
        for at, person in enumerate(list(orl)[:18])
        for shot in film(person, 0, str(at % 3), label=str(at // 3))
    ]
    result = run(study_of(shots, yunet, Models(tmp_path)))
    found = rates(result, "ECR", PLAIN)
    assert list(found) == list("12345678")
    assert min(found[case] for case in "468") == 1
    assert max(found[case] for case in "12357") < 0.8
    assert not any("made-up" in table.title for table in result.tables)


def test_one_recording_gets_two_made_up_and_says_so(orl, film, yunet, models):
    shots = [shot for person in list(orl)[:4] for shot in film(person, 0, "1")]
    result = run(study_of(shots, yunet, models))
    real = rates(result, "ECR", "default, frames in test")
    assert real == {**dict.fromkeys([*"12357", "deep"], 1), **dict.fromkeys("468")}
    assert None not in rates(result, "ECR on made-up recordings", PLAIN).values()
    assert "made-up" in result.notes[-1]


def test_people_who_cannot_be_told_apart_are_not_recalled(orl, film, yunet, tmp_path):
    shots = [shot for label in "abcdef" for shot in film("s01", 0, "1", label=label)]
    found = rates(run(study_of(shots, yunet, Models(tmp_path))), "ECR", PLAIN)
    assert found["5"] <= 1 / 3


def test_the_papers_cameras_are_chosen_from_chokepoint(orl, film, yunet, models):
    names = ["P2L_S1_C1", "P2L_S1_C2", "P2L_S2_C1", "P2L_S2_C2.1", "P2L_S3_C3"]
    shots = [s for person in list(orl)[:4] for name in names for s in film(person, 0, name)]
    walks = load_walks(study_of(shots, yunet, models))[0]
    assert [walk[0].recording for walk in walks] == ["P2L_S1_C1", "P2L_S2_C2.1", "P2L_S3_C3"]


def test_short_recordings_are_refused(orl, film, yunet, models):
    shots = [shot for person in list(orl)[:4] for shot in film(person, 0, "1", frames=5)]
    with pytest.raises(InvalidInputError, match="4 people with 18 frames"):
        run(study_of(shots, yunet, models))


def test_the_documented_figures_hold(data, yunet, tmp_path):
    result = run(
        Study(load_dataset(data / "faces95"), FaceCache(yunet), Models(tmp_path), repeats=2)
    )
    real = rates(result, "ECR", "default, frames left out")
    assert min(real[case] for case in "12357") > 0.95
    made_up = rates(result, "ECR on made-up recordings", PLAIN)
    assert min(made_up[case] for case in "468") > max(made_up[case] for case in "12357")
