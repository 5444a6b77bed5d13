"""A trained model, asked about records."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from absa.features.featuriser import Featuriser
from absa.models import model_files, registry
from absa.models.runtime import Answer, Runtime
from absa.records import LABELS, OUTPUT_FIELDS, Aspect, Record, Review, from_records
from absa.text import language
from absa.text.sentences import prose, unescape
from absa.text.words import printable
from absa.training import starter
from kgembed.common import InputError, devices, store

# Characters that are read ahead: few at first, for a quick first answer, then enough to fill the batches.
_FIRST_READ, _LARGEST_READ = 1 << 10, 1 << 19
_RECORD_COST = 64
_LETTER_BEFORE = re.compile(r"(?<![\w'\u2019])[a-zA-Z]-\Z")  # "A-line" and "v-neck" are one term


@dataclass(frozen=True)
class Model:
    featuriser: Featuriser
    network: Runtime
    languages: Sequence[str] = ()  # that it can read, the commonest first; none for any

    def predict(self, records: Iterable[Mapping[str, Any] | str] | Mapping[str, Any] | str) -> list[Record]:
        """A record for each of `records`, which may be bare texts. Aspects are found where none are given."""
        given = [records] if isinstance(records, str | Mapping) else records
        return [review.to_record() for review in self.stream(from_records(given), is_urgent=False)]

    def check(self, review: Review) -> None:
        if review.aspects is None and review.text.strip() and not self.featuriser.config.tagger:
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
        reviews = [*map(self.with_language, reviews)]
        readable = [Review("", ()) if review.unsupported_language else review for review in reviews]
        aspects = {at: [*map(_answered, own)] for at, review in enumerate(reviews) if (own := review.aspects)}
        if aspects:
            for answer in self.network.classify(self.featuriser(readable, lambda _: True)):
                at, number = answer.source
                aspects[at][number] = _answered(aspects[at][number], answer)
        if any(review.aspects is None for review in readable):
            aspects |= self._find(readable)
        return [replace(review, aspects=tuple(aspects.get(at, ()))) for at, review in enumerate(reviews)]

    def with_language(self, review: Review) -> Review:
        if not review.text.strip():
            return review
        found = language.detect(review.text, *self.languages[:1])
        is_unsupported = self.languages and found not in self.languages
        return replace(review, language=found, unsupported_language=found if is_unsupported else None)

    def _find(self, reviews: Sequence[Review]) -> dict[int, list[Aspect]]:
        found = defaultdict(list)
        for answer in self.network.find(self.featuriser.for_search(reviews)):
            passage, first, last = answer.passage, answer.target.first_word, answer.target.last_word
            assert passage.starts
            for at, offset in passage.origins:
                start = offset + passage.starts[first]
                found[at].append((start, offset + passage.starts[last] + len(passage.words[last]), answer))
        return {at: list(_placed(reviews[at].text, own)) for at, own in found.items()}


def _placed(text: str, found: list[tuple[int, int, Answer]]) -> Iterator[Aspect]:
    """From offsets in the text that the model read to those in the untouched one."""
    plain, places = unescape(printable(text))
    blanked, taken = prose(plain), 0
    for start, end, answer in sorted(found, key=lambda span: span[0]):
        # Of words on both sides of a tag or a link, the last are kept, for they hold a term's head.
        start = max((at + 1 for at in range(start, end) if blanked[at] != plain[at]), default=start)
        start = end - len(plain[start:end].lstrip())
        if letter := _LETTER_BEFORE.search(plain, max(taken, start - 2), start):
            start = letter.start()
        aspect, taken = Aspect(text[places[start] : places[end]], places[start], places[end]), end
        yield _answered(aspect, answer)


def _answered(aspect: Aspect, answer: Answer | None = None) -> Aspect:
    """The aspect with this answer in place of any that it had."""
    extra = {name: value for name, value in aspect.extra.items() if name not in OUTPUT_FIELDS[Aspect]}
    if answer is None:
        return replace(aspect, extra=extra, polarity=None, confidence=None)
    return replace(aspect, extra=extra, polarity=LABELS[answer.label], confidence=round(answer.confidence, 4))


def load(
    path: store.PathLike, *, device: str = "auto", full_precision: bool = False, any_language: bool = False
) -> Model:
    """Open a stored model.

    Args:
        path: What `fit` returned, or `starter`.
        device: auto, cpu, cuda or cuda:N.
        full_precision: Run in torch. By default a CPU runs the model's ONNX export.
        any_language: Answer also the reviews in a language that the model cannot read.
    """
    device = devices.choose_device(device)
    artifact = starter.open_model(path)
    settings = registry.stored_settings(artifact.config)
    featuriser = model_files.open_featuriser(artifact, settings.features)
    export = model_files.open_export(artifact) if device == "cpu" and not full_precision else None
    network = export or model_files.open_network(artifact, settings, featuriser).to(device)
    return Model(featuriser, network, () if any_language else model_files.languages(artifact))
