"""What one enrollment makes of a person's record. Nothing here is stored."""

import time
from collections.abc import Iterable

from stillwatch.bus.callers import check_lists, own_lists
from stillwatch.bus.streams import failure_of
from stillwatch.errors import (
    AlreadyExistsError,
    InvalidInputError,
    NotFoundError,
    NotReadyError,
    StillwatchError,
    TooLargeError,
)
from stillwatch.fusion.enrollment.vetting import Offer, Taken, Vetter, unlike
from stillwatch.limits import MAX_FACES_PER_PERSON
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.fitting_pb2 import FileFaces, NewFaces
from stillwatch.v1.internal_pb2 import Face
from stillwatch.v1.people_pb2 import Person
from stillwatch.v1.records_pb2 import Record
from stillwatch.validation.identifiers import DEFAULT_WATCHLIST, folded
from stillwatch.validation.listing import check_listed, departure, has_left

Results = list[api.BulkEnrollResponse]


async def revise(vetter: Vetter, before: Record, new: NewFaces) -> tuple[Record, Results]:
    """The record afterward, and a result for each file. For a new person, `before` is empty.

    A record whose faces have changed comes back with no model.
    """
    enrollee, record = new.person, Record()
    record.CopyFrom(before)
    _update_details(record.person, enrollee)
    stored = {at: own for at, file in enumerate(new.files) if (own := _stored(before, file))}
    same_faces = bool(stored) if new.files else not before.faces
    _check_intent(before, enrollee, repeated=same_faces and record == before)
    if not new.files:
        return _without_photo(before, record, new)

    offers = dict(enumerate(map(Offer, new.files)))
    offers |= {at: Offer(FileFaces(faces=own)) for at, own in stored.items()}
    taken = await _vetted(vetter, before, enrollee, offers, stored)
    kept = [face for at in stored if at in taken for face in stored[at]]
    faces = [face for face in before.faces if face in kept or not enrollee.replace]
    results = [api.BulkEnrollResponse() for _ in offers]
    for at, offer in offers.items():
        try:
            own = taken.get(at) or _untaken(offer, before, enrollee)
            added = [face for face in own if face not in faces]
            _check_room(len(faces) + len(added), enrollee)
        except StillwatchError as error:
            results[at].failure.CopyFrom(failure_of(error))
        else:
            faces += added
            results[at].enrollment.outcome = api.OUTCOME_UPDATED if added else api.OUTCOME_UNCHANGED
    accepted = [each.enrollment for each in results if each.HasField("enrollment")]
    if not accepted:
        return before, results
    if faces != list(before.faces):
        set_faces(record, faces, [] if enrollee.replace else before.confirmed_faces)
    if record != before:
        first = next((e for e in accepted if e.outcome == api.OUTCOME_UPDATED), accepted[0])
        first.outcome = _outcome(before)
        if before.faces and faces and not any(face in before.faces for face in faces):
            model = before.model or await vetter.fit(before.faces)
            newcomer = Offer(FileFaces(faces=faces))
            first.unlike_replaced = not await vetter.likest(model, newcomer)
    return record, results


def set_faces(record: Record, faces: list[Face], confirmed: Iterable[Face]) -> None:
    """Give the record these enrolled faces, and those confirmed ones that are not among them."""
    origins = {face.origin for face in faces}
    others = [face for face in confirmed if faces and face.origin not in origins]
    changed = Record(person=record.person, revision=record.revision, faces=faces)
    changed.confirmed_faces.extend(others)
    changed.person.photo_problem = "" if faces else "their last face was removed"
    record.CopyFrom(changed)


async def _vetted(
    vetter: Vetter, before: Record, enrollee: api.Enrollee, offers: dict[int, Offer], stored: Taken
) -> Taken:
    offers = {at: offer for at, offer in offers.items() if offer.choices}
    # Someone who has left is known by their faces alone, so even `replace` has to match those.
    if before.faces and (has_left(before.person) or not enrollee.replace):
        fresh = {at: offer for at, offer in offers.items() if at not in stored}
        return stored | await vetter.joining(before.faces, before.model, fresh)
    if before.faces:
        # The faces that are about to go still tell which of several people is meant.
        for at, offer in offers.items():
            if offer.file.others:
                model = before.model or await vetter.fit(before.faces)
                if own := await vetter.likest(model, offer):
                    offers[at] = Offer(FileFaces(faces=own))
    elif has_left(before.person) and enrollee.name not in ("", before.person.name):
        return {}
    return await vetter.majority(offers)


def _untaken(offer: Offer, before: Record, enrollee: api.Enrollee) -> list[Face]:
    """Raises why the file is refused, unless it is forced."""
    compared = bool(before.faces) and not enrollee.replace
    if enrollee.force or not offer.choices or not (offer.file.faces or compared):
        return offer.subject()
    if has_left(before.person):
        raise _id_held(before.person)
    raise unlike(offer, enrollee.person_id)


def _without_photo(before: Record, record: Record, new: NewFaces) -> tuple[Record, Results]:
    known_by_name = not before.faces and new.person.name in ("", before.person.name)
    if has_left(before.person) and not (known_by_name or new.person.force):
        raise _id_held(before.person)
    if not record.faces:
        record.person.photo_problem = new.photo_problem
    outcome = api.OUTCOME_UNCHANGED if record == before else _outcome(before)
    return record, [api.BulkEnrollResponse(enrollment=api.EnrollResponse(outcome=outcome))]


def _stored(before: Record, file: FileFaces) -> list[Face]:
    """The faces that the person has from this file, unless another face of it has been picked."""
    own = [face for face in before.faces if face.origin == file.origin]
    if not (file.picked and file.faces):
        return own
    x, y, width, height = file.faces[0].box
    return [
        face
        for face in own
        if x <= face.box[0] + face.box[2] / 2 <= x + width
        and y <= face.box[1] + face.box[3] / 2 <= y + height
    ]


def _update_details(person: Person, enrollee: api.Enrollee) -> None:
    # The registry guards a limited key's reach too, but would fail the whole batch.
    check_lists([*person.watchlists, *enrollee.watchlists], f"enrolling {enrollee.person_id!r}")
    if has_left(person):
        if enrollee.watchlists:
            del person.watchlists[:]
        if person.expire_time.seconds <= time.time():
            person.ClearField("expire_time")
        person.ClearField("state")
    person.person_id, person.name = enrollee.person_id, enrollee.name or person.name
    person.reason = enrollee.reason or person.reason
    if enrollee.HasField("expire_time"):
        person.expire_time.CopyFrom(enrollee.expire_time)
    for name in enrollee.watchlists:
        if folded(name) not in map(folded, person.watchlists):
            person.watchlists.append(name)
    if not person.watchlists:
        if len(own := own_lists()) > 1:
            raise InvalidInputError(
                f"this key is limited to the watchlists {', '.join(own)}: "
                "say which of them a new person goes on"
            )
        person.watchlists.extend(own or [DEFAULT_WATCHLIST])


def _check_intent(before: Record, enrollee: api.Enrollee, repeated: bool) -> None:
    """`repeated` says that the call may be a retry of the one that made this person."""
    person = before.person
    if enrollee.intent == api.INTENT_EXISTING:
        if not person.person_id:
            raise NotFoundError(f"nobody is enrolled as {enrollee.person_id!r}")
        check_listed(person)
    elif enrollee.intent == api.INTENT_NEW and person.person_id and not repeated:
        left = f", who {departure(person)} and can still be put back" if has_left(person) else ""
        raise AlreadyExistsError(
            f"the id {person.person_id!r} is taken by another person{left}; choose another id"
        )


def _check_room(count: int, enrollee: api.Enrollee) -> None:
    if count > MAX_FACES_PER_PERSON:
        raise TooLargeError(
            f"a person can have {MAX_FACES_PER_PERSON} faces, which {enrollee.person_id!r} would "
            "exceed; remove some, or enroll with `replace` to start afresh"
        )


def _id_held(person: Person) -> NotReadyError:
    return NotReadyError(
        f"the id {person.person_id!r} belongs to someone who {departure(person)}, and this does "
        "not look like them. Erase them to free the id or, if it is the same person, put them "
        "back or enroll with `force`"
    )


def _outcome(before: Record) -> api.Outcome.ValueType:
    if not before.person.person_id:
        return api.OUTCOME_CREATED
    return api.OUTCOME_REINSTATED if has_left(before.person) else api.OUTCOME_UPDATED
