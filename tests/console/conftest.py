from contextlib import closing

import pytest

from stillwatch.v1.people_pb2 import PersonState
from stillwatch.v1.types_pb2 import Scope
from tests.support.browser import ServedSite, chromium, new_page, sign_in
from tests.support.sites import screened
from tools.clips import compose_clip


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with closing(ServedSite(tmp_path_factory.mktemp("home"))) as opened:
        yield opened


@pytest.fixture
def site(served):
    """It has keys, and nobody is enrolled."""
    for person in list(served.client.people(states=PersonState.values()[1:])):
        served.client.remove_person(person.person_id)
    return served


@pytest.fixture
def tab(browser):
    """Opens pages, and fails the test if one of them has logged an error."""
    pages = []

    def opened(*arguments, **options):
        pages.append(new_page(browser, *arguments, **options))
        return pages[-1]

    yield opened
    errors = [error for page in pages for error in page.errors]
    for page in pages:
        page.context.close()
    assert not errors


@pytest.fixture
def page(tab, site):
    """Signed in as an admin, on the Alerts page."""
    return sign_in(tab(), site)


@pytest.fixture(scope="session")
def walks(orl, tmp_path_factory):
    """A clip of each of three people alone, in photos other than their first."""
    folder = tmp_path_factory.mktemp("walks")
    clips = {person: folder / f"{person}.mp4" for person in ("s05", "s06", "s12")}
    for person, path in clips.items():
        compose_clip([orl[person][1:]], path)
    return clips


@pytest.fixture
def passes(site, orl, walks):
    """Makes a person pass a camera, and gives the alert. They are enrolled the first time."""

    def passing(person, camera="door"):
        site.client.enroll(person, orl[person][0])
        (alert,), _ = screened(site.client, walks[person], Scope(camera=camera))
        return alert

    return passing
