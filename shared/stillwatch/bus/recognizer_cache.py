"""A service's copy of each generation's recognizer, with the calibration that it needs."""

import asyncio
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from stillwatch.bus.bus import Bus
from stillwatch.messages.wire import unpack_array
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import Recognizer
from stillwatch.v1 import registry_pb2, site_pb2
from stillwatch.v1.registry_pb2_grpc import GenerationServiceStub
from stillwatch.vision.models import Models

KEPT = 3
"""The active generation, the one before it and the one being built."""


@dataclass
class _Copy:
    recognizer: Recognizer[Any]
    unread: dict[str, list[str]]
    """The names of the arrays not yet fetched, by the part before their slash."""


async def new_recognizer(generation: site_pb2.Generation, models: Models) -> Recognizer[Any]:
    """The generation's recognizer, with no calibration."""
    kind = await asyncio.to_thread(recognizer_class, generation.recognizer)
    return kind(json.loads(generation.options), models)


class RecognizerCache:
    def __init__(self, bus: Bus, models: Models) -> None:
        self._registry = GenerationServiceStub(bus.channel())
        self._models = models
        self._copies: dict[int, _Copy] = {}
        self._locks: dict[int, asyncio.Lock] = {}

    async def get(self, number: int, scopes: Collection[str] = ()) -> Recognizer[Any]:
        """The recognizer, ready to work, with its unscoped arrays and those of `scopes`."""
        async with self._locks.setdefault(number, asyncio.Lock()):
            copy = self._copies.get(number) or await self._describe(number)
            for scope in ("", *scopes):
                for name in copy.unread.get(scope, ()):
                    request = registry_pb2.ReadArrayRequest(generation=number, name=name)
                    array = (await self._registry.ReadArray(request)).array
                    copy.recognizer.calibration[name] = unpack_array(array)
                copy.unread.pop(scope, None)
        copy.recognizer.check_calibrated()
        return copy.recognizer

    async def _describe(self, number: int) -> _Copy:
        request = registry_pb2.GetGenerationRequest(generation=number)
        found = await self._registry.GetGeneration(request)
        copy = _Copy(await new_recognizer(found.generation, self._models), {})
        for name in found.array_names:
            copy.unread.setdefault(name.partition("/")[0] if "/" in name else "", []).append(name)
        # A dict keeps its order of insertion, so the first is the longest held.
        if len(self._copies) >= KEPT:
            del self._copies[next(iter(self._copies))]
        self._copies[number] = copy
        return copy
