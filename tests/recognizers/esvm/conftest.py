import pytest

from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.esvm.recognizer import Esvm


@pytest.fixture(scope="package")
def people(orl_faces):
    """Each person's faces. The first five are for enrolling, and the next ten for calibrating."""
    return list(orl_faces.values())


@pytest.fixture(scope="package")
def cohort(people):
    return [CalibrationFace(face, str(at)) for at in range(5, 15) for face in people[at]]


@pytest.fixture(scope="package")
def calibrated(models):
    def build(faces, **options):
        return Esvm(options, models, Esvm(options, models).calibrate(faces, lambda share: None))

    return build


@pytest.fixture(scope="package")
def esvm(calibrated, cohort):
    return calibrated(cohort)
