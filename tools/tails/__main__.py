"""Fit each recognizer's `prior_spread`, and print the tables of docs/thresholds.md.

python -m tools.tails DATA_FOLDER
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.settings import Settings
from stillwatch.vision.models import Models
from tools.tails.trials import FITTED_SETS, REPORTED_SETS, Trial, load_people, trial

RECOGNIZERS = ("esvm", "gabor", "eigenfaces")

REPEATS = {8: 12, 12: 6, 20: 6, 40: 6, 80: 2}
"""By the number of people calibrated on. The smallest calibrations vary most."""

Cells = Mapping[tuple[str, int], Sequence[Trial]]
"""By data set and number of people."""


def fit_prior(cells: Iterable[Sequence[Trial]]) -> float:
    """The least prior spread at which every data set holds the rate at every size."""
    prior = 0
    for trials in cells:
        while _errors(trials, prior / 1000)[:, 0].mean() > DEFAULT_FALSE_ALARM_RATE:
            prior += 1
    return prior / 1000


def _errors(trials: Sequence[Trial], prior: float) -> np.ndarray:
    return np.array([each.errors(prior) for each in trials])


def _print_table(cells: Cells, prior: float) -> None:
    print("| data | people | flagged, % | worst draw | missed, % | with no prior: the same |")
    print("|---" * 6 + "|")
    for (data, size), trials in cells.items():
        with_prior, without = (
            (
                f"{errors[:, 0].mean():.2f}",
                f"{errors[:, 0].max():.1f}",
                f"{errors[:, 1].mean():.0f}",
            )
            for errors in (100 * _errors(trials, prior), 100 * _errors(trials, 0))
        )
        print(f"| {data} | {size} | {' | '.join(with_prior)} | {', '.join(without)} |")


def report(data: Path, models: Models) -> None:
    people = {name: load_people(data, name, models) for name in (*FITTED_SETS, *REPORTED_SETS)}
    for name in RECOGNIZERS:
        cells = {}
        for data_set, everyone in people.items():
            for size, repeats in REPEATS.items():
                tried = (trial(name, everyone, size, seed, models) for seed in range(repeats))
                if trials := [each for each in tried if each]:
                    cells[data_set, size] = trials
        fitted = fit_prior(trials for key, trials in cells.items() if key[0] in FITTED_SETS)
        in_use = recognizer_class(name)({}, models).prior_spread
        print(f"\n{name}: prior_spread fits as {fitted}. The table is for {in_use}, in use now.\n")
        _print_table(cells, in_use)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report(Path(sys.argv[1]), Settings().model_files)
