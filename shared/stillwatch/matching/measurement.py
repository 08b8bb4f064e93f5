"""Measuring a camera's own FPIR from its passers-by, without knowing who they are.

Scores here are surprisals: the negative natural logarithm of the nominal FPIR. Each track gives
two, for the nearest listed person and for the runner-up.

The best scores alone would mislead, since some belong to listed people, matched or missed. The
runner-up is an impostor whoever the passer-by is, so the runners-up say how many of the high best
scores can be impostors'. No score depends on the threshold, so raising it cannot feed back.
`python -m tools.accuracy.measurement DATA_FOLDER` measures the result.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stillwatch.matching.correction import MIN_IMPOSTORS, Correction, surprisal
from stillwatch.recognizers.decision import MatchDecision
from stillwatch.validation.identifiers import person_key

PerBin = NDArray[np.float64]
"""A value for each of EDGES."""

EDGES: PerBin = (np.arange(120) / 12) ** 2
"""The lower edges of the bins. They widen with the score, and reach a rate of 1e-42."""

GROUPS = 16
"""Listed people are hashed into this many groups. A track counts in its nearest person's group."""

MAX_GROUP_RATIO = 2
"""No group counts for more than this many times the third largest. So one look-alike, or one
listed person, changes nothing however often they pass."""

SAME_PERSON_GAP = 4
"""A runner-up this far above twice the third score is taken to be the best person under a second
id. If the nominal FPIR is right, fewer than one impostor in 3,000 stands out so far."""

MIN_TRACKS = 100

HALF_LIFE_DAYS = 7
"""Lists, light and crowds change, so older tracks count for less."""

HIGH_BIN, MIN_EXPECTED = 29, 20
"""A runner-up is high from this bin on, which is a nominal FPIR of 0.3%. The histograms are reset
once they predict MIN_EXPECTED recent high runners-up and hardly any have come."""

TAIL_TRACKS = 40
"""The tail is fitted to at least this many of the highest runners-up."""

MAX_WIDENING = 2
"""The most that the bound on impostors is multiplied by. The command above chose it, on infants."""

SLOPES = np.geomspace(1, 0.02, 80)
"""The slopes that the tail may have, steepest first. It is 1 if the nominal FPIR is right."""

MAX_DEVIANCE = 2
"""The steepest slope that fits within this much of the best is taken, since a slope that noise has
flattened would raise the threshold for nothing."""


class TopScores(NamedTuple):
    """One track's lowest nominal FPIRs, for the nearest person and for the runner-up."""

    best: float
    runner_up: float
    group: int


def top_scores(decide_without: Callable[[Sequence[str]], MatchDecision]) -> TopScores | None:
    """One sample's top scores. `decide_without` decides on it with the given people left out."""
    best = decide_without([]).best
    runner_up = best and decide_without([best.person_id]).best
    if best is None or runner_up is None:
        return None
    rate = runner_up.stranger_rate
    if surprisal(rate) > SAME_PERSON_GAP:
        third = decide_without([best.person_id, runner_up.person_id]).best
        next_rate = third.stranger_rate if third else 1
        if surprisal(rate) > 2 * surprisal(next_rate) + SAME_PERSON_GAP:
            rate = next_rate
    return TopScores(best.stranger_rate, rate, person_key(best.person_id) % GROUPS)


@dataclass
class Histograms:
    counts: NDArray[np.float64] = field(default_factory=lambda: np.zeros((2, GROUPS, len(EDGES))))
    """(2, GROUPS, bins): the counts of best scores and of runners-up."""
    recent: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))
    """The days, tracks and high runners-up since `age` last checked for a change."""

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        values = np.frombuffer(stored, "<f4").astype(np.float64)
        return cls(values[3:].reshape(2, GROUPS, -1), values[:3])

    def to_bytes(self) -> bytes:
        return np.append(self.recent, self.counts).astype("<f4").tobytes()

    def add(self, tracks: Iterable[TopScores]) -> None:
        for best, runner_up, group in tracks:
            scores = sorted(map(surprisal, (best, runner_up)), reverse=True)
            bins = np.searchsorted(EDGES, scores, "right") - 1
            self.counts[(0, 1), group, bins] += 1
            self.recent += (0, 1, bins[1] >= HIGH_BIN)

    def age(self, days: float) -> None:
        """Decay the counts, and reset them if the high impostor scores have stopped.

        Otherwise the threshold would stay raised for weeks after, say, infants left the list.
        """
        self.counts *= 0.5 ** (days / HALF_LIFE_DAYS)
        self.recent[0] += days
        elapsed, tracks, high = self.recent
        runners_up = self._capped_runners_up()
        expected = tracks * runners_up[HIGH_BIN] / max(runners_up[0], 1)
        # A whole day has to pass, since a camera may have high impostor scores only at night.
        if elapsed >= 1 and expected >= MIN_EXPECTED:
            self.recent[:] = 0
            if high < expected / 10:
                self.counts[:] = 0

    def correction(self) -> Correction:
        bests, runners_up = _at_or_above(self.counts.sum(axis=1))
        tracks, capped = float(bests[0]), self._capped_runners_up()
        if capped[0] < MIN_TRACKS:
            return Correction(tracks=tracks)
        share, slope = _impostor_share(capped, bests - runners_up)
        # That share is too high when only a few faces resemble the whole list. So it is limited:
        # two impostors at half a score are about as rare as one impostor at the whole score.
        expected = tracks * np.exp(-EDGES)
        limit = np.maximum(4 * np.interp(EDGES / 2, EDGES, capped), expected)
        bound = np.minimum(tracks * share, limit)
        # A look-alike of one listed person has an ordinary runner-up, so the bound misses it. Such
        # faces grow with the excess FPIR, so a bound of over twice the nominal count is widened.
        bound *= np.clip(np.sqrt(bound / (2 * expected)), 1, MAX_WIDENING)
        # Count the best scores as impostors', up to the highest that the bound can account for.
        impostors = bests + np.minimum.accumulate(np.minimum(bound - bests, 0)[::-1])[::-1]
        impostors[0] = tracks
        supported = (impostors >= MIN_IMPOSTORS) & (np.diff(impostors, prepend=np.inf) < -1e-6)
        nominal, measured = EDGES[supported], np.log(tracks / impostors[supported])
        far = surprisal(0)
        return Correction(
            (*nominal.tolist(), far),
            (*measured.tolist(), float(measured[-1] + slope * (far - nominal[-1]))),
            tracks,
        )

    def _capped_runners_up(self) -> PerBin:
        """How many runners-up are at or above each edge, with each group's count capped."""
        by_group = _at_or_above(self.counts[1])
        cap = MAX_GROUP_RATIO * np.sort(by_group, axis=0)[-3]
        return np.asarray(np.minimum(by_group, cap).sum(axis=0))


def _impostor_share(runners_up: PerBin, at_risk: PerBin) -> tuple[PerBin, float]:
    """The share of faces with an impostor at or above each edge, and the slope of its tail.

    Between a track's two scores lies no impostor, and at the lower end there is one. That is
    survival data, read downward and truncated at the best score, so the estimate is Nelson and
    Aalen's (Aalen, 1978). Among the few highest runners-up, an exponential hazard stands in for it.
    """
    events = -np.diff(runners_up)
    widths, middles = np.diff(EDGES), (EDGES[1:] + EDGES[:-1]) / 2
    exposure = np.maximum((at_risk[1:] + at_risk[:-1]) / 2, events / 4) * widths
    hazard = events / np.maximum(exposure, 1e-9)
    enough = max(TAIL_TRACKS, math.sqrt(runners_up[0]))
    start = min(int(np.flatnonzero(runners_up >= enough)[-1]), len(events) - 1)
    count = max(events[start:].sum(), 1e-9)
    shapes = np.exp(-np.outer(SLOPES, middles[start:] - middles[start]))
    levels = count / np.maximum(shapes @ exposure[start:], 1e-9)
    likelihoods = np.log(levels[:, None] * shapes) @ events[start:]
    chosen = int(np.argmax(2 * (likelihoods.max() - likelihoods) <= MAX_DEVIANCE))
    hazard[start:] = levels[chosen] * shapes[chosen]
    return -np.expm1(-_at_or_above(np.append(hazard * widths, 0))), float(SLOPES[chosen])


def _at_or_above(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.cumsum(counts[..., ::-1], axis=-1)[..., ::-1]
