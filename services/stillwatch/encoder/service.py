"""Encodes faces on the channels that this replica serves."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import numpy as np

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.messages.wire import pack_arrays, unpack_face
from stillwatch.settings import Settings
from stillwatch.v1 import encoder_pb2 as api
from stillwatch.v1.registry_pb2 import PrepareQueryRequest
from stillwatch.v1.registry_pb2_grpc import QueryServiceStub
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE
from stillwatch.vision.face import Box, Face

CORES = min(os.process_cpu_count() or 1, 8)
"""How many calls are worth running at once. One network runs on at most eight cores."""

log = logging.getLogger(__name__)


class Encoder:
    def __init__(self, recognizers: RecognizerCache, channels: list[str]) -> None:
        """With no `channels`, it serves them all."""
        self._recognizers = recognizers
        self._channels = channels
        self._running = 0
        self._call_ended = asyncio.Event()

    async def Encode(self, request: api.EncodeRequest) -> api.EncodeResponse:
        served = self._served(request.channels)
        recognizer = await self._recognizers.get(request.generation, served)

        def encode() -> api.EncodeResponse:
            faces = [unpack_face(face) for face in request.faces]
            return api.EncodeResponse(features=pack_arrays(recognizer.encode(faces, served)))

        # A search starts at once. A rebuild's call waits until a core is free.
        while request.background and self._running >= CORES:
            self._call_ended.clear()
            await self._call_ended.wait()
        self._running += 1
        try:
            return await asyncio.to_thread(encode)
        finally:
            self._running -= 1
            self._call_ended.set()

    async def warm_up(self, bus: Bus) -> None:
        """Load the active generation's bases and models, by encoding a blank face."""
        prepared = await QueryServiceStub(bus.channel()).PrepareQuery(PrepareQueryRequest())
        number = prepared.query.snapshot.generation
        crop = np.zeros((ARCFACE_SIDE, ARCFACE_SIDE, 3), np.uint8)
        blank = Face(crop, ARCFACE_LANDMARKS, Box(0, 0, ARCFACE_SIDE, ARCFACE_SIDE), 1)
        try:
            if served := self._served((await self._recognizers.get(number)).channels):
                recognizer = await self._recognizers.get(number, served)
                await asyncio.to_thread(recognizer.encode, [blank], served)
        except NotReadyError as error:
            # The encoder must start anyway, because the rebuild that fixes this needs it.
            log.warning("%s", error)

    def _served(self, channels: Sequence[str]) -> list[str]:
        return [each for each in channels if not self._channels or each in self._channels]


def named_channels(setting: str) -> list[str]:
    """Parse a list of channels such as `sface,gabor.0-19`."""
    channels = []
    for item in filter(None, (each.strip() for each in setting.split(","))):
        if span := re.fullmatch(r"(\w+)\.(\d{1,3})-(\d{1,3})", item):
            channels += [f"{span[1]}.{n}" for n in range(int(span[2]), int(span[3]) + 1)]
        elif re.fullmatch(r"\w+(\.\w+)?", item):
            channels.append(item)
        else:
            raise InvalidInputError(
                f"STILLWATCH_CHANNELS: {item!r} is neither a name nor a range such as gabor.0-19"
            )
    return channels


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    channels = named_channels(settings.channels)
    encoder = Encoder(RecognizerCache(bus, settings.model_files), channels)
    endpoint = Endpoint(api, "EncoderService", encoder, routes=channels or [">"])
    yield Service([endpoint], prepare=lambda: encoder.warm_up(bus))
