"""The site's status, calibration and recognizer."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from stillwatch.client.calls import Calls, ask, stream, upload
from stillwatch.importing.files import file_chunks
from stillwatch.v1 import site_pb2
from stillwatch.v1.site_pb2_grpc import SiteServiceStub


class SiteCalls(Calls):
    def status(self) -> site_pb2.GetStatusResponse:
        return ask(self._site.GetStatus, site_pb2.GetStatusRequest())

    def add_calibration_photos(
        self, requests: Iterable[site_pb2.AddCalibrationPhotosRequest]
    ) -> Iterator[site_pb2.AddCalibrationPhotosResponse]:
        """One result for each request, in order. The faces take effect at the next `rebuild`."""
        return stream(self._site.AddCalibrationPhotos, iter(requests))

    def add_calibration_video(self, video: Path, camera: str = "") -> int:
        """How many faces were taken. They take effect at the next `rebuild`."""
        requests = upload(site_pb2.AddCalibrationVideoRequest, file_chunks(video), camera=camera)
        return ask(self._site.AddCalibrationVideo, requests).faces

    def erase_calibration(self, camera: str | None = None, *, mark_only: bool = False) -> int:
        """How many faces. With `mark_only`, they stay until a `rebuild` with `erase_marked`."""
        request = site_pb2.EraseCalibrationRequest(camera=camera, mark_only=mark_only)
        return ask(self._site.EraseCalibration, request).faces

    def rebuild(
        self,
        recognizer: str = "",
        options: Mapping[str, Any] | None = None,
        *,
        erase_marked: bool = False,
    ) -> Iterator[site_pb2.RebuildResponse]:
        """Progress, until the new generation has taken over. Nothing starts until it is read.

        A named recognizer starts from its default options.
        """
        text = "" if options is None else json.dumps(options)
        request = site_pb2.RebuildRequest(
            recognizer=recognizer, options=text, erase_marked=erase_marked
        )
        return stream(self._site.Rebuild, request)

    @cached_property
    def _site(self) -> SiteServiceStub:
        return SiteServiceStub(self._channel)
