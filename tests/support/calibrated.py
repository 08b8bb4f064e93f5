"""Small calibrated sites, for the tests of recognizers that need one."""

from stillwatch.matching import local
from stillwatch.matching.gallery import Gallery
from stillwatch.recognizers import recognizer_class
from stillwatch.recognizers.base import CalibrationFace
from stillwatch.recognizers.decision import Conditions
from tests.support.resources import real_models

PHOTO = Conditions(photo=True, final=True)


def as_calibration_faces(people):
    """Each person's faces as one group."""
    return [CalibrationFace(face, str(group)) for group, own in enumerate(people) for face in own]


def calibrated(name, faces, **options):
    kind, models = recognizer_class(name), real_models()
    return kind(options, models, kind(options, models).calibrate(faces, lambda share: None))


def holding(recognizer, *scopes):
    """The recognizer as a service has it: with only the shared arrays and those of its scopes."""
    arrays = {
        name: array
        for name, array in recognizer.calibration.items()
        if name.rpartition("/")[0] in ("", *scopes)
    }
    return type(recognizer)(recognizer.options.model_dump(), recognizer.models, arrays)


def gallery_of(recognizer, people):
    models = {person: local.fit_person(recognizer, faces) for person, faces in people.items()}
    return Gallery.of(recognizer, models)


def decided(recognizer, gallery, faces, conditions=PHOTO, evidence=None):
    features = local.encode(recognizer, faces)
    return local.search_and_decide(recognizer, gallery, evidence or {}, faces, features, conditions)
