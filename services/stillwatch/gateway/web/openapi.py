"""The public API as an OpenAPI 3.1 document."""

from collections.abc import Sequence
from importlib.metadata import version

from stillwatch.bus.callers import role_name
from stillwatch.bus.endpoint import Method
from stillwatch.gateway.web.bodies import FILE, JSON, LINES, max_bytes, media_types
from stillwatch.gateway.web.calls import path_of
from stillwatch.gateway.web.failures import STATUSES
from stillwatch.gateway.web.schemas import Schema, Schemas, comment_on
from stillwatch.v1.access_pb2 import Action

ERROR = {"$ref": "#/components/schemas/Error"}

ERROR_SCHEMA = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {
        "code": {"type": "string", "enum": list(STATUSES)},
        "message": {"type": "string", "description": "Fit to show to a user."},
        "remedy": {"type": "string", "description": "The request field that can overcome it."},
    },
}

STREAM = (
    "One object a line. Empty lines keep an idle stream open. "
    "A failure after the first line is a last line with only `error`."
)


def openapi_document(methods: Sequence[Method]) -> Schema:
    schemas = Schemas()
    services = dict.fromkeys(method.descriptor.containing_service for method in methods)
    paths = {path_of(method): {"post": _operation(method, schemas)} for method in methods}
    statuses = ", ".join(f"{code} is {status}" for code, status in STATUSES.items())
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Stillwatch",
            "version": version("stillwatch"),
            "description": "The gRPC API, in proto JSON. A request's unknown fields are refused.",
        },
        "tags": [{"name": s.name, "description": comment_on(s.full_name)} for s in services],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": dict(sorted({**schemas.by_name, "Error": ERROR_SCHEMA}.items())),
            "responses": {
                "Failure": {"description": f"{statuses}.", "content": {JSON: {"schema": ERROR}}}
            },
            "securitySchemes": {
                "key": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "A key's secret. On loopback, a site with no key needs none.",
                }
            },
        },
    }


def _operation(method: Method, schemas: Schemas) -> Schema:
    descriptor, access = method.descriptor, method.access
    request = schemas.reference(descriptor.input_type)
    response = schemas.reference(descriptor.output_type)
    role = role_name(access.role)
    action = Action.Name(access.action).removeprefix("ACTION_").lower() if access.action else None
    notes = [
        f"It needs the {role} role" + ("." if access.by_list else ", for the whole site."),
        f"The audit log has it as `{action}`." if action else "",
    ]
    types = media_types(method)
    operation: Schema = {
        "operationId": descriptor.name,
        "tags": [descriptor.containing_service.name],
        "description": f"{comment_on(descriptor.full_name)}\n\n{' '.join(notes)}".strip(),
        "x-access": {"role": role, "action": action, "by_list": access.by_list},
        "requestBody": {
            "description": f"A request is at most {max_bytes(method) >> 20} MiB of JSON."
            + (f" As {LINES}, the body has one a line." if LINES in types else ""),
            "required": True,
            "content": {kind: {} if kind == FILE else {"schema": request} for kind in types},
        },
        "responses": {
            "200": _answer(response, method.streams_responses),
            "default": {"$ref": "#/components/responses/Failure"},
        },
    }
    if FILE in types:
        first = {"description": f"The first request, when the body is the file, as {FILE}."}
        content = {JSON: {"schema": request}}
        operation["parameters"] = [{"name": "request", "in": "query", **first, "content": content}]
    return operation


def _answer(response: Schema, streams: bool) -> Schema:
    if not streams:
        return {"description": "The response.", "content": {JSON: {"schema": response}}}
    failure = {"type": "object", "required": ["error"], "properties": {"error": ERROR}}
    return {"description": STREAM, "content": {LINES: {"schema": {"anyOf": [response, failure]}}}}
