"""From a packed artifact and its encoder to an ordinary model. It trains nothing, and needs no torch."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from compression import zstd
from numpy.typing import NDArray
from safetensors.numpy import load, load_file, save_file

from absa.models import hub
from absa.models.model_files import WEIGHTS
from absa.models.onnx_runtime import ENCODER, POLARITY
from absa.training.quantising import quantise
from kgembed.common import InputError, store

log = logging.getLogger(__name__)

Weights = dict[str, NDArray[Any]]

ENDING = ".zst"
STEPS = " steps"  # after an array's name: the size of each row's unit
TRANSPOSED = " transposed"
IN_ENCODER = "encoder.transformer."
_LARGEST = 1 << 31  # bytes of an unpacked file


def encoder_weights(name: str, revision: str | None) -> tuple[hub.Pretrained, Weights, str]:
    """Under the names that they have in a model; and their hash."""
    encoder = hub.find_encoder(name, revision)
    files, kind = sorted(encoder.path.glob("model*.safetensors")), (encoder.config or {}).get("model_type")
    weights = {
        IN_ENCODER + key.removeprefix(f"{kind}."): array
        for file in files
        for key, array in load_file(file).items()
    }
    return encoder, weights, store.hash_json([*map(store.hash_file, files)])


def restored(packed: Weights, start: Mapping[str, NDArray[Any]]) -> Weights:
    """An array is its start, if it has one, plus a change: empty, in whole steps, or as it is."""
    arrays = {}
    for name, change in packed.items():
        if not name.endswith(STEPS):
            change = change * packed[name + STEPS] if name + STEPS in packed else change.astype(np.float32)
            arrays[name] = np.asarray(start.get(name, 0) + (change if change.size else 0), np.float32)
    return arrays


def _filled(graph: bytes, weights: Weights) -> bytes:
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if name := tensor.doc_string:
            array = weights[name.removesuffix(TRANSPOSED)]
            tensor.raw_data = (array.T if name.endswith(TRANSPOSED) else array).tobytes()
    return model.SerializeToString()


def unpack(packed: store.Artifact, out: Path) -> None:
    manifest, summary = packed.manifest, dict(packed.manifest["summary"])
    origin = summary.pop("packed")
    _, start, sha256 = encoder_weights(origin["encoder"], origin["revision"])
    if sha256 != origin["sha256"]:
        raise InputError(
            f"The weights of {origin['encoder']} are not those that {packed.path} was packed with. "
            "Delete them, so that they are fetched again."
        )

    def read(name: str) -> bytes:
        with zstd.open(packed.file(name + ENDING)) as file:
            if len(content := file.read(_LARGEST)) == _LARGEST:
                raise InputError(f"{packed.path / name} unpacks to over 2 GiB, which no packed model does.")
            return content

    def work(folder: Path) -> store.Outcome:
        log.info("Unpacking the model. This is done once.")
        weights = restored(load(read(WEIGHTS)), start)
        for name in (name.removesuffix(ENDING) for name in manifest["files"]):
            if name in origin["rounded"]:
                save_file(weights if name == WEIGHTS else restored(load(read(name)), {}), folder / name)
            elif name in (ENCODER, POLARITY):
                graph = _filled(read(name), weights)
                (folder / name).write_bytes(quantise(graph) if name == ENCODER and origin["int8"] else graph)
            else:
                (folder / name).write_bytes(read(name))
        return store.Outcome(manifest["metrics"], summary)

    inputs = [*(store.Input(**item) for item in manifest["inputs"]), packed.as_input("packed")]
    plan = store.Plan(
        "model", manifest["name"], packed.config, inputs, origin["pipelines"], manifest["licences"], {}
    )
    store.build(plan, work, out, force=True)
