"""Filling and reading a site's database, past the public API."""

import asyncio
from contextlib import closing

from stillwatch.registry import tables
from stillwatch.registry.storage.database import Database
from stillwatch.v1 import registry_pb2 as api
from stillwatch.v1.internal_pb2 import CalibrationFace, Face


async def run(work, settings, *arguments):
    with closing(Database.of(settings)) as database:
        return await asyncio.to_thread(work, database.engines, *arguments)


async def contents(settings):
    def read(db):
        ordered = {each: each.select().order_by(*each.primary_key) for each in rest}
        return {table.name: db.execute(query).all() for table, query in ordered.items()}

    changing = {tables.site.site, tables.access.audit, tables.retention.clock_runs}
    rest = set(tables.metadata.sorted_tables) - changing - {tables.cluster.leases}
    with closing(Database.of(settings)) as database:
        return await database.read(read)


async def add_faces(registry, numbers, camera="", group=""):
    faces = [
        CalibrationFace(face=Face(jpeg=bytes([n])), camera=camera, group=group) for n in numbers
    ]
    await registry.WriteCalibrationFaces(api.WriteCalibrationFacesRequest(faces=faces))


async def stored_faces(registry):
    pages = registry.ReadCalibrationFaces(api.ReadCalibrationFacesRequest())
    return [face async for page in pages for face in page.faces]
