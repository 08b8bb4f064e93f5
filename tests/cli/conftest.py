import json

import pytest
from typer.testing import CliRunner

from stillwatch.cli.main import app
from stillwatch.client import Client
from stillwatch.client.people import ALL_STATES
from stillwatch.errors import StillwatchError
from stillwatch.runtime.assembly import embedded_site
from stillwatch.settings import Settings


@pytest.fixture(scope="package")
def site_address(tmp_path_factory, models):
    settings = Settings(home=tmp_path_factory.mktemp("home"), models=models.folder)
    with embedded_site(settings) as running:
        yield running


@pytest.fixture
def empty_site(site_address):
    """A client of a site with nobody on it, and no list but the default one."""
    with Client(site_address) as client:
        yield client
        everyone = list(client.people(states=ALL_STATES))
        for person in everyone:
            client.remove_person(person.person_id, more_follow=person is not everyone[-1])
        for watchlist in client.watchlists():
            if watchlist.watchlist_id != "default":
                client.delete_watchlist(watchlist.watchlist_id)


@pytest.fixture
def stillwatch(site_address, empty_site):
    """Runs a command on that site, in this process. `said` is all that it printed."""

    def run(*arguments):
        variables = {"STILLWATCH_SERVER": site_address, "STILLWATCH_JSON": None}
        done = CliRunner().invoke(app, list(map(str, arguments)), env=variables)
        if not isinstance(done.exception, StillwatchError | SystemExit | None):
            raise done.exception
        refused = isinstance(done.exception, StillwatchError)
        done.said = done.output + (str(done.exception) if refused else "")
        if "--json" in arguments:
            done.objects = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return run
