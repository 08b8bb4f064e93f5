"""Reviewing alerts."""

import re
import time

import sqlalchemy as sql
from sqlalchemy import Connection

from stillwatch.bus.callers import caller
from stillwatch.errors import InvalidInputError, NotFoundError
from stillwatch.limits import MAX_PAGE_SIZE
from stillwatch.messages.timestamps import timestamp
from stillwatch.registry import paging, site, tables
from stillwatch.registry.access.key_scope import within_key_scope
from stillwatch.registry.alerts.alert_rows import find_alerts, numbered_alerts
from stillwatch.registry.alerts.alert_search import AlertSearch, checked_decision
from stillwatch.registry.alerts.confirmed import check_not_enrolled, forget_faces, queue_faces
from stillwatch.registry.alerts.negatives import add_negatives, drop_negatives
from stillwatch.registry.delivery import outbox
from stillwatch.registry.people.people import find_person
from stillwatch.registry.storage.database import Store, reading, writing
from stillwatch.registry.tables.alerts import alert_pictures, alerts, negatives
from stillwatch.v1 import reviews_pb2 as api
from stillwatch.v1.alerts_pb2 import DECISION_CONFIRMED, DECISION_REJECTED, AlertFilter
from stillwatch.validation.identifiers import terminal_safe

MAX_NOTE_CHARACTERS = 2000


class Reviews(Store):
    @writing
    def ReviewAlerts(
        self, db: Connection, request: api.ReviewAlertsRequest
    ) -> api.ReviewAlertsResponse:
        if not 0 < len(request.alert_ids) <= MAX_PAGE_SIZE:
            raise InvalidInputError(f"a review takes from 1 to {MAX_PAGE_SIZE:,} alert ids")
        decision, note = checked_decision(request.decision), _clean_note(request.note)
        if note and not decision:
            raise InvalidInputError("a note needs a decision: without one, the review is undone")
        reviewer = caller.get().name if decision else ""
        review = {"decision": decision, "note": note, "reviewer": reviewer}
        found = find_alerts(db, request.alert_ids)
        # Repeating a review changes nothing, and sends no second event to the receivers.
        changed = [
            number
            for number, alert in found.items()
            if any(getattr(alert.review, name) != value for name, value in review.items())
        ]
        _store_review(db, changed, review | {"reviewed": time.time() if decision else 0})
        # Changing only the note must not bring back a negative or confirmed face that was removed.
        decided = [each for each in changed if found[each].review.decision != decision]
        drop_negatives(db, decided)
        forget_faces(db, decided)
        if decision == DECISION_REJECTED:
            check_not_enrolled(db, decided)
            add_negatives(db, decided)
        elif decision == DECISION_CONFIRMED:
            queue_faces(db, decided)
        reviewed = numbered_alerts(db, found)
        for number in changed:
            outbox.announce_review(db, reviewed[number])
        return api.ReviewAlertsResponse(alerts=reviewed.values())

    @reading
    def ListNegatives(
        self, db: Connection, request: api.ListNegativesRequest
    ) -> api.ListNegativesResponse:
        size = min(paging.page_size(request.page_size), paging.DEFAULT_PAGE_SIZE)
        query = sql.select(negatives, alert_pictures.c.picture).order_by(negatives.c.number.desc())
        query = query.join(alert_pictures, alert_pictures.c.number == negatives.c.number)
        query = query.where(within_key_scope(negatives.c.key))
        if request.person_id:
            query = query.where(negatives.c.key == find_person(db, request.person_id).key)
        if request.page_token:
            query = query.where(negatives.c.number < paging.token_number(request.page_token))
        rows = db.execute(query.limit(size + 1)).all()
        page = {row.number: row for row in rows[:size]}
        token = str(rows[-2].number) if len(rows) > size else ""
        response = api.ListNegativesResponse(next_page_token=token)
        for number, alert in numbered_alerts(db, page).items():
            row = page[number]
            shown = response.negatives.add(alert=alert, picture=row.picture)
            if row.suppressed:
                shown.suppressed = row.suppressed
                shown.last_suppress_time.CopyFrom(timestamp(row.last_suppressed))
        return response

    @writing
    def RemoveNegative(
        self, db: Connection, request: api.RemoveNegativeRequest
    ) -> api.RemoveNegativeResponse:
        if not drop_negatives(db, find_alerts(db, [request.alert_id])):
            raise NotFoundError(f"the alert {request.alert_id!r} has no negative")
        return api.RemoveNegativeResponse()

    @reading
    def GetReviewCounts(
        self, db: Connection, request: api.GetReviewCountsRequest
    ) -> api.GetReviewCountsResponse:
        since = request.since if request.HasField("since") else None
        counts = AlertSearch.of(db, AlertFilter(since=since), request.live_only).counts(db)
        suppressed = sql.select(sql.func.sum(negatives.c.suppressed)).where(
            negatives.c.last_suppressed >= request.since.ToMicroseconds() / 1e6,
            within_key_scope(negatives.c.key),
        )
        return api.GetReviewCountsResponse(
            alerts=sum(counts.values()),
            confirmed=counts.get(DECISION_CONFIRMED, 0),
            rejected=counts.get(DECISION_REJECTED, 0),
            suppressed=db.scalar(suppressed),
        )


def _store_review(db: Connection, numbers: list[int], review: dict[str, object]) -> None:
    if not numbers:
        return
    first = site.count_up(db, tables.site.site.c.alert_number, len(numbers)) - len(numbers) + 1
    db.execute(
        sql.update(alerts).where(alerts.c.number == sql.bindparam("alert")).values(review),
        [{"alert": number, "review_number": at} for at, number in enumerate(numbers, first)],
    )


def _clean_note(text: str) -> str:
    # Browsers and systems each break lines their own way.
    note = "\n".join(text.strip().splitlines())
    if len(note) > MAX_NOTE_CHARACTERS:
        raise InvalidInputError(f"the note is longer than {MAX_NOTE_CHARACTERS:,} characters")
    if (printed := re.sub("[\n\t]", "", note)) != terminal_safe(printed):
        raise InvalidInputError("the note holds a control character")
    return note
