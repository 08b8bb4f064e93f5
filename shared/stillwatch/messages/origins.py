"""Where a stored face came from, and its id.

A face's `origin` is the SHA-256 of its photo or video, or else names an alert.
"""

import hashlib

from stillwatch.v1.internal_pb2 import Face

ALERT_PREFIX = b"alert:"


def alert_origin(alert_id: str) -> bytes:
    return ALERT_PREFIX + alert_id.encode()


def alert_of(face: Face) -> str:
    """The id of the alert that the face came from, or "" for a face from a file."""
    from_alert = face.origin.startswith(ALERT_PREFIX)
    return face.origin.removeprefix(ALERT_PREFIX).decode() if from_alert else ""


def face_id(face: Face) -> str:
    return hashlib.sha256(face.origin + face.jpeg).hexdigest()[:12]
