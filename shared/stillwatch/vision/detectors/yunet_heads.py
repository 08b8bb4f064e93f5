"""Joining YuNet's twelve heads into three, which gives the same numbers in a fifth less time."""

from collections.abc import Iterator
from typing import Any

from stillwatch.vision.inference import openvino

STRIDES = (8, 16, 32)
HEADS = ("cls", "obj", "bbox", "kps")
"""A cell has a class logit, an objectness logit, 4 values of the box and 10 of the landmarks."""

ONES, ZEROS = [1, 1], [0, 0]


def joined_heads(model: Any) -> list[Any]:
    """For each stride, an output of (rows, columns, 16)."""
    ops, outputs = openvino.opset13, []
    for stride in STRIDES:
        heads = [list(_layers(model.output(f"{head}_{stride}"))) for head in HEADS]
        bias, depthwise, first_bias, pointwise = (
            [layer.input_value(1) for layer in alike] for alike in zip(*heads, strict=True)
        )
        features = heads[0][-1].input_value(0)
        mixed = ops.convolution(features, ops.concat(pointwise, 0), ONES, ZEROS, ZEROS, ONES)
        mixed += ops.concat(first_bias, 1)
        kernels = ops.concat([ops.reshape(each, [-1, 1, 1, 3, 3], False) for each in depthwise], 0)
        cells = ops.group_convolution(mixed, kernels, ONES, ONES, ONES, ONES) + ops.concat(bias, 1)
        outputs.append(ops.transpose(cells, [0, 2, 3, 1]))
    return outputs


def _layers(output: Any) -> Iterator[Any]:
    """A head's two convolutions, each with its bias, from the last back."""
    node = output.get_node()
    while node.get_type_name() != "Add":
        node = node.input_value(0).get_node()
    for _ in range(4):
        yield node
        node = node.input_value(0).get_node()
