"""What a recognizer is told when it decides, and what it answers."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from stillwatch.arrays import Arrays

DEFAULT_FALSE_ALARM_RATE = 0.003
"""The operating point of NIST's 1:N face recognition tests."""


class Candidate(NamedTuple):
    person_id: str
    score: float


Ranking = list[Candidate]
"""The best few people for one probe, best first."""


class Verdict(Enum):
    TOO_POOR = auto()
    UNKNOWN = auto()
    MATCH = auto()


@dataclass(frozen=True)
class Conditions:
    """The circumstances of one search."""

    listed: int = 0
    """How many people were searched. Not yet known when `observe` runs."""
    false_alarm_rate: float = DEFAULT_FALSE_ALARM_RATE
    """The highest FPIR allowed: per photographed face, or per whole track."""
    camera: str = ""
    photo: bool = False
    """A lone face, as opposed to a track, which gets several chances to match."""
    final: bool = False
    """No more faces will come."""
    early: bool = False
    """The track is still live, but has shown enough for an early decision."""


@dataclass(frozen=True)
class Match:
    person_id: str
    score: float
    stranger_rate: float
    """The FPIR of this score: how often an impostor scores as high against a list this long."""
    lowest_measured_rate: float = 0
    """Set by fusion: `stranger_rate` is never quoted below this."""


@dataclass(frozen=True)
class MatchDecision:
    verdict: Verdict
    matches: tuple[Match, ...] = ()
    """With MATCH: the best person, then anyone too close to tell apart from them."""
    best: Match | None = None
    """The nearest person, matched or not; None with TOO_POOR or an empty list.

    It matches if its `stranger_rate` is within the false-alarm rate. Reports sweep that rate.
    """
    threshold: float = 0
    """The score that a match needed."""
    evidence: Arrays = field(default_factory=dict)
    """What to pass in with the track's next faces."""
