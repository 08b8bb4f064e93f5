"""Running an ONNX network on OpenVINO."""

import math
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.vision.models import Precision

# Importing OpenVINO sends a usage event, unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as openvino  # noqa: E402
from openvino.preprocess import PrePostProcessor  # noqa: E402

SWITCHES_PER_COPY = 12
MAX_COPIES = 8
LARGE_VALUES = 3 * 2_200_000
"""A copy keeps the room that its largest picture took, which is 130 MB at 6 megapixels."""


def read_graph(path: Path) -> Any:
    """An ONNX file's graph, for a caller that inspects or changes it before it is compiled."""
    return openvino.Core().read_model(path)


class _Copy:
    """One compiled copy of a network, for one thread at a time."""

    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self.shape: tuple[int, ...] = ()
        self.streak = 0
        """How many pictures of that shape it has run in a row."""
        self.is_roomy = False

    def run(self, picture: Image) -> list[Floats]:
        self.streak = self.streak + 1 if picture.shape == self.shape else 0
        self.shape = picture.shape
        self.is_roomy |= picture.size > LARGE_VALUES
        # OpenVINO would take a tenth of YuNet's time to part the colors itself.
        planes = np.empty((3, *picture.shape[:2]), np.uint8)
        cv2.split(picture, list(planes))
        results = self._request.infer(planes[None], share_inputs=True)
        return list(results.to_tuple())


class Network:
    """A network that takes one picture as bytes. Threads may share it.

    Each call runs on the calling thread alone: spreading one small network over cores costs more
    CPU per face than running several side by side.

    A change of picture size costs as much as a call, so a size that keeps coming back, or keeps
    finding the network busy, gets a copy of its own. All copies give the same numbers.
    """

    def __init__(
        self,
        source: Path | openvino.Model,
        precision: Precision,
        *,
        side: int | tuple[int, int] | None = None,
        mean: float = 0,
        scale: float = 1,
        channels_last: bool = False,
        outputs: Callable[[Any], Sequence[Any]] = openvino.Model.get_results,
    ) -> None:
        """Take pictures fed as (pixel - mean) / scale.

        `side` is their side, or their height and width; without it, they may be of any size.
        `channels_last` says how the graph takes them.
        `outputs` picks or builds what to compute, given the file's graph.
        """
        core = openvino.Core()
        model = read_graph(source) if isinstance(source, Path) else source
        # Some exporters list the weights as further inputs, which nothing reads.
        model = openvino.Model(outputs(model), model.get_parameters()[:1])
        size = side if isinstance(side, tuple) else (side or -1, side or -1)
        model.reshape([1, *size, 3] if channels_last else [1, 3, *size])
        steps = PrePostProcessor(model)
        picture = steps.input()
        picture.tensor().set_element_type(openvino.Type.u8)
        if channels_last:
            picture.tensor().set_layout(openvino.Layout("NCHW"))
            picture.model().set_layout(openvino.Layout("NHWC"))
        if mean or scale != 1:
            picture.preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(scale)
        hint = {"INFERENCE_PRECISION_HINT": "f32"} if precision == "f32" else {}
        config = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False} | hint
        first = core.compile_model(steps.build(), "CPU", config)
        self._compile: Callable[[], Any] = lambda: core.import_model(
            first.export_model(), "CPU", config
        )
        self._idle = [_Copy(first)]
        self._copies = 1
        # With one size, a copy is of use only while a core is free for it.
        self._max_copies = min(os.cpu_count() or 1, MAX_COPIES) if side else MAX_COPIES
        self._switches: Counter[tuple[int, ...]] = Counter()
        self._freed = threading.Condition()

    def __call__(self, picture: Image) -> list[Floats]:
        """The outputs, less their batch axis."""
        return [output[0] for output in self._run(picture)]

    def output_shape(self, picture: Image) -> tuple[int, ...]:
        """The first output's shape for this picture, with its batch axis."""
        return self._run(picture)[0].shape

    def _run(self, picture: Image) -> list[Floats]:
        copy = self._take(picture.shape)
        try:
            return copy.run(picture)
        finally:
            with self._freed:
                self._idle.append(copy)
                self._freed.notify()

    def _take(self, shape: tuple[int, ...]) -> _Copy:
        with self._freed:
            if math.prod(shape) > LARGE_VALUES and (roomy := [c for c in self._idle if c.is_roomy]):
                self._idle.remove(roomy[0])
                return roomy[0]
            full = self._copies >= self._max_copies
            if not (full or any(copy.shape == shape for copy in self._idle)):
                self._switches[shape] += 1
            if self._switches[shape] < SWITCHES_PER_COPY or full:
                self._freed.wait_for(lambda: self._idle)
                copy = min(self._idle, key=lambda each: (each.shape != shape, each.streak))
                self._idle.remove(copy)
                return copy
            del self._switches[shape]
            self._copies += 1
        return _Copy(self._compile())
