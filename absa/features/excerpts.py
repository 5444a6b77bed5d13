"""The parts of reviews that hold their aspects, each short enough for one pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from absa.data.records import Aspect, Review
from absa.features.passages import Target
from absa.features.words import Spans, cut_passages, find_words, overlapping, printable, spell

# The views attend from every word to every word, so their cost grows with the square of this.
MOST_WORDS = 128
# A passage is never divided between batches, so one that is repeated very often starts anew.
_MOST_TARGETS = 128


@dataclass(frozen=True)
class Excerpt:
    text: str
    spans: Spans  # of its words
    targets: list[Target] = field(default_factory=list)

    @cached_property
    def words(self) -> list[str]:
        return spell(self.text, self.spans)

    def part(self, first: int, last: int) -> "Excerpt":
        spans = self.spans[first : last + 1]
        return Excerpt(self.text[spans[0, 0] : spans[-1, 1]], spans - spans[0, 0])


def find_excerpts(
    reviews: Sequence[Review], is_wanted: Callable[[Aspect], bool], fits: Callable[[str], bool]
) -> list[Excerpt]:
    """Reviews with the same text share theirs."""
    excerpts: list[Excerpt] = []
    by_text: dict[str, Excerpt] = {}
    for review_index, review in enumerate(reviews):
        for cut, aspects in _cut(review, is_wanted, fits):
            for aspect_index, (first, last) in aspects.items():
                if cut.text not in by_text or len(by_text[cut.text].targets) == _MOST_TARGETS:
                    by_text[cut.text] = Excerpt(cut.text, cut.spans)
                    excerpts.append(by_text[cut.text])
                by_text[cut.text].targets.append(Target(review_index, aspect_index, first, last))
    return excerpts


def _cut(
    review: Review, is_wanted: Callable[[Aspect], bool], fits: Callable[[str], bool]
) -> Iterator[tuple[Excerpt, dict[int, tuple[int, int]]]]:
    """Each excerpt, and the first and last word of each of its aspects."""
    numbered = enumerate(review.aspects or ())
    spans = {index: aspect.span for index, aspect in numbered if aspect.span and is_wanted(aspect)}
    if not spans:
        return
    text = printable(review.text)
    whole = Excerpt(text, find_words(text))
    aspects = overlapping(whole.spans, np.array(list(spans.values())))
    by_start = sorted(zip(aspects.tolist(), spans, strict=True), reverse=True)

    def is_short(first: int, end: int) -> bool:
        return end - first <= MOST_WORDS and fits(whole.part(first, end - 1).text)

    for first, end in cut_passages(text, whole.spans, aspects, is_short):
        inside = {}
        while by_start and by_start[-1][0][0] < end:
            (first_word, last_word), index = by_start.pop()
            inside[index] = (first_word - first, min(last_word, end - 1) - first)
        yield whole.part(first, end - 1), inside
