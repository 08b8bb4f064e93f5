"""Fusion's copy of the negatives: who has any, and the models of those lately needed."""

import time
from dataclasses import dataclass
from typing import Any

from stillwatch.arrays import Floats
from stillwatch.bus.bus import Bus
from stillwatch.errors import OutdatedError
from stillwatch.fusion.scatter import Scatter
from stillwatch.messages.wire import unpack_model
from stillwatch.recognizers.base import Recognizer
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import Snapshot
from stillwatch.v1.registry_pb2_grpc import NegativeServiceStub
from stillwatch.validation.identifiers import person_key

IDLE_SECONDS = 600
"""An unused model is dropped after this long, since its alert may have been erased."""


@dataclass
class _Holders:
    """Everyone who has had a negative, up to a revision of one epoch."""

    epoch: str
    revision: int
    keys: set[int]


class NegativeCache:
    def __init__(self, bus: Bus, scatter: Scatter) -> None:
        self._registry = NegativeServiceStub(bus.channel())
        self._scatter = scatter
        self._holders = _Holders("", 0, set())
        self._fitted: dict[tuple[str, int, str], tuple[float, dict[str, Floats]]] = {}
        """When they were last used, and the models, by epoch, generation and person."""

    async def of(
        self, person_id: str, snapshot: Snapshot, recognizer: Recognizer[Any]
    ) -> dict[str, Floats]:
        """The models of the person's negatives, by alert id.

        For someone who has none this asks nothing of the registry, unless the site has changed.
        For anyone else it reads the list again, so a negative stops counting once it is removed.
        """
        if person_key(person_id) not in await self._holders_at(snapshot):
            return {}
        key = snapshot.epoch, snapshot.generation, person_id
        _, known = self._fitted.get(key, (0, {}))
        request = api.ReadNegativesRequest(person_id=person_id, known_alert_ids=known)
        faces = (await self._registry.ReadNegatives(request)).faces
        models = {each: known[each] for each in faces if each in known}
        if new := [each for each in faces if each not in known]:
            fitted, _ = await self._scatter.fit(snapshot, recognizer, [[faces[e]] for e in new])
            models |= dict(zip(new, map(unpack_model, fitted), strict=True))
        self._fitted[key] = time.monotonic(), models
        return models

    async def count_suppression(self, alert_id: str) -> None:
        await self._registry.CountSuppression(api.CountSuppressionRequest(alert_id=alert_id))

    async def drop_idle(self) -> None:
        oldest = time.monotonic() - IDLE_SECONDS
        self._fitted = {key: entry for key, entry in self._fitted.items() if entry[0] > oldest}

    async def _holders_at(self, snapshot: Snapshot) -> set[int]:
        holders = self._holders
        if holders.epoch != snapshot.epoch:
            holders = _Holders(snapshot.epoch, 0, set())
        if holders.revision < snapshot.revision:
            request = api.ReadNegativeHoldersRequest(after_revision=holders.revision)
            added = await self._registry.ReadNegativeHolders(request)
            if added.epoch != snapshot.epoch:
                raise OutdatedError("the site was restored during the call")
            holders.keys.update(added.keys)
            holders.revision = max(holders.revision, added.revision)
            self._holders = holders
        return holders.keys
