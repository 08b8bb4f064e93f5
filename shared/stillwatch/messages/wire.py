"""Faces, arrays and decisions, to and from their protobuf messages."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Arrays, Floats
from stillwatch.matching.correction import Correction
from stillwatch.recognizers.decision import Match, MatchDecision
from stillwatch.v1 import alerts_pb2, internal_pb2, types_pb2
from stillwatch.vision.face import Box, Face

# Crops are small, so chroma subsampling would cost accuracy and save little.
JPEG_SETTINGS = [
    *(cv2.IMWRITE_JPEG_QUALITY, 95),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
]

WEAK_RATE, STRONG_RATE = 1e-3, 1e-4
"""The boundaries between weak, moderate and strong likeness, which rank matches only."""


def pack_face(face: Face) -> internal_pb2.Face:
    return internal_pb2.Face(
        jpeg=cv2.imencode(".jpg", face.crop, JPEG_SETTINGS)[1].tobytes(),
        landmarks=face.landmarks.ravel().tolist(),
        box=face.box,
        confidence=face.confidence,
        averaged=face.averaged,
        confirmed=face.confirmed,
        still=face.still,
    )


def unpack_face(face: internal_pb2.Face) -> Face:
    crop = np.asarray(cv2.imdecode(np.frombuffer(face.jpeg, np.uint8), cv2.IMREAD_COLOR), np.uint8)
    landmarks = np.array(face.landmarks, np.float32).reshape(5, 2)
    flags = {"averaged": face.averaged, "confirmed": face.confirmed, "still": face.still}
    return Face(crop, landmarks, Box(*face.box), face.confidence, **flags)


def pack_array(array: NDArray[Any]) -> internal_pb2.Array:
    return internal_pb2.Array(dtype=array.dtype.str, shape=array.shape, data=array.tobytes())


def unpack_array(array: internal_pb2.Array) -> NDArray[Any]:
    return np.frombuffer(bytearray(array.data), array.dtype).reshape(tuple(array.shape))


def pack_arrays(arrays: Arrays) -> internal_pb2.Arrays:
    return internal_pb2.Arrays(arrays={name: pack_array(each) for name, each in arrays.items()})


def unpack_arrays(arrays: internal_pb2.Arrays) -> Arrays:
    return {name: unpack_array(each) for name, each in arrays.arrays.items()}


def pack_model(model: Floats) -> bytes:
    return model.astype("<f4").tobytes()


def unpack_model(model: bytes) -> Floats:
    return np.frombuffer(model, "<f4")


def pack_box(box: Box) -> types_pb2.Box:
    return types_pb2.Box(**{name: round(value) for name, value in box._asdict().items()})


def pack_correction(correction: Correction) -> internal_pb2.Correction:
    return internal_pb2.Correction(
        nominal=correction.nominal, measured=correction.measured, tracks=correction.tracks
    )


def unpack_correction(correction: internal_pb2.Correction) -> Correction:
    return Correction(tuple(correction.nominal), tuple(correction.measured), correction.tracks)


def set_stranger_rate(
    match: types_pb2.Match | alerts_pb2.Alert, rate: float, lowest: float
) -> None:
    """Set a match's likeness and stranger rate. A rate below the `lowest` measured is a bound."""
    match.stranger_rate, match.stranger_rate_is_bound = max(rate, lowest), rate < lowest
    if rate > WEAK_RATE:
        match.likeness = types_pb2.LIKENESS_WEAK
    elif rate > STRONG_RATE:
        match.likeness = types_pb2.LIKENESS_MODERATE
    else:
        match.likeness = types_pb2.LIKENESS_STRONG


def pack_match(match: Match) -> types_pb2.Match:
    packed = types_pb2.Match(person_id=match.person_id, score=match.score)
    set_stranger_rate(packed, match.stranger_rate, match.lowest_measured_rate)
    return packed


def pack_result(face: internal_pb2.Face, decision: MatchDecision) -> types_pb2.FaceResult:
    matches = [pack_match(match) for match in decision.matches]
    return types_pb2.FaceResult(
        box=pack_box(Box(*face.box)),
        verdict=types_pb2.Verdict.Value(f"VERDICT_{decision.verdict.name}"),
        match=matches[0] if matches else None,
        close_matches=matches[1:],
        score=decision.best.score if decision.best else 0,
        # JSON has no infinity, which a recognizer may give where no score would be enough.
        threshold=float(np.clip(decision.threshold, -1e30, 1e30)),
    )
