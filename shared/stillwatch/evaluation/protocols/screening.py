"""Open-set screening: how many listed people are missed, and how many strangers are flagged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.baselines.plain_rule import PlainRule
from stillwatch.evaluation.dataset import Shot
from stillwatch.evaluation.result import Result
from stillwatch.evaluation.runner import Runner
from stillwatch.evaluation.screening import findings
from stillwatch.evaluation.screening.findings import PLAIN, TrialSets, percent
from stillwatch.evaluation.screening.passages import Passage, Replay, passages_of
from stillwatch.evaluation.screening.roles import Roles
from stillwatch.evaluation.screening.trials import Trial, TrialSet
from stillwatch.evaluation.study import Study
from stillwatch.recognizers import recognizer_class
from stillwatch.vision.models import SFACE

REPEATS = 5
MAX_CALIBRATION_PEOPLE = 300


def run(study: Study) -> Result:
    rng = np.random.default_rng(study.seed)
    people, passers_by = _set_aside(study, rng)
    roles = Roles.of(study, people, rng)
    runners = _runners(study, passers_by)
    probes = [
        shot if scale == 1 else replace(shot, scale=scale)
        for scale in dict.fromkeys(study.scales)
        for shot in roles.probes
    ]
    passages = passages_of(probes, study.faces, study.dataset.frame_rate)
    rates = sorted(set(study.false_alarm_rates))
    methods: dict[str, Replay | PlainRule] = {
        name: Replay(runner, passages, rates) for name, runner in runners.items()
    }
    if study.deep:
        methods[PLAIN] = PlainRule(study.deep, passages)
    trial_sets = _screen(study, roles, passages, methods)
    longest = trial_sets[roles.list_sizes[-1]]
    return Result(
        "Screening",
        _summary(roles, passages, study.repeats or REPEATS),
        [
            findings.as_set(trial_sets, rates),
            findings.at_equal_false_alarms(trial_sets, rates),
            *findings.breakdowns(longest, roles.list_sizes[-1], passages, rates[0]),
            findings.over_all_thresholds(trial_sets),
            findings.closest_strangers(*next(iter(longest.items()))),
        ],
        list(findings.plots(trial_sets, rates)),
        list(_notes(study, passages, passers_by, longest, rates[0])),
    )


def _summary(roles: Roles, passages: Sequence[Passage], repeats: int) -> str:
    photos = sum(passage.is_photo for passage in passages)
    counts = {"tracks": len(passages) - photos, "lone photos": photos}
    screened = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return (
        f"{len(roles.stills):,} people, enrolled from one still each, take turns as listed people "
        "and as strangers. "
        + (
            f"Another {len(roles.never_listed):,} are always strangers. "
            if roles.never_listed
            else ""
        )
        + (f"{len(roles.distractors):,} others lengthen the list. " if roles.distractors else "")
        + f"{screened} were screened, in {repeats} random split{'s' * (repeats > 1)}."
    )


def _set_aside(study: Study, rng: np.random.Generator) -> tuple[list[str], Sequence[Shot]]:
    """The people to test on, and the shots of other people to calibrate on."""
    dataset, count = study.dataset, study.calibration_people
    if count is None:
        recognizer = recognizer_class(study.recognizer)(study.options, study.models)
        if dataset.passers_by or not recognizer.needs_calibration:
            return dataset.people, dataset.passers_by
        count = min(len(dataset.people) // 3, MAX_CALIBRATION_PEOPLE)
    # Prefer people with no still, since the test could not have listed them anyway.
    shuffled = sorted(
        rng.permutation(dataset.people).tolist(), key=lambda p: bool(dataset.still(p))
    )
    seen = [person for person in shuffled if dataset.recordings(person)]
    if count > len(seen) - 2:
        raise InvalidInputError(
            f"{dataset.name} has {len(seen)} people: too few to calibrate on {count} and test on "
            "the rest"
        )
    aside = set(seen[:count])
    shots = [shot for shot in dataset.shots if shot.person in aside and not shot.still]
    return [person for person in dataset.people if person not in aside], shots


def _runners(study: Study, passers_by: Sequence[Shot]) -> dict[str, Runner]:
    """The recognizer that was asked for, and the default `deep` to compare it with."""
    if study.recognizer == "deep" and not passers_by and not study.options:
        study.models.locate(SFACE)
        return {"deep": study.deep or study.runner("deep")}
    name = study.recognizer
    if name == "deep":
        name += ", calibrated" if passers_by else ", with options"
    runners = {name: study.runner(study.recognizer, study.options, passers_by)}
    return runners | ({"deep": study.deep} if study.deep else {})


def _screen(
    study: Study,
    roles: Roles,
    passages: Sequence[Passage],
    methods: Mapping[str, Replay | PlainRule],
) -> TrialSets:
    for method in methods.values():
        method.prepare([*roles.stills.values(), *roles.distractors])
    by_person = defaultdict(list)
    for passage in passages:
        by_person[passage.first.person].append(passage)
    trials: dict[tuple[int, str], list[Trial]] = defaultdict(list)
    for rng in study.splits(REPEATS):
        for size in roles.list_sizes:
            for stills, listed, impostors in roles.rounds(size, rng):
                passing = [each for person in listed + impostors for each in by_person[person]]
                wanted = set(listed)
                is_listed = [each.first.person in wanted for each in passing]
                for name, method in methods.items():
                    results = method.screen(stills, passing)
                    trials[size, name] += map(Trial, passing, is_listed, results, strict=True)
    return {
        size: {name: TrialSet(trials[size, name]) for name in methods} for size in roles.list_sizes
    }


def _notes(
    study: Study,
    passages: Sequence[Passage],
    passers_by: Sequence[Shot],
    methods: Mapping[str, TrialSet],
    rate: float,
) -> Iterator[str]:
    if passers_by:
        people = len({shot.person for shot in passers_by})
        yield (
            f"Calibrated once, on {len(passers_by):,} pictures of {people:,} people "
            "who are kept apart from the test."
        )
    if any((still := study.dataset.still(p)) and still.recording for p in study.dataset.people):
        yield (
            "People are enrolled from the first frame of their own recording, which is far easier "
            "than from a photo of another day. Give such photos with --stills."
        )
    if unseen := sum(not passage.sightings for passage in passages):
        yield (
            f"Passages with no face at all ({unseen:,}) count as misses for listed people, "
            "and are left out for strangers."
        )
    impostors = len({trial.passage for trial in next(iter(methods.values())).impostors})
    if impostors * rate < 3:
        yield (
            f"{impostors:,} different passages of strangers are too few to confirm a rate of "
            f"{percent(rate)}, which takes {3 / rate:,.0f}. Go by the intervals."
        )
    if not study.deep:
        yield "Without the SFace model file, deep and the plain rule are left out."
