import httpx
import pytest

from tests.support.servers import in_base64, serving


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """It has no keys."""
    with serving(tmp_path_factory.mktemp("home")) as process:
        yield process


@pytest.fixture(scope="package")
def http(server, orl):
    """Its addresses are relative to /api/v1/. s05 is listed."""
    address = f"http://{server.ready()['http']}/api/v1/"
    with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
        enrollment = {"person": {"person_id": "s05"}, "photo": in_base64(orl["s05"][0])}
        client.post("EnrollmentService/Enroll", json=enrollment).raise_for_status()
        yield client
