"""Every method of the protos, with no key, a revoked key and each role, on gRPC and on HTTP."""

import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import grpc
import httpx
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from stillwatch.bus.callers import Credentials, credentials
from stillwatch.errors import ForbiddenError
from stillwatch.gateway.guard import Guard
from stillwatch.runtime.assembly import assembled
from stillwatch.settings import Settings
from stillwatch.v1 import access_pb2

PROTOS = Path(__file__).parents[3] / "protos/stillwatch/v1"
METHODS = [
    method
    for proto in sorted(PROTOS.glob("*.proto"))
    for service in import_module(
        f"stillwatch.v1.{proto.stem}_pb2"
    ).DESCRIPTOR.services_by_name.values()
    for method in service.methods
]

# Written apart from the protos, so that opening a method takes two deliberate edits.
READER = """GetAlert ListAlerts WatchAlerts GetCamera ListCameras GetPerson ListPeople
    ListWatchlists GetStatus GetCaller ListNegatives GetReviewCounts GetCameraPicture ListFaces"""
TENANT = f"""{READER} Enroll BulkEnroll EnrollVideo Identify BulkIdentify Verify Compare Screen
    UpdatePerson RemovePerson ExportPerson ExportAlerts ReviewAlerts RemoveNegative UnlistPerson
    ReinstatePerson MovePeople EnrollWithoutPhoto DetectFaces AddAlertFace RemoveFace"""
OPERATOR = f"{TENANT} CreateWatchlist RenameWatchlist DeleteWatchlist"
ADMIN = f"""{OPERATOR} PutCamera ApplyCameras RemoveCamera TestCamera AddCalibrationPhotos
    AddCalibrationVideo EraseCalibration Rebuild CreateKey ListKeys RevokeKey ListAuditEntries
    AddReceiver ListReceivers TestReceiver FlushReceiver RemoveReceiver"""
OPEN_TO = {"reader": READER, "tenant": TENANT, "operator": OPERATOR, "admin": ADMIN}

UNLOGGED = """GetCamera ListCameras ListWatchlists GetStatus GetCaller ListKeys GetReviewCounts
    ListReceivers TestReceiver"""


def access_of(method):
    return method.GetOptions().Extensions[access_pb2.access]


def by_grpc(site, method, secret):
    """The status of a call with an empty request, by its first response."""
    with grpc.insecure_channel(site.addresses["grpc"]) as channel:
        start = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
        call = start(iter([b""]), metadata=[("authorization", f"Bearer {secret}")] * bool(secret))
        try:
            next(call, None)
        except grpc.RpcError:
            return call.code().name
        return "OK"


def by_http(site, method, secret):
    url = f"http://{site.addresses['http']}/api/v1/{method.containing_service.name}/{method.name}"
    headers = {"authorization": f"Bearer {secret}"} if secret else {}
    with site.browser.stream("POST", url, json={}, headers=headers) as response:
        return "OK" if response.is_success else json.loads(response.read())["code"]


@pytest.fixture(scope="module")
def site(keyed):
    with httpx.Client(trust_env=False) as keyed.browser:
        yield keyed


@pytest.fixture(scope="module")
def public(keyed):
    with grpc.insecure_channel(keyed.addresses["grpc"]) as channel:
        offered = ProtoReflectionDescriptorDatabase(channel).get_services()
    methods = [each for each in METHODS if each.containing_service.full_name in offered]
    assert len(methods) > 40
    return methods


def test_the_public_methods_are_those_that_have_been_opened(public):
    assert public == [each for each in METHODS if access_of(each).role]
    assert {each.name for each in public} == set(ADMIN.split())
    assert {each.name for each in public if not access_of(each).action} == set(UNLOGGED.split())


@pytest.mark.parametrize("call", [by_grpc, by_http])
@pytest.mark.parametrize("holder", ["nobody", "revoked", "mistyped"])
def test_nothing_is_open_without_a_key_in_force(site, public, call, holder):
    secret = {"nobody": "", "mistyped": site.secrets["admin"][:-1], **site.secrets}[holder]
    assert {call(site, method, secret) for method in public} == {"UNAUTHENTICATED"}


@pytest.mark.parametrize("call", [by_grpc, by_http])
@pytest.mark.parametrize("holder", OPEN_TO)
def test_each_role_has_its_methods_and_no_others(site, public, call, holder):
    codes = {method.name: call(site, method, site.secrets[holder]) for method in public}
    let_in = {name for name, code in codes.items() if code != "PERMISSION_DENIED"}
    assert let_in == set(OPEN_TO[holder].split())
    assert not {"UNAUTHENTICATED", "INTERNAL", "UNIMPLEMENTED"} & set(codes.values())


def test_a_gateway_offers_no_internal_method(site, public):
    internal = [method for method in METHODS if method not in public]
    assert {by_grpc(site, each, site.secrets["admin"]) for each in internal} == {"UNIMPLEMENTED"}


async def test_a_method_that_says_nothing_is_closed_even_to_the_owner(tmp_path):
    settings = Settings(home=tmp_path).for_one_command()
    async with assembled(["registry"], settings) as (bus, services):
        await bus.serve(services["registry"].on_bus)
        methods = (each for endpoint in services["registry"].on_bus for each in endpoint.methods)
        silent = next(each for each in methods if each.descriptor.name == "ReadLayout")
        guarded = Guard(bus, settings).around(replace(silent, handler=pytest.fail))
        credentials.set(Credentials())
        with pytest.raises(ForbiddenError, match="has not been opened"):
            await guarded.handler(silent.request_class())
