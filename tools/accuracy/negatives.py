"""What negatives remove and what they cost: `python -m tools.accuracy.negatives DATA [fit]`.

It prints the table of docs/internals/matching-rules.md. With `fit`, it tries other constants, on
other people.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from stillwatch.arrays import Arrays, Floats
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import encode, fit_person, search_and_decide
from stillwatch.matching.suppression import RULE, NegativeScores, Rule, score_negatives
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import CalibrationFace, Recognizer
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE, Conditions, Match
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.settings import Settings
from stillwatch.vision.detectors.detector import Detector, load_detector
from stillwatch.vision.face import Face
from stillwatch.vision.models import Models
from tools import splits
from tools.accuracy.crowd import Crowd
from tools.accuracy.footage import HARDER, ORIGINAL
from tools.subjects import middle_face

LOOSE_RATE = 0.2
"""At the default rate there are too few false alerts to count."""

CROWD_RATE = 0.6
"""The crowd's walkers are less alike than the rate allows for, so it takes more to flag them."""


class EncodedFace(NamedTuple):
    face: Face
    features: Arrays
    new: bool = True
    final: bool = True


class Appearance(NamedTuple):
    """A track, or a photo."""

    person: str
    samples: Sequence[EncodedFace]
    photo: bool = False


class Hit(NamedTuple):
    """A sample that matched."""

    face: Face
    match: Match
    observed: tuple[Arrays, Arrays]
    conditions: Conditions


@dataclass
class ScoredAlerts:
    """Alerts that were scored against negatives, each with the scores of its matching samples."""

    repeats: list[list[NegativeScores]] = field(default_factory=list)
    """A look-alike came back after their alert was rejected."""
    true: list[list[NegativeScores]] = field(default_factory=list)
    """The real person came, after all the false alerts in their name were rejected."""
    rejected_own: list[list[NegativeScores]] = field(default_factory=list)
    """The real person came back after their own alert was rejected."""

    def held(self, rule: Rule = RULE) -> list[tuple[int, int]]:
        """Of each kind, how many are held back, and how many there are."""
        return [
            (sum(all(map(rule.holds_back, samples)) for samples in kind), len(kind))
            for kind in (self.repeats, self.true, self.rejected_own)
        ]


def score_alerts(
    recognizer: Recognizer[Any],
    lists: Iterable[Mapping[str, Floats]],
    appearances: Sequence[Appearance],
    rate: float,
    besieged: bool = False,
) -> ScoredAlerts:
    """Reject the first alert of each pair of a listed person and a passer-by, and score the rest.

    A `besieged` person has a negative for every appearance of anyone else, alert or not.
    """
    scored, fitted = ScoredAlerts(), cache(lambda face: fit_person(recognizer, [face]))
    against = partial(_against_negatives, recognizer)
    for listed in lists:
        gallery = Gallery.of(recognizer, listed)
        alerts: dict[str, dict[str, list[list[Hit]]]] = defaultdict(lambda: defaultdict(list))
        for appearance in appearances:
            for named, hits in _hits(recognizer, gallery, appearance, rate).items():
                alerts[named][appearance.person].append(hits)
        for named, by_impostor in alerts.items():
            own = by_impostor.pop(named, [])
            rejected = {who: raised[0][0].face for who, raised in by_impostor.items()}
            for who, (_, *later) in by_impostor.items():
                scored.repeats += [against(hits, {who: fitted(rejected[who])}) for hits in later]
            if besieged:
                others = (each.samples[0].face for each in appearances if each.person != named)
                rejected |= {str(number): face for number, face in enumerate(others)}
            if own and rejected:
                negatives = {who: fitted(face) for who, face in rejected.items()}
                scored.true += [against(hits, negatives) for hits in own]
            scored.rejected_own += [
                against(hits, {named: fitted(own[0][0].face)}) for hits in own[1:]
            ]
    return scored


def _hits(
    recognizer: Recognizer[Any], gallery: Gallery, appearance: Appearance, rate: float
) -> dict[str, list[Hit]]:
    evidence: Arrays = {}
    hits = defaultdict(list)
    for face, features, new, final in appearance.samples:
        conditions = Conditions(false_alarm_rate=rate, photo=appearance.photo, final=final)
        faces = [face] * new
        decision = search_and_decide(recognizer, gallery, evidence, faces, features, conditions)
        for match in decision.matches:
            observed = recognizer.observe(evidence, [face], features, conditions)
            hits[match.person_id].append(Hit(face, match, observed, conditions))
        evidence = decision.evidence
    return hits


def _against_negatives(
    recognizer: Recognizer[Any], hits: Sequence[Hit], negatives: Mapping[str, Floats]
) -> list[NegativeScores]:
    found: list[NegativeScores] = []
    for _, match, observed, conditions in hits:
        earlier = {each.negative_id: each.to_negative for each in found}
        found.append(score_negatives(recognizer, match, negatives, observed, conditions, earlier))
    return found


def of_photos(
    recognizer: Recognizer[Any], people: Mapping[str, Sequence[Face]], listed: int
) -> ScoredAlerts:
    """Everyone is listed once, by their first photo, and passes each list in all their others."""
    models = [(person, fit_person(recognizer, faces[:1])) for person, faces in people.items()]
    appearances = [
        Appearance(person, [EncodedFace(face, encode(recognizer, [face]))], photo=True)
        for person, faces in people.items()
        for face in faces[1:]
    ]
    starts = range(0, len(models) - listed + 1, listed)
    lists = (dict(models[start : start + listed]) for start in starts)
    return score_alerts(recognizer, lists, appearances, LOOSE_RATE)


def lfw(data: Path, models: Models, fitting: bool = False) -> ScoredAlerts:
    folders = [own[0].parent for own in splits.lfw(data, fitting=fitting)]
    return of_photos(Deep({}, models), _faces(load_detector("yunet", models), folders), 100)


def orl(data: Path, models: Models, name: str, fitting: bool = False) -> ScoredAlerts:
    """Half the people calibrate, and the other half are screened."""
    people = list(_faces(load_detector("yunet", models), (data / "orl").glob("s*")).items())
    cohort = [CalibrationFace(face, person) for person, own in people[fitting::2] for face in own]
    kind = recognizer_class(name)
    calibration = kind({}, models).calibrate(cohort, lambda share: None)
    return of_photos(kind({}, models, calibration), dict(people[not fitting :: 2]), 2)


def crowd(clip: Crowd, rate: float, fitting: bool = False, besieged: bool = False) -> ScoredAlerts:
    """Every second walker is listed in turn, with nine others. All pass, in seven versions."""
    appearances = []
    for version in (ORIGINAL, *HARDER):
        samples: dict[int, list[EncodedFace]] = defaultdict(list)
        whose: dict[int, set[str | None]] = defaultdict(set)
        for step in clip.steps(version, clip.deep.sampling):
            own = samples[step.track]
            sample = EncodedFace(step.faces[0], step.features) if step.faces else own[-1]
            own.append(sample._replace(new=bool(step.faces), final=step.ended))
            whose[step.track].add(step.walker)
        for track, (walker, *swapped) in whose.items():
            appearances += [Appearance(walker, samples[track])] if walker and not swapped else []
    lists = (
        {person: clip.deep.fit(clip.enrolled[person]) for person in (walker, *clip.lists[0][:9])}
        for walker in clip.labels.walkers[not fitting :: 2]
    )
    return score_alerts(clip.deep, lists, appearances, rate, besieged)


def _faces(detector: Detector, folders: Iterable[Path]) -> dict[str, list[Face]]:
    find = partial(middle_face, detector)
    return {each.name: list(map(find, sorted(each.iterdir()))) for each in sorted(folders)}


def _studies(data: Path, models: Models, fitting: bool) -> Iterator[tuple[str, ScoredAlerts]]:
    yield "LFW, deep", lfw(data, models, fitting)
    clip = Crowd(data, models)
    for rate in (CROWD_RATE, DEFAULT_FALSE_ALARM_RATE):
        yield f"crowd clip, deep, {rate:.1%}", crowd(clip, rate, fitting)
        yield "the same, besieged", crowd(clip, rate, fitting, besieged=True)
    for name in ("esvm", "gabor", "eigenfaces"):
        yield f"ORL, {name}", orl(data, models, name, fitting)


def report(data: Path, models: Models, fitting: bool) -> None:
    tried = product((2, 3, 4, 5), (1, 2, 3), (1, 2, 2.5, 3))
    rules = [replace(RULE, strict=s, margin=m, overwhelming=o) for s, m, o in tried]
    print("| data | repeats removed | true alerts lost | lost after a wrong rejection |")
    for name, scored in _studies(data, models, fitting):
        for rule in rules if fitting else [RULE]:
            shares = (f"{held:,} of {count:,}" for held, count in scored.held(rule))
            print("|", " | ".join([f"{name}, {rule}" if fitting else name, *shares]), "|")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["fit"]):
        sys.exit(__doc__)
    report(Path(sys.argv[1]), Settings().model_files, fitting=bool(sys.argv[2:]))
