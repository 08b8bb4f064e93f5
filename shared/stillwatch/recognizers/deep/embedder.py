"""The network that turns a face into a vector: SFace, or any ArcFace-style ONNX model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self
from weakref import WeakValueDictionary

import numpy as np
from pydantic import Field, model_validator

from stillwatch.arrays import Floats, Image
from stillwatch.errors import NotReadyError
from stillwatch.recognizers.base import Options
from stillwatch.vision.alignment import ARCFACE_LANDMARKS, ARCFACE_SIDE, align
from stillwatch.vision.face import Face
from stillwatch.vision.models import SFACE, Models, sha256_of

_sface: WeakValueDictionary[Models, Callable[[Image], list[Floats]]] = WeakValueDictionary()
"""Its file never changes, so generations share one network, and a rebuild loads no other."""


class DeepOptions(Options):
    model: str = Field(
        default="",
        description="An ONNX file to use in place of SFace, absolute or within the models folder. "
        "It takes one aligned 112x112 RGB face, channels first, and gives one vector.",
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
    """Loads its file when first used."""

    def __init__(self, options: DeepOptions, models: Models) -> None:
        self._options = options
        self._models = models
        self.path = models.folder / Path(options.model or SFACE.name).expanduser()

    @property
    def fingerprint(self) -> str:
        """The SHA-256 of the file as it was loaded."""
        return self._loaded[1]

    def __call__(self, faces: Sequence[Face]) -> Floats:
        """(faces, length) vectors at their raw lengths, which tell how clear each face is."""
        network = self._loaded[0]
        aligned = (align(face, ARCFACE_LANDMARKS, ARCFACE_SIDE)[..., ::-1] for face in faces)
        vectors = np.array([network(each)[0].flatten() for each in aligned], np.float32)
        if not np.isfinite(vectors).all():
            raise NotReadyError(
                f"{self.path} gives values that are not numbers; check input_mean and input_scale"
            )
        return vectors

    @cached_property
    def _loaded(self) -> tuple[Callable[[Image], list[Floats]], str]:
        from stillwatch.vision.inference import Network

        options, precision = self._options, self._models.precision
        if not options.model:
            shared = _sface.get(self._models) or _sface.setdefault(
                self._models, Network(self._models.locate(SFACE), precision, side=ARCFACE_SIDE)
            )
            return shared, SFACE.sha256
        if not self.path.is_file():
            raise NotReadyError(f"the embedder {self.path} does not exist")
        try:
            network = Network(
                self.path,
                precision,
                side=ARCFACE_SIDE,
                mean=options.input_mean,
                scale=options.input_scale,
            )
        except RuntimeError as error:
            raise NotReadyError(
                f"{self.path} is not an ONNX model that takes a (1, 3, 112, 112) picture"
            ) from error
        return network, sha256_of(self.path)
