"""Exporting all that is held on one person, as files that can be handed to them."""

import io
import json
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from zipfile import ZIP_DEFLATED, ZipFile

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import key_watchlists
from stillwatch.messages.origins import alert_of, face_id
from stillwatch.messages.proto_json import fields_of
from stillwatch.messages.timestamps import timestamp
from stillwatch.messages.wire import unpack_model
from stillwatch.registry.access.audit import entry_of
from stillwatch.registry.alerts.alert_rows import numbered_alerts
from stillwatch.registry.people.faces import faces_of
from stillwatch.registry.people.people import find_person, person_of
from stillwatch.registry.storage.database import Database, Store
from stillwatch.registry.tables.access import audit
from stillwatch.registry.tables.alerts import alert_pictures, alerts, close_matches, negatives
from stillwatch.registry.tables.calibration import generations
from stillwatch.registry.tables.people import learned_models, models
from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED, DECISION_REJECTED, DECISION_UNSPECIFIED
from stillwatch.v1.people_pb2 import ExportPersonRequest
from stillwatch.v1.people_pb2 import ExportPersonResponse as File

ALERTS_PER_PAGE = 100

README = """\
All that one Stillwatch site holds on one person. Times are in UTC.

person.json        Their record: id, name, watchlists, reason, expiry date, and when they left.
faces/             The faces that they were enrolled with, those learned from confirmed alerts, and
                   where their features lie.
templates/         The numbers that faces are compared with, computed from those faces.
alerts/            Each time that the site took someone for this person, with the picture and any
                   review. The folder's name says whether a reviewer agreed. The picture of a
                   rejected alert shows someone else, and is left out.
close-matches.json Alerts about other people in which this person was a runner-up.
audit.jsonl        Who looked at or changed their data, an entry a line.

BEFORE HANDING THIS OVER, look at every picture. An alert is a guess: those under
"unreviewed-may-be-someone-else" may show another person, and the edge of any picture may show a
bystander. Other listed people's ids and names are left out, but a reviewer's note is as written.
"""

FOLDERS = {
    DECISION_CONFIRMED: "confirmed",
    DECISION_REJECTED: "rejected-someone-else",
    DECISION_UNSPECIFIED: "unreviewed-may-be-someone-else",
}


class PersonExport(Store):
    async def ExportPerson(self, request: ExportPersonRequest) -> AsyncIterator[File]:
        files = _files(self.database, request.person_id)
        async for file in _zipped(files) if request.as_zip else files:
            yield file


async def _zipped(files: AsyncIterator[File]) -> AsyncIterator[File]:
    """A ZIP archive of the files, in pieces, so that it is never held whole in memory."""
    pipe = _Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED) as archive:
        async for file in files:
            archive.writestr(file.path, file.content, compresslevel=1)
            yield File(path="export.zip", content=pipe.drain())
    yield File(path="export.zip", content=pipe.drain())


class _Pipe(io.BytesIO):
    def tell(self) -> int:
        # ZipFile then takes this for a stream, and never goes back to rewrite a header.
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


async def _files(database: Database, person_id: str) -> AsyncIterator[File]:
    async def read(part: Callable[[Connection], Iterator[File]]) -> list[File]:
        return await database.read(lambda db: list(part(db)))

    person = await database.read(lambda db: find_person(db, person_id))
    theirs = sql.select(alerts.c.number).where(alerts.c.key == person.key).order_by(alerts.c.number)
    numbers = await database.read(lambda db: db.scalars(theirs).all())
    yield File(path="README.txt", content=README.encode())
    yield _json("person.json", fields_of(person_of(person)))
    for part in (
        partial(_faces, person.key),
        *(partial(_alerts, page) for page in batched(numbers, ALERTS_PER_PAGE, strict=False)),
        partial(_close_matches, person.key),
        partial(_audit, person.person_id),
    ):
        for file in await read(part):
            yield file


def _faces(key: int, db: Connection) -> Iterator[File]:
    for number, face in enumerate(faces_of(db, key), 1):
        yield File(path=f"faces/{number}.jpg", content=face.jpeg)
        origin = f"alert {alert_of(face)}" if alert_of(face) else face.origin.hex()
        source = {"face_id": face_id(face), "origin": origin}
        face.ClearField("jpeg")
        yield _json(f"faces/{number}.json", fields_of(face) | source)
    for table, suffix in ((models, ""), (learned_models, "-learned")):
        fitted = sql.select(table, generations.c.recognizer).join(generations)
        for row in db.execute(fitted.where(table.c.key == key)):
            template = {"recognizer": row.recognizer, "numbers": unpack_model(row.model).tolist()}
            yield _json(f"templates/generation-{row.generation}{suffix}.json", template)


def _alerts(numbers: Sequence[int], db: Connection) -> Iterator[File]:
    stored = sql.select(alert_pictures).where(alert_pictures.c.number.in_(numbers))
    pictures = {row.number: row.picture for row in db.execute(stored)}
    kept = set(db.scalars(sql.select(negatives.c.number).where(negatives.c.number.in_(numbers))))
    for number, alert in numbered_alerts(db, numbers).items():
        fields = fields_of(alert) | {"kept_as_negative": number in kept}
        del fields["close_matches"]
        name = f"alerts/{FOLDERS[alert.review.decision]}/{alert.alert_id}"
        yield _json(f"{name}.json", fields)
        if alert.review.decision != DECISION_REJECTED:
            yield File(path=f"{name}.jpg", content=pictures[number])


def _close_matches(key: int, db: Connection) -> Iterator[File]:
    query = sql.select(alerts.c.created, alerts.c.camera, close_matches.c.score)
    rows = db.execute(query.join(close_matches).where(close_matches.c.key == key))
    matches = [
        {"time": timestamp(created).ToJsonString(), "camera": camera, "score": score}
        for created, camera, score in sorted(rows)
    ]
    yield _json("close-matches.json", matches)


def _audit(person_id: str, db: Connection) -> Iterator[File]:
    about = sql.select(audit).where(audit.c.person_id == person_id).order_by(audit.c.number)
    # Keys and addresses are the staff's own data. Details may name lists outside a key's scope.
    withheld = {"key_id", "address", *(["details"] if key_watchlists() else [])}
    entries = (fields_of(entry_of(row)).items() for row in db.execute(about))
    lines = (json.dumps({k: v for k, v in each if k not in withheld}) + "\n" for each in entries)
    yield File(path="audit.jsonl", content="".join(lines).encode())


def _json(path: str, content: object) -> File:
    return File(path=path, content=json.dumps(content, indent=2, ensure_ascii=False).encode())
