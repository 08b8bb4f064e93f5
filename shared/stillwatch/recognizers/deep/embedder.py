"""The network that turns a face into a vector: SFace, or any ArcFace-style ONNX model."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from weakref import WeakValueDictionary

import numpy as np
from pydantic import Field, model_validator

from stillwatch.arrays import Floats, Image
from stillwatch.errors import NotReadyError
from stillwatch.recognizers.base import Options
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE, align
from stillwatch.vision.face import Face
from stillwatch.vision.models import SFACE, Models, sha256_of

if TYPE_CHECKING:
    from stillwatch.vision.inference import Network

DELTA_FILE = Path(__file__).with_name("sface_delta.npz")
"""The low-rank update that adapts SFace to poor faces. `python -m tools.adapt DATA` trains it."""

_sface: WeakValueDictionary[tuple[Models, Path | None], Network] = WeakValueDictionary()
"""SFace's file never changes, so all generations share one loaded network."""


class DeepOptions(Options):
    model: str = Field(
        default="",
        description="An ONNX file to use in place of SFace, absolute or within the models folder. "
        "It takes an aligned RGB face, of the size that the file states, and gives one vector.",
    )
    input_mean: float = Field(
        default=127.5,
        allow_inf_nan=False,
        description="`model` is fed (pixel - input_mean) / input_scale.",
    )
    input_scale: float = Field(default=127.5, gt=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _check_input_has_model(self) -> Self:
        if not self.model and (self.input_mean, self.input_scale) != (127.5, 127.5):
            raise ValueError("input_mean and input_scale apply only with `model`")
        return self


class Embedder:
    """Turns faces into embeddings, loading on first use. `delta=None` runs SFace as published."""

    def __init__(
        self, options: DeepOptions, models: Models, *, delta: Path | None = DELTA_FILE
    ) -> None:
        self._options = options
        self._models = models
        self._delta = delta
        self.path = models.folder / Path(options.model or SFACE.name).expanduser()

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the file as it was loaded.

        The delta is not part of it, since the adapted vectors are comparable with plain SFace's.
        """
        return self._loaded[2]

    def __call__(self, faces: Sequence[Face]) -> Floats:
        """(faces, length) embeddings, not normalized: the norm shows how clear a face is."""
        network, size, _ = self._loaded
        pictures = (picture_of(face, size) for face in faces)
        vectors = np.array([network(each)[0].flatten() for each in pictures], np.float32)
        if not np.isfinite(vectors).all():
            raise NotReadyError(
                f"{self.path} gives values that are not numbers; check input_mean and input_scale"
            )
        return vectors

    @cached_property
    def _loaded(self) -> tuple[Network, tuple[int, int], str]:
        """The network, the height and width of its input, and the fingerprint."""
        # OpenVINO is slow to import, and most commands never need it.
        from stillwatch.recognizers.deep.networks import load_other, load_sface

        options, models = self._options, self._models
        if options.model:
            loaded = load_other(
                self.path, models.precision, options.input_mean, options.input_scale
            )
            return *loaded, sha256_of(self.path)
        key = models, self._delta
        shared = _sface.get(key) or _sface.setdefault(key, load_sface(*key))
        return shared, (ARCFACE_SIDE, ARCFACE_SIDE), SFACE.sha256


def picture_of(face: Face, size: tuple[int, int] = (ARCFACE_SIDE, ARCFACE_SIDE)) -> Image:
    """The face in RGB at this height and width, aligned as for ArcFace.

    A picture that is not square is the middle of the square, as SphereFace's 112x96 is.
    """
    height, width = size
    side = max(size)
    # Landmarks are measured from the first pixel's center, but scaling is about its corner.
    scale = side / ARCFACE_SIDE
    square = align(face, ARCFACE_LANDMARKS * scale + (scale - 1) / 2, side)
    top, left = (side - height) // 2, (side - width) // 2
    return square[top : top + height, left : left + width, ::-1]
