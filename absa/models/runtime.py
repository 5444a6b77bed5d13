"""From features to answers, whichever runtime does the arithmetic. Nothing here imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from absa.features.batches import Batch, Collator, TokenBatch
from absa.features.linking import is_word
from absa.features.passages import Features, Matrix, Passage, Target
from absa.models.tagging import Span, likely_spans

Result = TypeVar("Result")
Work = Callable[[Collator, list[Passage]], Result]
Proposal = tuple[Passage, list[Span]]


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0  # divides the polarity's logits
    threshold: float = 0.35  # the least probability of a span that is called an aspect


class Answer(NamedTuple):
    passage: Passage
    target: Target
    label: int
    confidence: float
    logits: Matrix  # [3], before calibration
    attention: dict[str, Matrix]  # for each view, padded; empty unless it was asked for

    @property
    def source(self) -> tuple[int, int]:
        """The review and the aspect that were asked about."""
        assert self.target.source
        return self.target.source


def softmax(logits: Matrix) -> Matrix:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Runtime(ABC):
    calibration = Calibration()

    @abstractmethod
    def in_batches(self, features: Features, work: Work[Result]) -> Iterable[Result]:
        """Do the work on each batch of the passages."""

    @abstractmethod
    def run_encoder(self, sentences: TokenBatch) -> tuple[Any, Any]:
        """The tokens' states, and from a tagger the tags' logits as an array [S, W, 3]."""

    @abstractmethod
    def run_head(self, batch: Batch, states: Any) -> tuple[Matrix, dict[str, Matrix]]:
        """The logits [A, 3], and each view's attention."""

    def classify(self, features: Features, with_attention: bool = False) -> Iterator[Answer]:
        """An answer for each target, in no fixed order."""

        def work(collate: Collator, passages: list[Passage]) -> list[Answer]:
            sentences = collate.sentences(passages)
            return self._answers(collate, passages, sentences, self.run_encoder(sentences)[0], with_attention)

        asked = replace(features, passages=[passage for passage in features.passages if passage.targets])
        return chain.from_iterable(self.in_batches(asked, work))

    def examine(self, features: Features) -> Iterator[tuple[list[Answer], list[Proposal]]]:
        """From one pass over each batch: its targets' answers, and a tagger's spans, the unlikely too."""

        def work(collate: Collator, passages: list[Passage]) -> tuple[list[Answer], list[Proposal]]:
            sentences = collate.sentences(passages)
            states, tags = self.run_encoder(sentences)
            answers = self._answers(collate, passages, sentences, states)
            return answers, [] if tags is None else _spans(passages, tags)

        return iter(self.in_batches(features, work))

    def find(self, features: Features) -> Iterator[Answer]:
        """An answer for each aspect that the tagger finds, from one pass of the encoder."""

        def work(collate: Collator, passages: list[Passage]) -> list[Answer]:
            sentences = collate.sentences(passages)
            states, tags = self.run_encoder(sentences)
            least = self.calibration.threshold
            tagged = [
                replace(passage, targets=[Target(*span[1:]) for span in spans if span.probability >= least])
                for passage, spans in _spans(passages, tags)
            ]
            return self._answers(collate, tagged, sentences, states)

        return chain.from_iterable(self.in_batches(features, work))

    def _answers(
        self,
        collate: Collator,
        passages: list[Passage],
        sentences: TokenBatch,
        states: Any,
        with_attention: bool = False,
    ) -> list[Answer]:
        if not any(passage.targets for passage in passages):
            return []
        logits, attention = self.run_head(collate(passages, sentences), states)
        probabilities = softmax(logits / self.calibration.temperature)
        labels, confidences = probabilities.argmax(axis=-1).tolist(), probabilities.max(axis=-1).tolist()
        views = attention if with_attention else {}
        return [
            Answer(*pair, labels[at], confidences[at], logits[at], {name: views[name][at] for name in views})
            for at, pair in enumerate((passage, target) for passage in passages for target in passage.targets)
        ]


def _spans(passages: list[Passage], tags: Matrix) -> list[Proposal]:
    return [
        (
            passage,
            [
                span
                for span in likely_spans(probabilities[: len(passage.words)])
                if any(map(is_word, passage.words[span.first_word : span.last_word + 1]))
            ],
        )
        for passage, probabilities in zip(passages, softmax(tags), strict=True)
    ]
