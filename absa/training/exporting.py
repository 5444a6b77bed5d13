"""Exporting a trained network, and keeping the fastest form of it that scores as well."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from absa.features.batches import Batch, Collator, TokenBatch
from absa.features.passages import Features, Matrix, Passage, Target
from absa.models.encoders import TransformerEncoder
from absa.models.network import Network
from absa.models.onnx_runtime import ENCODER, POLARITY, OnnxRuntime, named_arrays
from absa.models.runtime import Runtime
from absa.training.quantising import quantise
from absa.training.validation import Evaluation, Examples
from kgembed.common import store

log = logging.getLogger(__name__)

TOLERANCE = 0.003
_SAMPLING_ERROR = 3 * 0.02**0.5  # three standard errors on one aspect, if int8 changes 2% of answers
_FOR_FLOAT32 = 24  # passages
_FLOAT32_ERROR = 0.01  # in a logit, from sums in another order
_GUARDED = ("accuracy", "extraction_f1")
_FIXED_WIDTH = ("of_words", "spans", "states", "knowledge")
_LARGEST = 500_000_000  # parameters; a graph must stay under 2 GiB


def _rebuilt(kind: Any, arrays: dict[str, Any]) -> Any:
    return kind(*map(arrays.get, kind._fields))


def _encode(network: Network, arrays: dict[str, Tensor]) -> list[Tensor]:
    states, tags, opinions = network.encode(_rebuilt(TokenBatch, arrays))
    return [part for part in (states, tags, *(opinions or ())) if part is not None]


def _classify(network: Network, arrays: dict[str, Tensor]) -> list[Tensor]:
    batch = _rebuilt(Batch, arrays | {"sentences": _rebuilt(TokenBatch, arrays), "extras": arrays})
    return [network(batch, arrays["states"]).logits]


class _Call(nn.Module):
    def __init__(self, network: Network, call: Callable[[Network, dict[str, Tensor]], list[Tensor]]) -> None:
        super().__init__()
        self.network, self._call = network, call

    def forward(self, arrays: dict[str, Tensor]) -> list[Tensor]:
        return self._call(self.network, arrays)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on itself, and on libraries that it might have used."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            yield
    finally:
        logging.disable(level)


def _graph(call: _Call, arrays: dict[str, Tensor]) -> bytes:
    shapes = {
        name: dict.fromkeys(range(array.dim() - (name in _FIXED_WIDTH)), torch.export.Dim.AUTO)
        for name, array in arrays.items()
    }
    with _quietly():
        program = torch.onnx.export(
            call.eval(),
            (),
            kwargs={"arrays": arrays},
            input_names=list(arrays),
            dynamic_shapes={"arrays": shapes},
            verbose=False,
        )
    assert program
    ClearMetadataAndDocStringPass()(program.model)  # it holds this machine's paths
    return program.model_proto.SerializeToString()


def float_graphs(network: Network, features: Features) -> tuple[bytes, bytes]:
    # The exporter takes a size of 1 to be fixed, so this batch has none.
    passage = max(features.passages, key=lambda passage: len(passage.words))
    batch = Collator(features, "cpu")([replace(passage, targets=[Target(0, 1)] * 3)] * 2)
    assert isinstance(network.encoder, TransformerEncoder)
    network.encoder.transformer.set_attn_implementation("eager")
    tokens = named_arrays(batch.sentences)
    del tokens["is_token"]  # nothing is padded
    states = network.run_encoder(batch.sentences).states.clone()
    return (
        _graph(_Call(network, _encode), tokens),
        _graph(_Call(network, _classify), named_arrays(batch) | {"states": states}),
    )


def export(network: Network, examples: Examples, folder: Path, is_proven: bool = False) -> store.Json:
    """Write the int8 graphs if they score within the tolerance, else the float32 ones. Returns the scores.

    `is_proven`: it was adapted from a model that passed. Then a loss that may be chance does not count.
    """
    if sum(weights.numel() for weights in network.parameters()) > _LARGEST:
        return {}
    log.info("Exporting to ONNX, for fast prediction on a CPU.")
    full = Evaluation(network, examples).scores()
    scores: store.Json = {"full_precision": full}
    tolerance = TOLERANCE + is_proven * _SAMPLING_ERROR / max(1, full["aspects"]) ** 0.5
    encoder, polarity = float_graphs(network, examples.features)

    def keep(precision: str, graph: bytes) -> store.Json:
        (folder / ENCODER).write_bytes(graph)
        (folder / POLARITY).write_bytes(polarity)
        log.info("On a CPU, it will predict in %s.", precision)
        return scores | {"kept": precision}

    quantised = quantise(encoder)
    scores["int8"] = Evaluation(OnnxRuntime(quantised, polarity, network.calibration), examples).scores()
    if (loss := _loss(full, scores["int8"])) <= tolerance:
        return keep("int8", quantised)
    log.info("In int8 it scores %.2f points less, so that form is not kept.", 100 * loss)
    if _is_faithful(OnnxRuntime(encoder, polarity, network.calibration), network, examples.features):
        return keep("float32", encoder)
    log.info("The export does not answer as the model does, so it will predict in torch.")
    return scores


def _is_faithful(exported: Runtime, network: Network, features: Features) -> bool:
    """Float32 rounds nothing away, so each logit must be the network's, and a few passages tell."""
    passages = features.passages[:: len(features.passages) // _FOR_FLOAT32 + 1]

    def logits(runtime: Runtime, collate: Collator, passage: Passage) -> Matrix:
        sentences = collate.sentences([passage])
        states, tags, opinions = runtime.run_encoder(sentences)
        parts = [*(opinions or ()), *([] if tags is None else [tags])]
        parts += [runtime.run_head(collate([passage], sentences), states)[0]] if passage.targets else []
        return np.concatenate([part.ravel() for part in parts])

    in_torch, in_numpy = Collator(features, "cpu"), Collator(features, None)
    return all(
        np.allclose(logits(exported, in_numpy, one), logits(network, in_torch, one), atol=_FLOAT32_ERROR)
        for one in passages
    )


def _loss(full: dict[str, float], exported: dict[str, float]) -> float:
    return max((full[name] - exported[name] for name in _GUARDED if name in full), default=0)
