import pytest

from stillwatch.settings import Settings
from tests.support.postgres import Postgres
from tests.support.registry import open_registry

DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.system)]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


def new_site(request, folder):
    on_postgres = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    return Settings(home=folder, database_url=url)


@pytest.fixture(params=DATABASES)
def settings(request, tmp_path):
    """Of a site with an empty database."""
    return new_site(request, tmp_path / "site")


@pytest.fixture(params=DATABASES)
def elsewhere(request, tmp_path):
    """Of a second one."""
    return new_site(request, tmp_path / "elsewhere")


@pytest.fixture
async def registry(settings):
    async with open_registry(settings) as opened:
        yield opened


@pytest.fixture
async def replica(registry):
    """Another registry on the same database."""
    async with open_registry(registry.settings) as opened:
        yield opened
