"""Running an ONNX network on OpenVINO."""

import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stillwatch.arrays import Floats, Image
from stillwatch.vision.models import Precision

# Importing OpenVINO sends a usage event, unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
from openvino.preprocess import PrePostProcessor  # noqa: E402


class Network:
    """A network that takes one picture as bytes. Threads may share it.

    Each call runs on the calling thread alone: spreading one small network over cores costs more
    CPU per face than running several side by side.
    """

    def __init__(
        self,
        path: Path,
        precision: Precision,
        *,
        side: int | None = None,
        mean: float = 0,
        scale: float = 1,
        outputs: Sequence[str] = (),
    ) -> None:
        """Take pictures `side` pixels square, or of any size, fed as (pixel - mean) / scale."""
        core = openvino.Core()
        model = core.read_model(path)
        # Some exporters list the weights as further inputs, which nothing reads.
        model = openvino.Model(model.get_results(), model.get_parameters()[:1])
        model.reshape([1, 3, side or -1, side or -1])
        steps = PrePostProcessor(model)
        picture = steps.input()
        picture.tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
        picture.model().set_layout(openvino.Layout("NCHW"))
        if mean or scale != 1:
            picture.preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(scale)
        config = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
        hint = {"INFERENCE_PRECISION_HINT": "f32"} if precision == "f32" else {}
        self._compiled = core.compile_model(steps.build(), "CPU", config | hint)
        self._outputs = [self._compiled.output(name) for name in outputs] or self._compiled.outputs
        self._local = threading.local()

    def __call__(self, picture: Image) -> list[Floats]:
        """The outputs, less their batch axis. They are valid until this thread's next call."""
        if not hasattr(self._local, "request"):
            self._local.request = self._compiled.create_infer_request()
        batch = np.ascontiguousarray(picture)[None]
        results = self._local.request.infer(batch, share_inputs=True, share_outputs=True)
        return [results[output][0] for output in self._outputs]
