"""Replaying people's passages before a camera through a recognizer, as the services would."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count, islice
from pathlib import Path

from stillwatch.arrays import Arrays, row_count, stacked
from stillwatch.evaluation.dataset import Shot, tracks_of
from stillwatch.evaluation.face_cache import FaceCache
from stillwatch.evaluation.metrics import NEVER
from stillwatch.evaluation.runner import Runner
from stillwatch.importing.manifest import is_video
from stillwatch.matching.gallery import Gallery
from stillwatch.recognizers.decision import Conditions, MatchDecision, Ranking, Verdict
from stillwatch.vision.media.video import SEARCHES_PER_SECOND, Video
from stillwatch.vision.quality import quality
from stillwatch.vision.tracks.sampling import Sample, Sampler, Sampling


@dataclass(frozen=True, eq=False)
class Passage:
    """One track, or one lone photo."""

    first: Shot
    sightings: Sequence[tuple[float, Shot]]
    """When a face was seen, in seconds, and where. There may be none."""
    width: float
    """Of the widest face, in pixels."""

    @property
    def is_photo(self) -> bool:
        return not self.first.recording


@dataclass
class PassageResult:
    """What a method decided about one passage."""

    named: list[str | None]
    """Whom its first alert named, at each setting."""
    scores: dict[str, float] = field(default_factory=dict)
    """The best score of each person who was ever the nearest, to try any threshold afterward."""

    def note(self, person: str, score: float) -> None:
        self.scores[person] = max(score, self.scores.get(person, NEVER))


def passages_of(shots: Sequence[Shot], faces: FaceCache, frame_rate: float) -> list[Passage]:
    """Make a passage of each track, from the frames that a live camera would search."""

    @cache
    def rate_of(path: Path) -> float:
        video = Video(path)
        video.close()
        return video.rate

    searched = []
    for track in tracks_of(shots):
        due: dict[int, tuple[float, Shot]] = {}
        for index, shot in enumerate(track):
            rate = rate_of(shot.path) if is_video(shot.path) else frame_rate
            seconds = (index if shot.frame is None else shot.frame) / rate
            due.setdefault(math.floor(seconds * SEARCHES_PER_SECOND + 1e-6), (seconds, shot))
        searched.append((track[0], list(due.values())))
    found = set(faces.with_faces(shot for _, frames in searched for _, shot in frames))
    passages = []
    for first, frames in searched:
        seen = [(seconds, shot) for seconds, shot in frames if shot in found]
        width = max((faces[shot].box.width for _, shot in seen), default=0)
        passages.append(Passage(first, seen, width))
    return passages


def samples_of(passage: Passage, faces: FaceCache, rule: Sampling) -> list[Shot | None]:
    """The shots that the sampling rule would send. None marks an end that brings no new face."""
    if passage.is_photo or not passage.sightings:
        return [shot for _, shot in passage.sightings]
    sampler = Sampler(rule, passage.sightings[0][0])
    samples = []
    for index, (seconds, shot) in enumerate(passage.sightings):
        if sampler.wants(face_quality := quality(faces[shot])):
            sampler.hold(Sample(faces[shot], face_quality, index, seconds))
        if sample := sampler.take(seconds):
            samples.append(passage.sightings[sample.frame][1])
    last = [passage.sightings[sample.frame][1] for sample in sampler.take_last()]
    return [*samples, *last] if last else [*samples, None]


class Replay:
    """A recognizer's decisions on passages, at several false-alarm rates at once."""

    def __init__(self, runner: Runner, passages: Sequence[Passage], rates: Sequence[float]) -> None:
        """`rates` go from low to high."""
        self._runner = runner
        self._rates = rates
        # A passage is screened against many lists, and its first sample is the same each time.
        self._first_sample = cache(partial(runner.observe, {}))
        rule = runner.recognizer.sampling
        self._samples = {each: samples_of(each, runner.faces, rule) for each in passages}
        if shots := [shot for samples in self._samples.values() for shot in samples if shot]:
            runner.features(shots)

    def prepare(self, stills: Sequence[Shot]) -> None:
        self._runner.models([still] for still in stills)

    def screen(self, stills: Sequence[Shot], passages: Sequence[Passage]) -> list[PassageResult]:
        gallery = Gallery(self._runner.recognizer)
        for still, model in zip(stills, self._runner.models([s] for s in stills), strict=True):
            gallery.put(still.person, model)
        outcomes = {each: PassageResult([None] * len(self._rates)) for each in passages}
        for camera in {each.first.camera for each in passages}:
            evidence: dict[Passage, Arrays] = {e: {} for e in passages if e.first.camera == camera}
            # All passages are scored together: their first samples, then their second, and so on.
            for step in count():
                evidence = {e: held for e, held in evidence.items() if step < len(self._samples[e])}
                if not evidence:
                    break
                for passage, decisions in self._decide(gallery, camera, evidence, step):
                    self._record(outcomes[passage], decisions)
        return [outcomes[each] for each in passages]

    def _decide(
        self, gallery: Gallery, camera: str, evidence: dict[Passage, Arrays], step: int
    ) -> Iterator[tuple[Passage, list[MatchDecision]]]:
        """Each passage's decision at each rate. `evidence` is brought up to date."""
        recognizer = self._runner.recognizer
        conditions, probes = {}, {}
        for passage, held in evidence.items():
            samples = self._samples[passage]
            final = step == len(samples) - 1
            conditions[passage] = Conditions(0, self._rates[0], camera, passage.is_photo, final)
            if shot := samples[step]:
                own_conditions = conditions[passage]
                evidence[passage], probes[passage] = (
                    self._runner.observe(held, shot, own_conditions)
                    if step
                    else self._first_sample(shot, own_conditions)
                )
        found = iter(gallery.search(stacked(list(probes.values())), camera)[0] if probes else ())
        for passage, held in evidence.items():
            rankings: list[Ranking] = []
            if passage in probes:
                rankings = list(islice(found, row_count(probes[passage])))
            elif step == 0 or not recognizer.sampling.waits_for_end:
                continue
            searched = partial(replace, conditions[passage], listed=len(gallery))
            decisions = [
                recognizer.decide(held, rankings, searched(false_alarm_rate=rate))
                for rate in self._rates
            ]
            # The lowest rate is the last to raise its alert, so its evidence serves the others.
            evidence[passage] = decisions[0].evidence
            yield passage, decisions

    def _record(self, outcome: PassageResult, decisions: Sequence[MatchDecision]) -> None:
        for index, decision in enumerate(decisions):
            if decision.verdict is Verdict.MATCH and outcome.named[index] is None:
                outcome.named[index] = decision.matches[0].person_id
        lenient = decisions[-1]
        if best := lenient.best:
            held_back = (
                lenient.verdict is not Verdict.MATCH and best.stranger_rate < self._rates[-1]
            )
            if not held_back:
                outcome.note(best.person_id, -best.stranger_rate)
