"""`absa pack`: a model as its difference from its encoder, rounded and compressed."""

from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
from compression import zstd
from safetensors.numpy import load_file, save

import kgembed
from absa.config.settings import Settings
from absa.config.storage import STAGES
from absa.models import model_files, registry
from absa.models.model_files import WEIGHTS
from absa.models.onnx_runtime import ENCODER, POLARITY
from absa.records import Review
from absa.text import pipelines
from absa.text.words import find_words
from absa.training import overlap
from absa.training.starter import PACKED
from absa.training.starter.unpacking import ENDING, STEPS, TRANSPOSED, Weights, encoder_weights, restored
from kgembed.common import InputError, store

_KNOWLEDGE = "knowledge.safetensors"
# Steps to a standard deviation. With three, a number takes under 4 bits, and is off by a tenth of one.
_COARSE, _FINE = 3, 16
_SMALLEST = 1 << 10  # numbers in an array that is worth rounding


def pack(
    model: store.PathLike,
    *,
    encoder: str | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Store only what a model adds to its encoder, and return the path, which serves wherever a model does.

    Args:
        model: What `fit` returned.
        encoder: The Hub name or folder that it started from; by default the one in its manifest.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    artifact = store.open_artifact(model, "model", maker="absa fit")
    manifest, settings = artifact.manifest, registry.stored_settings(artifact.config)
    if ENCODER not in manifest["files"] or not settings.features.has_transformer:
        raise InputError(
            f"{artifact.path} has no ONNX export of a transformer, and only such a model can be packed."
        )
    pretrained, start, sha256 = encoder_weights(name := encoder or settings.features.encoder, None)
    is_local = Path(name).expanduser().is_dir()

    def work(folder: Path) -> store.Outcome:
        rounded = _write_files(artifact, settings, start, folder)
        for file in list(folder.iterdir()):
            file.with_name(file.name + ENDING).write_bytes(zstd.compress(file.read_bytes(), 19))
            file.unlink()
        origin = {
            "encoder": str(pretrained.path.resolve()) if is_local else name,
            "revision": None if is_local else pretrained.path.name,
            "sha256": sha256,
            "int8": manifest["metrics"]["onnx"]["kept"] == "int8",
            "rounded": rounded,
            "pipelines": list(pipelines.needed_by(settings.features)),
        }
        return store.Outcome(manifest["metrics"], manifest["summary"] | {"packed": origin})

    inputs = [*(store.Input(**item) for item in manifest["inputs"]), artifact.as_input("model")]
    plan = store.Plan(
        PACKED, manifest["name"], artifact.config, inputs, ["torch"], manifest["licences"], STAGES
    )
    return store.build(plan, work, out, force)


def _write_files(artifact: store.Artifact, settings: Settings, start: Weights, folder: Path) -> list[str]:
    """Returns the names of those whose arrays are rounded."""
    import torch

    from absa.training.exporting import float_graphs

    for name in artifact.manifest["files"].keys() - {WEIGHTS, ENCODER, POLARITY}:
        (folder / name).write_bytes(artifact.file(name).read_bytes())
    overlap.save_none_seen(folder)
    featuriser = model_files.open_featuriser(artifact, settings.features)
    trained = load_file(artifact.file(WEIGHTS))
    files = {WEIGHTS: _rounded(trained, start, _FINE)}
    if featuriser.knowledge:
        _single_words(featuriser.knowledge).save(folder)
        files[_KNOWLEDGE] = _rounded(load_file(folder / _KNOWLEDGE), {}, _COARSE)
    for name, arrays in files.items():
        (folder / name).write_bytes(save(arrays))

    network, weights = (
        model_files.open_network(artifact, settings, featuriser),
        restored(files[WEIGHTS], start),
    )
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    features = featuriser.for_search([Review("Any sentence shows the shapes")])
    for name, graph in zip((ENCODER, POLARITY), float_graphs(network, features), strict=True):
        (folder / name).write_bytes(_hollow(graph, weights))
    return list(files)


def _rounded(arrays: Weights, start: Weights, fineness: int) -> Weights:
    """What `restored` takes. A change to pretrained weights is small beside them, so it may be coarse."""
    packed: Weights = {}
    for name, array in arrays.items():
        if name in start and start[name].shape != array.shape:
            raise InputError(
                f"The model did not start from this encoder: {name} differs in shape. Check --encoder."
            )
        change = array - start.get(name, 0)
        if name in start and not change.any():
            packed[name] = np.zeros(0, np.int8)
        elif change.size < _SMALLEST or change.ndim < 2:
            packed[name] = change
        else:
            rows = tuple(range(1, change.ndim))
            usual = np.sqrt((change**2).mean(rows, keepdims=True)) / (_COARSE if name in start else fineness)
            steps = np.maximum(usual, np.abs(change).max(rows, keepdims=True) / 127).clip(min=1e-12)
            packed |= {name: (change / steps).round().astype(np.int8), name + STEPS: steps.astype(np.float32)}
    return packed


def _single_words(table: kgembed.WordTable) -> kgembed.WordTable:
    """Without the entries of several words, which a model that looks up each word never reads."""
    assert table.matrix is not None
    kept = [
        (at, word, pos)
        for at, (word, pos) in enumerate(table.vocabulary.pos.items())
        if len(find_words(word)) == 1
    ]
    rows, words, parts = map(list, zip(*kept, strict=True))
    vocabulary = type(table.vocabulary)(pa.table({"word": words, "pos": pa.array(parts, pa.string())}))
    return kgembed.WordTable(
        vocabulary, table.matrix[rows], {name: own.take(rows) for name, own in table.lists.items()}
    )


def _hollow(graph: bytes, weights: Weights) -> bytes:
    """The graph without the weights that it copies. Each has the name of its original instead."""
    known: dict[bytes, str] = {}
    for name, array in weights.items():
        known |= {array.T.tobytes(): name + TRANSPOSED, array.tobytes(): name}
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if len(tensor.raw_data) >= _SMALLEST and tensor.raw_data in known:
            tensor.doc_string, tensor.raw_data = known[tensor.raw_data], b""
    return model.SerializeToString()
