"""Judging the pieces of one walk as one track, and asking what else a track could have come to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions, Decision, Ranking
from stillwatch.vision.tracks.tracking import Track

MIN_SIMILARITY, SIMILARITY_PER_SECOND = 0.15, 0.08
"""The cosine that two pieces' mean faces need, and how much more for each second between them.

`python -m tools.accuracy.walks DATA_FOLDER` counts the joins that they make, right and wrong.
"""

MAX_SHORTFALL = 100
"""A piece that is farther than this from a match has no name to hand on."""

MAX_OWN_SHORTFALL = 10
"""A face has to come this near to a match by itself to be joined to a piece that is nearer. On a
short list, it says little that both have the same nearest person."""


class Outlook(NamedTuple):
    """What a track would come to if it ended now."""

    nearest: str
    shortfall: float
    """Its stranger rate over the rate allowed. At 1 or less it would match."""


class Piece(NamedTuple):
    """A track, as far as it has been judged."""

    track: Track
    evidence: Arrays
    outlook: Outlook | None
    """None while it is too poor to judge. Poor faces resemble each other, and are never joined."""


def outlook_of(
    recognizer: Recognizer[Any],
    decision: Decision,
    conditions: Conditions,
    corrected: Callable[[float], float] = float,
) -> Outlook | None:
    """Asking spends none of the track's false-alarm rate, since no alert follows from it."""
    if recognizer.sampling.waits_for_end and not conditions.final:
        decision = recognizer.decide(decision.evidence, [], replace(conditions, final=True))
    best, allowed = decision.best, corrected(conditions.false_alarm_rate)
    return Outlook(best.person_id, corrected(best.stranger_rate) / allowed) if best else None


def join(piece: Piece, earlier: Sequence[Piece]) -> tuple[Track, Arrays] | None:
    """The lost track that this one continues, and their evidence together, less the newest face.

    That face is then judged again, so that it is pooled with both. Only a recognizer that keeps a
    track's vectors as `faces` has its tracks joined.
    """
    same = [each for each in earlier if _is_same_person(each, piece)]
    # A face that is like two pieces may be either person's.
    if len(same) != 1:
        return None
    (first,), own = same, piece.evidence
    # Single numbers say how much a track has shown and spent, so the larger one stands.
    evidence = {
        name: np.asarray(np.maximum(each, own[name])) if each.ndim == 0 and name in own else each
        for name, each in first.evidence.items()
    }
    return first.track, evidence | {"faces": np.vstack([evidence["faces"], own["faces"][:-1]])}


def _is_same_person(first: Piece, second: Piece) -> bool:
    if not (first.outlook and second.outlook and "faces" in first.evidence):
        return False
    # A piece hands on its likeness to a listed person only to a face that shows it by itself too.
    (nearest, shortfall), own = first.outlook, second.outlook
    agrees = own.nearest == nearest and own.shortfall <= max(shortfall, MAX_OWN_SHORTFALL)
    if shortfall <= MAX_SHORTFALL and not agrees:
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
) -> Decision:
    """Decide as if these people were not listed."""
    kept = [[each for each in ranking if each.person_id not in left_out] for ranking in rankings]
    others = replace(conditions, listed=max(conditions.listed - len(left_out), 0))
    return recognizer.decide(reduce(recognizer.forget, left_out, evidence), kept, others)


def _similarity(first: Floats, second: Floats) -> float:
    one, other = first.mean(axis=0), second.mean(axis=0)
    return float(one @ other / max(float(np.linalg.norm(one) * np.linalg.norm(other)), 1e-12))
