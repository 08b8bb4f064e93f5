import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.matching import local
from stillwatch.recognizers.decision import Verdict
from stillwatch.recognizers.deep.embedder import DeepOptions, Embedder
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.vision.models import SFACE
from tests.support.calibrated import as_calibration_faces, calibrated, decided, gallery_of

LENGTH = 512


def save_arcface_style(models, path, seed=0):
    """SFace as other embedders come: fed from -1 to 1, and giving 512 values of length 1."""
    model = onnx.load(models.locate(SFACE))
    graph = model.graph
    picture, vector = graph.input[0].name, graph.output[0].name
    turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(LENGTH, 128)))[0].T
    for name, value in {"half": 127.5, "turn": turn}.items():
        graph.initializer.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
    nodes = [
        helper.make_node("Mul", ["unit", "half"], ["stretched"]),
        helper.make_node("Add", ["stretched", "half"], [picture]),
        *graph.node,
        helper.make_node("MatMul", [vector, "turn"], ["long"]),
        helper.make_node("LpNormalization", ["long"], ["embedding"]),
    ]
    given = helper.make_tensor_value_info("unit", TensorProto.FLOAT, ["batch", 3, 112, 112])
    made = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, ["batch", LENGTH])
    graph = helper.make_graph(nodes, "embedder", [given], [made], graph.initializer)
    onnx.save(helper.make_model(graph, opset_imports=model.opset_import), path)
    return str(path)


@pytest.fixture(scope="module")
def people(orl_faces):
    return list(orl_faces.values())


@pytest.fixture(scope="module")
def custom(models, people, tmp_path_factory):
    path = save_arcface_style(models, tmp_path_factory.mktemp("models") / "other.onnx")
    return calibrated("deep", as_calibration_faces(own[:4] for own in people[13:]), model=path)


def test_it_has_to_be_calibrated_first(custom, models, people):
    fresh = Deep({"model": custom.options.model}, models)
    assert fresh.needs_calibration
    assert fresh.lowest_measured_rate == 1
    with pytest.raises(NotReadyError, match="stillwatch calibrate"):
        local.fit_person(fresh, people[0][:1])


def test_once_calibrated_it_names_the_listed_and_not_strangers(custom, people):
    assert local.fit_person(custom, people[0][:1]).shape == (LENGTH,)
    gallery = gallery_of(custom, {str(number): people[number][:1] for number in range(7)})
    decisions = [[decided(custom, gallery, [face]) for face in own[1:4]] for own in people[:13]]
    names = [[match.person_id for each in own for match in each.matches] for own in decisions]
    assert all(set(own) == {str(number)} for number, own in enumerate(names[:7]))
    assert {each.verdict for own in decisions[7:] for each in own} == {Verdict.UNKNOWN}
    assert 0.05 < custom.lowest_measured_rate < 0.4


def test_the_input_is_scaled_as_the_options_say(custom, models, people):
    faces = [own[0] for own in people[:2]]
    original = Embedder(DeepOptions(), models, delta=None)(faces)
    original /= np.linalg.norm(original, axis=1, keepdims=True)
    right = local.encode(custom, faces)["onnx"]
    assert right[0] @ right[1] == pytest.approx(original[0] @ original[1], abs=0.02)
    unscaled = {"model": custom.options.model, "input_mean": 0, "input_scale": 1}
    assert (
        local.encode(Deep(unscaled, models, custom.calibration), faces)["onnx"][0] @ right[0] < 0.9
    )


def test_a_changed_file_does_not_meet_old_templates(custom, models, people, tmp_path):
    changed = {"model": save_arcface_style(models, tmp_path / "other.onnx", seed=1)}
    with pytest.raises(NotReadyError, match="has changed"):
        local.encode(Deep(changed, models, custom.calibration), people[0][:1])


@pytest.mark.parametrize(
    ("content", "reason"), [(None, "does not exist"), (b"text", "not an ONNX")]
)
def test_a_bad_file_is_named(models, people, tmp_path, content, reason):
    path = tmp_path / "bad.onnx"
    if content:
        path.write_bytes(content)
    with pytest.raises(NotReadyError, match=f"bad.onnx.* {reason}"):
        calibrated("deep", as_calibration_faces(people[:3]), model=str(path))


@pytest.mark.parametrize("options", [{"input_mean": 0}, {"model": "a.onnx", "input_scale": 0}])
def test_senseless_options_are_refused(models, options):
    with pytest.raises(InvalidInputError, match="input_"):
        Deep(options, models)
