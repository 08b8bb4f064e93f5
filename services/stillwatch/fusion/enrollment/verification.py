"""Checking, by one-to-one verification, which of the faces submitted for a person are theirs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stillwatch.bus.tasks import gather
from stillwatch.fusion.scatter import Faces, Scatter
from stillwatch.fusion.search.matcher import Matcher, Probe
from stillwatch.matching.admission import MAX_FURTHER_FACE_FMR
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import MatchDecision
from stillwatch.v1.fitting_pb2 import FileFaces
from stillwatch.v1.internal_pb2 import Face, Query, Snapshot
from stillwatch.v1.types_pb2 import Scope

Accepted = dict[int, list[Face]]
"""The faces to enroll, by the index of their file."""


class Submission:
    """The faces of one submitted file. Each is encoded once, however often it is compared."""

    def __init__(self, file: FileFaces) -> None:
        self.file = file
        self.people = [list(each) for each in (file.faces, *([f] for f in file.others)) if each]
        """The faces of each person who appears in the file."""
        self.probes = [Probe(faces[0]) for faces in self.people]


@dataclass
class Verifier:
    """Fits models and compares faces with them, all under one snapshot of the site."""

    scatter: Scatter
    matcher: Matcher
    snapshot: Snapshot
    recognizer: Recognizer[Any]

    async def fit(self, faces: Faces) -> bytes:
        (model,), _ = await self.scatter.fit(self.snapshot, self.recognizer, [faces])
        return model

    async def compare(
        self, model: bytes, probes: Sequence[Probe], fmr: float
    ) -> list[MatchDecision]:
        query = Query(snapshot=self.snapshot, scope=Scope(false_alarm_rate=fmr))
        return await self.matcher(query, probes, model)

    async def best_match(self, model: bytes, submission: Submission) -> list[Face]:
        """The faces of whoever in the file best matches the model, or none if nobody does."""
        # Each further person in the file is one more chance of a false match.
        fmr = MAX_FURTHER_FACE_FMR / len(submission.probes)
        decisions = await self.compare(model, submission.probes, fmr)
        scores = {at: each.matches[0].score for at, each in enumerate(decisions) if each.matches}
        return submission.people[max(scores, key=scores.__getitem__)] if scores else []

    async def matching(self, faces: Faces, model: bytes, files: dict[int, Submission]) -> Accepted:
        """Accept the files that match `faces`, then refit with those and try the rest again."""
        accepted: Accepted = {}
        while waiting := [at for at in files if at not in accepted]:
            added = (face for own in accepted.values() for face in own)
            model = model or await self.fit([*faces, *added])
            found = await gather(self.best_match(model, files[at]) for at in waiting)
            if not any(found):
                break
            accepted |= {at: own for at, own in zip(waiting, found, strict=True) if own}
            model = b""
        return accepted

    async def largest_group(self, files: dict[int, Submission]) -> Accepted:
        """The largest group of files that match each other. In a tie, the earliest group wins."""
        largest: Accepted = {}
        ungrouped = dict(files)
        for first, submission in files.items():
            if len(ungrouped) <= len(largest):
                break
            if first in ungrouped and (faces := list(submission.file.faces)):
                rest = {at: each for at, each in files.items() if at != first}
                group = {first: faces} | await self.matching(faces, b"", rest)
                ungrouped = {at: each for at, each in ungrouped.items() if at not in group}
                largest = max(largest, group, key=len)
        return largest
