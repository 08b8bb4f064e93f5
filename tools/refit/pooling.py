"""Fitting how a track's faces are pooled, on tracks that are made of one person's photos."""

from dataclasses import replace

import numpy as np

from stillwatch.arrays import Floats, unit
from stillwatch.recognizers.deep.evidence import Pooling
from stillwatch.recognizers.deep.population import USUAL_DEVIATE
from tools.refit.pairs import LEVELS, Pairs, Scorer, cosines, line_through
from tools.refit.samples import Samples

MIN_TRACK_PHOTOS = 7
POOLED_FACES = 3
PARTED_PER_MIXED = 4
"""Parting one person's faces costs a little evidence. Mixing two people's can give a wrong name."""


def fit_pooling(samples: Samples, scorer: Scorer, impostors: Pairs, genuine: Pairs) -> Pooling:
    units, strengths = unit(scorer.probes), np.linalg.norm(scorer.probes, axis=1)
    clarity = np.where(samples.is_adult, scorer.population.clarity(strengths), np.nan)
    photographed = np.bincount(samples.people[samples.is_clean]) >= MIN_TRACK_PHOTOS
    tracks = [np.flatnonzero(samples.people == each) for each in np.flatnonzero(photographed)]
    tracks = [rows for rows in tracks if samples.is_adult[rows[0]]]

    def agreement(low: float, high: float) -> float:
        """The cosine at which one person's faces are parted PARTED_PER_MIXED times as often as
        two like people's are pooled."""
        own, others = (
            cosines(units, units, pairs)[(low <= clarity[pairs[0]]) & (clarity[pairs[0]] <= high)]
            for pairs in (genuine, impostors)
        )
        levels = np.linspace(0, 0.6, 121)
        gaps = [(own < at).mean() - PARTED_PER_MIXED * (others >= at).mean() for at in levels]
        return float(levels[np.argmin(np.abs(gaps))])

    def mean_score(power: float) -> float:
        """Of the degraded copies of a person's other photos, pooled, against their first."""
        poor = [(rows[0], rows[2:][~samples.is_clean[rows[2:]]]) for rows in tracks]
        pools = unit(np.array([strengths[rows] ** power @ units[rows] for _, rows in poor]))
        return float((pools * unit(scorer.templates[[still for still, _ in poor]])).sum())

    power = max(np.arange(0, 8.5, 0.5).tolist(), key=mean_score)
    agreements = np.array([agreement(0, 0.1), agreement(0.9, 1)])
    pooling = Pooling(np.array(power), agreements, np.zeros(LEVELS, np.float32))
    return replace(pooling, rises=_rises(samples, scorer, tracks))


def _rises(samples: Samples, scorer: Scorer, tracks: list[np.ndarray]) -> Floats:
    """How far a pool's threshold lies above that of one face, for each unit of variety past 1."""
    strengths = np.linalg.norm(scorer.probes, axis=1)
    ordered = (rows[np.argsort(strengths[rows])] for rows in tracks)
    window = np.lib.stride_tricks.sliding_window_view
    members = np.concatenate([window(rows, POOLED_FACES) for rows in ordered])
    means, middle = unit(scorer.probes)[members].mean(axis=1), members[:, POOLED_FACES // 2]
    variety = 1 / (means**2).sum(axis=1)
    clean = np.intersect1d(np.concatenate(tracks), np.flatnonzero(samples.is_clean))
    like = samples.kinds[middle, None] == samples.kinds[clean]
    same = samples.people[middle, None] == samples.people[clean]
    unpooled = (samples.photos[members][..., None] != samples.photos[clean]).all(axis=1)
    pooled, alone = (
        scorer.matrix(each, samples.people[middle], clean)
        for each in (unit(means) * strengths[middle, None], scorer.probes[middle])
    )
    levels = scorer.levels(middle)

    def rise(rows: np.ndarray) -> float:
        wrong, right = like & ~same & rows[:, None], same & unpooled & rows[:, None]
        high, low = (
            line_through(each[wrong], each[right])(USUAL_DEVIATE) for each in (pooled, alone)
        )
        return max(float(high - low), 0) / float(variety[rows].mean() - 1)

    return np.array([rise(levels == level) for level in range(LEVELS)], np.float32)
