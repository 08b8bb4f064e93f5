import shutil
from contextlib import closing

import pytest

from tests.support.kubernetes import ROOT, ControlPlane
from tools.clips import compose_clip


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    with closing(ControlPlane(tmp_path_factory.mktemp("kubernetes"))) as control_plane:
        control_plane.start()
        yield control_plane


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """Makes a copy of deploy/ with no credentials, and gives the folder that holds it."""

    def copy():
        root = tmp_path_factory.mktemp("checkout")
        ignore = shutil.ignore_patterns("*.env", "tls")
        shutil.copytree(ROOT / "deploy", root / "deploy", ignore=ignore)
        return root

    return copy


@pytest.fixture(scope="session")
def stills(orl):
    """Those who are listed. They and one stranger walk in `clip`, in other photos."""
    return {person: photos[0] for person, photos in list(orl.items())[:2]}


@pytest.fixture(scope="session")
def clip(orl, tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "walks.mp4"
    compose_clip([photos[1:] for photos in list(orl.values())[:3]], path)
    return path
