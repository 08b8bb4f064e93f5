"""The track rule that averages each person's scores over the latest faces."""

from collections.abc import Sequence

import numpy as np

from stillwatch.arrays import Arrays
from stillwatch.recognizers.base import RANKING_LENGTH, Options
from stillwatch.recognizers.decision import Conditions, Match, MatchDecision, Ranking, Verdict
from stillwatch.recognizers.tail import Tail, TailRecognizer
from stillwatch.validation.identifiers import person_key
from stillwatch.vision.face import Face
from stillwatch.vision.quality import is_blurred, quality

REMEMBERED_FACES = 8
NOBODY = -1


class AveragingRecognizer[OptionsT: Options](TailRecognizer[OptionsT]):
    """A recognizer that scores each face alone.

    The evidence has a row for each remembered face: its quality (`weights`), and the keys
    (`people`) and `scores` of its ranking.
    """

    def observe(
        self, evidence: Arrays, faces: Sequence[Face], features: Arrays, conditions: Conditions
    ) -> tuple[Arrays, Arrays]:
        # In a track, sharper faces outweigh a blurred one. A photo has no others, so it is refused.
        weights = np.array(
            [0 if conditions.photo and is_blurred(face) else quality(face) for face in faces],
            np.float32,
        )
        return {**evidence, "new_weights": weights}, features

    def decide(
        self, evidence: Arrays, rankings: Sequence[Ranking], conditions: Conditions
    ) -> MatchDecision:
        tail = self.tail
        threshold = tail.threshold(conditions)
        evidence = _remember(evidence, rankings)
        if not len(evidence["weights"]):
            return MatchDecision(Verdict.TOO_POOR, threshold=threshold, evidence=evidence)
        # Only people ranked just now can match: anyone else may have been erased since.
        ranked = {candidate.person_id for ranking in rankings for candidate in ranking}
        means = {person_id: _mean_score(evidence, person_id, tail) for person_id in ranked}
        found = [
            Match(person_id, score, tail.stranger_rate(score, conditions))
            for person_id, score in sorted(means.items(), key=lambda item: (-item[1], item[0]))
        ]
        if not found or found[0].score < threshold:
            return MatchDecision(
                Verdict.UNKNOWN, (), found[0] if found else None, threshold, evidence
            )
        close = max(threshold, found[0].score - tail.spread)
        matches = tuple(match for match in found if match.score >= close)
        return MatchDecision(Verdict.MATCH, matches, found[0], threshold, evidence)


def _remember(evidence: Arrays, rankings: Sequence[Ranking]) -> Arrays:
    people = np.full((len(rankings), RANKING_LENGTH), NOBODY, np.int64)
    scores = np.full(people.shape, np.inf, np.float32)
    for row, ranking in enumerate(rankings):
        people[row, : len(ranking)] = [person_key(each.person_id) for each in ranking]
        scores[row, : len(ranking)] = [each.score for each in ranking]
    weights = evidence.get("new_weights", np.ones(len(rankings), np.float32))
    usable = weights > 0
    return {
        name: np.concatenate([evidence.get(name, new[:0]), new[usable]])[-REMEMBERED_FACES:]
        for name, new in {"weights": weights, "people": people, "scores": scores}.items()
    }


def _mean_score(evidence: Arrays, person_id: str, tail: Tail) -> float:
    """The weighted mean. A face that did not rank the person gives at most an impostor's score."""
    scores, is_ranked = evidence["scores"], evidence["people"] == person_key(person_id)
    unranked = np.minimum(scores.min(axis=1), tail.center)
    own = np.where(is_ranked.any(axis=1), np.where(is_ranked, scores, 0).sum(axis=1), unranked)
    return float(np.average(own, weights=evidence["weights"]))
