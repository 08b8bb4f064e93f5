from contextlib import closing

import grpc
import pytest

from stillwatch.client import Client
from stillwatch.errors import BusyError, InvalidInputError, NoKeyError, NotFoundError
from stillwatch.v1.access_pb2 import ROLE_ADMIN, ROLE_READ_ONLY
from stillwatch.v1.registry_pb2 import ReadLayoutRequest
from stillwatch.v1.registry_pb2_grpc import LayoutServiceStub
from tests.support.sites import run_command, served, variables
from tools.processes import Cluster


def test_a_site_is_open_on_loopback_until_its_first_key_and_never_again(tmp_path):
    local = variables(tmp_path)
    with served(tmp_path, requests_per_second=3) as addresses, Client(addresses["grpc"]) as anyone:
        assert anyone.caller().name == "local"
        (made,) = run_command(local, "keys", "create", "Zoë", "--role", "admin", "--json").objects
        with pytest.raises(NoKeyError, match="STILLWATCH_KEY"):
            anyone.status()

        remote = {"STILLWATCH_SERVER": addresses["grpc"], "STILLWATCH_KEY": made["secret"]}
        listed = run_command(remote, "keys").stdout
        assert "Zoë" in listed
        assert made["secret"] not in listed
        with Client(addresses["grpc"], made["secret"]) as hasty:
            with pytest.raises(BusyError, match="3 calls a second"):
                [hasty.caller() for _ in range(1000)]
            assert run_command(local, "keys", "revoke", "Zoë").returncode == 0
            for client in (hasty, anyone):
                with pytest.raises(NoKeyError):
                    client.status()
    logged = run_command(local, "audit", "--action", "changed", "--json").objects
    assert [each["method"] for each in logged] == ["RevokeKey", "CreateKey"]
    assert logged[1]["details"] == "holder=Zoë role=ROLE_ADMIN"
    assert logged[1]["actor"].startswith("local:")


def test_no_secret_is_stored(keyed):
    with pytest.raises(NotFoundError) as raised:
        keyed.admin.revoke_key(keyed.secrets["reader"])
    stored = (
        b"".join(path.read_bytes() for path in keyed.home.iterdir()) + str(raised.value).encode()
    )
    assert b"tenant" in stored
    assert not [secret for secret in keyed.secrets.values() if secret[-32:].encode() in stored]


def test_a_revoked_key_s_open_stream_gets_nothing_more(keyed, clip):
    made = keyed.admin.create_key("leaver", ROLE_READ_ONLY)
    with Client(keyed.addresses["grpc"], made.secret) as leaver:
        watching = leaver.watch_alerts()
        next(watching)
        keyed.admin.revoke_key(made.key.key_id)
        list(keyed.admin.screen(clip))
        with pytest.raises(NoKeyError):
            next(watching)


@pytest.mark.parametrize(
    ("arguments", "refusal"),
    [
        (("", ROLE_ADMIN), InvalidInputError),
        (("x", 0), InvalidInputError),
        (("x", 99), InvalidInputError),
        (("x", ROLE_ADMIN, ["shop"]), InvalidInputError),
        (("x", ROLE_READ_ONLY, ["shpo"]), NotFoundError),
    ],
)
def test_a_key_that_would_mislead_is_not_made(keyed, arguments, refusal):
    with pytest.raises(refusal):
        keyed.admin.create_key(*arguments)


def test_a_service_s_own_port_needs_the_internal_token(tmp_path):
    token = "sixteen-letters-or-more"

    def code(address, presented):
        with grpc.insecure_channel(address) as channel:
            metadata = [("authorization", f"Bearer {presented}")]
            call = LayoutServiceStub(channel).ReadLayout.future(
                ReadLayoutRequest(), metadata=metadata
            )
            return call.code().name

    with closing(Cluster(variables(tmp_path))) as cluster:
        cluster.start_nats()
        started = [cluster.start("registry-a", {"STILLWATCH_INTERNAL_TOKEN": token})]
        started += [cluster.start("registry-b")]
        with_token, without = (each.ready()["grpc"] for each in started)
        assert code(with_token, token) == "OK"
        attempts = [(with_token, ""), (with_token, token[1:]), (without, ""), (without, token)]
        assert {code(*each) for each in attempts} == {"UNAUTHENTICATED"}
