"""The registry's services, on one database."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from stillwatch.bus.bus import Bus
from stillwatch.bus.endpoint import Endpoint, Service
from stillwatch.bus.tasks import repeat
from stillwatch.recognizers import recognizer_class
from stillwatch.registry import site
from stillwatch.registry.access.audit import Audit
from stillwatch.registry.access.keys import Keys
from stillwatch.registry.access.search_admission import SearchAdmission
from stillwatch.registry.alerts.alerts import Alerts
from stillwatch.registry.alerts.negatives import NegativeStore
from stillwatch.registry.alerts.reviews import Reviews
from stillwatch.registry.alerts.visits import Visits
from stillwatch.registry.camera_queries import CameraQueries
from stillwatch.registry.cameras.cameras import Cameras
from stillwatch.registry.cluster.camera_leases import CameraLeases
from stillwatch.registry.cluster.layouts import Layouts
from stillwatch.registry.cluster.replicas import Replicas
from stillwatch.registry.delivery.dispatcher import Dispatcher
from stillwatch.registry.delivery.receivers import Receivers
from stillwatch.registry.generations.calibration import CalibrationFaces
from stillwatch.registry.generations.generations import Generations
from stillwatch.registry.people.export import PersonExport
from stillwatch.registry.people.faces import PersonFaces
from stillwatch.registry.people.learning import Learning
from stillwatch.registry.people.leaving import Leaving
from stillwatch.registry.people.lists import Watchlists
from stillwatch.registry.people.people import People
from stillwatch.registry.people.records import Records
from stillwatch.registry.queries import Queries
from stillwatch.registry.retention.sweeping import Retention
from stillwatch.registry.status import Status
from stillwatch.registry.storage.database import Database
from stillwatch.registry.storage.scrubbing import rewrite_if_requested
from stillwatch.settings import Settings
from stillwatch.v1 import (
    admission_pb2,
    alerts_pb2,
    audit_pb2,
    cameras_pb2,
    keys_pb2,
    leases_pb2,
    people_pb2,
    receivers_pb2,
    records_pb2,
    registry_pb2,
    replicas_pb2,
    reviews_pb2,
)

CHECK_SECONDS, METRICS_SECONDS = 1.0, 15.0


@asynccontextmanager
async def open_service(bus: Bus, settings: Settings) -> AsyncIterator[Service]:
    with closing(Database.of(settings)) as database:
        await database.migrate()
        if not await database.read(site.exists):
            # Bad options are refused before they are frozen into the first generation.
            recognizer_class(settings.recognizer)(settings.recognizer_options, settings.model_files)
            options = json.dumps(settings.recognizer_options, sort_keys=True)
            await database.write(lambda db: site.create(db, settings.recognizer, options))
        embedded = settings.nats_url is None
        delivery = "on" if embedded else settings.delivery
        queries = Queries(database, settings, embedded)
        layouts, receivers = Layouts(database, queries, embedded), Receivers(database)
        endpoints: list[Endpoint] = []
        tasks = [
            lambda: repeat(layouts.check, CHECK_SECONDS),
            # Every process reports the backlogs, so that they show even if none is delivering.
            lambda: repeat(receivers.update_metrics, METRICS_SECONDS),
        ]
        if delivery != "off":
            endpoints.append(Endpoint(receivers_pb2, "ReceiverService", receivers))
            tasks.append(Dispatcher(database, standalone=delivery == "only").run_forever)
        if delivery != "only":
            await (retention := Retention(database, settings)).sweep()
            endpoints += _endpoints(bus, settings, queries, layouts)
            tasks.append(retention.sweep_for_ever)
        yield Service(
            endpoints,
            prepare=layouts.check,
            background_tasks=tasks,
            is_ready=lambda: layouts.database_up,
        )
        await rewrite_if_requested(database.engines)


def _endpoints(bus: Bus, settings: Settings, queries: Queries, layouts: Layouts) -> list[Endpoint]:
    database = queries.database
    alerts, keys, audit = Alerts(database), Keys(database), Audit(database)
    people = [each(database) for each in (People, PersonFaces, Leaving, Watchlists, PersonExport)]
    records, learning = Records(database, queries), Learning(database, queries)
    return [
        Endpoint(people_pb2, "PeopleService", *people),
        Endpoint(alerts_pb2, "AlertService", alerts, capacity=1024),
        Endpoint(reviews_pb2, "ReviewService", Reviews(database)),
        Endpoint(cameras_pb2, "CameraService", Cameras(database, bus)),
        Endpoint(keys_pb2, "KeyService", keys),
        Endpoint(audit_pb2, "AuditService", audit),
        Endpoint(admission_pb2, "AdmissionService", keys, audit),
        Endpoint(admission_pb2, "SearchAdmissionService", SearchAdmission(keys, audit, queries)),
        # Each extractor that runs cameras holds one call open.
        Endpoint(registry_pb2, "CameraQueryService", CameraQueries(queries), capacity=4096),
        Endpoint(leases_pb2, "LeaseService", CameraLeases(database)),
        Endpoint(registry_pb2, "QueryService", Status(database, queries, layouts), queries),
        Endpoint(replicas_pb2, "ReplicaService", Replicas(database)),
        Endpoint(registry_pb2, "LayoutService", layouts),
        Endpoint(records_pb2, "RecordService", records, learning),
        Endpoint(registry_pb2, "NegativeService", NegativeStore(database)),
        Endpoint(registry_pb2, "VisitService", Visits(database, settings, alerts.wake_watchers)),
        Endpoint(registry_pb2, "CalibrationService", CalibrationFaces(database)),
        Endpoint(registry_pb2, "GenerationService", Generations(database)),
    ]
