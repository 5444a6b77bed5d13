"""Spans as tags on words, and tags back to spans."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from absa.features.passages import Matrix, Passage, Range

OUTSIDE, BEGINS, CONTINUES = TAGS = range(3)
NO_LABEL = -100  # torch's mark of what a loss skips
LEAST_PROBABILITY = 0.05


class Span(NamedTuple):
    probability: float
    first_word: int
    last_word: int


def tags_of(passage: Passage) -> list[int]:
    """Only a passage whose aspects are all known tells anything of its other words."""
    marked = [target for target in passage.targets if target.source and not passage.is_synthetic]
    tags = [OUTSIDE if passage.is_exhaustive else NO_LABEL] * len(passage.words)
    for target in sorted(marked, key=lambda one: one.last_word - one.first_word):
        first, last = target.first_word, target.last_word
        tags[first : last + 1] = [BEGINS] + [CONTINUES] * (last - first)
    return tags


def overlap(one: Range | None, other: Range | None) -> bool:
    return bool(one and other and one[0] <= other[1] and other[0] <= one[1])


def softmax(logits: Matrix) -> Matrix:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def likely_spans(probabilities: Matrix) -> list[Span]:
    """From each word's probability of each tag, [W, 3]: spans that do not overlap, in the text's order."""
    begins, continues = probabilities[:, BEGINS].tolist(), [*probabilities[:, CONTINUES].tolist(), 0.0]
    spans = []
    for first, probability in enumerate(begins):
        last = first
        # A word that continues nothing begins something.
        probability += continues[first] * (probabilities[first - 1, OUTSIDE].item() if first else 1)
        while probability >= LEAST_PROBABILITY:
            spans.append(Span(probability * (1 - continues[last + 1]), first, last))
            last += 1
            probability *= continues[last]
    return sorted(drop_overlaps(sorted(spans, reverse=True)), key=lambda span: span.first_word)


def drop_overlaps(spans: Iterable[Span]) -> list[Span]:
    """Non-maximum suppression: of spans that overlap, keep the first."""
    kept, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(words := range(span.first_word, span.last_word + 1)):
            kept.append(span)
            taken.update(words)
    return kept
