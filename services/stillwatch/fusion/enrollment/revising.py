"""Working out how one enrollment changes a person's record. The caller stores the result."""

import time
from collections.abc import Iterable

from stillwatch.bus.callers import check_key_watchlists, key_watchlists
from stillwatch.bus.streams import check, failure_of
from stillwatch.errors import (
    AlreadyExistsError,
    InvalidInputError,
    NotFoundError,
    NotReadyError,
    StillwatchError,
    TooLargeError,
)
from stillwatch.fusion.enrollment.verification import Accepted, Submission, Verifier
from stillwatch.limits import MAX_FACES_PER_PERSON
from stillwatch.v1 import enrollment_pb2 as api
from stillwatch.v1.fitting_pb2 import FileFaces, NewFaces
from stillwatch.v1.internal_pb2 import Face
from stillwatch.v1.people_pb2 import Person
from stillwatch.v1.records_pb2 import Record
from stillwatch.validation.identifiers import DEFAULT_WATCHLIST, folded
from stillwatch.validation.listing import TEXT_FIELDS, check_listed, departure, has_left

Results = list[api.BulkEnrollResponse]
Files = dict[int, Submission]


async def revise(verifier: Verifier, before: Record, new: NewFaces) -> tuple[Record, Results]:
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

    files = dict(enumerate(map(Submission, new.files)))
    files |= {at: Submission(FileFaces(faces=own)) for at, own in stored.items()}
    accepted = await _verified(verifier, before, enrollee, files, stored)
    kept = [face for at in stored if at in accepted for face in stored[at]]
    faces = [face for face in before.faces if face in kept or not enrollee.replace]
    results = [api.BulkEnrollResponse() for _ in files]
    for at, submission in files.items():
        try:
            own = accepted.get(at) or _force_or_refuse(submission, before, enrollee)
            added = [face for face in own if face not in faces]
            _check_face_count(len(faces) + len(added), enrollee)
        except StillwatchError as error:
            results[at].failure.CopyFrom(failure_of(error))
        else:
            faces += added
            results[at].enrollment.outcome = api.OUTCOME_UPDATED if added else api.OUTCOME_UNCHANGED
    succeeded = [each.enrollment for each in results if each.HasField("enrollment")]
    if not succeeded:
        return before, results
    if faces != list(before.faces):
        set_faces(record, faces, [] if enrollee.replace else before.confirmed_faces)
    if record != before:
        first = next((e for e in succeeded if e.outcome == api.OUTCOME_UPDATED), succeeded[0])
        first.outcome = _outcome(before)
        if before.faces and faces and not any(face in before.faces for face in faces):
            model = before.model or await verifier.fit(before.faces)
            replacement = Submission(FileFaces(faces=faces))
            first.unlike_replaced = not await verifier.best_match(model, replacement)
    return record, results


def set_faces(record: Record, faces: list[Face], confirmed: Iterable[Face]) -> None:
    """Give the record these enrolled faces, and those confirmed ones that are not among them."""
    origins = {face.origin for face in faces}
    others = [face for face in confirmed if faces and face.origin not in origins]
    changed = Record(person=record.person, revision=record.revision, faces=faces)
    changed.confirmed_faces.extend(others)
    changed.person.photo_problem = "" if faces else "their last face was removed"
    record.CopyFrom(changed)


async def _verified(
    verifier: Verifier, before: Record, enrollee: api.Enrollee, files: Files, stored: Accepted
) -> Accepted:
    files = {at: each for at, each in files.items() if each.people}
    # The id of someone who has left may be reused by mistake, so even `replace` has to match.
    if before.faces and (has_left(before.person) or not enrollee.replace):
        fresh = {at: each for at, each in files.items() if at not in stored}
        return stored | await verifier.matching(before.faces, before.model, fresh)
    if before.faces:
        # The faces being replaced can still show which of several people in a photo is meant.
        for at, submission in files.items():
            if submission.file.others:
                model = before.model or await verifier.fit(before.faces)
                if own := await verifier.best_match(model, submission):
                    files[at] = Submission(FileFaces(faces=own))
    elif has_left(before.person) and enrollee.name not in ("", before.person.name):
        return {}
    return await verifier.largest_group(files)


def _force_or_refuse(submission: Submission, before: Record, enrollee: api.Enrollee) -> list[Face]:
    """For a file that did not pass verification: its faces if `force` is set, or else an error."""
    compared, file = bool(before.faces) and not enrollee.replace, submission.file
    if enrollee.force or not submission.people or not (file.faces or compared):
        check(file.failure)
        return list(file.faces)
    if has_left(before.person):
        raise _id_held(before.person)
    theirs = f"the other faces of {enrollee.person_id!r}"
    message = f"the face is unlike {theirs}, or too poor to tell; if it is the same person, "
    if (count := len(submission.people)) > 1:
        message = f"none of the photo's {count} faces is like {theirs}; "
        message += "if one is the same person, choose it and "
    raise NotReadyError(f"{message}enroll it with `force`", remedy="force")


def _without_photo(before: Record, record: Record, new: NewFaces) -> tuple[Record, Results]:
    known_by_name = not before.faces and new.person.name in ("", before.person.name)
    if has_left(before.person) and not (known_by_name or new.person.force):
        raise _id_held(before.person)
    if not record.faces:
        record.person.photo_problem = new.photo_problem
    outcome = api.OUTCOME_UNCHANGED if record == before else _outcome(before)
    return record, [api.BulkEnrollResponse(enrollment=api.EnrollResponse(outcome=outcome))]


def _stored(before: Record, file: FileFaces) -> list[Face]:
    """The faces already enrolled from this file, unless the caller picked a different face."""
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
    # The registry checks the key's scope too, but a refusal there would fail the whole batch.
    check_key_watchlists(
        [*person.watchlists, *enrollee.watchlists], f"enrolling {enrollee.person_id!r}"
    )
    if has_left(person):
        if enrollee.watchlists:
            del person.watchlists[:]
        if person.expire_time.seconds <= time.time():
            person.ClearField("expire_time")
        person.ClearField("state")
    person.person_id = enrollee.person_id
    for field in TEXT_FIELDS:
        setattr(person, field, getattr(enrollee, field) or getattr(person, field))
    if enrollee.HasField("expire_time"):
        person.expire_time.CopyFrom(enrollee.expire_time)
    for name in enrollee.watchlists:
        if folded(name) not in map(folded, person.watchlists):
            person.watchlists.append(name)
    if not person.watchlists:
        if len(own := key_watchlists()) > 1:
            raise InvalidInputError(
                f"this key is limited to the watchlists {', '.join(own)}: "
                "say which of them a new person goes on"
            )
        person.watchlists.extend(own or [DEFAULT_WATCHLIST])


def _check_intent(before: Record, enrollee: api.Enrollee, repeated: bool) -> None:
    """`repeated` says that the call may be a retry of the one that created this person."""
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


def _check_face_count(count: int, enrollee: api.Enrollee) -> None:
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
