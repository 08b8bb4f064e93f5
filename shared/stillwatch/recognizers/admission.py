"""Which further faces may join a person's model.

A face has to match the person's enrolled model, one to one, at a fixed false match rate (FMR).
"""

from typing import Any

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Conditions
from stillwatch.recognizers.gallery import Gallery
from stillwatch.recognizers.local import judge
from stillwatch.vision.face import Face

MAX_FURTHER_FACE_FMR = 0.01
"""For a face that someone enrolls. `python -m tools.accuracy.second_photo --fit` chooses it."""

MAX_CONFIRMED_FACE_FMR = 0.0001
"""For the face of a confirmed alert, which nobody chose. It is what a photo needs to match on a
list of 30 at the default rate."""

MAX_CONFIRMED_FACES = 3
"""A person's model learns from the newest of the confirmed faces that are admitted."""


def is_admitted(
    recognizer: Recognizer[Any], model: Floats, face: Face, features: Arrays, fmr: float
) -> bool:
    """Whether an encoded face matches the model. Fusion takes the same steps across services."""
    gallery = Gallery(recognizer)
    gallery.put("", model)
    conditions = Conditions(false_alarm_rate=fmr, photo=True, final=True)
    return bool(judge(recognizer, gallery, {}, [face], features, conditions).matches)
