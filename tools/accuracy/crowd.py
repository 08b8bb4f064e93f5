"""The crowd test, through the real scanner, for `deep` and for the plain rule.

The list is 1,000 LFW people and every second still, and then the other stills, so each of the 24
walkers is once listed and once a stranger.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.deep.population import unit
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.recognizers.gallery import Gallery
from stillwatch.recognizers.local import encode, judge
from stillwatch.vision.detectors.detector import load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.media.video import SEARCHES_PER_SECOND, Video
from stillwatch.vision.models import Models
from stillwatch.vision.tracks.sampling import Sampling
from stillwatch.vision.tracks.scanning import Scanner
from tools.accuracy.footage import Labels, Version
from tools.refit import middle_face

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
    ripe: bool = False


@dataclass
class Tally:
    """For each trial, the strongest claim made. Higher is stronger."""

    true: list[float] = field(default_factory=list)
    """For each listed walker."""
    false: list[float] = field(default_factory=list)
    """For each walker, or track with no label, that was given another's name."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.true + other.true, self.false + other.false)

    def at_rate(self, rate: float) -> tuple[int, int]:
        """People found, and false alerts."""
        return sum(each >= -rate for each in self.true), sum(each >= -rate for each in self.false)

    def tuned(self, false_alerts: int) -> int:
        """People found by the best threshold that raises this many false alerts."""
        bar = sorted(self.false, reverse=True)[false_alerts]
        return sum(each > bar for each in self.true)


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
        self.enrolled = {person: self.views(path) for person, path in (stills | others).items()}
        self.steps = cache(self._steps)

    def views(self, photo: Path) -> Arrays:
        return encode(self.deep, self.deep.views([middle_face(self.detector, photo)]))

    def screen(
        self,
        version: Version,
        recognizer: Recognizer[Any] | None = None,
        walkers: Collection[str] = (),
    ) -> Tally:
        """A claim's strength is its stranger rate, negated. `walkers` narrows the test to them."""
        recognizer = recognizer or self.deep
        models = {person: recognizer.fit(views) for person, views in self.enrolled.items()}
        steps = self.steps(version, recognizer.sampling)
        steps = [step for step in steps if not walkers or step.walker in walkers]
        tally = Tally()
        for listed in self.lists:
            gallery = Gallery(recognizer)
            for person in listed:
                gallery.put(person, models[person])
            claims = _claims(recognizer, gallery, steps)
            tally += count_claims(claims, set(listed).intersection(walkers or self.labels.walkers))
        return tally

    def screen_plainly(self, version: Version, per_second: float = SEARCHES_PER_SECOND) -> Tally:
        """The plain rule: the cosine between a still and the best single frame."""
        steps = [step for step in self.steps(version, EVERY_FACE, per_second) if step.faces]
        probes = unit(np.concatenate([step.features["sface"] for step in steps]))
        tally = Tally()
        for listed in self.lists:
            stills = unit(np.array([self.enrolled[person]["sface"][0] for person in listed]))
            claims = (
                (step, listed[scores.argmax()], float(scores.max()))
                for step, scores in zip(steps, probes @ stills.T, strict=True)
            )
            tally += count_claims(claims, set(listed).intersection(self.labels.walkers))
        return tally

    def _steps(
        self, version: Version, rule: Sampling, per_second: float = SEARCHES_PER_SECOND
    ) -> list[Step]:
        """No track is told that it has matched, so the steps serve for any rate and list."""
        scanner = Scanner(self.detector, rule)
        updates = []
        votes: dict[int, Counter[str]] = {}
        for frame in Video(version.render(self._clip), per_second):
            updates += scanner.scan(frame)
            for track in scanner.visible:
                walker = self.labels.whose(version, frame.index, track.box)
                votes.setdefault(track.number, Counter()).update([walker] if walker else [])
        steps: list[Step] = []
        latest: dict[int, Step] = {}
        for update in updates + scanner.finish():
            number, look = update.track.number, update.look
            if look:
                # The labels miss some frames, mostly at the picture's edge.
                usual = next((walker for walker, _ in votes[number].most_common(1)), None)
                walker = self.labels.whose(version, look.frame, look.face.box) or usual
                in_view = self.labels.in_view(version, look.frame)
                features = encode(self.deep, [look.face])
                latest[number] = Step(
                    number, [look.face], features, update.ended, walker, in_view, look.ripe
                )
                steps.append(latest[number])
            elif number in latest:
                steps.append(latest[number]._replace(faces=[], features={}, ended=True))
        return steps


Claim = tuple[Step, str, float]


def _claims(
    recognizer: Recognizer[Any], gallery: Gallery, steps: Sequence[Step]
) -> Iterator[Claim]:
    evidence: dict[int, Arrays] = {}
    for step in steps:
        held, conditions = (
            evidence.get(step.track, {}),
            Conditions(final=step.ended, ripe=step.ripe),
        )
        decision = judge(recognizer, gallery, held, step.faces, step.features, conditions)
        evidence[step.track] = decision.evidence
        if decision.best:
            yield step, decision.best.person_id, -decision.best.stranger_rate


def count_claims(claims: Iterable[Claim], listed_walkers: Collection[str]) -> Tally:
    true = dict.fromkeys(listed_walkers, -math.inf)
    false: dict[str | int, float] = {}
    for step, person, strength in claims:
        if person == step.walker:
            true[person] = max(true[person], strength)
        # The reflection of someone in view counts neither way.
        elif step.walker or person not in step.in_view:
            victim = step.walker or step.track
            false[victim] = max(false.get(victim, -math.inf), strength)
    return Tally(list(true.values()), list(false.values()))
