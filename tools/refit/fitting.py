"""Fitting the cohort and the impostor scores to labeled faces."""

import json
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Arrays, Floats, unit
from stillwatch.recognizers.base import RANKING_LENGTH
from stillwatch.recognizers.deep.calibration import cosine_spread
from stillwatch.recognizers.deep.cohort import CohortBuilder, Projection
from stillwatch.recognizers.deep.impostors import ImpostorDistribution
from stillwatch.recognizers.deep.population import TYPICAL_Z_SCORE, Z_SCORES, Population
from stillwatch.recognizers.deep.reference import BUILT_IN_FILE, LabeledStatistics, arrays_of
from tools.refit.embeddings import COHORT_ONLY, LFW, Embeddings
from tools.refit.pairs import LEVELS, Pairs, Scorer, fit_tail, pair_products, pairs_of
from tools.refit.pooling import fit_pooling

METRIC_POWER = 0.2
"""The metric weights each direction by this power of the variance of adults' faces along it."""

BIN_QUANTILES = (0.2, 0.45, 0.7, 0.9)
"""The quantiles of the norm that divide faces into bins, each of which gets its own tail."""

MIN_FOUND = 0.02
"""`min_norm` is the norm at which this share of genuine pairs reaches a typical threshold."""

DISTINCT_ADULTS = 0.998
"""The quantile of adults' cohort offsets above which a model is called indistinct."""

DISCOUNT_FPIR = 0.02
"""The FPIR at which discounts are fitted. A lower one gives too few false alarms to count."""


def fit(faces: Embeddings) -> Arrays:
    centering = _centering(faces)
    probes = centering.centered(faces.vectors)
    templates = faces.templates - centering.template_center
    norms = np.linalg.norm(probes, axis=1)
    impostors, genuine = pairs_of(faces, same=False), pairs_of(faces, same=True)

    bins = np.digitize(norms, np.quantile(norms[impostors[0]], BIN_QUANTILES))
    members = [bins == each for each in range(len(BIN_QUANTILES) + 1)]
    population = replace(centering, norms=np.array([norms[own].mean() for own in members]))
    scaled_norms = population.scaled(norms)

    builder = _cohort_builder(faces, probes)
    projected = builder.held_out(probes, faces.people)
    enrolled = builder.held_out(templates, faces.people).as_models()
    weights = _cohort_weights(projected, enrolled, scaled_norms, impostors)
    cohort = replace(builder.cohort, weights=weights)
    scorer = Scorer(population, builder, cohort, probes, templates, faces.people)
    nonmated, mated = scorer.of_pairs(impostors), scorer.of_pairs(genuine)
    lines = [fit_tail(nonmated[own[impostors[0]]], mated[own[genuine[0]]]) for own in members]
    population = replace(
        population,
        tails=np.array([line(Z_SCORES) for line in lines]),
        cosine_spreads=np.array([cosine_spread(probes[own], faces.people[own]) for own in members]),
        people=np.array(len(np.unique(faces.people[impostors[0]]))),
    )
    z_scores = np.array(
        [
            ImpostorDistribution(population.tail(norm).tolist()).z_score(score)
            for norm, score in zip(norms[genuine[0]], mated.tolist(), strict=True)
        ]
    )
    min_norm = _min_norm(norms[genuine[0]], z_scores > TYPICAL_Z_SCORE)
    population = replace(population, min_norm=np.array(min_norm))
    adults = faces.is_clean & faces.is_adult
    labeled = LabeledStatistics(
        np.quantile(z_scores[faces.is_clean[genuine[0]]], np.linspace(0, 1, 101)),
        _max_discounts(faces, replace(scorer, population=population)),
        np.quantile(enrolled[adults, -1], DISTINCT_ADULTS),
    )
    pooling = fit_pooling(faces, scorer, impostors, genuine)
    return arrays_of(population, pooling, labeled, cohort)


def _centering(faces: Embeddings) -> Population:
    """Fit the centers on LFW. The other sets are cropped so tightly that their poor faces differ.

    Stored models are relative to the templates' center, so a refit keeps that one.
    """
    kept = np.array(json.loads(BUILT_IN_FILE.read_text())["template_center"], np.float32)
    vectors = faces.vectors[faces.groups == LFW]
    lengths = np.linalg.norm(vectors, axis=1)
    ends = np.quantile(lengths, [0.01, 0.9])
    slope, intercept = np.polyfit(lengths, vectors, 1)
    centers = intercept + ends[:, None] * slope
    return Population(kept, ends, centers, *[np.zeros(0, np.float32)] * 5)


def _cohort_builder(faces: Embeddings, probes: Floats) -> CohortBuilder:
    """Cluster up to three photos of each person, but only one from LFW, which has many people."""
    clean = np.flatnonzero(faces.is_clean)
    nth = np.arange(len(clean)) - np.searchsorted(faces.people[clean], faces.people[clean])
    adults = clean[(nth == 0) & faces.is_adult[clean]]
    variances, axes = np.linalg.eigh(np.cov(unit(probes[adults]).T))
    metric = (axes * (variances / variances.mean()) ** METRIC_POWER) @ axes.T
    rows = clean[nth < np.where(faces.groups[clean] == LFW, 1, 3)]
    return CohortBuilder(probes[rows], faces.people[rows], metric.astype(np.float32))


def _cohort_weights(
    projected: Projection, enrolled: Floats, scaled_norms: Floats, impostors: Pairs
) -> Floats:
    """Regress high impostor cosines on the offsets (expectiles: Newey and Powell, 1987)."""
    scores, (at, to) = pair_products(projected.directions, enrolled[:, :-1], impostors), impostors
    predictors = projected.offsets(scaled_norms)[at], enrolled[to, -1], 1
    shares = 1 - scaled_norms[at], scaled_norms[at]
    terms = np.array([each * share for each in predictors for share in shares], np.float64)
    weights = np.ones(len(scores))
    for _ in range(12):
        factors = np.linalg.solve(terms * weights @ terms.T, terms * weights @ scores)
        weights = np.where(scores > factors @ terms, 0.995, 0.005)
    return np.asarray(factors[:4].reshape(2, 2), np.float32)


def _max_discounts(faces: Embeddings, scorer: Scorer) -> Floats:
    """How many times lower the FPIR is than stated, for a group that is listed beside LFW."""
    stills = np.unique(faces.people, return_index=True)[1]
    norms, levels, rates = np.linalg.norm(scorer.probes, axis=1), [], []
    for group in np.setdiff1d(faces.groups[faces.is_adult], (*COHORT_ONLY, LFW)):
        rows = np.flatnonzero(faces.groups == group)
        listed = stills[np.isin(faces.groups[stills], (group, LFW))]
        scores = scorer.matrix(scorer.probes[rows], faces.people[rows], listed)
        scores[faces.people[rows, None] == faces.people[listed]] = -np.inf
        levels += scorer.levels(rows).tolist()
        for row, ranked in zip(rows, np.sort(scores)[:, ::-1][:, :RANKING_LENGTH], strict=True):
            impostors = ImpostorDistribution(scorer.population.tail(norms[row]).tolist())
            rates.append(impostors.for_gallery(len(listed), ranked.tolist()).fpir(float(ranked[0])))
    of_level = (np.array(rates)[np.array(levels) == level] for level in range(LEVELS))
    max_discounts = [max(np.quantile(each, DISCOUNT_FPIR) / DISCOUNT_FPIR, 1) for each in of_level]
    # A clearer face never gets a larger discount than a poorer one.
    return np.minimum.accumulate(np.array(max_discounts, np.float32))


def _min_norm(norms: Floats, found: NDArray[np.bool_]) -> float:
    order, window = np.argsort(norms), 500
    shares = np.convolve(found[order], np.ones(window) / window, "valid")
    return float(norms[order][np.argmax(shares >= MIN_FOUND) + window // 2])
