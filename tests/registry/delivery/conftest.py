import pytest

from stillwatch.registry.delivery import pending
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
def short_backoff(monkeypatch):
    monkeypatch.setattr(pending, "MIN_BACKOFF_SECONDS", 0.005)
    monkeypatch.setattr(pending, "MAX_BACKOFF_SECONDS", 0.02)
