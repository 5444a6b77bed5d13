"""From features to answers, whichever runtime does the arithmetic. Nothing here imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from absa.features.batches import Batch, Collator, TokenBatch
from absa.features.linking import is_word
from absa.features.passages import Features, Matrix, Passage, Range, Target
from absa.models.opinions import Guess, OpinionLogits, Place, Sentence
from absa.models.tagging import Span, likely_spans, overlap, softmax

type Work[Result] = Callable[[Collator, list[Passage]], Result]
type TopicOf = Callable[[Sentence, Sequence[Place]], list[str]]
Proposal = tuple[Passage, list[Span]]


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0  # divides the polarity's logits
    threshold: float = 0.35  # the least probability of a span that is called an aspect
    phrase_threshold: float = 0.3  # and of one that is called an opinion's phrase
    verdict_thresholds: Sequence[float] = (0.4, 0.5, 0.4)  # and that a sentence has each polarity
    exact_phrases: bool = False

    def choose(self, sentence: Sentence | None, spans: list[Span]) -> tuple[list[Guess], list[Range]]:
        """The opinions, and the aspects that none is about. Aspects that overlap are one: the tagger's."""
        spans = [span for span in spans if span.probability >= self.threshold]
        least = self.phrase_threshold, self.verdict_thresholds
        guesses = sentence.opinions(*least, spans, self.exact_phrases) if sentence else ()
        aspects, opinions = [span[1:] for span in spans], {}
        for guess in guesses:
            if own := guess.aspect:
                aspects.append(own)
                own = next(other for other in aspects if overlap(other, own))
                aspects[-1] = own
            opinions[guess.phrase, own] = guess._replace(aspect=own)
        judged = {aspect for _, aspect in opinions}
        return list(opinions.values()), [aspect for aspect in aspects if aspect not in judged]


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


class Tagged(NamedTuple):
    """What one pass of the encoder gives."""

    states: Any  # [S, T, D]
    tags: Any = None  # a tagger's logits, [S, W, 3]
    opinions: OpinionLogits | None = None


class Examined(NamedTuple):
    """All that a model says of a batch, before any threshold."""

    answers: list[Answer]
    proposals: list[Proposal]
    sentences: list[Sentence]


class Findings(NamedTuple):
    passage: Passage
    answers: list[Answer]  # of the given aspects, and of the found ones that no opinion is about
    opinions: list[Guess]
    topics: list[str]  # one for each opinion, if they were asked for


class Runtime(ABC):
    calibration = Calibration()

    @abstractmethod
    def in_batches[Result](self, features: Features, work: Work[Result]) -> Iterable[Result]:
        """Do the work on each batch of the passages."""

    @abstractmethod
    def run_encoder(self, sentences: TokenBatch) -> Tagged:
        """Its logits are arrays."""

    @abstractmethod
    def run_head(self, batch: Batch, states: Any) -> tuple[Matrix, dict[str, Matrix]]:
        """The logits [A, 3], and each view's attention."""

    def classify(self, features: Features, with_attention: bool = False) -> Iterator[Answer]:
        """An answer for each target, in no fixed order."""

        def work(collate: Collator, passages: list[Passage]) -> list[Answer]:
            sentences = collate.sentences(passages)
            return self._answers(
                collate, passages, sentences, self.run_encoder(sentences).states, with_attention
            )

        asked = replace(features, passages=[passage for passage in features.passages if passage.targets])
        return chain.from_iterable(self.in_batches(asked, work))

    def examine(self, features: Features) -> Iterator[Examined]:
        def work(collate: Collator, passages: list[Passage]) -> Examined:
            sentences = collate.sentences(passages)
            tagged = self.run_encoder(sentences)
            answers = self._answers(collate, passages, sentences, tagged.states)
            proposals = [] if tagged.tags is None else _spans(passages, tagged.tags)
            return Examined(answers, proposals, self._sentences(passages, tagged))

        return iter(self.in_batches(features, work))

    def find(self, features: Features, topic_of: TopicOf | None = None) -> Iterator[Findings]:
        """Each passage's aspects and opinions, from one pass of the encoder, whose states are not kept."""

        def work(collate: Collator, passages: list[Passage]) -> list[Findings]:
            sentences = collate.sentences(passages)
            tagged = self.run_encoder(sentences)
            findings = []
            for (passage, spans), own in zip_longest(
                _spans(passages, tagged.tags), self._sentences(passages, tagged)
            ):
                opinions, others = self.calibration.choose(own, spans)
                asked = replace(passage, targets=passage.targets + [Target(*words) for words in others])
                places = [(one.phrase, one.aspect) for one in opinions]
                topics = topic_of(own, places) if topic_of and places else []
                findings.append(Findings(asked, [], opinions, topics))
            answers = iter(
                self._answers(collate, [one.passage for one in findings], sentences, tagged.states)
            )
            return [one._replace(answers=[*islice(answers, len(one.passage.targets))]) for one in findings]

        return chain.from_iterable(self.in_batches(features, work))

    def _sentences(self, passages: list[Passage], tagged: Tagged) -> list[Sentence]:
        if tagged.opinions is None:
            return []
        states = tagged.states if isinstance(tagged.states, np.ndarray) else tagged.states.numpy(force=True)
        return Sentence.split(passages, tagged.opinions, states)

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
