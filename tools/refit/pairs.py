"""Pairs of faces, their scores, and the tail that the scores make.

Impostor pairs are always of one kind, since a list and its strangers may well be, and the rate has
to hold there. Each kind counts the same.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.special import ndtr

from stillwatch.arrays import Floats
from stillwatch.recognizers.deep.cohort import Clusters, Cohort, as_models, normalized_scores
from stillwatch.recognizers.deep.population import USUAL_DEVIATE, Population
from tools.refit.samples import COHORT_ONLY, MASKED, Samples

Rows = NDArray[np.intp]
Pairs = tuple[Rows, Rows]
"""The rows of the probes, and of the templates that they are scored against."""

PAIRS_PER_KIND = 100_000
LEVELS = 5
"""Of clarity, for the constants that depend on it."""

FITTED_DEVIATES = np.linspace(1, 3.1, 20)
"""Beyond these, a few pairs of look-alikes, or of one person under two names, decide a quantile."""

SPARED_MATCHES = 0.01
"""A tail is raised until that costs this share of its true matches. It moves only for clear faces,
whose true matches have score to spare, and whose look-alikes show most plainly."""


@dataclass(frozen=True)
class Scorer:
    """Scores the samples as the product would if their own people were not in the cohort."""

    population: Population
    clusters: Clusters
    cohort: Cohort
    probes: Floats
    templates: Floats
    people: Rows

    @cached_property
    def models(self) -> Floats:
        return as_models(self.clusters.held_out(self.templates, self.people))

    def of_pairs(self, pairs: Pairs) -> Floats:
        asked = self._asked(self.probes, self.people)
        return np.asarray(cosines(asked[:, :-1], self.models, pairs) + asked[pairs[0], -1])

    def matrix(self, vectors: Floats, people: Rows, enrolled: Rows) -> Floats:
        return normalized_scores(self._asked(vectors, people), self.models[enrolled])

    def levels(self, rows: Rows) -> Floats:
        strengths = np.linalg.norm(self.probes[rows], axis=1)
        return np.round(self.population.clarity(strengths) * (LEVELS - 1))

    def _asked(self, vectors: Floats, people: Rows) -> Floats:
        clarity = self.population.clarity(np.linalg.norm(vectors, axis=1))
        return self.cohort.probes(self.clusters.held_out(vectors, people), clarity)


def pairs_of(samples: Samples, *, same: bool) -> Pairs:
    """Any face against the clean template of another photo of its kind."""
    rng, found = np.random.default_rng(0), []
    # Masked people are hardly ever matched, which says nothing of anyone else.
    for kind in np.setdiff1d(samples.kinds, (*COHORT_ONLY, *[MASKED] * same)):
        rows = np.flatnonzero(samples.kinds == kind)
        clean = rows[samples.is_clean[rows]]
        wanted = (samples.people[rows, None] == samples.people[clean]) == same
        at, to = np.nonzero(wanted & (samples.photos[rows, None] != samples.photos[clean]))
        chosen = slice(None) if same else rng.choice(len(at), PAIRS_PER_KIND)
        found.append((rows[at[chosen]], clean[to[chosen]]))
    probes, templates = map(np.concatenate, zip(*found, strict=True))
    return probes, templates


def cosines(first: Floats, second: Floats, pairs: Pairs) -> Floats:
    blocks = zip(*(np.array_split(rows, 50) for rows in pairs), strict=True)
    return np.concatenate([np.einsum("ij,ij->i", first[at], second[to]) for at, to in blocks])


def line_through(impostors: Floats, genuine: Floats) -> Polynomial:
    """From a deviate to a score: the impostors' upper quantiles, and what can be spared."""
    quantiles = np.quantile(impostors, ndtr(FITTED_DEVIATES))
    line = Polynomial.fit(FITTED_DEVIATES, quantiles, 1).convert()
    usual = line(USUAL_DEVIATE)
    spare = np.quantile(genuine[genuine > usual], SPARED_MATCHES) - usual
    return line + Polynomial([0, spare / USUAL_DEVIATE])
