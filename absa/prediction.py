"""A trained model, asked about records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from absa import model_files, starter
from absa.data.records import LABELS, Aspect, Record, Review, from_records
from absa.engine import Answer, Engine
from absa.features.featuriser import Featuriser
from absa.settings import Settings
from kgembed import InputError, devices, store

# Characters that are read ahead: few at first, for a quick first answer, then enough to fill the batches.
_FIRST_READ, _LARGEST_READ = 1 << 10, 1 << 19
_RECORD_COST = 64


@dataclass(frozen=True)
class Model:
    featuriser: Featuriser
    network: Engine

    def predict(self, records: Iterable[Mapping[str, Any] | str] | Mapping[str, Any] | str) -> list[Record]:
        """A record for each one given, in order. Aspects are found where a record gives none."""
        given = [records] if isinstance(records, str | Mapping) else records
        return [review.to_record() for review in self.stream(from_records(given), is_urgent=False)]

    def check(self, review: Review) -> None:
        if review.aspects is None and review.text.strip() and not self.featuriser.settings.tagger:
            raise InputError(
                f"{review.place}: no aspects are given, and this model does not find them. Name them, as in "
                '{"text": "Great food.", "aspects": ["food"]}, or use `starter` or a model fitted --from it.'
            )

    def stream(self, reviews: Iterable[Review], is_urgent: bool = True) -> Iterator[Review]:
        """Answered reviews, in order. Those before a faulty one come out before its error does."""
        waiting: list[Review] = []
        size, enough = 0, _FIRST_READ if is_urgent else _LARGEST_READ
        try:
            for review in reviews:
                self.check(review)
                waiting.append(review)
                size += len(review.text) + _RECORD_COST
                if size >= enough:
                    yield from self._answer(waiting)
                    waiting, size, enough = [], 0, min(4 * enough, _LARGEST_READ)
        except InputError:
            yield from self._answer(waiting)
            raise
        yield from self._answer(waiting)

    def _answer(self, reviews: Sequence[Review]) -> list[Review]:
        aspects = {
            at: [replace(aspect, polarity=None, extra={**aspect.extra, "confidence": None}) for aspect in own]
            for at, review in enumerate(reviews)
            if (own := review.aspects)
        }
        if aspects:
            for answer in self.network.classify(self.featuriser(reviews, lambda _: True)):
                given, at = aspects[answer.target.review], answer.target.aspect
                given[at] = _judged(given[at], answer)
        if any(review.aspects is None for review in reviews):
            aspects |= self._find(reviews)
        return [replace(review, aspects=tuple(aspects.get(at, ()))) for at, review in enumerate(reviews)]

    def _find(self, reviews: Sequence[Review]) -> dict[int, list[Aspect]]:
        found = defaultdict(list)
        for answer in self.network.find(self.featuriser.for_search(reviews)):
            passage, first, last = answer.passage, answer.target.first_word, answer.target.last_word
            assert passage.starts
            for at, offset in passage.origins:
                start = offset + passage.starts[first]
                end = offset + passage.starts[last] + len(passage.words[last])
                found[at].append(_judged(Aspect(reviews[at].text[start:end], start, end), answer))
        return {at: sorted(own, key=lambda aspect: aspect.start or 0) for at, own in found.items()}


def _judged(aspect: Aspect, answer: Answer) -> Aspect:
    extra = {**aspect.extra, "confidence": round(answer.confidence, 4)}
    return replace(aspect, polarity=LABELS[answer.label], extra=extra)


def load(path: store.PathLike, *, device: str = "auto", full_precision: bool = False) -> Model:
    """Open a stored model, or `starter`. On a CPU it runs its ONNX export, unless `full_precision`."""
    device = devices.choose_device(device)
    artifact = starter.open_model(path)
    featuriser = model_files.open_featuriser(artifact, Settings.from_config(artifact.config))
    export = model_files.open_export(artifact) if device == "cpu" and not full_precision else None
    return Model(featuriser, export or model_files.open_network(artifact, featuriser).to(device))
