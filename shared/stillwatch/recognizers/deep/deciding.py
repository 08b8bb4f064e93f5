"""Deciding whether a track matches, while keeping the FPIR of the whole track within the rate set.

Every decision is another chance of a false alarm, so each gets only a share of the rate, and a
track's shares sum to at most 1 however long it is (alpha spending: Lan and DeMets, 1983).
"""

import math
from collections.abc import Callable, Sequence

from stillwatch.arrays import Arrays
from stillwatch.recognizers.decision import Conditions, Match, MatchDecision, Ranking, Verdict
from stillwatch.recognizers.deep.evidence import add_search, last_ranking
from stillwatch.recognizers.deep.impostors import ImpostorDistribution

FINAL_SHARE = 0.85
"""The share of the rate that is kept for the track's end, when it has the most evidence."""

EARLY_SHARE = 0.3
"""What a live track may take out of FINAL_SHARE for one early decision."""

MIN_FINAL_SHARE = 0.15
"""A brief or poor track gets less than FINAL_SHARE, down to this. One passer-by may leave several
such tracks, in reflections and through gaps in a crowd."""


def decide_track(
    evidence: Arrays,
    rankings: Sequence[Ranking],
    conditions: Conditions,
    impostors_of: Callable[[int], ImpostorDistribution],
) -> MatchDecision:
    """Decide by the probe with the lowest FPIR. `impostors_of` takes the number of a probe."""
    if not evidence.get("any_usable", False):
        return MatchDecision(Verdict.TOO_POOR, evidence=evidence)
    shares = _shares(evidence, len(rankings), conditions)
    if rankings:
        evidence = add_search(evidence, rankings[0], conditions)
    else:
        rankings = [last_ranking(evidence)]
    listed, rate = int(evidence["listed"]), conditions.false_alarm_rate
    results = [
        _best_matches(ranking, listed, shares[probe], rate, impostors_of(probe))
        for probe, ranking in enumerate(rankings)
        if ranking and evidence["usable"][probe]
    ]
    if not results:
        return MatchDecision(Verdict.UNKNOWN, evidence=evidence)
    best, threshold = min(results, key=lambda each: each[0][0].stranger_rate)
    matches = tuple(each for each in best if each.stranger_rate <= rate)
    verdict = Verdict.MATCH if matches else Verdict.UNKNOWN
    return MatchDecision(verdict, matches, best[0], threshold, evidence)


def sample_share(number: int) -> float:
    """The share of a track's nth sample, from 1. All of them sum to 1 - FINAL_SHARE."""
    return (1 - FINAL_SHARE) * (1 / math.sqrt(number) - 1 / math.sqrt(number + 1))


def _shares(evidence: Arrays, probes: int, conditions: Conditions) -> list[float]:
    """Each probe's share of the rate. An early or final share goes to the first, the pool."""
    decided_early = bool(evidence["decided_early"])
    earned = max(FINAL_SHARE * float(evidence["total_quality"]) ** 2, MIN_FINAL_SHARE)
    final = min(earned, FINAL_SHARE - EARLY_SHARE * decided_early)
    if not probes:
        return [final]
    shares = [sample_share(int(evidence["samples"])) / probes] * probes
    if conditions.photo:
        shares[0] = 1
    elif conditions.final:
        shares[0] += final
    elif conditions.early and not decided_early:
        shares[0] += EARLY_SHARE
    return shares


def _best_matches(
    ranking: Ranking, listed: int, share: float, rate: float, impostors: ImpostorDistribution
) -> tuple[list[Match], float]:
    """Return the best person and any who are too close to tell apart, and the threshold."""
    scores = [each.score for each in ranking]
    impostors = impostors.for_gallery(listed, scores)
    best = [
        Match(person_id, score, min(impostors.fpir(score) / share, 1))
        for person_id, score in ranking
        if score >= scores[0] - impostors.spread
    ]
    return best, impostors.threshold(share * rate)
