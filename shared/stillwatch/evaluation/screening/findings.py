"""The tables and plots of a screening test."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from stillwatch.evaluation.baselines.plain_rule import USUAL_THRESHOLD
from stillwatch.evaluation.curves import det_plot, precision_recall_plot, roc_plot
from stillwatch.evaluation.metrics import SUMMARY
from stillwatch.evaluation.result import Axis, Cell, Curve, Plot, Table
from stillwatch.evaluation.screening.passages import Passage
from stillwatch.evaluation.screening.trials import TrialSet

PLAIN = "plain rule"
CLOSEST_SHOWN = 5
WIDTHS = {1: "no face found", 24: "under 24 px", 32: "24 to 31 px", 48: "32 to 47 px"}
WIDTHS |= {72: "48 to 71 px", 10**6: "72 px or more"}

TrialSets = Mapping[int, Mapping[str, TrialSet]]
"""By list size, then by method."""


def percent(rate: float) -> str:
    return f"{100 * rate:g}%"


def as_set(trial_sets: TrialSets, rates: Sequence[float]) -> Table:
    rows: list[list[Cell]] = []
    for size, methods in trial_sets.items():
        for name, trial_set in methods.items():
            settings = [f"cosine {USUAL_THRESHOLD}"] if name == PLAIN else map(percent, rates)
            rows += [
                [size, name, setting, *trial_set.as_decided(index), trial_set.misnamed(index)]
                for index, setting in enumerate(settings)
            ]
    return Table(
        "At the rate that was set",
        ["Listed", "Method", "Setting", "False alarms", "Missed", "Wrong name"],
        rows,
        "What an operator would get. False alarms are a share of strangers' passages, and should "
        "stay within the setting. A wrong name for a listed person also counts as a miss.",
    )


def at_equal_false_alarms(trial_sets: TrialSets, rates: Sequence[float]) -> Table:
    rows: list[list[Cell]] = [
        [size, percent(rate), *(each.tuned_to(rate).missed for each in methods.values())]
        for size, methods in trial_sets.items()
        for rate in rates
    ]
    return Table(
        "Misses at equal false alarms",
        ["Listed", "False alarms", *next(iter(trial_sets.values()))],
        rows,
        "Each threshold is tuned afterward, on these same strangers, which no operator could do.",
    )


def over_all_thresholds(trial_sets: TrialSets) -> Table:
    rows: list[list[Cell]] = [
        [size, name, *trial_set.summary()]
        for size, methods in trial_sets.items()
        for name, trial_set in methods.items()
    ]
    return Table("Over all thresholds", ["Listed", "Method", *SUMMARY], rows)


def closest_strangers(name: str, trial_set: TrialSet) -> Table:
    pairs: dict[frozenset[str], list[Cell]] = {}
    for trial in sorted(trial_set.impostors, key=lambda each: -each.score):
        if len(pairs) == CLOSEST_SHOWN or not (scores := trial.outcome.scores):
            break
        taken_for = max(scores, key=scores.__getitem__)
        row: list[Cell] = [trial.person, trial.passage.first.path.name, taken_for]
        pairs.setdefault(frozenset([trial.person, taken_for]), row)
    return Table(
        "Closest strangers",
        ["Stranger", "In", "Nearest listed person"],
        list(pairs.values()),
        f"By {name}, closest first. One person under two ids would show here.",
    )


def breakdowns(
    methods: Mapping[str, TrialSet], size: int, passages: Sequence[Passage], rate: float
) -> Iterator[Table]:
    kinds: dict[str, Callable[[Passage], str]] = {
        "Face size": lambda each: next(name for top, name in WIDTHS.items() if each.width < top),
        "Group": lambda each: each.first.group,
        "Camera": lambda each: each.first.camera,
        "Condition": lambda each: each.first.condition,
    }
    for kind, label_of in kinds.items():
        present = {label_of(passage) for passage in passages}
        if present == {""}:
            continue
        labels = [name for name in WIDTHS.values() if name in present]
        rows: list[list[Cell]] = []
        for label in labels if kind == "Face size" else sorted(present):
            members = {passage for passage in passages if label_of(passage) == label}
            people = len({passage.first.person for passage in members})
            for name, trial_set in methods.items():
                part = trial_set.among(members)
                errors = trial_set.tuned_to(rate, part) if name == PLAIN else part.as_decided(0)
                rows.append([label or "not given", people, name, *errors])
        remark = " The plain rule has one threshold, tuned to that rate." * (PLAIN in methods)
        yield Table(
            f"By {kind.lower()}",
            [kind, "People", "Method", "False alarms", "Missed"],
            rows,
            f"With {size:,} listed and {percent(rate)} set.{remark}",
        )


def plots(trial_sets: TrialSets, rates: Sequence[float]) -> Iterator[Plot]:
    for size, methods in trial_sets.items():
        pooled = {name: [trial_set.scores] for name, trial_set in methods.items()}
        yield det_plot(pooled, [PLAIN], f"Misses against false alarms (DET), {size:,} listed")
    swept = np.geomspace(min(rates[0], 0.001), max(rates[-1], 0.05), 30).tolist()
    name = next(iter(methods))
    curves = [
        Curve(f"{listed:,} listed", swept, _measured_fpirs(each[name], swept))
        for listed, each in trial_sets.items()
    ]
    yield Plot(
        f"Measured against set false alarms, {name}",
        Axis("Set", "log percent"),
        Axis("Measured", "log percent"),
        [*curves, Curve("as set", swept, swept, dashed=True)],
        "The setting is an upper bound, so each line should stay under the dashed one.",
    )
    yield roc_plot(pooled, [PLAIN], f"ROC, {size:,} listed")
    yield precision_recall_plot(pooled, [PLAIN], f"Precision and recall, {size:,} listed")


def _measured_fpirs(trial_set: TrialSet, rates: Sequence[float]) -> list[float]:
    """The measured FPIR at each rate. A trial's score is its best match's nominal FPIR, negated."""
    return [float(np.mean(trial_set.scores.impostor >= -rate)) for rate in rates]
