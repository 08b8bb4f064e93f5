"""An embedder that runs, and is no good at faces."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save_weak_embedder(path, length=4):
    """It gives a random projection of the face's pixels."""
    weights = np.random.default_rng(0).normal(size=(3 * 14 * 14, length)).astype(np.float32)
    nodes = [
        helper.make_node("AveragePool", ["face"], ["small"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["small"], ["pixels"]),
        helper.make_node("MatMul", ["pixels", "weights"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "weak",
        [helper.make_tensor_value_info("face", TensorProto.FLOAT, [1, 3, 112, 112])],
        [helper.make_tensor_value_info("embedding", TensorProto.FLOAT, [1, length])],
        [numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)
    return str(path)
