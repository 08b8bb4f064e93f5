"""One shard's copy of its people's models, kept in step with the registry."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from stillwatch.bus.bus import Bus
from stillwatch.errors import OutdatedError
from stillwatch.generations import Generations
from stillwatch.recognizers.gallery import Gallery
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.v1.registry_pb2 import ReadChangesRequest, ReadChangesResponse
from stillwatch.v1.registry_pb2_grpc import RecordServiceStub
from stillwatch.wire import unpack_model

T = TypeVar("T")


class Shard:
    def __init__(self, bus: Bus, generations: Generations, index: int, count: int) -> None:
        self.index, self.count = index, count
        self._registry = RecordServiceStub(bus.channel())
        self._generations = generations
        self._gallery: Gallery | None = None
        self._held = Snapshot()
        self._turn = asyncio.Lock()

    async def read(self, snapshot: Snapshot, work: Callable[[Gallery], T]) -> T:
        """Run `work` in a thread, on a gallery that is no older than `snapshot`."""
        # A thread cannot be stopped, so the turn is kept to the end even if the caller gives up.
        task = asyncio.create_task(self._read(snapshot, work))
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def _read(self, snapshot: Snapshot, work: Callable[[Gallery], T]) -> T:
        async with self._turn:
            return await asyncio.to_thread(work, await self._catch_up(snapshot))

    async def _catch_up(self, wanted: Snapshot) -> Gallery:
        gallery, held = self._gallery, self._held
        if gallery is None or (held.epoch, held.generation) != (wanted.epoch, wanted.generation):
            gallery = Gallery(await self._generations.get(wanted.generation))
            held = Snapshot(epoch=wanted.epoch, generation=wanted.generation)
        more = held.revision < wanted.revision
        while more:
            page = await self._registry.ReadChanges(
                ReadChangesRequest(
                    generation=held.generation,
                    shard=self.index,
                    shards=self.count,
                    after_revision=held.revision,
                )
            )
            if page.epoch != held.epoch:
                raise OutdatedError("the site was restored during the call")
            await asyncio.to_thread(_apply, gallery, page)
            held.revision, more = page.revision, page.more
        self._gallery, self._held = gallery, held
        return gallery


def _apply(gallery: Gallery, page: ReadChangesResponse) -> None:
    for key in page.removed_keys:
        gallery.remove(key)
    for person_id, model, lists in zip(page.person_ids, page.models, page.watchlists, strict=True):
        gallery.put(person_id, unpack_model(model), lists.split("\n"))
