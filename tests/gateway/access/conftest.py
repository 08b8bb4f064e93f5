from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from stillwatch.client import Client
from stillwatch.v1.access_pb2 import ROLE_ADMIN, ROLE_OPERATOR, ROLE_READ_ONLY
from tests.support.sites import embedded, served

HOLDERS = {
    "admin": (ROLE_ADMIN, []),
    "operator": (ROLE_OPERATOR, []),
    "reader": (ROLE_READ_ONLY, []),
    "tenant": (ROLE_OPERATOR, ["shop"]),
    "revoked": (ROLE_ADMIN, []),
}


@pytest.fixture(scope="package")
def keyed(tmp_path_factory, orl, clip):
    """A served site with a key and a client for each holder, and an alert for each person.

    s05 is on the list `shop`, s06 on `bank`, and s07 on both.
    """
    home = tmp_path_factory.mktemp("home")
    with ExitStack() as stack:
        with embedded(home) as owner:
            for person, lists in {
                "s05": ["shop"],
                "s06": ["bank"],
                "s07": ["shop", "bank"],
            }.items():
                owner.enroll(person, orl[person][0], name=f"Name of {person}", watchlists=lists)
            list(owner.screen(clip))
            made = {name: owner.create_key(name, *rights) for name, rights in HOLDERS.items()}
            owner.revoke_key(made["revoked"].key.key_id)
        addresses = stack.enter_context(served(home))
        secrets = {name: each.secret for name, each in made.items()}
        clients = {k: stack.enter_context(Client(addresses["grpc"], v)) for k, v in secrets.items()}
        yield SimpleNamespace(home=home, addresses=addresses, secrets=secrets, **clients)
