"""The protocol of Serrano et al. (2007): verification error against the number of components."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stillwatch.algorithms.pca import Pca
from stillwatch.arrays import Floats
from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.alterations import occluded
from stillwatch.evaluation.baselines.single_vector import describe_baselines
from stillwatch.evaluation.curves import standard_plots
from stillwatch.evaluation.dataset import Shot, grouped
from stillwatch.evaluation.metrics import Scores, summarize
from stillwatch.evaluation.progress import in_parallel, unreported
from stillwatch.evaluation.result import Axis, Cell, Curve, Plot, Result, Table
from stillwatch.evaluation.runner import Runner
from stillwatch.evaluation.study import Study
from stillwatch.matching.local import encode
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.gabor.descriptors import describe, gray_faces
from stillwatch.recognizers.gabor.ensemble import fit_model, mean_scores
from stillwatch.recognizers.gabor.recognizer import Gabor
from stillwatch.recognizers.gabor.wavelets import SCALES, WAVELETS
from stillwatch.vision.face import Face

REPEATS = 5
IMAGES = 4
"""How many images of each person to train on, and at most to use in each test."""

MAX_PEOPLE = 150
COMPONENTS = (10, 20, 30, 40, 50, 60, 80, 100, 120, 140, 160, 180, 200)
BASELINES = ("pixels", "points", "downsampled")
SCALE_NAMES = [f"scale {scale}" for scale in range(SCALES)]
NEUTRAL, SYNTHETIC = "neutral", "occlusion (synthetic)"

YALE_LIGHT = re.compile(r"A([+-]\d{3})E([+-]\d{2})")
FRONTAL_DEGREES = 12
"""Yale B's first subset, which is lit from the front."""

Sweep = dict[int | None, list[Scores]]
"""Each repeat's scores, by the number of components. `deep` has none to choose."""


@dataclass(frozen=True)
class _Split:
    """One repeat's faces."""

    training: list[list[Shot]]
    probes: list[Face]
    owners: list[int]
    tests: list[str]

    def by_test(self, scores: Floats) -> Iterator[tuple[str, Scores]]:
        genuine = np.array(self.owners)[:, None] == np.arange(len(self.training))
        for test in dict.fromkeys(self.tests):
            rows = np.array(self.tests) == test
            yield test, Scores.labeled(scores[rows], genuine[rows])


def run(study: Study) -> Result:
    options = Gabor(study.options, study.models).options
    people = _people(study)
    count = min(len(people), MAX_PEOPLE)
    sizes = sorted({min(size, IMAGES * count - 1) for size in COMPONENTS})
    found: dict[str, dict[str, Sweep]] = defaultdict(lambda: defaultdict(dict))
    for rng in study.splits(REPEATS):
        split = _split(study, [people[at] for at in rng.permutation(len(people))[:count]], rng)
        faces = [face for shots in split.training for face in study.faces.of(shots)] + split.probes
        images = gray_faces(faces)
        sweep = partial(_sweep, people=count, sizes=sizes, cost=options.cost)
        scored = {name: sweep([each]) for name, each in describe_baselines(faces, images).items()}
        scales = {
            name: sweep(describe(images, w, options.compact) for w in WAVELETS if w.scale == scale)
            for scale, name in enumerate(SCALE_NAMES)
        }
        # Every scale has as many channels, so the mean of their means is that of all 40.
        scored["gabor"] = {
            size: np.mean([each[size] for each in scales.values()], axis=0) for size in sizes
        }
        if study.deep:
            scored["deep"] = {None: _deep_scores(study.deep, split)}
        for name, by_size in (scored | scales).items():
            for size, scores in by_size.items():
                for test, trials in split.by_test(scores):
                    found[test][name].setdefault(size, []).append(trials)
    return _result(found, count)


def _condition(shot: Shot) -> str:
    light = YALE_LIGHT.search(shot.path.stem)
    aside = light and np.hypot(int(light[1]), int(light[2])) > FRONTAL_DEGREES
    return shot.condition or ("illumination" if aside else NEUTRAL)


def _people(study: Study) -> list[dict[str, list[Shot]]]:
    """The shots by condition of everyone who has enough to train on, and one more."""
    shots = grouped(study.faces.with_faces(study.dataset.shots), lambda shot: shot.person).values()
    people = [grouped(own, _condition) for own in shots if len(own) > IMAGES]
    people = [each for each in people if len(each.get(NEUTRAL, ())) >= IMAGES]
    if len(people) < 3:
        raise InvalidInputError(
            f"the gabor protocol needs 3 people with {IMAGES} neutral photos and one more to test; "
            f"{study.dataset.name} has {len(people)}"
        )
    return people


def _split(
    study: Study, people: Sequence[Mapping[str, list[Shot]]], rng: np.random.Generator
) -> _Split:
    split = _Split([], [], [], [])
    has_occlusion = any(name.startswith("occlu") for each in people for name in each)
    for owner, conditions in enumerate(people):
        drawn = {
            name: [shots[at] for at in rng.permutation(len(shots))]
            for name, shots in sorted(conditions.items(), key=lambda item: item[0] != NEUTRAL)
        }
        split.training.append(drawn[NEUTRAL][:IMAGES])
        del drawn[NEUTRAL][:IMAGES]
        tests = {name: study.faces.of(shots[:IMAGES]) for name, shots in drawn.items()}
        if not has_occlusion:
            tests[SYNTHETIC] = [occluded(face, rng) for face in tests[NEUTRAL]]
        for name, faces in tests.items():
            split.probes.extend(faces)
            split.owners.extend([owner] * len(faces))
            split.tests.extend([name] * len(faces))
    return split


def _sweep(
    channels: Iterable[Floats], people: int, sizes: Sequence[int], cost: float
) -> dict[int | None, Floats]:
    """(probes, people) scores by the number of components. The training images come first.

    As in the paper, the PCA learns from the listed people, and each of them against the others.
    """
    owners = np.repeat(np.arange(people), IMAGES)
    encoded: dict[int, list[Floats]] = defaultdict(list)
    for vectors in channels:
        pca = Pca.fit(vectors[: len(owners)], max(sizes))
        coefficients = pca.project(vectors)
        for size in sizes:
            encoded[size].append(pca.balance(coefficients[:, :size]))

    def scores(size: int) -> Floats:
        training, probes = np.split(np.array(encoded[size]), [len(owners)], axis=1)
        negatives = np.ascontiguousarray(training.swapaxes(1, 2))
        models = [
            fit_model(list(training[:, owners == person]), negatives, owners != person, cost)
            for person in range(people)
        ]
        return mean_scores(np.array(models), list(probes))

    return dict(zip(sizes, in_parallel(scores, sizes, "", unreported), strict=True))


def _deep_scores(deep: Runner, split: _Split) -> Floats:
    recognizer = deep.recognizer
    models = recognizer.prepare(deep.models(split.training))

    def score(face: Face) -> Floats:
        features = encode(recognizer, [face])
        _, probes = recognizer.observe({}, [face], features, Conditions(photo=True, final=True))
        return np.asarray(recognizer.score(models, probes, "").max(axis=0))

    return np.array(in_parallel(score, split.probes, "", unreported))


def _result(found: Mapping[str, Mapping[str, Sweep]], people: int) -> Result:
    rows: list[list[Cell]] = []
    by_scale: list[list[Cell]] = []
    plots, measures = [], ("EER", "pAUC(20%)", "AUPR")
    for test, methods in found.items():
        errors = {
            name: {size: summarize(repeats, ["EER"])[0].value for size, repeats in sweep.items()}
            for name, sweep in methods.items()
            if name not in SCALE_NAMES
        }
        sizes = {name: min(eers, key=eers.__getitem__) for name, eers in errors.items()}
        best = {name: methods[name][size] for name, size in sizes.items()}
        rows += [[test, name, sizes[name], *summarize(best[name], measures)] for name in best]
        alone = (summarize(methods[name][sizes["gabor"]], ["EER"])[0] for name in SCALE_NAMES)
        by_scale.append([test, *alone])
        curves = [
            Curve(name, [size or 0 for size in eers], list(eers.values()), name in BASELINES)
            for name, eers in errors.items()
            if None not in eers
        ]
        plots.append(Plot(f"EER: {test}", Axis("Components", "linear"), Axis("EER"), curves))
        plots += [
            replace(plot, title=f"{plot.title}: {test}") for plot in standard_plots(best, BASELINES)
        ]
    notes = ["As in the paper, the best number of components is chosen on the test itself."]
    if SYNTHETIC in found:
        notes.append("The occlusion is a drawn hand, added after the landmarks were found.")
    return Result(
        "Parallel Gabor PCA",
        f"Verification of {people} people, each trained on {IMAGES} neutral photos and tested on "
        f"up to {IMAGES} others in each condition. With no stated condition, a photo is neutral.",
        [
            Table("Best EER", ["test", "method", "components", *measures], rows),
            Table(
                "EER by scale",
                ["test", *SCALE_NAMES],
                by_scale,
                "The mean of 8 channels each, finest first, at the components best for all 40.",
            ),
        ],
        plots,
        notes,
    )
