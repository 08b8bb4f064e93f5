"""Which further faces may join a person's model.

A face has to match the person's enrolled model, one to one, at a fixed false match rate (FMR).
"""

from typing import Any

from stillwatch.arrays import Arrays, Floats
from stillwatch.matching.gallery import Gallery
from stillwatch.matching.local import search_and_decide
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.vision.face import Face

MAX_FURTHER_FACE_FMR = 0.01
"""For an added photo. `python -m tools.accuracy.second_photo --fit` chooses it."""

MAX_CONFIRMED_FACE_FMR = 0.0001
"""For the face of a confirmed alert. This is the FMR of a list of 30 at the default rate."""

MAX_CONFIRMED_FACES = 3
"""A model learns from at most this many confirmed faces: the newest that are admitted."""


def is_admitted(
    recognizer: Recognizer[Any], model: Floats, face: Face, features: Arrays, fmr: float
) -> bool:
    """Whether an encoded face matches the model. Fusion takes the same steps across services."""
    gallery = Gallery.of(recognizer, {"": model})
    conditions = Conditions(false_alarm_rate=fmr, photo=True, final=True)
    return bool(search_and_decide(recognizer, gallery, {}, [face], features, conditions).matches)
