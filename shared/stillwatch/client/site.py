"""The site's status, calibration and recognizer."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from stillwatch.client.calls import stream, unary, upload
from stillwatch.client.stubs import Stubs
from stillwatch.importing.files import file_chunks
from stillwatch.v1 import site_pb2


class SiteCalls(Stubs):
    def status(self) -> site_pb2.GetStatusResponse:
        return unary(self._site.GetStatus, site_pb2.GetStatusRequest())

    def add_calibration_photos(
        self, requests: Iterable[site_pb2.AddCalibrationPhotosRequest]
    ) -> Iterator[site_pb2.AddCalibrationPhotosResponse]:
        """One result for each request, in order. The faces take effect at the next `rebuild`."""
        return stream(self._site.AddCalibrationPhotos, iter(requests))

    def add_calibration_video(self, video: Path, camera: str = "") -> int:
        """Returns how many faces were stored. They take effect at the next `rebuild`."""
        requests = upload(site_pb2.AddCalibrationVideoRequest, file_chunks(video), camera=camera)
        return unary(self._site.AddCalibrationVideo, requests).faces

    def erase_calibration(self, camera: str | None = None, *, mark_only: bool = False) -> int:
        """Returns how many faces. `mark_only` keeps them until a `rebuild` with `erase_marked`."""
        request = site_pb2.EraseCalibrationRequest(camera=camera, mark_only=mark_only)
        return unary(self._site.EraseCalibration, request).faces

    def rebuild(
        self,
        recognizer: str = "",
        options: Mapping[str, Any] | None = None,
        *,
        erase_marked: bool = False,
    ) -> Iterator[site_pb2.RebuildResponse]:
        """Yield progress until the new generation is active. The rebuild starts on the first read.

        A named recognizer starts from its default options.
        """
        text = "" if options is None else json.dumps(options)
        request = site_pb2.RebuildRequest(
            recognizer=recognizer, options=text, erase_marked=erase_marked
        )
        return stream(self._site.Rebuild, request)
