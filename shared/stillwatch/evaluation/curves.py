"""ROC, DET and precision-recall plots, averaged over repeats."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from stillwatch.evaluation.metrics import Scores, Shares
from stillwatch.evaluation.result import Axis, Curve, Plot

POINTS = 101

Methods = Mapping[str, Sequence[Scores]]
"""Each method's scores in each repeat, by the name that its curve gets."""


def standard_plots(methods: Methods, baselines: Collection[str] = ()) -> list[Plot]:
    """All three. The methods named in `baselines` are dashed."""
    return [plot(methods, baselines) for plot in (det_plot, roc_plot, precision_recall_plot)]


def roc_plot(methods: Methods, baselines: Collection[str] = (), title: str = "ROC") -> Plot:
    rates = np.linspace(0, 1, POINTS) ** 2
    curves = _averaged(methods, baselines, rates, lambda each: 1 - _misses(each, rates))
    return Plot(title, Axis("False alarms"), Axis("Correctly accepted"), curves)


def det_plot(methods: Methods, baselines: Collection[str] = (), title: str = "DET") -> Plot:
    """It starts at the lowest false-alarm rate that the trials can show."""
    trials = min(len(each.impostor) for repeats in methods.values() for each in repeats)
    rates = np.geomspace(min(max(1 / trials, 1e-5), 0.1), 1, POINTS)
    curves = _averaged(methods, baselines, rates, lambda each: _misses(each, rates))
    misses = np.array([curve.y for curve in curves])
    spans_decades = misses.min() > 0 and misses.max() > 10 * misses.min()
    missed = Axis("Missed", "log percent") if spans_decades else Axis("Missed", from_zero=True)
    return Plot(title, Axis("False alarms", "log percent"), missed, curves)


def precision_recall_plot(
    methods: Methods, baselines: Collection[str] = (), title: str = "Precision and recall"
) -> Plot:
    recalls = np.linspace(1 / (POINTS - 1), 1, POINTS - 1)

    def precisions(scores: Scores) -> Shares:
        recall, precision = scores.precision_recall()
        return np.append(precision, 0)[np.searchsorted(recall, recalls - 1e-9)]

    curves = _averaged(methods, baselines, recalls, precisions)
    return Plot(title, Axis("Recall"), Axis("Precision"), curves)


def _misses(scores: Scores, rates: Shares) -> Shares:
    return np.array([scores.misses_at(rate) for rate in rates])


def _averaged(
    methods: Methods, baselines: Collection[str], x: Shares, y: Callable[[Scores], Shares]
) -> list[Curve]:
    return [
        Curve(name, x.tolist(), np.mean(list(map(y, repeats)), axis=0).tolist(), name in baselines)
        for name, repeats in methods.items()
    ]
