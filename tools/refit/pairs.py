"""Pairs of faces, their scores, and the tail that the scores make.

Both faces of an impostor pair come from one demographic group, since a list and its passers-by may
too, and the FPIR has to hold then. Every group has the same weight.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.special import ndtr

from stillwatch.arrays import Floats
from stillwatch.recognizers.deep.cohort import Cohort, CohortBuilder, normalized_scores
from stillwatch.recognizers.deep.population import TYPICAL_Z_SCORE, Population
from tools.refit.embeddings import COHORT_ONLY, MASKED, Embeddings

Rows = NDArray[np.intp]
Pairs = tuple[Rows, Rows]
"""The rows of the probes, and of the templates that they are scored against."""

PAIRS_PER_GROUP = 100_000
LEVELS = 5
"""The number of evenly spaced scaled norms at which a constant that depends on them is fitted."""

FITTED_Z_SCORES = np.linspace(1, 3.1, 20)
"""Beyond these, a few pairs of look-alikes, or of one person under two names, decide a quantile."""

MAX_ADDED_FNIR = 0.01
"""A tail is raised until this share of its true matches is lost. That moves it only for clear
faces, whose genuine scores are far above the threshold and whose look-alikes score highest."""


@dataclass(frozen=True)
class Scorer:
    """Scores the faces as the product would if their own people were not in the cohort."""

    population: Population
    builder: CohortBuilder
    cohort: Cohort
    probes: Floats
    templates: Floats
    people: Rows

    @cached_property
    def models(self) -> Floats:
        return self.builder.held_out(self.templates, self.people).as_models()

    def of_pairs(self, pairs: Pairs) -> Floats:
        probes = self._probes(self.probes, self.people)
        return np.asarray(pair_products(probes[:, :-1], self.models, pairs) + probes[pairs[0], -1])

    def matrix(self, vectors: Floats, people: Rows, enrolled: Rows) -> Floats:
        return normalized_scores(self._probes(vectors, people), self.models[enrolled])

    def levels(self, rows: Rows) -> Floats:
        norms = np.linalg.norm(self.probes[rows], axis=1)
        return np.round(self.population.scaled(norms) * (LEVELS - 1))

    def _probes(self, vectors: Floats, people: Rows) -> Floats:
        scaled_norms = self.population.scaled(np.linalg.norm(vectors, axis=1))
        return self.cohort.probes(self.builder.held_out(vectors, people), scaled_norms)


def pairs_of(faces: Embeddings, *, same: bool) -> Pairs:
    """Genuine or impostor pairs: any face, and the template of another clean photo in its group."""
    rng, found = np.random.default_rng(0), []
    # Masked people are hardly ever matched, which says nothing of anyone else.
    for group in np.setdiff1d(faces.groups, (*COHORT_ONLY, *[MASKED] * same)):
        rows = np.flatnonzero(faces.groups == group)
        clean = rows[faces.is_clean[rows]]
        wanted = (faces.people[rows, None] == faces.people[clean]) == same
        at, to = np.nonzero(wanted & (faces.photos[rows, None] != faces.photos[clean]))
        chosen = slice(None) if same else rng.choice(len(at), PAIRS_PER_GROUP)
        found.append((rows[at[chosen]], clean[to[chosen]]))
    probes, templates = map(np.concatenate, zip(*found, strict=True))
    return probes, templates


def pair_products(first: Floats, second: Floats, pairs: Pairs) -> Floats:
    blocks = zip(*(np.array_split(rows, 50) for rows in pairs), strict=True)
    return np.concatenate([np.einsum("ij,ij->i", first[at], second[to]) for at, to in blocks])


def fit_tail(impostors: Floats, genuine: Floats) -> Polynomial:
    """Fit a line from z-score to score through the impostors' upper quantiles, then raise it."""
    quantiles = np.quantile(impostors, ndtr(FITTED_Z_SCORES))
    line = Polynomial.fit(FITTED_Z_SCORES, quantiles, 1).convert()
    usual = line(TYPICAL_Z_SCORE)
    spare = np.quantile(genuine[genuine > usual], MAX_ADDED_FNIR) - usual
    return line + Polynomial([0, spare / TYPICAL_Z_SCORE])
