import pytest

from stillwatch.v1.people_pb2 import PersonState
from tests.support.sites import embedded, on_nats


@pytest.fixture(scope="package", params=["embedded", "nats"])
def running(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    if request.param == "embedded":
        with embedded(home) as client:
            yield client
    else:
        with on_nats(home) as (client, _):
            yield client


@pytest.fixture
def site(running, orl):
    """A client of a site that lists s05 and s06, each from their first photo."""
    for person in list(running.people(states=PersonState.values()[1:])):
        running.remove_person(person.person_id)
    running.enroll("s05", orl["s05"][0], name="Five", watchlists=["staff"])
    running.enroll("s06", orl["s06"][0])
    return running
