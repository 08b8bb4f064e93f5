"""The Python client.

    with Client("localhost:50051") as site:
        site.enroll("ada", Path("ada.jpg"))
        for event in site.screen(Path("door.mp4")):
            if event.HasField("alert"):
                print(event.alert.person_id)

Answers are the messages of `stillwatch.v1`. Failures raise the errors of `stillwatch.errors`.
"""

from pathlib import Path
from typing import Self

from stillwatch.client.access import AccessCalls
from stillwatch.client.alerts import AlertCalls
from stillwatch.client.cameras import CameraCalls
from stillwatch.client.channel import open_channel
from stillwatch.client.enrollment import EnrollmentCalls
from stillwatch.client.people import PeopleCalls
from stillwatch.client.receivers import ReceiverCalls
from stillwatch.client.recognition import RecognitionCalls
from stillwatch.client.site import SiteCalls


class Client(
    EnrollmentCalls,
    PeopleCalls,
    RecognitionCalls,
    AlertCalls,
    CameraCalls,
    SiteCalls,
    ReceiverCalls,
    AccessCalls,
):
    """A connection to a gateway. Threads may share it."""

    def __init__(
        self, address: str = "127.0.0.1:50051", key: str = "", ca: Path | str | None = None
    ) -> None:
        """Connect, with TLS unless the address is on loopback. `https://` or `http://` overrides.

        `ca` is a PEM file of the authority to trust in place of the usual ones, and implies TLS.
        """
        self._channel = open_channel(address, key, Path(ca) if ca else None)
        super().__init__(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()
