"""The crowd test, through the real scanner, for `deep` and for the plain rule.

The list is 1,000 LFW people and every second still, and then the other stills, so each of the 24
walkers is once listed and once a stranger.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays, unit
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, search_and_decide
from stillwatch.matching.track_merging import ProvisionalResult, Tracklet, join, provisional_result
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions, Verdict
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.video import SEARCHES_PER_SECOND, Video
from stillwatch.vision.models import Models
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner, Update
from stillwatch.vision.tracks.tracking import Track
from tools.accuracy.footage import Labels, Version
from tools.subjects import middle_face

EVERY_FACE = Sampling(interval=0, first_quality=0)


class Step(NamedTuple):
    """One of the scanner's updates, encoded and labeled."""

    track: int
    faces: list[Face]
    features: Arrays
    ended: bool
    walker: str | None
    """Whose face an alert would show."""
    in_view: set[str]
    early: bool = False


@dataclass
class Walk:
    """A track, or several that were merged, with the decisions on it so far."""

    evidence: Arrays = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    provisional: ProvisionalResult | None = None
    decided: bool = False

    def decide(self, recognizer: Recognizer[Any], gallery: Gallery, step: Step) -> None:
        conditions = Conditions(len(gallery), final=step.ended, early=step.early)
        faces, features = step.faces, step.features
        decision = search_and_decide(
            recognizer, gallery, self.evidence, faces, features, conditions
        )
        self.steps += [step] if step.faces else []
        self.evidence = decision.evidence
        self.provisional = provisional_result(recognizer, decision, conditions)
        self.decided |= decision.verdict is not Verdict.TOO_POOR
        if best := decision.best:
            self.claims.append((step, best.person_id, -best.stranger_rate))


@dataclass
class Tally:
    """The best score of each trial. A claim is a step, the person whom it names, and its score."""

    true: list[float] = field(default_factory=list)
    """For each listed walker."""
    false: list[float] = field(default_factory=list)
    """For each walker, or track with no label, that was given another's name."""

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.true + other.true, self.false + other.false)

    def at_rate(self, rate: float) -> tuple[int, int]:
        """People found, and false alerts."""
        return sum(each >= -rate for each in self.true), sum(each >= -rate for each in self.false)

    def tuned(self, false_alerts: int) -> int:
        """People found by the best threshold that raises this many false alerts."""
        threshold = sorted(self.false, reverse=True)[false_alerts]
        return sum(each > threshold for each in self.true)


class Crowd:
    """Enrolls once, and scans each version once for each sampling rule."""

    def __init__(self, data: Path, models: Models) -> None:
        self.deep = Deep({}, models)
        self.detector = load_detector("yunet", models)
        self.labels = Labels(data / "chokepoint/crowd_faces.csv")
        self._clip = data / "chokepoint/crowd.mp4"
        stills = {path.stem: path for path in sorted((data / "chokepoint/stills").iterdir())}
        others = {f"p{n:04}": data / f"lfw/p{n:04}/1.jpg" for n in range(1, 1001)}
        self.lists = [[*others, *list(stills)[half::2]] for half in (0, 1)]
        faces = {id_: middle_face(self.detector, path) for id_, path in (stills | others).items()}
        self.enrolled = {id_: encode(self.deep, self.deep.views([e])) for id_, e in faces.items()}
        self._sface = Embedder(DeepOptions(), models, delta=None)
        self._plain_still = cache(lambda person: unit(self._sface([faces[person]])[0]))
        self.steps = cache(self._steps)
        self._scan = cache(self._scanned)
        self._encode = cache(lambda face: encode(self.deep, [face]))

    def screen(self, version: Version, recognizer: Recognizer[Any] | None = None) -> Tally:
        """A claim's score is its FPIR, negated."""
        tally = Tally()
        for listed, walks in self.walks(version, recognizer or self.deep):
            claims = (claim for walk in walks for claim in walk.claims)
            tally += count_claims(claims, set(listed).intersection(self.labels.walkers))
        return tally

    def walks(
        self, version: Version, recognizer: Recognizer[Any]
    ) -> Iterator[tuple[list[str], list[Walk]]]:
        """Yield each list and its decided walks. Samples are chosen as at the default rate."""
        models = {person: recognizer.fit(views) for person, views in self.enrolled.items()}
        for listed in self.lists:
            gallery = Gallery.of(recognizer, {person: models[person] for person in listed})
            walks: dict[Track, Walk] = {}
            for update in self._scan(version, recognizer.sampling, SEARCHES_PER_SECOND)[0]:
                self._apply_update(version, recognizer, gallery, walks, update)
            yield listed, list(walks.values())

    def screen_plainly(self, version: Version, per_second: float = SEARCHES_PER_SECOND) -> Tally:
        """The plain rule: the cosine between a still and the best frame, by SFace as published."""
        steps = [step for step in self.steps(version, EVERY_FACE, per_second) if step.faces]
        probes = unit(self._sface([step.faces[0] for step in steps]))
        tally = Tally()
        for listed in self.lists:
            stills = np.array([self._plain_still(person) for person in listed])
            claims = (
                (step, listed[scores.argmax()], float(scores.max()))
                for step, scores in zip(steps, probes @ stills.T, strict=True)
            )
            tally += count_claims(claims, set(listed).intersection(self.labels.walkers))
        return tally

    def _apply_update(
        self,
        version: Version,
        recognizer: Recognizer[Any],
        gallery: Gallery,
        walks: dict[Track, Walk],
        update: Update,
    ) -> None:
        """What the extractor and fusion do with one update."""
        track, walk = update.track, walks.get(update.track, Walk())
        ratio = walk.provisional and walk.provisional.rate_ratio
        if not (sample := update.sample and update.sample.if_worthwhile(ratio)):
            if update.ended and walk.steps:
                last = walk.steps[-1]._replace(faces=[], features={}, ended=True, early=False)
                walk.decide(recognizer, gallery, last)
            return
        update = replace(update, sample=sample)
        step = self._step(version, recognizer.sampling, update, SEARCHES_PER_SECOND)
        walks.setdefault(track, walk).decide(recognizer, gallery, step)
        own, *earlier = (
            Tracklet(each, walks[each].evidence, walks[each].provisional)
            for each in (track, *update.earlier)
            if each in walks
        )
        if not update.ended and (joined := join(own, earlier)):
            first, walk.evidence = walks.pop(joined[0]), joined[1]
            walk.steps, walk.claims = first.steps + walk.steps, first.claims + walk.claims
            walk.decide(recognizer, gallery, step)

    def _steps(
        self, version: Version, rule: Sampling, per_second: float = SEARCHES_PER_SECOND
    ) -> list[Step]:
        """Each track by itself, with the samples that it gets whatever its scores are."""
        steps: list[Step] = []
        latest: dict[Track, Step] = {}
        for update in self._scan(version, rule, per_second)[0]:
            if update.sample and not update.sample.spare:
                latest[update.track] = self._step(version, rule, update, per_second)
                steps.append(latest[update.track])
            elif update.ended and update.track in latest:
                steps.append(latest[update.track]._replace(faces=[], features={}, ended=True))
        return steps

    def _step(self, version: Version, rule: Sampling, update: Update, per_second: float) -> Step:
        track, sample = update.track, update.sample
        assert sample
        # The labels miss some frames, mostly at the picture's edge.
        votes = self._scan(version, rule, per_second)[1][track]
        usual = next((walker for walker, _ in votes.most_common(1)), None)
        walker = self.labels.whose(version, sample.frame, sample.face.box) or usual
        in_view, features = self.labels.in_view(version, sample.frame), self._encode(sample.face)
        faces = [sample.face]
        return Step(track.number, faces, features, update.ended, walker, in_view, sample.early)

    def _scanned(
        self, version: Version, rule: Sampling, per_second: float
    ) -> tuple[list[Update], dict[Track, Counter[str]]]:
        """The updates, and whom the labels show in each track.

        No track is told that it has matched, so the updates serve for any rate and list.
        """
        detector = copy(self.detector)
        # A spare sample is then the same face each time, and is encoded once.
        detector.refine = cache(self.detector.refine)  # type: ignore[method-assign]
        scanner, updates = Scanner(detector, rule), []
        votes: dict[Track, Counter[str]] = {}
        for frame in Video(version.render(self._clip), per_second):
            updates += scanner.scan(frame)
            for track in scanner.visible:
                walker = self.labels.whose(version, frame.index, track.box)
                votes.setdefault(track, Counter()).update([walker] if walker else [])
        return updates + scanner.finish(), votes


Claim = tuple[Step, str, float]


def count_claims(claims: Iterable[Claim], listed_walkers: Collection[str]) -> Tally:
    true = dict.fromkeys(listed_walkers, -math.inf)
    false: dict[str | int, float] = {}
    for step, person, score in claims:
        if person == step.walker:
            true[person] = max(true[person], score)
        # The reflection of someone in view counts neither way.
        elif step.walker or person not in step.in_view:
            impostor = step.walker or step.track
            false[impostor] = max(false.get(impostor, -math.inf), score)
    return Tally(list(true.values()), list(false.values()))
