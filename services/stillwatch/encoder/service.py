"""Encodes faces on the channels that this replica serves."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.errors import InvalidInputError
from stillwatch.generations import Generations
from stillwatch.settings import Settings
from stillwatch.v1 import encoder_pb2 as api
from stillwatch.wire import pack_arrays, unpack_face


class Encoder:
    def __init__(self, generations: Generations, channels: list[str]) -> None:
        """With no `channels`, it serves them all."""
        self._generations = generations
        self._channels = channels

    async def Encode(self, request: api.EncodeRequest) -> api.EncodeResponse:
        served = [each for each in request.channels if each in (self._channels or [each])]
        recognizer = await self._generations.get(request.generation, served)

        def encode() -> api.EncodeResponse:
            faces = [unpack_face(face) for face in request.faces]
            return api.EncodeResponse(features=pack_arrays(recognizer.encode(faces, served)))

        return await asyncio.to_thread(encode)


def named_channels(setting: str) -> list[str]:
    """From a list such as `sface,gabor.0-19`."""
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
    encoder = Encoder(Generations(bus, settings.model_files), channels)
    yield Service([Endpoint(api, "EncoderService", encoder, routes=channels or [">"])])
