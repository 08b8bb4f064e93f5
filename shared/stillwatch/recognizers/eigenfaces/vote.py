"""The paper's rule for a track: each face votes for its nearest person."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean
from typing import Self

import numpy as np

from stillwatch.arrays import Arrays
from stillwatch.recognizers.decision import Candidate, Ranking

MAX_VOTES = 42
"""The length of the paper's tracks. Older votes are dropped."""


@dataclass(frozen=True)
class Ballot:
    """A track's evidence."""

    votes: Sequence[Candidate] = ()
    faces: int = 0
    """How many were good enough to vote, whether or not anyone was listed."""
    listed: int = 0
    """How many people the last search covered. A track's end brings no search of its own."""
    winner_ranked: bool = False
    """The last search ranked the winner. Otherwise they may have been erased, and cannot match."""

    def after(self, rankings: Sequence[Ranking], usable: Iterable[bool], listed: int) -> Self:
        """Add the votes of new faces, each of which has a ranking."""
        if not rankings:
            return self
        cast = list(compress(rankings, usable))
        votes = [*self.votes, *(ranking[0] for ranking in cast if ranking)][-MAX_VOTES:]
        ranked = {candidate.person_id for ranking in rankings for candidate in ranking}
        if len(rankings[0]) >= listed:
            # The whole list was ranked, so anyone else has been erased.
            votes = [vote for vote in votes if vote.person_id in ranked]
        winner_ranked = bool(votes) and winner(votes).person_id in ranked
        return type(self)(votes, self.faces + len(cast), listed, winner_ranked)

    def without(self, person_id: str) -> Self:
        """Drop this person's votes. The new winner cannot match until a search has ranked them."""
        votes = [vote for vote in self.votes if vote.person_id != person_id]
        return replace(self, votes=votes, winner_ranked=False)

    def to_arrays(self) -> Arrays:
        return {
            "people": np.array([vote.person_id for vote in self.votes], str),
            "scores": np.array([vote.score for vote in self.votes], np.float32),
            "counts": np.array([self.faces, self.listed, self.winner_ranked]),
        }

    @classmethod
    def from_arrays(cls, evidence: Arrays) -> Self:
        if "counts" not in evidence:
            return cls()
        votes = map(
            Candidate, evidence["people"].tolist(), evidence["scores"].tolist(), strict=True
        )
        faces, listed, winner_ranked = evidence["counts"].tolist()
        return cls(list(votes), faces, listed, bool(winner_ranked))


def winner(votes: Iterable[Candidate]) -> Candidate:
    """The most frequent person, with the mean score of their votes. A tie goes to the nearer."""
    scores = defaultdict(list)
    for person_id, score in votes:
        scores[person_id].append(score)
    person_id = max(sorted(scores), key=lambda each: (len(scores[each]), fmean(scores[each])))
    return Candidate(person_id, fmean(scores[person_id]))


def close_to(leader: Candidate, rankings: Sequence[Ranking], ratio: float) -> list[Candidate]:
    """The people whom the latest face puts within `ratio` times the leader's distance.

    A look-alike who is second every time gets no vote, yet a reviewer has to hear of them.
    """
    latest = dict(rankings[-1]) if rankings else {}
    own = latest.pop(leader.person_id, None)
    if own is None:
        return []
    return [
        Candidate(person_id, leader.score - max(own - score, 0))
        for person_id, score in latest.items()
        if 1 - score <= ratio * (1 - own)
    ]
