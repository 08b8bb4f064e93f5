"""Erasing what has expired."""

from stillwatch.registry.database import Database, Store
from stillwatch.settings import Settings


class Retention(Store):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)

    async def sweep(self) -> None:
        """As the registry opens, a one-off command's too."""

    async def sweep_for_ever(self) -> None:
        pass
