"""Every failure that a caller can act on. Each class names its gRPC status code."""

from typing import ClassVar


class StillwatchError(Exception):
    """A failure whose message is fit to show to a user."""

    code: ClassVar[str] = "INTERNAL"

    def __init__(self, message: str = "", remedy: str = "") -> None:
        """`remedy` names the request field that can overcome a refusal, such as "force"."""
        super().__init__(message)
        self.remedy = remedy


class InvalidInputError(StillwatchError):
    """The photo, video or argument cannot be used, and sending it again will not help."""

    code = "INVALID_ARGUMENT"


class TooLargeError(StillwatchError):
    """The input is past a stated limit."""

    code = "OUT_OF_RANGE"


class NotFoundError(StillwatchError):
    """No person, watchlist or alert has that id."""

    code = "NOT_FOUND"


class AlreadyExistsError(StillwatchError):
    """The id is taken."""

    code = "ALREADY_EXISTS"


class NoKeyError(StillwatchError):
    """The call needs an API key, and its key is missing, wrong or revoked."""

    code = "UNAUTHENTICATED"


class ForbiddenError(StillwatchError):
    """The key's role or watchlists do not allow the call."""

    code = "PERMISSION_DENIED"


class NotReadyError(StillwatchError):
    """The operator has to do something first, such as calibrate or supply model files."""

    code = "FAILED_PRECONDITION"


class OutdatedError(StillwatchError):
    """The site changed during the call. Making the call again may succeed."""

    code = "ABORTED"


class BusyError(StillwatchError):
    """The worker is full, or the caller is past its rate. Nothing was done."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(StillwatchError):
    """A service that the answer depends on did not reply. This never means "no match"."""

    code = "UNAVAILABLE"


TRANSIENT = (UnavailableError, BusyError, OutdatedError)
"""The failures after which the same call may succeed."""


def error_for(code: str, message: str, remedy: str = "") -> StillwatchError:
    """Rebuild an error from the name of its gRPC status code."""
    kinds = {kind.code: kind for kind in StillwatchError.__subclasses__()}
    return kinds.get(code, StillwatchError)(message, remedy)
