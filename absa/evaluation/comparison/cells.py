"""Running one cell. It keeps its predictions and its scores, and not its weights."""

import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec

from absa.evaluation.comparison import plans
from absa.models import hub
from absa.models.runtime import Runtime
from absa.records import LABELS
from absa.training.corpus import Corpus, labelled_aspects, split
from absa.training.job import Job, read_roles
from absa.training.validation import Evaluation
from kgembed.common import InputError, outputs, store

FEATURES = "features"


@dataclass(frozen=True)
class Prediction:
    text: str
    start: int
    end: int
    gold: str
    polarity: str
    confidence: float
    variant_of: str | int | None


@dataclass(frozen=True)
class Result:
    config: store.Json
    inputs: list[store.Input]
    torch: str
    metrics: store.Json
    summary: store.Json
    feature_seconds: float
    test_seconds: float
    predictions: list[Prediction]
    test_by_epoch: list[dict[str, float]]  # only for the oracle

    @classmethod
    def load(cls, path: Path) -> "Result":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (ValueError, msgspec.MsgspecError) as error:
            raise InputError(f"{path} is damaged. Delete it, and its cell is run again.") from error


def _result_path(cell: plans.Cell, folder: Path) -> Path:
    return folder / "cells" / f"{cell.key}.json"


def _features_path(cell: plans.Cell, folder: Path) -> Path:
    return folder / FEATURES / f"{cell.features_key}.safetensors"


def find(cell: plans.Cell, folder: Path) -> Path | None:
    """The cell's result. One that another grid of the store has is copied, so each folder stands alone."""
    path = _result_path(cell, folder)
    if not path.exists() and (other := next(plans.root().glob(f"*/cells/{path.name}"), None)):
        outputs.write_once(path, other.read_bytes)
    return path if path.exists() else None


def prepare(cell: plans.Cell, job: Job | None, folder: Path) -> None:
    def make() -> bytes:
        if job is None:
            raise InputError(
                f"{folder} lacks the features of {cell.name}. Run its grid with --prepare --out {folder}."
            )
        return job.corpus(read_roles(job.datasets)).to_bytes()

    outputs.write_once(_features_path(cell, folder), make)


def run(cell: plans.Cell, folder: Path, device: str) -> None:
    outputs.write_once(_result_path(cell, folder), lambda: msgspec.json.encode(_run(cell, folder, device)))


def _run(cell: plans.Cell, folder: Path, device: str) -> Result:
    from absa.training.trainer import fit_network

    settings = cell.settings.updated(device=device)
    pretrained = hub.find_encoder(cell.encoder) if settings.features.has_transformer else None
    if pretrained and pretrained.sha256 not in [item.sha256 for item in cell.inputs]:
        raise InputError(
            f"The encoder {cell.encoder} is not the one that this grid was planned with. Copy that one."
        )
    corpus = Corpus.load(_features_path(cell, folder))
    tests = [example for example in labelled_aspects(corpus.items) if example.role == "test"]
    tested, by_epoch = corpus.select(tests), []

    def score(network: Runtime) -> None:
        by_epoch.append(Evaluation(network, tested).scores())

    trained, valid = split(corpus.items, settings.training.seed, settings.training.fraction)
    network, outcome = fit_network(
        settings, pretrained, corpus, trained, valid, score if cell.has_oracle else None
    )

    started = time.monotonic()
    answers = {answer.source: answer for answer in network.classify(tested.features)}
    seconds = time.monotonic() - started
    predictions = [
        Prediction(
            e.text,
            e.start,
            e.end,
            e.polarity,
            LABELS[answer.label],
            round(answer.confidence, 4),
            e.variant_of,
        )
        for e in tests
        for answer in [answers[e.review, e.aspect]]
    ]
    facts = outcome.config, cell.inputs, version("torch"), outcome.metrics, outcome.summary
    return Result(*facts, round(corpus.seconds, 2), round(seconds, 3), predictions, by_epoch)
