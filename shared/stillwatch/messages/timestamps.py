"""Times, as protobuf messages carry them."""

from google.protobuf.timestamp_pb2 import Timestamp


def timestamp(seconds: float) -> Timestamp:
    """Convert seconds since 1970."""
    time = Timestamp()
    time.FromMicroseconds(round(seconds * 1e6))
    return time
