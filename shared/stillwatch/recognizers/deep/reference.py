"""The fitted statistics of an embedder: built in for SFace, and calibrated for any other."""

import json
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.deep.cohort import Cohort
from stillwatch.recognizers.deep.pooling import Pooling
from stillwatch.recognizers.deep.population import Population

BUILT_IN_FILE = Path(__file__).with_name("sface.json")

STORED_KEYS = {
    "raw_norms": "center_lengths",
    "norms": "strengths",
    "cosine_spreads": "peer_spreads",
    "min_norm": "least_strength",
}
"""The fields that have another name in sface.json and in stored calibrations."""


@dataclass(frozen=True)
class LabeledStatistics:
    """Statistics that need labeled faces, so that a site's calibration cannot provide them."""

    genuine_z_scores: Floats
    """Evenly spaced quantiles of genuine scores, as z-scores of the impostor distribution."""
    max_discounts: Floats
    """`ImpostorDistribution.max_discount`, at evenly spaced scaled norms."""
    max_distinct_offset: Floats
    """(): hardly any adult's model has a higher cohort offset."""


@dataclass(frozen=True)
class Reference:
    population: Population
    cohort: Cohort
    pooling: Pooling
    labeled: LabeledStatistics | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        population = _part(Population, arrays)
        return cls(
            population,
            _part(Cohort, arrays) or Cohort.empty(len(population.template_center)),
            _part(Pooling, arrays) or built_in().pooling,
            _part(LabeledStatistics, arrays),
        )


def arrays_of(*parts: Population | Cohort | Pooling | LabeledStatistics) -> Arrays:
    values = {name: each for part in parts for name, each in vars(part).items()}
    return {STORED_KEYS.get(name, name): np.asarray(values[name], np.float32) for name in values}


def _part(kind: Any, arrays: Arrays) -> Any:
    """Read one of the dataclasses from the arrays, or return None if they do not hold it."""
    keys = (STORED_KEYS.get(each.name, each.name) for each in fields(kind))
    found = [np.asarray(arrays[key], np.float32) for key in keys if key in arrays]
    return kind(*found) if found else None


@cache
def built_in() -> Reference:
    """SFace's statistics. `python -m tools.refit DATA_FOLDER` fits them again."""
    return Reference.from_arrays(json.loads(BUILT_IN_FILE.read_text()))
