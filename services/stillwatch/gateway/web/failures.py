"""Errors as HTTP responses."""

import json
from collections.abc import Mapping

from starlette.responses import Response

from stillwatch import errors

STATUSES = {
    errors.InvalidInputError.code: 400,
    errors.NotReadyError.code: 400,
    errors.NoKeyError.code: 401,
    errors.ForbiddenError.code: 403,
    errors.NotFoundError.code: 404,
    errors.AlreadyExistsError.code: 409,
    errors.OutdatedError.code: 409,
    errors.TooLargeError.code: 413,
    errors.BusyError.code: 429,
    errors.StillwatchError.code: 500,
    errors.UnavailableError.code: 503,
}

EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}

MAX_MESSAGE_CHARACTERS = 2000


def error_fields(error: errors.StillwatchError) -> dict[str, str]:
    fields = {"code": error.code, "message": str(error)[:MAX_MESSAGE_CHARACTERS]}
    return fields | ({"remedy": error.remedy} if error.remedy else {})


def error_response(
    error: errors.StillwatchError, headers: Mapping[str, str] = {}, status: int | None = None
) -> Response:
    status = status or STATUSES[error.code]
    headers = {**EXTRA_HEADERS.get(status, {}), **headers}
    return Response(json.dumps(error_fields(error)), status, headers, "application/json")
