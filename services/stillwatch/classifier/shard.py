"""One shard's copy of its people's models, kept in step with the registry."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from prometheus_client import Gauge

from stillwatch.bus.bus import Bus
from stillwatch.bus.recognizer_cache import RecognizerCache
from stillwatch.errors import OutdatedError
from stillwatch.matching.gallery import Gallery
from stillwatch.messages.wire import unpack_model
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.v1.records_pb2 import ReadChangesRequest, ReadChangesResponse
from stillwatch.v1.records_pb2_grpc import RecordServiceStub
from stillwatch.v1.registry_pb2 import Layout
from stillwatch.validation.identifiers import person_key

PEOPLE = Gauge("stillwatch_shard_people", "People that this replica holds", ["shard"])
REVISION = Gauge("stillwatch_shard_revision", "The revision that it has reached", ["shard"])
GENERATION = Gauge("stillwatch_shard_generation", "The generation that it searches", ["shard"])


class NamedGallery(Gallery):
    """A gallery that knows its people's names, so that a search need not ask the registry."""

    @cached_property
    def names(self) -> dict[int, str]:
        return defaultdict(str)


class _CachedGallery:
    """The shard's people under one epoch and one generation."""

    def __init__(self, gallery: NamedGallery) -> None:
        self.gallery = gallery
        self.read_to = 0
        self.complete_at = 0
        """It lags `read_to` until the last page, which may hold people who changed again."""
        self.renamed_at = 0
        """A query from before this revision may name a watchlist that has been renamed."""
        self.expired_until = 0.0
        """The latest expiry date for which it has dropped someone."""
        self.catching_up = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1, "shard")
        self._expiries: dict[int, float] = {}
        self._next_expiry = math.inf

    async def run[T](self, work: Callable[[NamedGallery], T]) -> T:
        """Searches and changes share one thread, so they never overlap, even when cancelled."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)

    def _run[T](self, work: Callable[[NamedGallery], T]) -> T:
        # People expire by the shard's own clock, so that they do while the registry is down too.
        if self._next_expiry <= (now := time.time()):
            for key in [key for key, expires in self._expiries.items() if expires <= now]:
                self.expired_until = max(self.expired_until, self._expiries[key])
                self._remove(key)
            self._next_expiry = min(self._expiries.values(), default=math.inf)
        return work(self.gallery)

    def _remove(self, key: int) -> None:
        self.gallery.remove(key)
        self.gallery.names.pop(key, None)
        self._expiries.pop(key, None)

    async def apply(self, page: ReadChangesResponse) -> None:
        def change(gallery: NamedGallery) -> None:
            for key in page.removed_keys:
                self._remove(key)
            lists = (each.split("\n") for each in page.watchlists)
            gallery.put_all(page.person_ids, list(map(unpack_model, page.models)), lists)
            keys = map(person_key, page.person_ids)
            for key, name, expires in zip(keys, page.names, page.expires, strict=True):
                gallery.names[key] = name
                if expires:
                    self._expiries[key] = expires
                    self._next_expiry = min(self._next_expiry, expires)
                else:
                    self._expiries.pop(key, None)

        self.renamed_at = max(self.renamed_at, page.renamed_revision)
        await self.run(change)
        self.read_to = page.revision
        if not page.more:
            self.complete_at = page.revision


class Shard:
    def __init__(self, bus: Bus, recognizers: RecognizerCache, index: int, count: int) -> None:
        self.index, self.count = index, count
        self._registry = RecordServiceStub(bus.channel())
        self._recognizers = recognizers
        self._copies: dict[tuple[str, int], _CachedGallery] = {}

    async def read[T](self, snapshot: Snapshot, work: Callable[[NamedGallery], T]) -> T:
        """Run `work` in a thread, on a gallery that is no older than `snapshot`."""
        copy = await self._caught_up(snapshot, snapshot.generation)
        result = await copy.run(work)
        if snapshot.revision < copy.renamed_at:
            raise OutdatedError("a watchlist was renamed during the search")
        return result

    async def follow(self, layout: Layout) -> None:
        """Catch up between searches, and drop the copies of replaced epochs and generations."""
        now = layout.snapshot
        newest = layout.next_generation or now.generation
        for epoch, generation in list(self._copies):
            if epoch != now.epoch or now.generation != generation < newest:
                del self._copies[epoch, generation]
        active, name = await self._caught_up(now, now.generation), f"{self.index}/{self.count}"
        PEOPLE.labels(name).set(len(active.gallery))
        REVISION.labels(name).set(active.complete_at)
        GENERATION.labels(name).set(now.generation)

    async def look_ahead(self, layout: Layout) -> None:
        """Load what has been fitted of the next generation, so that its first search is quick."""
        if layout.next_generation:
            await self._caught_up(layout.snapshot, layout.next_generation)

    async def _caught_up(self, wanted: Snapshot, generation: int) -> _CachedGallery:
        key = wanted.epoch, generation
        if key in self._copies and time.time() < self._copies[key].expired_until:
            # The clock has gone back, so it was fast when it dropped someone. Load everyone again.
            del self._copies[key]
        if (copy := self._copies.get(key)) is None:
            gallery = NamedGallery(await self._recognizers.get(generation))
            copy = self._copies.setdefault(key, _CachedGallery(gallery))
        # A search that needs nothing newer does not wait for the registry.
        if copy.complete_at >= wanted.revision:
            return copy
        async with copy.catching_up:
            more = copy.complete_at < wanted.revision
            while more:
                page = await self._registry.ReadChanges(
                    ReadChangesRequest(
                        generation=generation,
                        shard=self.index,
                        shards=self.count,
                        after_revision=copy.read_to,
                    )
                )
                if page.epoch != wanted.epoch:
                    raise OutdatedError("the site was restored during the call")
                await copy.apply(page)
                more = page.more
        return copy
