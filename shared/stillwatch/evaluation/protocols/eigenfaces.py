"""The protocol of Dargham et al.: the equal correct rate of each choice of training images."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from stillwatch.arrays import Floats
from stillwatch.evaluation.alterations import restaged
from stillwatch.evaluation.curves import standard_plots
from stillwatch.evaluation.estimates import Estimate, mean_of
from stillwatch.evaluation.metrics import NEVER, Scores, summarize
from stillwatch.evaluation.recordings import RECORDINGS, Walks, load_walks
from stillwatch.evaluation.result import Cell, Result, Table
from stillwatch.evaluation.runner import Runner
from stillwatch.evaluation.study import Study
from stillwatch.recognizers.decision import Candidate
from stillwatch.recognizers.eigenfaces.pixels import Preprocessor
from stillwatch.recognizers.eigenfaces.recognizer import Eigenfaces
from stillwatch.recognizers.eigenfaces.selection import CASES, select
from stillwatch.recognizers.eigenfaces.space import FaceSpace
from stillwatch.recognizers.eigenfaces.templates import nearest, pack
from stillwatch.recognizers.eigenfaces.vote import winner
from stillwatch.vision.face import Face
from stillwatch.vision.tracks.enrollment_faces import Distance, mean_face, pick_faces

REPEATS = 20
ENROLLED = 14
"""This many people are enrolled, and as many others are impostors."""

PAPER = {1: 61.4, 2: 63.1, 3: 71.2, 4: 77.6, 5: 64.3, 6: 81.0, 7: 69.6, 8: 85.5}

FORMS = {
    "frames in test": (slice(None), slice(None)),
    "frames left out": (slice(0, None, 2), slice(1, None, 2)),
}
"""The frames of a walk to train on, and to test on. A mean image uses all of the first."""

WalksByPerson = Sequence[Sequence[Sequence[Face]]]

ScoresByRecording = list[Scores]


class Setting(NamedTuple):
    column: str
    case: int
    distance: Distance | None


Measured = dict[Setting, list[ScoresByRecording]]
"""For each setting and repeat, the scores of the training recording that did best."""


def run(study: Study) -> Result:
    shots = load_walks(study)
    people = [[study.faces.of(walk) for walk in walks] for walks in shots]
    count = min(ENROLLED, len(people) // 2)
    draws = [rng.permutation(len(people))[: 2 * count].tolist() for rng in study.splits(REPEATS)]
    found = _measure(study, people, draws, "Real recordings")
    deep = _deep(study.deep, shots, draws) if study.deep else {}
    tables = [_cases("ECR", found, deep), _classes("Case 1 by class", found)]
    notes = [
        "As in the paper, a one-recording case reports its best training recording, and case 1 "
        "its best class. `plain` is the method with nothing that the paper does not state.",
        "Frames left out: training draws on every second frame, and the test takes the others.",
    ]
    if len(people[0]) < RECORDINGS:
        rng = np.random.default_rng(study.seed)
        staged = [[walk, restaged(walk, rng), restaged(walk, rng)] for (walk,) in people]
        made_up = _measure(study, staged, draws, "Made-up recordings")
        tables += [
            _cases("ECR on made-up recordings", made_up, {}),
            _classes("Case 1 by class on made-up recordings", made_up),
        ]
        notes.append(
            "There is one recording of each person, and cases 4, 6 and 8 need three. The made-up "
            "two are the real one under another angle, light and focus."
        )
    shown = {
        f"case {case}": [each for trials in repeats for each in trials]
        for (column, case, distance), repeats in found.items()
        if column == "default, frames left out" and distance is None
    }
    measures = ("pAUC(20%)", "AUPR", "EER")
    rows: list[list[Cell]] = [[name, *summarize(each, measures)] for name, each in shown.items()]
    return Result(
        "Eigenfaces and the choice of training images",
        f"{count} enrolled people and {count} impostors of {len(people)}, drawn {len(draws)} "
        f"times. Each walk is one trial, decided by its frames' vote.",
        [*tables, Table("Default method, frames left out", ["case", *measures], rows)],
        standard_plots(shown),
        notes,
    )


def _measure(
    study: Study, people: WalksByPerson, draws: Sequence[list[int]], task: str
) -> Measured:
    components = Eigenfaces(study.options, study.models).options.components
    found: Measured = defaultdict(list)
    mean = cache(mean_face)
    for plain in (False, True):
        pixels = Preprocessor.learn([face for walks in people for face in walks[0][::5]], plain)
        vector = cache(lambda face, pixels=pixels: pixels.of([face])[0])
        learn = partial(FaceSpace.learn, components=components, plain=plain)
        for repeat, drawn in enumerate(draws):
            study.progress(task, (plain + repeat / len(draws)) / 2)
            for form, (training, testing) in FORMS.items():
                enrolled = [[walk[training] for walk in people[at]] for at in drawn[::2]]
                tracks = [walk[testing] for at in drawn for walk in people[at]]
                probes = np.array([vector(face) for track in tracks for face in track])
                best: dict[tuple[int, Distance | None], ScoresByRecording] = {}
                rng = np.random.default_rng([study.seed, repeat])
                for case, distance, chosen in _selections(enrolled, rng, mean):
                    templates = np.array([[vector(face) for face in own] for own in chosen])
                    space = learn(np.concatenate(templates))
                    models = np.array([pack(space.project(own)) for own in templates])
                    scores = 1 - nearest(models, space.project(probes))
                    trials = _vote(scores, list(map(len, tracks)), len(people[0]))
                    for key in {(case, distance), (case, None)}:
                        best[key] = max(best.get(key, trials), trials, key=_ecr)
                column = f"{'plain' if plain else 'default'}, {form}"
                for key, trials in best.items():
                    found[Setting(column, *key)].append(trials)
    study.progress(task, 1)
    return dict(sorted(found.items(), key=lambda item: item[0].case))


def _selections(
    enrolled: WalksByPerson, rng: np.random.Generator, mean: Callable[[tuple[Face, ...]], Face]
) -> Iterator[tuple[int, Distance | None, list[list[Face]]]]:
    """Everyone's training images, for each case, training recording and, in case 1, class."""
    for number, case in CASES.items():
        for first in range(len(enrolled[0]) - case.recordings + 1):
            walks = [each[first : first + case.recordings] for each in enrolled]
            for distance in Distance if case.one_class else [None]:
                wanted = distance or Distance.MEDIUM
                yield number, distance, [select(case, own, rng, wanted, mean) for own in walks]


def _vote(scores: Floats, lengths: Sequence[int], recordings: int) -> ScoresByRecording:
    """Vote on (frames, enrolled) scores. The people in them are enrolled and impostors by turns."""
    results = np.empty(len(lengths))
    for track, frames in enumerate(np.split(scores, np.cumsum(lengths)[:-1])):
        votes = map(
            Candidate, map(str, frames.argmax(axis=1)), frames.max(axis=1).tolist(), strict=True
        )
        named, score = winner(votes)
        person, impostor = divmod(track // recordings, 2)
        results[track] = score if impostor or named == str(person) else NEVER
    return [Scores(each[::2], each[1::2]) for each in results.reshape(-1, recordings).T]


def _deep(deep: Runner, people: Sequence[Walks], draws: Sequence[list[int]]) -> dict[str, Cell]:
    """The ECR under the same vote, enrolled from the first recording as the product would."""
    found: dict[str, Cell] = {}
    for form, (training, testing) in FORMS.items():
        picked = []
        for walks in people:
            shot_of = {deep.faces[shot]: shot for shot in walks[0][training]}
            picked.append([shot_of[face] for face in pick_faces(list(shot_of)) if face in shot_of])
        rates = []
        for drawn in draws:
            tracks = [walk[testing] for at in drawn for walk in people[at]]
            probes = [shot for track in tracks for shot in track]
            scores = deep.scores([picked[at] for at in drawn[::2]], probes)
            rates.append(_ecr(_vote(scores, list(map(len, tracks)), len(people[0]))))
        found[f"default, {form}"] = mean_of(rates)
    return found


def _ecr(trials: ScoresByRecording) -> float:
    return float(np.mean([each.ecr() for each in trials]))


def _row(found: Measured, case: int, distance: Distance | None) -> list[Cell]:
    repeats = (found.get(Setting(column, case, distance)) for column in _columns(found))
    return [mean_of(map(_ecr, each)) if each else None for each in repeats]


def _columns(found: Measured) -> list[str]:
    return sorted({setting.column for setting in found})


def _cases(title: str, found: Measured, deep: Mapping[str, Cell]) -> Table:
    rows: list[list[Cell]] = [
        [str(case), *_row(found, case, None), Estimate(PAPER[case] / 100)] for case in CASES
    ]
    if deep:
        rows.append(["deep", *map(deep.get, _columns(found)), None])
    caption = "The paper's figures are on ChokePoint, with three real recordings."
    return Table(title, ["case", *_columns(found), "paper"], rows, caption)


def _classes(title: str, found: Measured) -> Table:
    rows: list[list[Cell]] = [[each.name, *_row(found, 1, each)] for each in Distance]
    return Table(title, ["class", *_columns(found)], rows)
