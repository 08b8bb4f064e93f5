import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from stillwatch.errors import NotReadyError
from stillwatch.recognizers.deep.embedder import DELTA_FILE, DeepOptions, Embedder, picture_of
from stillwatch.vision.models import SFACE, YUNET
from tools.degrading import degraded


def cosines(ours, theirs):
    norms = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return (ours * theirs).sum(axis=1) / norms


def save(path, nodes, shape, constants, *, kind=TensorProto.FLOAT, weights=()):
    """A model from `picture` to `vector`."""
    given = helper.make_tensor_value_info("picture", kind, shape)
    made = helper.make_tensor_value_info("vector", TensorProto.FLOAT, None)
    constants = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "embedder", [given], [made], [*weights, *constants])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)
    return path


def save_rewrapped(models, path, shape):
    """SFace behind layers that bring a picture of another shape back to its own."""
    graph = onnx.load(models.locate(SFACE)).graph
    order = [0, 3, 1, 2] if shape[-1] == 3 else [0, 1, 2, 3]
    height, width = (shape[axis] for axis in order[2:])
    margin = (height - width) // 2 if isinstance(height, int) else 0
    nodes = [
        helper.make_node("Transpose", ["picture"], ["planes"], perm=order),
        helper.make_node("Pad", ["planes", "margins"], ["square"], mode="edge"),
        helper.make_node(
            "Resize", ["square", "", "", "size"], [graph.input[0].name], mode="linear", axes=[2, 3]
        ),
        *graph.node,
        helper.make_node("Identity", [graph.output[0].name], ["vector"]),
    ]
    constants = {"margins": np.array([0, 0, 0, margin] * 2), "size": np.array([112, 112])}
    return save(path, nodes, shape, constants, weights=graph.initializer)


def other(models, path, **options):
    options = {"input_mean": 0, "input_scale": 1} | options
    return Embedder(DeepOptions(model=str(path), **options), models)


@pytest.fixture(scope="module")
def faces(orl_faces):
    return [own[0] for own in orl_faces.values()][:12]


@pytest.fixture(scope="module")
def plain(models):
    return Embedder(DeepOptions(), models, delta=None)


@pytest.fixture(scope="module")
def adapted(models):
    return Embedder(DeepOptions(), models)


def test_the_delta_is_small():
    assert DELTA_FILE.stat().st_size < 10**6


def test_clear_faces_stay_comparable_with_those_that_plain_sface_encoded(plain, adapted, faces):
    before, after = plain(faces), adapted(faces)
    assert 0.9 < cosines(before, after).min() < 0.999
    assert np.linalg.norm(after) == pytest.approx(np.linalg.norm(before), rel=0.1)
    assert adapted.fingerprint == plain.fingerprint == SFACE.sha256


def test_the_delta_brings_poor_faces_nearer_to_the_clear_ones(plain, adapted, faces):
    rng = np.random.default_rng(0)
    poor = [degraded(face, rng) for face in faces * 4]
    clear = np.tile(plain(faces), (4, 1))
    before, after = cosines(plain(poor), clear), cosines(adapted(poor), clear)
    assert after.mean() > before.mean() + 0.03
    # The recognizer weighs a face by its norm.
    assert np.corrcoef(np.linalg.norm(adapted(poor), axis=1), after)[0, 1] > 0.6


@pytest.mark.parametrize(
    ("shape", "min_cosine"),
    [
        ([1, 3, 224, 224], 0.98),
        ([4, 3, 96, 96], 0.97),
        (["batch", 160, 160, 3], 0.98),
        # SFace misses the 16 columns that this one lacks.
        (["batch", 3, 112, 96], 0.9),
        (["batch", 3, "height", "width"], 0.999),
    ],
    ids=str,
)
def test_another_embedder_gets_faces_at_its_own_size(
    models, plain, faces, tmp_path, shape, min_cosine
):
    embedder = other(models, save_rewrapped(models, tmp_path / "other.onnx", shape))
    assert cosines(embedder(faces[:3]), plain(faces[:3])).min() > min_cosine


def test_a_narrow_picture_is_the_middle_of_the_square(faces):
    np.testing.assert_array_equal(picture_of(faces[0], (112, 96)), picture_of(faces[0])[:, 8:104])


FLATTEN = helper.make_node("Flatten", ["picture"], ["vector"])
IDENTITY = helper.make_node("Identity", ["picture"], ["vector"])
RESHAPE = helper.make_node("Reshape", ["picture", "shape"], ["vector"])


@pytest.mark.parametrize(
    ("node", "shape", "reason"),
    [
        (FLATTEN, [1, 1, 128, 128], r"does not take an RGB picture: its input is \[1,1,128,128\]"),
        (FLATTEN, [1, 512], "does not take an RGB picture"),
        (FLATTEN, [1, 3, 5000, 5000], "5000x5000 picture; the limit is 1024"),
        (IDENTITY, [1, 3, 64, 64], r"its first output is \[1, 3, 64, 64\], not one vector"),
        (RESHAPE, [2, 3, 20, 20], "does not run on one 20x20 picture. Export it with"),
        (RESHAPE, [2, 3, "height", "width"], "does not run on one 112x112 picture"),
        (helper.make_node("Unheard", ["picture"], ["vector"]), [1, 3, 8, 8], "Unheard"),
    ],
)
def test_a_file_that_cannot_work_is_told_why(models, faces, tmp_path, node, shape, reason):
    path = save(tmp_path / "odd.onnx", [node], shape, {"shape": np.array([2, 1200])})
    with pytest.raises(NotReadyError, match=f"odd.onnx.*{reason}"):
        other(models, path)(faces[:1])


def test_a_batch_written_into_the_graph_does_not_cut_the_vector_short(models, faces, tmp_path):
    path = save(tmp_path / "odd.onnx", [RESHAPE], [2, 3, 20, 20], {"shape": np.array([2, -1])})
    with pytest.raises(NotReadyError, match=r"its first output is \[2, 600\], not one vector"):
        other(models, path)(faces[:1])


def test_the_detector_is_not_taken_for_an_embedder(models, faces):
    with pytest.raises(NotReadyError, match="is not a face embedder"):
        other(models, models.locate(YUNET))(faces[:1])


def test_a_model_that_takes_bytes_is_not_fed_fractions(models, faces, tmp_path):
    nodes = [
        helper.make_node("Cast", ["picture"], ["numbers"], to=TensorProto.FLOAT),
        helper.make_node("Flatten", ["numbers"], ["vector"]),
    ]
    path = save(tmp_path / "bytes.onnx", nodes, [1, 16, 16, 3], {}, kind=TensorProto.UINT8)
    assert other(models, path)(faces[:1]).max() > 100
    with pytest.raises(NotReadyError, match="takes whole numbers"):
        other(models, path, input_mean=127.5)(faces[:1])
