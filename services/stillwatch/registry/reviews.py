"""Reviewing alerts."""

from stillwatch.registry.database import Database, Store
from stillwatch.settings import Settings


class Reviews(Store):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
