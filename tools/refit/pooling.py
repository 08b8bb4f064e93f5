"""Fitting how a track's faces are pooled, on tracks that are made of one person's photos."""

from dataclasses import replace

import numpy as np

from stillwatch.arrays import Floats, unit
from stillwatch.recognizers.deep.pooling import Pooling
from stillwatch.recognizers.deep.population import TYPICAL_Z_SCORE
from tools.refit.embeddings import Embeddings
from tools.refit.pairs import LEVELS, Pairs, Scorer, fit_tail, pair_products

MIN_TRACK_PHOTOS = 7
POOLED_FACES = 3
SPLITS_PER_MERGE = 4
"""Splitting one person's faces loses a little evidence, but merging two can give a wrong name."""


def fit_pooling(faces: Embeddings, scorer: Scorer, impostors: Pairs, genuine: Pairs) -> Pooling:
    units, norms = unit(scorer.probes), np.linalg.norm(scorer.probes, axis=1)
    scaled_norms = np.where(faces.is_adult, scorer.population.scaled(norms), np.nan)
    photographed = np.bincount(faces.people[faces.is_clean]) >= MIN_TRACK_PHOTOS
    tracks = [np.flatnonzero(faces.people == each) for each in np.flatnonzero(photographed)]
    tracks = [rows for rows in tracks if faces.is_adult[rows[0]]]

    def min_cosine(low: float, high: float) -> float:
        """The cosine at which wrong splits are SPLITS_PER_MERGE times as common as wrong merges."""
        own, others = (
            pair_products(units, units, pairs)[
                (low <= scaled_norms[pairs[0]]) & (scaled_norms[pairs[0]] <= high)
            ]
            for pairs in (genuine, impostors)
        )
        levels = np.linspace(0, 0.6, 121)
        gaps = [(own < at).mean() - SPLITS_PER_MERGE * (others >= at).mean() for at in levels]
        return float(levels[np.argmin(np.abs(gaps))])

    def mean_score(power: float) -> float:
        """Score each person's first photo against a pool of degraded copies of their others."""
        poor = [(rows[0], rows[2:][~faces.is_clean[rows[2:]]]) for rows in tracks]
        pools = unit(np.array([norms[rows] ** power @ units[rows] for _, rows in poor]))
        return float((pools * unit(scorer.templates[[still for still, _ in poor]])).sum())

    power = max(np.arange(0, 8.5, 0.5).tolist(), key=mean_score)
    min_cosines = np.array([min_cosine(0, 0.1), min_cosine(0.9, 1)])
    pooling = Pooling(np.array(power), min_cosines, np.zeros(LEVELS, np.float32))
    return replace(pooling, margins=_margins(faces, scorer, tracks))


def _margins(faces: Embeddings, scorer: Scorer, tracks: list[np.ndarray]) -> Floats:
    """How far a pool's threshold lies above one face's, for each effective face past the first."""
    norms = np.linalg.norm(scorer.probes, axis=1)
    ordered = (rows[np.argsort(norms[rows])] for rows in tracks)
    window = np.lib.stride_tricks.sliding_window_view
    members = np.concatenate([window(rows, POOLED_FACES) for rows in ordered])
    means, middle = unit(scorer.probes)[members].mean(axis=1), members[:, POOLED_FACES // 2]
    effective_faces = 1 / (means**2).sum(axis=1)
    clean = np.intersect1d(np.concatenate(tracks), np.flatnonzero(faces.is_clean))
    like = faces.groups[middle, None] == faces.groups[clean]
    same = faces.people[middle, None] == faces.people[clean]
    unpooled = (faces.photos[members][..., None] != faces.photos[clean]).all(axis=1)
    pooled, alone = (
        scorer.matrix(each, faces.people[middle], clean)
        for each in (unit(means) * norms[middle, None], scorer.probes[middle])
    )
    levels = scorer.levels(middle)

    def margin(rows: np.ndarray) -> float:
        impostor, mated = like & ~same & rows[:, None], same & unpooled & rows[:, None]
        high, low = (
            fit_tail(each[impostor], each[mated])(TYPICAL_Z_SCORE) for each in (pooled, alone)
        )
        return max(float(high - low), 0) / float(effective_faces[rows].mean() - 1)

    return np.array([margin(levels == level) for level in range(LEVELS)], np.float32)
