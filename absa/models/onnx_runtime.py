"""Running an exported network in ONNX Runtime."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as native

from absa.features.batches import Batch, Collator, TokenBatch
from absa.features.grouping import of_one_length
from absa.features.passages import Features, Matrix
from absa.models.opinions import OpinionLogits
from absa.models.runtime import Calibration, Runtime, Tagged, Work

ENCODER, POLARITY = "encoder.onnx", "polarity.onnx"
LOAD_ERRORS = (
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NoSuchFile,
    native.NotImplemented,
    native.RuntimeException,
)
_TOKENS_AT_A_TIME = 384  # enough for full speed, and few enough to stay in a core's cache


def named_arrays(batch: Batch | TokenBatch) -> dict[str, Any]:
    """A batch as a graph's inputs."""
    parts = batch._asdict()
    parts |= parts.pop("sentences")._asdict() | parts.pop("extras") if isinstance(batch, Batch) else {}
    return {name: array for name, array in parts.items() if array is not None}


class _Session:
    def __init__(self, graph: bytes | Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each core is faster than all cores on each batch
        options.enable_mem_pattern = False  # it would keep a plan for every shape
        options.log_severity_level = 4  # errors are raised as well
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # slower than the two operations that it joins
        )
        self._inputs = [argument.name for argument in self._session.get_inputs()]

    def __call__(self, arrays: dict[str, Any]) -> list[Any]:
        return self._session.run(None, {name: arrays[name] for name in self._inputs})


def _cores() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else joblib.cpu_count()


class OnnxRuntime(Runtime):
    """No batch is padded, so a passage meets the same arithmetic whatever its neighbours are."""

    def __init__(self, encoder: bytes | Path, polarity: bytes | Path, calibration: Calibration) -> None:
        onnxruntime.disable_telemetry_events()
        self._encoder, self._polarity = _Session(encoder), _Session(polarity)
        self._graphs, self.calibration = (encoder, polarity), calibration
        self._threads = _cores()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """With its graphs' content, since another machine lacks the files."""
        graphs = (graph.read_bytes() if isinstance(graph, Path) else graph for graph in self._graphs)
        return OnnxRuntime, (*graphs, self.calibration)

    def in_batches[Result](self, features: Features, work: Work[Result]) -> Iterable[Result]:
        batches = of_one_length(features.passages, _TOKENS_AT_A_TIME)
        with ThreadPoolExecutor(self._threads) as threads:
            return list(threads.map(partial(work, Collator(features, None)), batches))

    def run_encoder(self, sentences: TokenBatch) -> Tagged:
        states, *logits = self._encoder(named_arrays(sentences))
        return Tagged(
            states, logits[0] if logits else None, OpinionLogits(*logits[1:]) if logits[1:] else None
        )

    def run_head(self, batch: Batch, states: Matrix) -> tuple[Matrix, dict[str, Matrix]]:
        return self._polarity(named_arrays(batch) | {"states": states})[0], {}
