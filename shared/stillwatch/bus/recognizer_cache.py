"""A service's cache of each generation's recognizer, with the calibration arrays that it needs."""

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

MAX_GENERATIONS = 3
"""The active generation, the one before it and the one being built."""


@dataclass
class _CachedRecognizer:
    recognizer: Recognizer[Any]
    unfetched: dict[str, list[str]]
    """The arrays not yet fetched, by scope, which is the part of a name before its slash."""


async def new_recognizer(generation: site_pb2.Generation, models: Models) -> Recognizer[Any]:
    """The generation's recognizer, with no calibration."""
    recognizer_type = await asyncio.to_thread(recognizer_class, generation.recognizer)
    return recognizer_type(json.loads(generation.options), models)


class RecognizerCache:
    def __init__(self, bus: Bus, models: Models) -> None:
        self._registry = GenerationServiceStub(bus.channel())
        self._models = models
        self._cached: dict[int, _CachedRecognizer] = {}
        self._locks: dict[int, asyncio.Lock] = {}

    async def get(self, number: int, scopes: Collection[str] = ()) -> Recognizer[Any]:
        """The recognizer, ready to work, with its unscoped arrays and those of `scopes`."""
        async with self._locks.setdefault(number, asyncio.Lock()):
            cached = self._cached.get(number) or await self._load(number)
            for scope in ("", *scopes):
                for name in cached.unfetched.get(scope, ()):
                    request = registry_pb2.ReadArrayRequest(generation=number, name=name)
                    array = (await self._registry.ReadArray(request)).array
                    cached.recognizer.calibration[name] = unpack_array(array)
                cached.unfetched.pop(scope, None)
        cached.recognizer.check_calibrated()
        return cached.recognizer

    async def _load(self, number: int) -> _CachedRecognizer:
        request = registry_pb2.GetGenerationRequest(generation=number)
        found = await self._registry.GetGeneration(request)
        cached = _CachedRecognizer(await new_recognizer(found.generation, self._models), {})
        for name in found.array_names:
            scope = name.partition("/")[0] if "/" in name else ""
            cached.unfetched.setdefault(scope, []).append(name)
        # A dict keeps its order of insertion, so the first is the oldest.
        if len(self._cached) >= MAX_GENERATIONS:
            del self._cached[next(iter(self._cached))]
        self._cached[number] = cached
        return cached
