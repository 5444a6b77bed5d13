"""A trained model: stored, opened, and asked about records."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer

import kgembed
from absa.data.records import LABELS, Record, Review, from_record
from absa.features import pipelines
from absa.features.featuriser import Featuriser
from absa.features.tokens import Pieces
from absa.models.encoders import Encoder, GloveEncoder, TransformerEncoder
from absa.models.network import Network
from absa.settings import GLOVE, Settings
from kgembed import InputError, devices, store

log = logging.getLogger(__name__)

_WEIGHTS, _ENCODER, _TOKENIZER = "model.safetensors", "encoder.json", "tokenizer.json"
_REVIEWS_AT_A_TIME = 1024


@dataclass(frozen=True)
class Model:
    featuriser: Featuriser
    network: Network

    def save(self, folder: Path) -> None:
        save_model(self.network.cpu(), str(folder / _WEIGHTS))
        encoder, pieces = self.network.encoder, self.featuriser.pieces
        if isinstance(encoder, TransformerEncoder) and pieces:
            (folder / _ENCODER).write_text(json.dumps(encoder.describe(), indent=2), encoding="utf-8")
            (folder / _TOKENIZER).write_text(pieces.tokenizer.to_str(), encoding="utf-8")
        if self.featuriser.knowledge:
            self.featuriser.knowledge.save(folder)

    def predict(self, records: Iterable[Mapping[str, Any] | str] | Mapping[str, Any] | str) -> list[Record]:
        """A record for each one given, in order, with a polarity and a confidence on each aspect."""
        given = [records] if isinstance(records, str | Mapping) else records
        reviews = (from_record(record, f"record {number}") for number, record in enumerate(given, start=1))
        return [review.to_record() for review in self.stream(reviews)]

    def stream(self, reviews: Iterable[Review]) -> Iterator[Review]:
        """Classified reviews, in order. Those before a faulty one come out before its error does."""
        waiting: list[Review] = []
        try:
            for review in reviews:
                if review.aspects is None and review.text.strip():
                    raise InputError(
                        f"{review.place}: no aspects are given, and this model does not find them. "
                        'Name them, as in {"text": "Great food.", "aspects": [{"term": "food"}]}.'
                    )
                waiting.append(review)
                if len(waiting) == _REVIEWS_AT_A_TIME:
                    yield from self._classify(waiting)
                    waiting = []
        except InputError:
            yield from self._classify(waiting)
            raise
        yield from self._classify(waiting)

    def _classify(self, reviews: Sequence[Review]) -> Iterator[Review]:
        answers = {
            (answer.target.review, answer.target.aspect): (LABELS[answer.label], round(answer.confidence, 4))
            for answer in self.network.classify(self.featuriser(reviews, lambda _: True))
        }
        for review_index, review in enumerate(reviews):
            aspects = []
            for aspect_index, aspect in enumerate(review.aspects or ()):
                polarity, confidence = answers.get((review_index, aspect_index), (None, None))
                aspects.append(
                    replace(aspect, polarity=polarity, extra={**aspect.extra, "confidence": confidence})
                )
            yield replace(review, aspects=tuple(aspects))


def load(path: store.PathLike, *, device: str = "auto") -> Model:
    """Open the model that `absa fit` stored. It reads its own folder and the installed spaCy pipelines."""
    artifact = store.open_artifact(path, "model")
    settings = Settings.from_config(artifact.config)
    device = devices.choose_device(device)
    for name in pipelines.needed_by(settings):
        installed, trained_with = pipelines.version(name), artifact.manifest["versions"][name]
        if installed != trained_with:
            log.warning(
                "%s was trained with %s %s, and %s is installed.", path, name, trained_with, installed
            )

    encoder: Encoder = GloveEncoder()
    pieces = None
    if settings.encoder != GLOVE:
        encoder = TransformerEncoder.from_description(json.loads(artifact.file(_ENCODER).read_bytes()))
        pieces = Pieces(Tokenizer.from_buffer(artifact.file(_TOKENIZER).read_bytes()), encoder.describe())
    featuriser = Featuriser(
        settings, pieces, kgembed.WordTable.load(artifact) if settings.knowledge else None
    )
    network = Network(settings, encoder, featuriser.knowledge_width)
    load_model(network, artifact.file(_WEIGHTS))
    return Model(featuriser, network.to(device).eval())
