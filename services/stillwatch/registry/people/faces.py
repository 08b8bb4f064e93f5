"""The faces that a person is recognized by, as users see them."""

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.messages.origins import alert_of, face_id
from stillwatch.registry.alerts.confirmed import read_confirmed
from stillwatch.registry.people.people import find_person, person_of
from stillwatch.registry.storage.database import Store, reading
from stillwatch.registry.tables.alerts import confirmed_faces
from stillwatch.registry.tables.people import faces
from stillwatch.v1 import people_pb2 as api
from stillwatch.v1.internal_pb2 import Face


class PersonFaces(Store):
    @reading
    def GetPerson(self, db: Connection, request: api.GetPersonRequest) -> api.GetPersonResponse:
        row = find_person(db, request.person_id)
        found = faces_of(db, row.key) if request.include_pictures else []
        return api.GetPersonResponse(person=person_of(row), pictures=[each.jpeg for each in found])

    @reading
    def ListFaces(self, db: Connection, request: api.ListFacesRequest) -> api.ListFacesResponse:
        found = faces_of(db, find_person(db, request.person_id).key)
        return api.ListFacesResponse(faces=map(_shown, found))


def faces_of(db: Connection, key: int) -> list[Face]:
    """A person's enrolled faces, then those learned from confirmed alerts."""
    stored = sql.select(faces.c.face).where(faces.c.key == key).order_by(faces.c.position)
    learned = read_confirmed(db, [key], confirmed_faces.c.learned)[key]
    return [*map(Face.FromString, db.scalars(stored)), *learned]


def _shown(face: Face) -> api.PersonFace:
    shown = api.PersonFace(
        face_id=face_id(face), picture=face.jpeg, alert_id=alert_of(face), averaged=face.averaged
    )
    if not shown.alert_id:
        shown.source, shown.file_digest = api.FACE_SOURCE_FILE, face.origin.hex()
    else:
        shown.source = api.FACE_SOURCE_CONFIRMED_ALERT if face.confirmed else api.FACE_SOURCE_ALERT
    return shown
