"""Error rates and curves, from genuine and impostor scores."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.estimates import Estimate, mean_of

Shares = NDArray[np.float64]

NEVER = -np.inf
"""The score of a trial that no threshold accepts: no face was found, or it got the wrong name."""

RESAMPLES = 60


class Scores:
    """The scores of trials that should be accepted, and of those that should not.

    Higher is more alike, and a threshold accepts the scores that reach it.
    """

    def __init__(self, genuine: ArrayLike, impostor: ArrayLike) -> None:
        self.genuine = np.sort(np.asarray(genuine, float), axis=None)
        self.impostor = np.sort(np.asarray(impostor, float), axis=None)
        if not self.genuine.size or not self.impostor.size:
            raise InvalidInputError("measuring takes faces both of listed people and of others")
        if np.isnan(self.genuine[-1]) or np.isnan(self.impostor[-1]):
            raise ValueError("a score is not a number")

    @classmethod
    def labeled(cls, scores: ArrayLike, is_genuine: ArrayLike) -> Scores:
        values, mask = np.asarray(scores), np.asarray(is_genuine, bool)
        return cls(values[mask], values[~mask])

    @cached_property
    def _accepted(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """How many impostor and genuine trials each threshold accepts, from the highest down."""
        thresholds = np.union1d(self.genuine, self.impostor)[::-1]
        thresholds = thresholds[thresholds > NEVER]
        false, true = (
            np.append(0, len(scores) - np.searchsorted(scores, thresholds))
            for scores in (self.impostor, self.genuine)
        )
        return false, true

    def roc(self) -> tuple[Shares, Shares]:
        """False-alarm rates from 0 to 1, and the share of genuine trials accepted at each."""
        false, true = self._accepted
        if false[-1] < len(self.impostor):
            false, true = np.append(false, len(self.impostor)), np.append(true, true[-1])
        return false / len(self.impostor), true / len(self.genuine)

    def det(self) -> tuple[Shares, Shares]:
        """False-alarm rates, and the miss rate at each."""
        false_alarms, hits = self.roc()
        return false_alarms, 1 - hits

    def precision_recall(self) -> tuple[Shares, Shares]:
        """Recall from 0 upward, and the precision at each."""
        false, true = self._accepted
        return true / len(self.genuine), np.append(1, true[1:] / (true + false)[1:])

    def partial_auc(self, limit: float = 0.2) -> float:
        """The area under the ROC curve up to a false-alarm rate, as a share of the most possible.

        Chance gives `limit / 2`. scikit-learn's `max_fpr` rescales that to one half.
        """
        false_alarms, hits = self.roc()
        inside = int(np.searchsorted(false_alarms, limit))
        across = slice(inside - 1, inside + 1)
        edge = np.interp(limit, false_alarms[across], hits[across])
        area = np.trapezoid(np.append(hits[:inside], edge), np.append(false_alarms[:inside], limit))
        return float(area / limit)

    def aupr(self) -> float:
        """The area under the precision-recall curve, by steps: average precision."""
        recall, precision = self.precision_recall()
        return float(np.diff(recall) @ precision[1:])

    def eer(self) -> float:
        """The equal error rate, interpolated between the two thresholds around it."""
        false_alarms, misses = self.det()
        return float(np.interp(0, false_alarms - misses, false_alarms))

    def ecr(self) -> float:
        """The rate at which correct recall equals correct rejection (Dargham et al.).

        Recall takes the right name, so a trial that got a wrong one has to score NEVER.
        """
        return 1 - self.eer()

    def threshold_at(self, false_alarm_rate: float) -> float:
        """The lowest score that at most this share of impostors exceed."""
        allowed = int(false_alarm_rate * len(self.impostor) + 1e-9)
        return float(self.impostor[-allowed - 1]) if allowed < len(self.impostor) else NEVER

    def misses_at(self, false_alarm_rate: float) -> float:
        """The miss rate of the best threshold that keeps within a false-alarm rate."""
        return float(np.mean(self.genuine <= self.threshold_at(false_alarm_rate)))


SUMMARY: dict[str, Callable[[Scores], float]] = {
    "pAUC(20%)": Scores.partial_auc,
    "AUPR": Scores.aupr,
    "EER": Scores.eer,
    "ECR": Scores.ecr,
}


def summarize(repeats: Sequence[Scores], names: Sequence[str] = tuple(SUMMARY)) -> list[Estimate]:
    """Each named measure's mean over the repeats, with its standard error."""
    return [mean_of(map(SUMMARY[name], repeats)) for name in names]


def summarize_people(scores: ArrayLike, is_genuine: ArrayLike, people: ArrayLike) -> list[Estimate]:
    """Every measure of pooled trials, with its standard error by a bootstrap over their people."""
    values, genuine = np.asarray(scores), np.asarray(is_genuine, bool)
    names, owner = np.unique(people, return_inverse=True)
    draws = np.random.default_rng(0).multinomial(
        len(names), [1 / len(names)] * len(names), RESAMPLES
    )
    picks = (np.repeat(np.arange(len(values)), times[owner]) for times in draws)
    resampled = [
        [measure(sample) for measure in SUMMARY.values()]
        for sample in (
            Scores.labeled(values[at], genuine[at])
            for at in picks
            if 0 < genuine[at].sum() < len(at)
        )
    ]
    whole = Scores.labeled(values, genuine)
    errors = np.std(resampled, axis=0, ddof=1).tolist()
    return [Estimate(m(whole), error) for m, error in zip(SUMMARY.values(), errors, strict=True)]
