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
from absa.tagging import Span, likely_spans

Result = TypeVar("Result")
Work = Callable[[Collator, list[Passage]], Result]


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0  # divides the polarity's logits
    threshold: float = 0.35  # the least chance of a span that is called an aspect


class Answer(NamedTuple):
    passage: Passage
    target: Target
    label: int
    confidence: float
    logits: Matrix  # [3], before calibration
    attention: dict[str, Matrix]  # for each view, padded; empty unless it was asked for


def softmax(logits: Matrix) -> Matrix:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class Engine(ABC):
    calibration = Calibration()

    @abstractmethod
    def in_batches(self, features: Features, work: Work[Result]) -> Iterable[Result]:
        """Do the work on each batch of the passages."""

    @abstractmethod
    def read(self, sentences: TokenBatch) -> tuple[Any, Any]:
        """The tokens' states, and from a tagger the tags' logits as an array [S, W, 3]."""

    @abstractmethod
    def judge(self, batch: Batch, states: Any) -> tuple[Matrix, dict[str, Matrix]]:
        """The logits [A, 3], and each view's attention."""

    def classify(self, features: Features, with_attention: bool = False) -> Iterator[Answer]:
        """An answer for each target, in no fixed order."""

        def work(collate: Collator, passages: list[Passage]) -> list[Answer]:
            batch = collate(passages)
            return self._answers(passages, batch, self.read(batch.sentences)[0], with_attention)

        asked = replace(features, passages=[passage for passage in features.passages if passage.targets])
        return chain.from_iterable(self.in_batches(asked, work))

    def propose(self, features: Features) -> Iterator[tuple[Passage, list[Span]]]:
        """Each passage with its possible aspects, those below the threshold too."""

        def work(collate: Collator, passages: list[Passage]) -> list[tuple[Passage, list[Span]]]:
            return _spans(passages, self.read(collate.sentences(passages))[1])

        return chain.from_iterable(self.in_batches(features, work))

    def find(self, features: Features) -> Iterator[Answer]:
        """An answer for each aspect that the tagger finds, from one pass of the encoder."""

        def work(collate: Collator, passages: list[Passage]) -> list[Answer]:
            sentences = collate.sentences(passages)
            states, tags = self.read(sentences)
            least = self.calibration.threshold
            tagged = [
                replace(passage, targets=[Target.found(*span[1:]) for span in spans if span.chance >= least])
                for passage, spans in _spans(passages, tags)
            ]
            if not any(passage.targets for passage in tagged):
                return []
            return self._answers(tagged, collate(tagged, sentences), states, with_attention=False)

        return chain.from_iterable(self.in_batches(features, work))

    def _answers(
        self, passages: list[Passage], batch: Batch, states: Any, with_attention: bool
    ) -> list[Answer]:
        logits, attention = self.judge(batch, states)
        chances = softmax(logits / self.calibration.temperature)
        labels, confidences = chances.argmax(axis=-1).tolist(), chances.max(axis=-1).tolist()
        views = attention if with_attention else {}
        return [
            Answer(*pair, labels[at], confidences[at], logits[at], {name: views[name][at] for name in views})
            for at, pair in enumerate((passage, target) for passage in passages for target in passage.targets)
        ]


def _spans(passages: list[Passage], tags: Matrix) -> list[tuple[Passage, list[Span]]]:
    return [
        (
            passage,
            [
                span
                for span in likely_spans(chances[: len(passage.words)])
                if any(map(is_word, passage.words[span.first_word : span.last_word + 1]))
            ],
        )
        for passage, chances in zip(passages, softmax(tags), strict=True)
    ]
