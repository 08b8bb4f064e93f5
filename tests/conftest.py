import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from stillwatch.vision.detectors.detector import load_detector
from tests.support.resources import datasets_folder, faces_in, real_models
from tools.clips import compose_clip
from tools.samples import orl_people

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# As the command does: on two cores, a matrix library's threads only spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)

for name in list(os.environ):
    if name.startswith("STILLWATCH_") and not name.startswith("STILLWATCH_TEST_"):
        del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "data" in item.fixturenames:
            item.add_marker(pytest.mark.datasets)


@pytest.fixture(scope="session")
def models():
    return real_models()


@pytest.fixture(scope="session")
def yunet(models):
    return load_detector("yunet", models)


@pytest.fixture(scope="session")
def orl():
    """Photo paths by person. The first 13 people have all ten."""
    return orl_people()


@pytest.fixture(scope="session")
def orl_faces(orl, yunet):
    """The same photos as faces."""
    return {person: [faces_in(yunet, path)[0] for path in paths] for person, paths in orl.items()}


@pytest.fixture(scope="session")
def data():
    """The research data sets. Using this marks a test `datasets`."""
    return datasets_folder()


@pytest.fixture(scope="session")
def clip(orl, tmp_path_factory):
    """s05 and s06 pass among three strangers, in photos other than their first."""
    path = tmp_path_factory.mktemp("clip") / "door.mp4"
    compose_clip([orl[person][1:] for person in ("s12", "s05", "s16", "s06", "s18")], path)
    return path
