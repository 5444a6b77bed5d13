"""A stage's results may change only with its version number, or stored work would be reused wrongly."""

import json
from pathlib import Path

import msgspec
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import transformers
from safetensors.numpy import load_file

import absa
import kgembed
from absa.config import storage
from absa.datasets import open_dataset
from absa.training.job import Job, read_roles
from absa.training.options import check_options
from absa.training.quantising import quantise
from kgembed.common import devices, store
from kgembed.graph import Graph

GOLDEN, STORED = Path(__file__).with_name("golden.json"), Path(__file__).with_name("stored") / "1"
VERSIONS = store.STAGES | storage.STAGES
REVIEWS = """text,aspect,polarity
"The <b>battery life</b> isn't great, but the lids are superb!",battery life,negative
"The <b>battery life</b> isn't great, but the lids are superb!",lids,positive
It came on Monday.\\nThe fan is there \U0001f642,fan,neutral
A flimsy hinge &amp; a lovely screen.,hinge,negative
A flimsy hinge &amp; a lovely screen.,screen,positive
"""
MODELS = [
    {},
    {"model": "plain", "early_entry": True},
    {"preset": "paper"},
    {"model": "kagrmn"},
    {"variant": "sk-kgan", "control": "shuffled"},
]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """With weights that no library's way of drawing them can change."""
    folder, rng = tmp_path_factory.mktemp("encoder"), np.random.RandomState(0)
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(prefix + chr(code) for code in range(97, 123) for prefix in ("", "##"))]  # fmt: skip
    transformers.BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 12, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 12}
    config = transformers.BertConfig(vocab_size=len(pieces), hidden_dropout_prob=0, attention_probs_dropout_prob=0, **sizes)  # fmt: skip
    model = transformers.BertModel(config)
    for _, weights in sorted(model.named_parameters()):
        weights.detach().copy_(torch.tensor(rng.normal(0, 0.4, weights.shape)))
    model.save_pretrained(folder)
    return folder


def graph(write, families, **_):
    turtle = (
        '@prefix e: <http://e.org/> .\ne:Big_Lid e:in e:town_1 ; <http://schema.org/description> "a cover" .'
    )
    files = [families, write("g.ttl", turtle), write("g.csv", "to;from;type\nTown 1;Cafe\u0301;near\n")]
    merged = Graph.load(store.open_artifact(kgembed.merge(files)))
    tables = [one.to_pydict() for one in (merged.entities, merged.relations, merged.words)]
    return [store.hash_json([tables, merged.all_triples.tolist()])]


def vectors(families, **_):
    models = ("transe", "distmult", "complex", "analogy")
    tables = [
        kgembed.load(kgembed.train(families, model=model, dim=8, epochs=3, device="cpu")) for model in models
    ]
    return [float(np.abs(part).mean()) for one in tables for part in (one.entities, one.relations)]


def features(write, encoder, **_):
    data, hashes = {"data": [open_dataset(write("r.csv", REVIEWS), exhaustive=True)]}, []
    for options in MODELS:
        corpus = Job.plan(check_options({"encoder": encoder} | options), data, STORED / "kge").corpus(
            read_roles(data)
        )
        table = corpus.features.knowledge
        content = [corpus.items, corpus.features.passages, None if table is None else table.shape]
        hashes.append(store.hash_json(msgspec.to_builtins(content)))
    return hashes


def training(write, encoder, **_):
    data, shared = write("r.csv", REVIEWS), {"epochs": 3, "dropout": 0, "device": "cpu", "onnx": False}
    paths = [
        absa.fit(
            data, kge=STORED / "kge", encoder=encoder, exhaustive=True, learning_rate=1e-3, **shared | options
        )
        for options in MODELS
    ]
    paths.append(absa.fit(data, from_=paths[2], rehearsal=0, **shared))
    asked = {"text": "The fan is awful.", "aspects": ["fan"]}
    name = "encoder.layer.0.intermediate.dense.weight"
    start = load_file(encoder / "model.safetensors")[name]
    moves = [load_file(path / "model.safetensors")[f"encoder.transformer.{name}"] - start for path in paths]
    answers = [absa.load(path, device="cpu").predict(asked)[0]["aspects"][0]["confidence"] for path in paths]
    return answers + [float(np.abs(move).mean()) for move in moves]


def export(**_):
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 20]> g (float[N, 64] x) => (float[N, 48] y) { y = MatMul(x, w) }')  # fmt: skip
    weights, row = np.split(np.random.RandomState(0).normal(size=(49, 64)).astype("f"), [48])
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights.T, "w"))
    (rounded,) = onnxruntime.InferenceSession(quantise(model.SerializeToString())).run(None, {"x": row})
    return (rounded - row @ weights.T)[0, :4].tolist()  # the errors, which show the scheme


@pytest.mark.parametrize("stage", VERSIONS)
def test_a_stages_results_change_only_with_its_number(
    stage, write, families, encoder, monkeypatch, pytestconfig
):
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: False)
    results, golden = (
        globals()[stage](write=write, families=families, encoder=encoder),
        json.loads(GOLDEN.read_text()),
    )
    if pytestconfig.getoption("record_golden") and golden.get(stage, {}).get("version") != VERSIONS[stage]:
        golden[stage] = {"version": VERSIONS[stage], "results": results}
        GOLDEN.write_text(json.dumps(golden, indent=2) + "\n")
    assert golden[stage]["version"] == VERSIONS[stage], "Run: pytest tests/test_golden.py --record-golden"
    expected = [
        pytest.approx(one, rel=2e-3) if isinstance(one, float) else one for one in golden[stage]["results"]
    ]
    assert results == expected, f"Raise the number of {stage} in STAGES."
