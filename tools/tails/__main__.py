"""Fit each recognizer's `prior_spread`, and print the tables of docs/internals/thresholds.md.

python -m tools.tails DATA_FOLDER
"""

import itertools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from stillwatch.arrays import Floats
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.settings import Settings
from stillwatch.vision.models import Models
from tools.tails.draws import FITTED_SETS, REPORTED_SETS, Draw, draw, load_people

RECOGNIZERS = ("esvm", "gabor", "eigenfaces")

REPEATS = {8: 12, 12: 6, 20: 6, 40: 6, 80: 6}
"""By the number of people calibrated on. The smallest calibrations vary most."""

MAX_DRAW_FPIR = 0.02
"""At the default rate, chance alone flags more than 3 of a draw's 160 probes once in 700 draws."""

BySize = Mapping[int, Mapping[str, Sequence[Draw]]]
"""By the number of people, and then by data set."""


def fit_prior(by_size: Sequence[Sequence[Draw]]) -> float:
    """The lowest prior at which each size holds the rate, and no draw is clearly above it."""

    def holds(prior: float) -> bool:
        fpirs = [_errors(draws, prior)[:, 0] for draws in by_size]
        return all(
            each.mean() <= DEFAULT_FALSE_ALARM_RATE and each.max() <= MAX_DRAW_FPIR
            for each in fpirs
        )

    return next(filter(holds, (step / 1000 for step in itertools.count())))


def _errors(draws: Sequence[Draw], prior: float) -> Floats:
    return np.array([each.errors(prior) for each in draws])


def _pooled(by_set: Mapping[str, Sequence[Draw]], names: Sequence[str]) -> list[Draw]:
    return [each for name in names for each in by_set[name]]


def _print_table(draws: BySize, names: Sequence[str], prior: float) -> None:
    print(f"| people | draws | flagged | worst draw | missed: {' | '.join(names)} |")
    print("|---" * (4 + len(names)) + "|")
    for size, by_set in draws.items():
        pooled = _pooled(by_set, names)
        before, after = (100 * _errors(pooled, each)[:, 0] for each in (0, prior))
        missed = (
            " to ".join(
                f"{100 * _errors(by_set[name], each)[:, 1].mean():.0f}" for each in (0, prior)
            )
            if by_set[name]
            else ""
            for name in names
        )
        print(
            f"| {size} | {len(pooled)} | {before.mean():.2f} to {after.mean():.2f} "
            f"| {before.max():.1f} to {after.max():.1f} | {' | '.join(missed)} |"
        )
    print()


def report(data: Path, models: Models) -> None:
    people = {name: load_people(data, name, models) for name in (*FITTED_SETS, *REPORTED_SETS)}
    for name in RECOGNIZERS:
        draws = {
            size: {
                data_set: list(
                    filter(None, (draw(name, everyone, size, n, models) for n in range(repeats)))
                )
                for data_set, everyone in people.items()
            }
            for size, repeats in REPEATS.items()
        }
        fitted = fit_prior([_pooled(by_set, FITTED_SETS) for by_set in draws.values()])
        in_use = recognizer_class(name)({}, models).prior_spread
        print(f"{name}: prior_spread fits as {fitted}. In percent, from no prior to {in_use}:\n")
        for names in (FITTED_SETS, REPORTED_SETS):
            _print_table(draws, names, in_use)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report(Path(sys.argv[1]), Settings().model_files)
