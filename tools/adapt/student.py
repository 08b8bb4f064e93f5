"""SFace in PyTorch, with a low-rank update (Hu et al., 2021) to each pointwise layer.

It runs in bfloat16 with the channels last. The backward passes are written by hand as forward
operations, because PyTorch's own take three times as long on a CPU.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stillwatch.arrays import Arrays
from stillwatch.vision.inference import openvino, read_graph

RANK = 32
"""In float16, the delta then takes 700 KB."""

DAMPING = 0.1
"""Keeps whitening from magnifying directions in which a layer's input hardly varies."""

HALF = torch.bfloat16


class Layer(nn.Module):
    """A frozen convolution, with its batch normalization folded in, and its PReLU."""

    def __init__(self, convolution: Any) -> None:
        super().__init__()
        normalization = _next(convolution)
        self.name = convolution.get_friendly_name()
        self.stride = convolution.get_attributes()["strides"][0]
        self.gain, bias = _affine(normalization)
        weight = _constant(convolution, 1)
        self.weight = weight.reshape(len(bias), -1, *weight.shape[-2:])
        self.kernel = (self.weight * self.gain[:, None, None, None]).to(HALF)
        self.bias = bias.to(HALF)
        self.slope = _constant(_next(normalization), 1).flatten().to(HALF)

    def forward(self, values: Tensor) -> Tensor:
        return _PRelu.apply(_Spatial.apply(values, self), self.slope)


class Pointwise(Layer):
    """A 1x1 convolution whose weight is its own plus `up @ down`."""

    def __init__(self, convolution: Any) -> None:
        super().__init__(convolution)
        self.weight = self.weight.flatten(1)
        outputs, inputs = self.weight.shape
        self.up = nn.Parameter(torch.zeros(outputs, RANK))
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)
        self.folded = self.kernel.flatten(1)
        self.whitening: Tensor | None = None

    def factors(self) -> tuple[Tensor, Tensor]:
        """`up` and `down`, in the units of the file's weight."""
        return self.up * self.spread, self.down @ self.whitening

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, 2)
        if self.whitening is None:
            self._measure(rows.detach().float())
        up, down = self.factors()
        rows = _LowRank.apply(rows, (up * self.gain[:, None]).to(HALF), down.to(HALF), self)
        return _PRelu.apply(rows.unflatten(0, values.shape[:3]), self.slope)

    def _measure(self, rows: Tensor) -> None:
        """Scale the parameters by the first batch, so that one learning rate suits them all."""
        moments = rows.T @ rows / len(rows)
        variances, axes = torch.linalg.eigh(moments)
        self.whitening = axes * (variances + DAMPING * variances.mean()).rsqrt() @ axes.T
        self.spread = (rows @ self.weight.T).std(dim=0)[:, None] / RANK**0.5


class Student(nn.Module):
    """Takes (faces, 112, 112, 3) RGB bytes, and gives (faces, 128) vectors."""

    def __init__(self, sface: Path) -> None:
        super().__init__()
        self._graph = read_graph(sface)
        nodes = {node.get_friendly_name(): node for node in self._graph.get_ordered_ops()}
        convolutions = [node for node in nodes.values() if "Convolution" in node.get_type_name()]
        self.layers = nn.Sequential(
            *(
                Pointwise(node) if _constant(node, 1).shape[-1] == 1 else Layer(node)
                for node in convolutions
            )
        )
        # The last layer stands between two batch normalizations, which are folded into it.
        gain_before, bias_before = _affine(nodes["dropout5"])
        gain, bias = _affine(nodes["fc1"])
        weight = _constant(nodes["pre_fc1/WithoutBiases"], 1).unflatten(1, (len(gain_before), -1))
        weight = weight.transpose(1, 2) * gain[:, None, None]
        self.bias = (weight @ bias_before).sum(1) + _constant(nodes["pre_fc1"], 1) * gain + bias
        self.weight = (weight * gain_before).flatten(1).to(HALF)

    def forward(self, pictures: Tensor) -> Tensor:
        values = self.layers(((pictures - 127.5) / 128).to(HALF))
        return functional.linear(values.flatten(1), self.weight).float() + self.bias

    def delta(self) -> Arrays:
        """Each pointwise layer's two factors, named after its node in the file."""
        return {
            f"{layer.name}.{part}": factor.detach().numpy().astype(np.float16)
            for layer in self.layers
            if isinstance(layer, Pointwise)
            for part, factor in zip(("up", "down"), _balanced(*layer.factors()), strict=True)
        }


class _Spatial(torch.autograd.Function):
    """A 3x3 convolution. Only the depthwise ones come after a trained layer and need a gradient."""

    @staticmethod
    def forward(context: Any, values: Tensor, layer: Layer) -> Tensor:
        context.layer, context.shape = layer, values.shape
        return _convolve(values, layer.kernel, layer.bias, layer.stride)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        stride = context.layer.stride
        if stride > 1:
            spaced = gradient.new_zeros(context.shape)
            spaced[:, ::stride, ::stride] = gradient
            gradient = spaced
        return _convolve(gradient, context.layer.kernel.flip(2, 3), None, 1), None


class _LowRank(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, up: Tensor, down: Tensor, layer: Pointwise) -> Tensor:
        weight = torch.addmm(layer.folded, up, down)
        context.save_for_backward(rows, up, down, weight)
        return functional.linear(rows, weight, layer.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        rows, up, down, weight = context.saved_tensors
        of_rows = gradient @ weight if context.needs_input_grad[0] else None
        # For a narrow layer, the whole weight's gradient is cheaper than going through the factors.
        if rows.shape[1] <= 4 * RANK:
            of_weight = gradient.T @ rows
            return of_rows, of_weight @ down.T, up.T @ of_weight, None
        return of_rows, gradient.T @ (rows @ down.T), (gradient @ up).T @ rows, None


class _PRelu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(values, slope)
        return functional.prelu(values.flatten(0, 2), slope).view_as(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        values, slope = context.saved_tensors
        return torch.ops.aten.threshold_backward(gradient, values, 0).lerp_(gradient, slope), None


def _convolve(values: Tensor, kernel: Tensor, bias: Tensor | None, stride: int) -> Tensor:
    groups = values.shape[-1] // kernel.shape[1]
    planes = functional.conv2d(values.permute(0, 3, 1, 2), kernel, bias, stride, 1, groups=groups)
    return planes.permute(0, 2, 3, 1)


def _balanced(up: Tensor, down: Tensor) -> tuple[Tensor, Tensor]:
    """The same product from factors of one size, which float16 holds best."""
    ratio = (down.norm() / up.norm()).sqrt()
    return up * ratio, down / ratio


def _next(node: Any) -> Any:
    (target,) = node.output(0).get_target_inputs()
    return target.get_node()


def _constant(node: Any, index: int) -> Tensor:
    """An input of the node that depends only on the file's weights."""
    graph = openvino.Model([node.input_value(index)], [])
    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    return torch.tensor(openvino.compile_model(graph, "CPU", config)()[0])


def _affine(normalization: Any) -> tuple[Tensor, Tensor]:
    """A batch normalization's gain and bias."""
    gamma, beta, mean, variance = (_constant(normalization, index) for index in range(1, 5))
    gain = gamma / (variance + normalization.get_attributes()["epsilon"]).sqrt()
    return gain, beta - mean * gain
