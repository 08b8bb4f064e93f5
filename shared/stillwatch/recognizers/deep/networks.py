"""Loading an embedder's network: SFace with its delta, or the operator's own ONNX file."""

from pathlib import Path
from typing import Any

import numpy as np

from stillwatch.errors import NotReadyError
from stillwatch.vision.alignment import ARCFACE_SIDE
from stillwatch.vision.inference import Network, openvino, read_graph
from stillwatch.vision.models import SFACE, Models, Precision

MAX_SIDE = 1024
"""Embedders take far less. A larger input would only use up the memory."""


def load_sface(models: Models, delta: Path | None) -> Network:
    graph = read_graph(models.locate(SFACE))
    if delta:
        _merge(graph, delta)
    return Network(graph, models.precision, side=ARCFACE_SIDE)


def _merge(graph: Any, delta: Path) -> None:
    """Add to each pointwise layer's weight the product of the delta's `LAYER.up` and `LAYER.down`.

    The sums are computed once, at compilation, so the delta adds no time per face.
    """
    operations = openvino.opset13
    nodes = {node.get_friendly_name(): node for node in graph.get_ops()}
    with np.load(delta) as factors:
        for layer in {name.rpartition(".")[0] for name in factors}:
            up, down = (factors[f"{layer}.{part}"].astype(np.float32) for part in ("up", "down"))
            weight = nodes[layer].input(1)
            change = operations.constant((up @ down)[..., None, None])
            merged = operations.add(weight.get_source_output(), change)
            weight.replace_source_output(merged.output(0))


def load_other(
    path: Path, precision: Precision, mean: float, scale: float
) -> tuple[Network, tuple[int, int]]:
    """The network, and the height and width of the pictures that it takes."""
    if not path.is_file():
        raise NotReadyError(f"the embedder {path} does not exist")
    try:
        graph = read_graph(path)
    except RuntimeError as error:
        raise NotReadyError(
            f"{path} is not an ONNX model that OpenVINO can read: {_cause(error)}"
        ) from error
    size, channels_last = _input_layout(path, graph)
    if graph.input(0).element_type.is_integral() and (mean, scale) != (0, 1):
        raise NotReadyError(f"{path} takes whole numbers: set input_mean to 0 and input_scale to 1")
    stated = graph.input(0).partial_shape.to_string()
    try:
        network = Network(
            graph, precision, side=size, mean=mean, scale=scale, channels_last=channels_last
        )
        shape = network.output_shape(np.zeros((*size, 3), np.uint8))
    except RuntimeError as error:
        raise NotReadyError(
            f"{path}, whose input is {stated}, does not run on one {size[0]}x{size[1]} picture. "
            f"Export it with one input, a batch of 1 and its own size. The cause: {_cause(error)}"
        ) from error
    match list(shape):
        case [1, length] | [1, 1, length] | [1, length, 1, 1] if length > 1:
            return network, size
        case _:
            raise NotReadyError(
                f"{path} is not a face embedder: its first output is {list(shape)}, not one vector"
            )


def _input_layout(path: Path, graph: Any) -> tuple[tuple[int, int], bool]:
    """The input's height and width, and whether its channels come last.

    A side of unspecified length equals the other, or ArcFace's if neither is specified.
    """
    shape = graph.input(0).partial_shape if graph.inputs else openvino.PartialShape([])
    axes = [axis.get_length() if axis.is_static else None for axis in shape]
    if shape.rank.is_dynamic:
        axes = [None] * 4
    match axes:
        case [_, height, width, 3] if height != 3:
            channels_last = True
        case [_, 3 | None, height, width]:
            channels_last = False
        case _:
            raise NotReadyError(
                f"{path} does not take an RGB picture: its input is {shape.to_string()}, "
                "not [batch, 3, height, width] or [batch, height, width, 3]"
            )
    size = height or width or ARCFACE_SIDE, width or height or ARCFACE_SIDE
    if max(size) > MAX_SIDE:
        raise NotReadyError(
            f"{path} takes a {size[0]}x{size[1]} picture; the limit is {MAX_SIDE} pixels a side"
        )
    return size, channels_last


def _cause(error: RuntimeError) -> str:
    """OpenVINO's message on one line, without the source files that the error passed through."""
    return " ".join(line for line in str(error).splitlines() if line and " src/" not in line)
