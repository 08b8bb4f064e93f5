"""Fitting the cohort and the impostor scores to labelled faces."""

import json
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Arrays, Floats, unit
from stillwatch.recognizers.decision import RANKING_LENGTH
from stillwatch.recognizers.deep.calibration import peer_spread
from stillwatch.recognizers.deep.cohort import Clusters, as_models, counted_nearness
from stillwatch.recognizers.deep.impostors import Impostors
from stillwatch.recognizers.deep.population import DEVIATES, USUAL_DEVIATE, Population
from stillwatch.recognizers.deep.reference import BUILT_IN_FILE, Outcomes, arrays_of
from tools.refit.pairs import LEVELS, Pairs, Scorer, cosines, line_through, pairs_of
from tools.refit.pooling import fit_pooling
from tools.refit.samples import COHORT_ONLY, LFW, Samples

METRIC_POWER = 0.2
"""A direction counts by this power of the variance of adults' faces along it."""

CLASS_QUANTILES = (0.2, 0.45, 0.7, 0.9)
"""Of strength, between the classes that each get a tail."""

MIN_FOUND = 0.02
"""Faces are too poor to judge where a smaller share of them would be found."""

DISTINCT_ADULTS = 0.998

RELIEF_RATE = 0.02
"""The rate at which long lists are tried. A lower one flags too few faces to count."""


def fit(samples: Samples) -> Arrays:
    centering = _centering(samples)
    probes = centering.centered(samples.vectors)
    templates = samples.templates - centering.template_center
    strengths = np.linalg.norm(probes, axis=1)
    impostors, genuine = pairs_of(samples, same=False), pairs_of(samples, same=True)

    classes = np.digitize(strengths, np.quantile(strengths[impostors[0]], CLASS_QUANTILES))
    members = [classes == each for each in range(len(CLASS_QUANTILES) + 1)]
    population = replace(centering, strengths=np.array([strengths[own].mean() for own in members]))
    clarity = population.clarity(strengths)

    clusters = _clusters(samples, probes)
    located = clusters.held_out(probes, samples.people)
    enrolled = as_models(clusters.held_out(templates, samples.people))
    cohort = replace(clusters.cohort, gains=_gains(located, enrolled, clarity, impostors))
    scorer = Scorer(population, clusters, cohort, probes, templates, samples.people)
    wrong, right = scorer.of_pairs(impostors), scorer.of_pairs(genuine)
    lines = [line_through(wrong[own[impostors[0]]], right[own[genuine[0]]]) for own in members]
    population = replace(
        population,
        tails=np.array([line(DEVIATES) for line in lines]),
        peer_spreads=np.array([peer_spread(probes[own], samples.people[own]) for own in members]),
        people=np.array(len(np.unique(samples.people[impostors[0]]))),
    )
    deviates = np.array(
        [
            Impostors(population.tail(strength).tolist()).deviate(score)
            for strength, score in zip(strengths[genuine[0]], right.tolist(), strict=True)
        ]
    )
    least = _least_strength(strengths[genuine[0]], deviates > USUAL_DEVIATE)
    population = replace(population, least_strength=np.array(least))
    adults = samples.is_clean & samples.is_adult
    outcomes = Outcomes(
        np.quantile(deviates[samples.is_clean[genuine[0]]], np.linspace(0, 1, 101)),
        _reliefs(samples, replace(scorer, population=population)),
        np.quantile(enrolled[adults, -1], DISTINCT_ADULTS),
    )
    pooling = fit_pooling(samples, scorer, impostors, genuine)
    return arrays_of(population, pooling, outcomes, cohort)


def _centering(samples: Samples) -> Population:
    """From LFW, since the other sets are cropped so tightly that their poor faces differ.

    Stored models are relative to the templates' center, so a refit keeps that one.
    """
    kept = np.array(json.loads(BUILT_IN_FILE.read_text())["template_center"], np.float32)
    vectors = samples.vectors[samples.kinds == LFW]
    lengths = np.linalg.norm(vectors, axis=1)
    ends = np.quantile(lengths, [0.01, 0.9])
    slope, intercept = np.polyfit(lengths, vectors, 1)
    centers = intercept + ends[:, None] * slope
    return Population(kept, ends, centers, *[np.zeros(0, np.float32)] * 5)


def _clusters(samples: Samples, probes: Floats) -> Clusters:
    """Of up to three photos of each person, or of one where the data set has many people."""
    clean = np.flatnonzero(samples.is_clean)
    nth = np.arange(len(clean)) - np.searchsorted(samples.people[clean], samples.people[clean])
    adults = clean[(nth == 0) & samples.is_adult[clean]]
    variances, axes = np.linalg.eigh(np.cov(unit(probes[adults]).T))
    metric = (axes * (variances / variances.mean()) ** METRIC_POWER) @ axes.T
    rows = clean[nth < np.where(samples.kinds[clean] == LFW, 1, 3)]
    return Clusters(probes[rows], samples.people[rows], metric.astype(np.float32))


def _gains(located: Floats, enrolled: Floats, clarity: Floats, impostors: Pairs) -> Floats:
    """Regress the high end of impostors' cosines on nearness (expectiles: Newey, Powell, 1987)."""
    scores, (at, to) = cosines(located[:, :-1], enrolled[:, :-1], impostors), impostors
    causes = counted_nearness(located, clarity)[at], enrolled[to, -1], 1
    shares = 1 - clarity[at], clarity[at]
    terms = np.array([cause * share for cause in causes for share in shares], np.float64)
    weights = np.ones(len(scores))
    for _ in range(12):
        factors = np.linalg.solve(terms * weights @ terms.T, terms * weights @ scores)
        weights = np.where(scores > factors @ terms, 0.995, 0.005)
    return np.asarray(factors[:4].reshape(2, 2), np.float32)


def _reliefs(samples: Samples, scorer: Scorer) -> Floats:
    """How many times under the rate strangers are flagged, when their group is listed with LFW."""
    stills = np.unique(samples.people, return_index=True)[1]
    strengths, levels, rates = np.linalg.norm(scorer.probes, axis=1), [], []
    for kind in np.setdiff1d(samples.kinds[samples.is_adult], (*COHORT_ONLY, LFW)):
        rows = np.flatnonzero(samples.kinds == kind)
        listed = stills[np.isin(samples.kinds[stills], (kind, LFW))]
        scores = scorer.matrix(scorer.probes[rows], samples.people[rows], listed)
        scores[samples.people[rows, None] == samples.people[listed]] = -np.inf
        levels += scorer.levels(rows).tolist()
        for row, ranked in zip(rows, np.sort(scores)[:, ::-1][:, :RANKING_LENGTH], strict=True):
            impostors = Impostors(scorer.population.tail(strengths[row]).tolist())
            rates.append(impostors.against(len(listed), ranked.tolist()).rate(float(ranked[0])))
    of_level = (np.array(rates)[np.array(levels) == level] for level in range(LEVELS))
    reliefs = [max(np.quantile(each, RELIEF_RATE) / RELIEF_RATE, 1) for each in of_level]
    # A clearer face never gets more than a poorer one.
    return np.minimum.accumulate(np.array(reliefs, np.float32))


def _least_strength(strengths: Floats, found: NDArray[np.bool_]) -> float:
    order, window = np.argsort(strengths), 500
    shares = np.convolve(found[order], np.ones(window) / window, "valid")
    return float(strengths[order][np.argmax(shares >= MIN_FOUND) + window // 2])
