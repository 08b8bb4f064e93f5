import pytest

from stillwatch.registry.delivery import pending as backlog
from tests.support.receivers import Webhook


@pytest.fixture
def webhooks():
    """Makes webhooks, which are down until started."""
    made = []

    def make(*arguments, **options):
        made.append(Webhook(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def hook(webhooks):
    return webhooks().start()


@pytest.fixture
def short_rests(monkeypatch):
    monkeypatch.setattr(backlog, "MIN_REST_SECONDS", 0.005)
    monkeypatch.setattr(backlog, "MAX_REST_SECONDS", 0.02)
