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

SWITCHES_PER_INSTANCE = 12
MAX_INSTANCES = 8
LARGE_INPUT_VALUES = 3 * 2_200_000
"""An instance keeps the memory that its largest picture took, which is 130 MB at 6 megapixels."""


def read_graph(path: Path) -> Any:
    """An ONNX file's graph, for a caller that inspects or changes it before it is compiled."""
    return openvino.Core().read_model(path)


class _Instance:
    """One compiled instance of a network, for one thread at a time."""

    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self.shape: tuple[int, ...] = ()
        self.streak = 0
        """How many pictures of that shape it has run in a row."""
        self.has_large_buffers = False

    def run(self, picture: Image) -> list[Floats]:
        self.streak = self.streak + 1 if picture.shape == self.shape else 0
        self.shape = picture.shape
        self.has_large_buffers |= picture.size > LARGE_INPUT_VALUES
        # OpenVINO would spend a tenth of YuNet's time on splitting the color channels itself.
        planes = np.empty((3, *picture.shape[:2]), np.uint8)
        cv2.split(picture, list(planes))
        results = self._request.infer(planes[None], share_inputs=True)
        return list(results.to_tuple())


class Network:
    """A network that takes one picture as bytes. Threads may share it.

    Each call runs on the calling thread alone: spreading one small network over cores costs more
    CPU per face than running several side by side.

    A change of picture size costs as much as a call, so a size that keeps coming back, or keeps
    finding the network busy, gets an instance of its own. All instances give the same numbers.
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
        self._idle = [_Instance(first)]
        self._instances = 1
        # With a fixed size: one for each core, and a spare so that a rebuild never blocks a search.
        self._max_instances = min(os.cpu_count() or 1, MAX_INSTANCES) + 1 if side else MAX_INSTANCES
        self._switches: Counter[tuple[int, ...]] = Counter()
        self._freed = threading.Condition()

    def __call__(self, picture: Image) -> list[Floats]:
        """The outputs, without their batch axis."""
        return [output[0] for output in self._run(picture)]

    def output_shape(self, picture: Image) -> tuple[int, ...]:
        """The first output's shape for this picture, with its batch axis."""
        return self._run(picture)[0].shape

    def _run(self, picture: Image) -> list[Floats]:
        instance = self._take(picture.shape)
        try:
            return instance.run(picture)
        finally:
            with self._freed:
                self._idle.append(instance)
                self._freed.notify()

    def _take(self, shape: tuple[int, ...]) -> _Instance:
        with self._freed:
            large = [each for each in self._idle if each.has_large_buffers]
            if large and math.prod(shape) > LARGE_INPUT_VALUES:
                self._idle.remove(large[0])
                return large[0]
            full = self._instances >= self._max_instances
            if not (full or any(instance.shape == shape for instance in self._idle)):
                self._switches[shape] += 1
            if self._switches[shape] < SWITCHES_PER_INSTANCE or full:
                self._freed.wait_for(lambda: self._idle)
                instance = min(self._idle, key=lambda each: (each.shape != shape, each.streak))
                self._idle.remove(instance)
                return instance
            del self._switches[shape]
            self._instances += 1
        return _Instance(self._compile())
