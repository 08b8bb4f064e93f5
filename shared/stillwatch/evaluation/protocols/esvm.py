"""The protocol of Bashbaghi et al. (2017): each listed person in turn against unknown people."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from stillwatch.arrays import Floats
from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.baselines.template_matchers import template_scores
from stillwatch.evaluation.curves import standard_plots
from stillwatch.evaluation.dataset import Shot, tracks_of
from stillwatch.evaluation.estimates import Estimate, mean_of
from stillwatch.evaluation.metrics import SUMMARY, Scores
from stillwatch.evaluation.result import Cell, Result, Table
from stillwatch.evaluation.runner import Runner
from stillwatch.evaluation.study import Study
from stillwatch.recognizers.esvm.recognizer import Esvm

REPEATS = 5
MAX_LISTED = 20
MAX_CALIBRATION_PEOPLE = 100
MAX_UNKNOWN = 100

PLAIN = {"whiten": False, "reframe": False}
PLAIN_SUFFIX = ", plain features"
TEMPLATES = "template matchers"
DEEP = "deep"

ScoresByMethod = dict[str, dict[str, list[Scores]]]
"""By method, then by listed person: their scores in each repeat that listed them."""


@dataclass(frozen=True)
class Split:
    """One repeat's people. Nobody has more than one role."""

    stills: Sequence[Shot]
    probes: Sequence[Shot]
    """Of the listed people and the unknown."""
    passers_by: Sequence[Shot]


def run(study: Study) -> Result:
    if len(study.list_sizes) > 1 or {"scheme", "selection"} & set(study.options):
        raise InvalidInputError(
            "the esvm protocol takes one list size, and tries each scheme and selection by itself"
        )
    trials: dict[str, ScoresByMethod] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for rng in study.splits(REPEATS):
        split = _split(study, rng)
        options = {"seed": int(rng.integers(2**31)), **study.options}
        for method, scores in _methods(study, split, options):
            for title, shots, part in _parts(split.probes, scores):
                for person, each in _against_unknown(split.stills, shots, part):
                    trials[title][method][person].append(each)
    plotted = {
        method: [each for repeats in people.values() for each in repeats]
        for method, people in trials["Faces"].items()
        if not method.endswith(PLAIN_SUFFIX)
    }
    unknown = len({shot.person for shot in split.probes}) - len(split.stills)
    calibrated = len({shot.person for shot in split.passers_by})
    return Result(
        "Exemplar SVMs",
        f"{len(split.stills)} people are enrolled from one still each and tried, one at a time, "
        f"against {unknown} unknown people, after calibrating on {calibrated} others. Each of "
        f"{study.repeats or REPEATS} repeats draws new subspaces and, where it can, new people.",
        [_table(title, methods) for title, methods in trials.items()],
        standard_plots(plotted, baselines=[TEMPLATES, DEEP]),
        list(_notes(split, unknown, calibrated)),
    )


def _split(study: Study, rng: np.random.Generator) -> Split:
    dataset = study.dataset
    seen = [person for person in rng.permutation(dataset.people).tolist() if dataset.probes(person)]
    count = study.calibration_people
    if count is None:
        count = 0 if dataset.passers_by else min(len(seen) * 2 // 5, MAX_CALIBRATION_PEOPLE)
    wanted = study.list_sizes[0] if study.list_sizes else min((len(seen) - count) // 2, MAX_LISTED)
    stills: list[Shot] = []
    for still in filter(None, map(dataset.still, seen)):
        if len(stills) < wanted:
            stills += study.faces.with_faces([still])
    listed = [still.person for still in stills]
    others = [person for person in seen if person not in listed]
    passers_by = [shot for person in others[:count] for shot in dataset.probes(person)]
    passers_by = passers_by or list(dataset.passers_by)
    unknown = others[count:][:MAX_UNKNOWN]
    too_few = len(stills) < 2 or (study.list_sizes and len(stills) < wanted)
    if too_few or not unknown or not passers_by:
        raise InvalidInputError(
            f"{dataset.name} has too few people: the esvm protocol needs {max(wanted, 2)} with a "
            "still and probes, others to be unknown, and others again to calibrate on"
        )
    probes = (shot for person in listed + unknown for shot in dataset.probes(person))
    return Split(stills, study.faces.with_faces(probes), passers_by)


def _methods(
    study: Study, split: Split, options: Mapping[str, Any]
) -> Iterator[tuple[str, Floats]]:
    """Each method's (probes, listed people) scores."""
    people = [[still] for still in split.stills]
    # A camera's name is what tells video faces from stills.
    video = study.calibration_faces(split.passers_by)
    video = [replace(each, camera=each.camera or "video") for each in video]
    # A model leaves out the calibration faces that look like its person, and so its own still.
    cohort = [replace(each, camera="") for each in study.calibration_faces(split.stills)]
    schemes = {1: video + cohort, 2: video} | ({3: video} if _has_cameras(split) else {})
    report = partial(study.progress, "Calibrating (esvm)")
    for suffix, features in (("", options), (PLAIN_SUFFIX, {**options, **PLAIN})):
        for scheme, faces in schemes.items():
            chosen = {**features, "scheme": scheme}
            calibration = Esvm(chosen, study.models).calibrate(faces, report)
            for selection in (False, True) if scheme == 2 else (False,):
                recognizer = Esvm({**chosen, "selection": selection}, study.models, calibration)
                runner = Runner(recognizer, study.faces, study.progress)
                name = f"scheme {scheme}{' with selection' * selection}{suffix}"
                yield name, runner.scores(people, split.probes)
            if scheme == 2:
                templates = map(runner.features, (split.stills, split.probes))
                baseline = template_scores(*templates)
        yield TEMPLATES + suffix, baseline
    if study.deep:
        yield DEEP, study.deep.scores(people, split.probes)


def _has_cameras(split: Split) -> bool:
    return len({shot.camera for shot in split.passers_by}) > 1


def _parts(probes: Sequence[Shot], scores: Floats) -> Iterator[tuple[str, Sequence[Shot], Floats]]:
    """The tables' titles, each with its trials and their scores."""
    yield "Faces", probes, scores
    rows = {shot: row for row, shot in enumerate(probes)}
    if len(tracks := tracks_of(probes)) < len(probes):
        means = [scores[[rows[shot] for shot in track]].mean(axis=0) for track in tracks]
        yield "Tracks", [track[0] for track in tracks], np.array(means)
    if len(cameras := sorted({shot.camera for shot in probes})) > 1:
        for camera in cameras:
            shots = [shot for shot in probes if shot.camera == camera]
            yield f"Faces on camera {camera}", shots, scores[[rows[shot] for shot in shots]]


def _against_unknown(
    stills: Sequence[Shot], shots: Sequence[Shot], scores: Floats
) -> Iterator[tuple[str, Scores]]:
    """Other listed people do not count as impostors, since scheme 1 trained on their stills."""
    people = np.array([shot.person for shot in shots])
    unknown = ~np.isin(people, [still.person for still in stills])
    for still, column in zip(stills, scores.T, strict=True):
        if (own := people == still.person).any() and unknown.any():
            yield still.person, Scores(column[own], column[unknown])


def _table(title: str, methods: ScoresByMethod) -> Table:
    def across_people(people: Mapping[str, list[Scores]], measure: str) -> Estimate:
        return mean_of(mean_of(map(SUMMARY[measure], each)).value for each in people.values())

    rows: list[list[Cell]] = [
        [method, *(across_people(people, measure) for measure in SUMMARY)]
        for method, people in methods.items()
    ]
    caption = "Means over listed people, with the standard error between them."
    if title == "Tracks":
        caption += " A track's score is the mean of all its faces'."
    return Table(title, ["Method", *SUMMARY], rows, caption)


def _notes(split: Split, unknown: int, calibrated: int) -> Iterator[str]:
    yield "Plain features are neither whitened nor reframed: the paper names no normalization."
    yield (
        "Scheme 1 trains against the other listed people's stills. Its normalization and sigmoids "
        "still come from the calibration faces."
    )
    if not _has_cameras(split):
        yield "Scheme 3 is left out: with one camera it is scheme 2."
    if unknown < MAX_UNKNOWN or calibrated < MAX_CALIBRATION_PEOPLE:
        yield "The paper lists 10 or 20 people, calibrates on 100 and has 100 unknown."
