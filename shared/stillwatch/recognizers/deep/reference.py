"""All that `deep` knows of an embedder before it meets a list."""

import json
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.deep.cohort import Cohort
from stillwatch.recognizers.deep.evidence import Pooling
from stillwatch.recognizers.deep.population import Population

BUILT_IN_FILE = Path(__file__).with_name("sface.json")


@dataclass(frozen=True)
class Outcomes:
    """What only labelled faces can show, so that a site cannot learn it from passers-by."""

    genuine_deviates: Floats
    """Evenly spaced quantiles of a person's scores against their own still, as deviates."""
    reliefs: Floats
    """`Impostors.relief`, at evenly spaced clarities. A poor face cannot show a look-alike."""
    max_distinct_nearness: Floats
    """(): hardly any adult's still is nearer to the cohort."""


@dataclass(frozen=True)
class Reference:
    population: Population
    cohort: Cohort
    pooling: Pooling
    outcomes: Outcomes | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        population = _part(Population, arrays)
        return cls(
            population,
            _part(Cohort, arrays) or Cohort.empty(len(population.template_center)),
            _part(Pooling, arrays) or built_in().pooling,
            _part(Outcomes, arrays),
        )


def arrays_of(*parts: Population | Cohort | Pooling | Outcomes) -> Arrays:
    return {
        name: np.asarray(each, np.float32) for part in parts for name, each in vars(part).items()
    }


def _part(kind: Any, arrays: Arrays) -> Any:
    """None if the arrays do not hold it."""
    found = [np.asarray(arrays[e.name], np.float32) for e in fields(kind) if e.name in arrays]
    return kind(*found) if found else None


@cache
def built_in() -> Reference:
    """SFace's. `python -m tools.refit DATA_FOLDER` fits it again."""
    return Reference.from_arrays(json.loads(BUILT_IN_FILE.read_text()))
