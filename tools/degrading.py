"""A clean face as a poor camera would record it, for training and for fitting."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.vision.face import CROP_MARGIN, Face

MIN_WIDTH, MAX_WIDTH = 14, 90
"""Of the face, in pixels."""


def degraded(face: Face, rng: np.random.Generator) -> Face:
    """The face shrunk, blurred, badly lit, noisy and compressed, each by a random amount.

    Its landmarks are still exact. Pass it through `Detector.refine`, as the scanner does, to get
    the errors that the detector makes on such a face.
    """
    small = _shrunk(face, _log_uniform(rng, MIN_WIDTH, MAX_WIDTH))
    picture = _blurred(small.crop.astype(np.float32), small.box.width, rng)
    picture = _with_noise(_relit(picture, rng), rng)
    if rng.random() < 0.25:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    crop = picture.round().clip(0, 255).astype(np.uint8)
    if rng.random() < 0.7:
        return replace(small, crop=_through_h264(crop, int(rng.integers(16, 35))))
    return replace(small, crop=_through_jpeg(crop, int(rng.integers(30, 95))))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _shrunk(face: Face, width: float) -> Face:
    """The face at about this width, or at its own if that is less. H.264 needs an even side."""
    box, before = face.box, face.crop.shape[0]
    full_side = CROP_MARGIN * max(box.width, box.height)
    side = 2 * max(int(min(full_side * width / box.width, before) / 2), 1)
    crop = np.asarray(cv2.resize(face.crop, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    landmarks = ((face.landmarks + 0.5) * side / before - 0.5).astype(np.float32)
    box = box._replace(width=box.width * side / full_side, height=box.height * side / full_side)
    return replace(face, crop=crop, landmarks=landmarks, box=box)


def _blurred(picture: Floats, width: float, rng: np.random.Generator) -> Floats:
    """Out of focus, and sometimes smeared by motion."""
    picture = cv2.GaussianBlur(picture, (0, 0), _log_uniform(rng, 0.3, max(0.8, width / 22)))
    if rng.random() < 0.3:
        length, angle = rng.uniform(0.03, 0.16) * width, rng.uniform(0, np.pi)
        radius = int(length / 2) + 1
        path = np.linspace(-length / 2, length / 2, 32)
        edges = np.arange(-radius - 0.5, radius + 1)
        streak = np.histogram2d(path * np.sin(angle), path * np.cos(angle), (edges, edges))[0]
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    return picture


def _relit(picture: Floats, rng: np.random.Generator) -> Floats:
    """Unevenly lit and tinted, often dark, and sometimes veiled by the glare of a backlight."""
    ramp = np.linspace(-1, 1, len(picture), dtype=np.float32)
    across, down = rng.normal(0, 0.35, 2).tolist()
    shading = np.exp(across * ramp[None, :, None] + down * ramp[:, None, None])
    exposure = _log_uniform(rng, 0.15, 0.7) if rng.random() < 0.5 else rng.uniform(0.7, 1.25)
    tint = np.exp(rng.normal(0, 0.07, 3)).astype(np.float32)
    glare = rng.uniform(0, 50 if rng.random() < 0.3 else 10)
    curved = 255 * (picture.clip(0) / 255) ** _log_uniform(rng, 0.75, 1.35)
    return curved * shading * (exposure * tint) + glare


def _with_noise(picture: Floats, rng: np.random.Generator) -> Floats:
    """A sensor's noise is mostly in brightness, and less in color."""
    brightness = rng.standard_normal((*picture.shape[:2], 1), np.float32)
    color = rng.standard_normal(picture.shape, np.float32)
    return picture + _log_uniform(rng, 0.5, 8) * (brightness + rng.uniform(0, 0.7) * color)


def _through_h264(crop: Image, quantizer: int) -> Image:
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = crop.shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 25), 1
    encoder.options = {"qp": str(quantizer), "preset": "veryfast", "tune": "zerolatency"}
    packets = encoder.encode(av.VideoFrame.from_ndarray(crop, "bgr24")) + encoder.encode(None)
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    frames = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
    return np.ascontiguousarray(frames[0].to_ndarray(format="bgr24"))


def _through_jpeg(crop: Image, quality: int) -> Image:
    jpeg = cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
