import json
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import absa
from absa.models.onnx_runtime import OnnxRuntime
from absa.training import exporting, quantising, trainer
from absa.training.quantising import quantise
from kgembed.common import store

TEXTS = ["The fan is awful. the battery life is great but the lid is there.", "fan", "the zip is weak"]


def assert_alike(one, other, slack):
    for record, same in zip(one.predict(TEXTS), other.predict(TEXTS), strict=True):
        assert record["aspects"] == [pytest.approx(aspect, abs=slack) for aspect in same["aspects"]]


def test_the_int8_export_answers_as_torch_does(exported, fast_model):
    assert store.open_artifact(exported).manifest["metrics"]["onnx"]["kept"] == "int8"
    assert isinstance(fast_model.network, OnnxRuntime)
    assert b"MatMulIntegerToFloat" in (exported / "encoder.onnx").read_bytes()
    assert_alike(fast_model, absa.load(exported, full_precision=True), 0.05)
    assert not any(sys.prefix.encode() in file.read_bytes() for file in exported.glob("*.onnx"))


def test_an_export_that_scores_worse_gives_way_to_float32(labelled, tiny_roberta, word_kge, monkeypatch):
    def spoil(graph):
        model = onnx.load_from_string(graph)
        for tensor in model.graph.initializer:
            if len(tensor.dims) == 2 and tensor.data_type == onnx.TensorProto.FLOAT:
                tensor.raw_data = bytes(len(tensor.raw_data))
        return model.SerializeToString()

    monkeypatch.setattr(exporting, "quantise", spoil)
    path = absa.fit(labelled[0], kge=word_kge, encoder=tiny_roberta, epochs=4, learning_rate=2e-3)
    assert store.open_artifact(path).manifest["metrics"]["onnx"]["kept"] == "float32"
    assert_alike(
        absa.load(path, device="cpu"), absa.load(path, full_precision=True), 2e-4
    )  # with its syntax view


def test_an_export_whose_logits_differ_is_not_kept(labelled, tiny_bert, monkeypatch, caplog):
    # Each answer stays as it was, so no score would tell.
    caplog.set_level("INFO", "absa")
    classify = exporting._classify
    monkeypatch.setattr(exporting, "_classify", lambda *given: [classify(*given)[0] + 0.1])
    monkeypatch.setattr(exporting, "TOLERANCE", -1)
    path = absa.fit(labelled[1], encoder=tiny_bert, model="plain", epochs=1)
    assert "does not answer as the model does" in caplog.text and not list(path.glob("*.onnx"))


def test_a_failed_export_keeps_the_trained_model(labelled, tiny_bert, monkeypatch, caplog):
    monkeypatch.setattr(exporting.torch.onnx, "export", lambda *_, **__: 1 / 0)
    path = absa.fit(labelled[1], encoder=tiny_bert, model="plain", epochs=1)
    assert "will predict in torch" in caplog.text
    assert absa.load(path).predict({"text": "a fan", "aspects": ["fan"]})[0]["aspects"][0]["polarity"]


def test_an_export_that_ends_the_process_costs_no_training(labelled, tiny_bert, monkeypatch, caplog):
    def die(*_, **__):
        raise SystemExit

    options, record = (
        {"encoder": tiny_bert, "model": "plain", "epochs": 1},
        {"text": "a fan", "aspects": ["fan"]},
    )
    with monkeypatch.context() as patch:
        patch.setattr(exporting.torch.onnx, "export", die)
        for _ in range(3):
            with pytest.raises(SystemExit):
                absa.fit(labelled[1], **options)
            monkeypatch.setattr(trainer, "fit_network", None)
    waiting = absa.load(re.search("copy the model from (.*)", caplog.text)[1])
    finished = absa.fit(labelled[1], **options)
    assert absa.load(finished, full_precision=True).predict(record) == waiting.predict(record)
    assert (finished / "encoder.onnx").exists()


def test_a_quantised_row_is_near_the_true_product_whatever_its_neighbours():
    rng = np.random.default_rng(0)
    weights, rows = rng.normal(size=(64, 48)).astype("f"), rng.normal(size=(3, 64)).astype("f")
    rows[1] *= 1000
    rows[2] = 0
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 20]> g (float[N, 64] x) => (float[N, 48] y) { y = MatMul(x, w) }'
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    session = onnxruntime.InferenceSession(quantise(model.SerializeToString()))
    (together,), (alone,) = (session.run(None, {"x": part}) for part in (rows, rows[:1]))
    assert np.array_equal(together[:1], alone) and not together[2].any()
    assert 0 < np.abs(alone - rows[:1] @ weights).max() < 0.03 * np.abs(alone).max()


def test_a_model_predicts_offline_without_writing_or_importing_torch(exported, tmp_path):
    moved, folder = shutil.copytree(exported, tmp_path / "moved"), tmp_path / "read-only"
    folder.mkdir(mode=0o555)
    program = """
import os, sys
def watch(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo", "os.mkdir"), arguments
    assert event != "open" or not arguments[2] & (os.O_WRONLY | os.O_RDWR), arguments
sys.addaudithook(watch)
from absa.cli import cli
cli(["predict", sys.argv[1], "-", "--device", "cpu"], standalone_mode=False)
assert "torch" not in sys.modules
"""
    result = subprocess.run(
        [sys.executable, "-B", "-c", program, moved],
        cwd=folder,
        input="The fan is awful.",
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["aspects"][0]["polarity"] == "negative"


def test_a_large_table_of_pieces_is_kept_in_bytes(monkeypatch):
    monkeypatch.setattr(quantising, "_LARGE_TABLE", 1000)
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 20]> g (int64[N, T] x) => (float[N, T, 64] y) { y = Gather(w, x) }')  # fmt: skip
    table = np.random.default_rng(0).normal(size=(500, 64)).astype("f")
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "w"))
    graph = quantise(model.SerializeToString())
    (rows,) = onnxruntime.InferenceSession(graph).run(None, {"x": (ids := np.array([[3, 499]]))})
    assert len(graph) < table.nbytes / 3 and np.abs(rows - table[ids]).max() < 0.02
