"""Aspects as tags on words, and tags back to aspects."""

from collections.abc import Iterable
from typing import NamedTuple

from absa.features.passages import Matrix, Passage

OUTSIDE, BEGINS, CONTINUES = TAGS = range(3)
NO_LABEL = -100  # torch's mark of what a loss skips
LEAST_CHANCE = 0.05


class Span(NamedTuple):
    chance: float
    first_word: int
    last_word: int


def tags_of(passage: Passage) -> list[int]:
    """Only a passage whose aspects are all known tells anything of its other words."""
    tags = [OUTSIDE if passage.origins else NO_LABEL] * len(passage.words)
    marked = [target for target in passage.targets if target.review >= 0 and not passage.is_lesson]
    for target in sorted(marked, key=lambda target: target.last_word - target.first_word):
        further = target.last_word - target.first_word
        tags[target.first_word : target.last_word + 1] = [BEGINS] + [CONTINUES] * further
    return tags


def likely_spans(chances: Matrix) -> list[Span]:
    """From each word's chance of each tag, [W, 3]: spans that do not overlap, in the text's order."""
    begins, continues = chances[:, BEGINS].tolist(), [*chances[:, CONTINUES].tolist(), 0.0]
    spans = []
    for first, chance in enumerate(begins):
        last = first
        # A word that continues nothing begins something.
        chance += continues[first] * (chances[first - 1, OUTSIDE].item() if first else 1)
        while chance >= LEAST_CHANCE:
            spans.append(Span(chance * (1 - continues[last + 1]), first, last))
            last += 1
            chance *= continues[last]
    return sorted(apart(sorted(spans, reverse=True)), key=lambda span: span.first_word)


def apart(spans: Iterable[Span]) -> list[Span]:
    """Those that overlap none that was kept before them."""
    kept, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(words := range(span.first_word, span.last_word + 1)):
            kept.append(span)
            taken.update(words)
    return kept
