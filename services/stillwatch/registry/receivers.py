"""Receivers."""

from stillwatch.bus.bus import Bus
from stillwatch.registry.database import Database, Store
from stillwatch.settings import Settings


class Receivers(Store):
    def __init__(self, database: Database, bus: Bus, settings: Settings) -> None:
        super().__init__(database)

    async def deliver_for_ever(self) -> None:
        pass
