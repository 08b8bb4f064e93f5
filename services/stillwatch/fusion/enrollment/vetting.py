"""Telling which of the faces that are offered for a person are theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stillwatch.bus.streams import check
from stillwatch.bus.tasks import gather
from stillwatch.errors import NotReadyError
from stillwatch.fusion.scatter import Faces, Scatter
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.recognizers.admission import MAX_FURTHER_FACE_FMR
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Decision
from stillwatch.v1.fitting_pb2 import FileFaces
from stillwatch.v1.internal_pb2 import Face, Query, Snapshot
from stillwatch.v1.types_pb2 import Scope

Taken = dict[int, list[Face]]
"""The faces to enroll, by the index of their file."""


class Offer:
    """One file's faces. Each is encoded once, however often it is compared."""

    def __init__(self, file: FileFaces) -> None:
        self.file = file
        self.choices = [list(each) for each in (file.faces, *([f] for f in file.others)) if each]
        """The faces of each person in the file."""
        self.cases = [Probe(faces[0]) for faces in self.choices]

    def subject(self) -> list[Face]:
        """The faces that it gives when there is nobody to compare with."""
        check(self.file.failure)
        return list(self.file.faces)


@dataclass
class Vetter:
    """It fits and compares under one snapshot of the site."""

    scatter: Scatter
    judge: Matcher
    snapshot: Snapshot
    recognizer: Recognizer[Any]

    async def fit(self, faces: Faces) -> bytes:
        (model,), _ = await self.scatter.fit(self.snapshot, self.recognizer, [faces])
        return model

    async def compare(self, model: bytes, cases: Sequence[Probe], fmr: float) -> list[Decision]:
        query = Query(snapshot=self.snapshot, scope=Scope(false_alarm_rate=fmr))
        return await self.judge(query, cases, model)

    async def likest(self, model: bytes, offer: Offer) -> list[Face]:
        """The file's faces that match the model, if any. Several people share the one rate."""
        fmr = MAX_FURTHER_FACE_FMR / len(offer.cases)
        decisions = await self.compare(model, offer.cases, fmr)
        scores = {at: each.matches[0].score for at, each in enumerate(decisions) if each.matches}
        return offer.choices[max(scores, key=scores.__getitem__)] if scores else []

    async def joining(self, faces: Faces, model: bytes, offers: dict[int, Offer]) -> Taken:
        """Those that match the faces, or match once the others have joined. `model` may be b""."""
        taken: Taken = {}
        while waiting := [at for at in offers if at not in taken]:
            model = model or await self.fit([*faces, *(f for own in taken.values() for f in own)])
            found = await gather(self.likest(model, offers[at]) for at in waiting)
            if not any(found):
                break
            taken |= {at: own for at, own in zip(waiting, found, strict=True) if own}
            model = b""
        return taken

    async def majority(self, offers: dict[int, Offer]) -> Taken:
        """For a person with no face yet: the largest group that is alike, or the first of those."""
        largest: Taken = {}
        ungrouped = dict(offers)
        for first, offer in offers.items():
            if len(ungrouped) <= len(largest):
                break
            if first in ungrouped and (faces := list(offer.file.faces)):
                rest = {at: each for at, each in offers.items() if at != first}
                group = {first: faces} | await self.joining(faces, b"", rest)
                ungrouped = {at: each for at, each in ungrouped.items() if at not in group}
                largest = max(largest, group, key=len)
        return largest


def unlike(offer: Offer, person_id: str) -> NotReadyError:
    if (count := len(offer.choices)) > 1:
        return NotReadyError(
            f"none of the photo's {count} faces is like the other faces of {person_id!r}; if one "
            "is the same person, choose it and enroll it with `force`"
        )
    return NotReadyError(
        f"the face is unlike the other faces of {person_id!r}, or too poor to tell; if it is the "
        "same person, enroll it with `force`"
    )
