"""Merging the tracklets of one walk, and asking what a track's result would be if it ended now."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions, MatchDecision, Ranking
from stillwatch.vision.tracks.tracking import Track

MIN_SIMILARITY, SIMILARITY_PER_SECOND = 0.15, 0.08
"""The cosine that two tracklets' mean embeddings need, and how much more per second between them.

`python -m tools.accuracy.walks DATA_FOLDER` counts the joins that they make, right and wrong.
"""

MAX_RATE_RATIO = 100
"""A tracklet with a higher `rate_ratio` is too far from a match to pass a name on to another."""

MAX_OWN_RATE_RATIO = 10
"""A new tracklet needs this `rate_ratio` by itself to join one that is nearer to a match. Having
the same nearest person is not enough, since on a short list that happens by chance."""


class ProvisionalResult(NamedTuple):
    """The nearest person, and how near to a match, if the track ended now."""

    nearest: str
    rate_ratio: float
    """The track's FPIR divided by the FPIR allowed. At 1 or less it would match."""


class Tracklet(NamedTuple):
    """A track, which may be only part of a walk, with what is known of it so far."""

    track: Track
    evidence: Arrays
    provisional: ProvisionalResult | None
    """None while it is too poor to decide on. Poor faces resemble each other, so are never merged.
    """


def provisional_result(
    recognizer: Recognizer[Any],
    decision: MatchDecision,
    conditions: Conditions,
    corrected: Callable[[float], float] = float,
) -> ProvisionalResult | None:
    """This spends none of the track's false-alarm rate, since no alert follows from it."""
    if recognizer.sampling.waits_for_end and not conditions.final:
        decision = recognizer.decide(decision.evidence, [], replace(conditions, final=True))
    best, allowed = decision.best, corrected(conditions.false_alarm_rate)
    return (
        ProvisionalResult(best.person_id, corrected(best.stranger_rate) / allowed) if best else None
    )


def join(tracklet: Tracklet, earlier: Sequence[Tracklet]) -> tuple[Track, Arrays] | None:
    """Find the lost track that this one continues, and merge their evidence.

    The newest face is left out, for the caller to send again so that it is pooled with both. Tracks
    are merged only if the recognizer keeps their embeddings in the evidence, as `faces`.
    """
    same = [each for each in earlier if _is_same_person(each, tracklet)]
    # A face that resembles two tracklets may be either person's.
    if len(same) != 1:
        return None
    (first,), own = same, tracklet.evidence
    # Scalars count how much a track has shown and spent, so the larger of the two is kept.
    evidence = {
        name: np.asarray(np.maximum(each, own[name])) if each.ndim == 0 and name in own else each
        for name, each in first.evidence.items()
    }
    return first.track, evidence | {"faces": np.vstack([evidence["faces"], own["faces"][:-1]])}


def _is_same_person(first: Tracklet, second: Tracklet) -> bool:
    if not (first.provisional and second.provisional and "faces" in first.evidence):
        return False
    # If the first is near a match, the second must point to the same person by itself.
    (nearest, rate_ratio), own = first.provisional, second.provisional
    agrees = own.nearest == nearest and own.rate_ratio <= max(rate_ratio, MAX_OWN_RATE_RATIO)
    if rate_ratio <= MAX_RATE_RATIO and not agrees:
        return False
    gap = second.track.first_seen - first.track.last_seen
    similarity = _similarity(first.evidence["faces"], second.evidence["faces"])
    return similarity >= MIN_SIMILARITY + SIMILARITY_PER_SECOND * gap


def decide_without(
    recognizer: Recognizer[Any],
    evidence: Arrays,
    rankings: Sequence[Ranking],
    conditions: Conditions,
    left_out: Collection[str],
) -> MatchDecision:
    """Decide as if these people were not listed."""
    kept = [[each for each in ranking if each.person_id not in left_out] for ranking in rankings]
    others = replace(conditions, listed=max(conditions.listed - len(left_out), 0))
    return recognizer.decide(reduce(recognizer.forget, left_out, evidence), kept, others)


def _similarity(first: Floats, second: Floats) -> float:
    one, other = first.mean(axis=0), second.mean(axis=0)
    return float(one @ other / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-12))
