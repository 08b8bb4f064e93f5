"""The usual ways to screen a video in Python, to time beside ours."""

import av
import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from stillwatch.vision.detectors.yunet import YuNet
from stillwatch.vision.detectors.yunet_heads import HEADS, STRIDES
from stillwatch.vision.models import SFACE, YUNET

OPENCV_THRESHOLD = 0.363


def decode_alone(path):
    """To the decoder's own pixels, on one thread, with no conversion to color."""
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        return sum(1 for _ in container.decode(video=0))


def frames_of(path, every):
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    index = 0
    while capture.grab():
        if index % every == 0:
            yield capture.retrieve()[1]
        index += 1


class OpenCvLoop:
    """FaceDetectorYN and FaceRecognizerSF, on every face of every frame."""

    every = 1

    def __init__(self, models, listed):
        self.detector = cv2.FaceDetectorYN.create(str(models.locate(YUNET)), "", (320, 320))
        self.recognizer = cv2.FaceRecognizerSF.create(str(models.locate(SFACE)), "")
        self.listed = listed

    def detect(self, image):
        self.detector.setInputSize(image.shape[1::-1])
        faces = self.detector.detect(image)[1]
        return () if faces is None else faces

    def embed(self, aligned):
        return self.recognizer.feature(aligned)[0]

    def screen(self, images):
        """How many faces it looked at, and the rows of `listed` that matched."""
        faces, matched = 0, set()
        for image in images:
            for face in self.detect(image):
                vector = self.embed(self.recognizer.alignCrop(image, face))
                scores = self.listed @ (vector / np.linalg.norm(vector))
                faces += 1
                matched |= {scores.argmax()} if scores.max() >= OPENCV_THRESHOLD else set()
        return faces, matched


class OnnxRuntimeLoop(OpenCvLoop):
    """The same loop on ONNX Runtime, at 5 frames a second, with OpenCV's confidence threshold."""

    every = 6

    def __init__(self, models, listed):
        super().__init__(models, listed)
        self.yunet, self.sface = (_session(models.locate(file)) for file in (YUNET, SFACE))
        # Our code reads the network's outputs, so that only the runtime differs.
        self.reader = YuNet(models)
        self.reader._network = self.grids

    def grids(self, image):
        names = [f"{head}_{stride}" for stride in STRIDES for head in HEADS]
        outputs = iter(self.yunet.run(names, {"input": cv2.dnn.blobFromImage(image)}))
        return [
            np.dstack([next(outputs) for _ in HEADS]).reshape(len(image) // stride, -1, 16)
            for stride in STRIDES
        ]

    def detect(self, image):
        found = (each for each in self.reader.detect(image) if each.confidence >= 0.9)
        return [np.array([*f.box, *f.landmarks.ravel(), f.confidence], np.float32) for f in found]

    def embed(self, aligned):
        return self.sface.run(None, {"data": cv2.dnn.blobFromImage(aligned, swapRB=True)})[0][0]


def _session(path):
    """ONNX Runtime cannot load these files until their quantized weights are made floats."""
    model = onnx.load(path)
    graph = model.graph
    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    nodes = []
    for node in graph.node:
        inputs = [constants.get(name) for name in node.input]
        if node.op_type == "DequantizeLinear":
            layout = {each.name: each.i for each in node.attribute}
            scale, zero = (
                np.repeat(each, layout["block_size"], layout["axis"]) for each in inputs[1:]
            )
            cut = tuple(map(slice, inputs[0].shape))
            constants[node.output[0]] = (inputs[0].astype(np.float32) - zero[cut]) * scale[cut]
        elif node.op_type == "Reshape" and inputs[0] is not None:
            constants[node.output[0]] = inputs[0].reshape(inputs[1])
        else:
            # Our reader takes logits.
            node.op_type = "Identity" if node.op_type == "Sigmoid" else node.op_type
            nodes.append(node)
    used = {name for node in nodes for name in node.input} & constants.keys()
    picture = onnx.helper.make_tensor_value_info(graph.input[0].name, 1, [1, 3, "h", "w"])
    outputs = [onnx.helper.make_tensor_value_info(each.name, 1, None) for each in graph.output]
    weights = [numpy_helper.from_array(constants[name], name) for name in used]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, [picture], outputs, weights))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)
