import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator
from PIL import Image

from tests.support.manual import code_blocks
from tests.support.servers import in_base64

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def document(http):
    return http.get("openapi.json").json()


def test_the_document_is_valid_and_describes_every_public_call(document):
    OpenAPIV31SpecValidator(document).validate()
    protos = "".join(path.read_text() for path in (ROOT / "protos").rglob("*.proto"))
    public = re.findall(r"rpc (\w+)[^;]*option \(access\)", protos)
    operations = {item["post"]["operationId"]: item["post"] for item in document["paths"].values()}
    assert sorted(operations) == sorted(public)
    identify = operations["Identify"]
    assert identify["description"].startswith("Looks for every face of a photo")
    assert identify["x-access"] == {"role": "operator", "action": "searched", "by_list": True}
    schemas = document["components"]["schemas"]
    assert "not a probability" in schemas["Match"]["properties"]["score"]["description"]
    assert "`VERDICT_MATCH`: A lead" in schemas["Verdict"]["description"]


def test_real_answers_fit_their_schemas(document, http, orl):
    strict = json.loads(json.dumps(document["components"]))
    for schema in strict["schemas"].values():
        schema["additionalProperties"] = False
    requests = {
        "RecognitionService/Identify": {"photo": in_base64(orl["s05"][1])},
        "PeopleService/GetPerson": {"person_id": "s05"},
        "SiteService/GetStatus": {},
        "AuditService/ListAuditEntries": {},
    }
    for path, request in requests.items():
        operation = document["paths"][f"/api/v1/{path}"]["post"]
        answer = http.post(path, json=request).raise_for_status().json()
        parts = (operation["requestBody"], request), (operation["responses"]["200"], answer)
        for part, content in parts:
            schema = part["content"]["application/json"]["schema"]
            Draft202012Validator({**schema, "components": strict}).validate(content)


@pytest.mark.system
def test_the_manuals_examples_work(http, orl, clip, tmp_path):
    _, script = code_blocks("docs/reference/http.md")
    Image.open(orl["s06"][0]).save(tmp_path / "ada.jpg")
    Image.open(orl["s06"][1]).save(tmp_path / "visitor.jpg")
    shutil.copy(clip, tmp_path / "door.mp4")
    site = {"URL": f"http://{http.base_url.netloc.decode()}", "no_proxy": "*"}
    try:
        output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=os.environ | site)
    finally:
        http.post("PeopleService/RemovePerson", json={"person_id": "ada"})
    enrolled, identified, *_, screened, listed = map(json.loads, output.split(b"\n")[:-1])
    assert enrolled["outcome"] == "OUTCOME_CREATED"
    assert identified["faces"][0]["match"]["name"] == "Ada"
    assert screened["summary"]["tracks"] >= 5
    assert [alert["source"] for alert in listed["alerts"]] == ["door.mp4"]
