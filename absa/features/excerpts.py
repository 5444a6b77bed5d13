"""The parts of reviews that hold their aspects, each short enough for one pass."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from absa.features.passages import Pairs, Target
from absa.records import Aspect, Review
from absa.text.sentences import prose, unescape
from absa.text.words import Spans, cut_passages, find_words, overlapping, printable, spell

# The views attend from every word to every word, so their cost grows with the square of this.
MOST_WORDS = 128
_MOST_SENTENCE_WORDS = 64  # a longer one has lost its full stops, and is unlike any that was trained on
# A passage is never divided between batches, so one that is repeated very often starts anew.
_MOST_TARGETS = 128


@dataclass(frozen=True)
class Excerpt:
    text: str
    spans: Spans  # of its words
    targets: list[Target] = field(default_factory=list)
    origins: Pairs = field(default_factory=list)

    @cached_property
    def words(self) -> list[str]:
        return spell(self.text, self.spans)

    def part(self, first: int, last: int) -> "Excerpt":
        spans = self.spans[first : last + 1]
        return Excerpt(self.text[spans[0, 0] : spans[-1, 1]], spans - spans[0, 0])


def find_excerpts(
    reviews: Sequence[Review],
    is_wanted: Callable[[Aspect], bool],
    fits: Callable[[str], bool],
    is_searched: Callable[[Review], bool] = lambda _: False,
    by_sentence: bool = False,
) -> list[Excerpt]:
    """Those with a wanted aspect, and all of a review that is searched. Equal texts share an excerpt."""
    excerpts: list[Excerpt] = []
    by_text: dict[str, Excerpt] = {}
    for review_index, review in enumerate(reviews):
        keeps_all = is_searched(review)
        for cut, start, aspects in _cut(review, is_wanted, fits, by_sentence, keeps_all):
            targets = [Target(*words, (review_index, index)) for index, words in aspects.items()]
            for at in range(0, len(targets) or 1, _MOST_TARGETS):
                added = targets[at : at + _MOST_TARGETS]
                if cut.text not in by_text or len(by_text[cut.text].targets) + len(added) > _MOST_TARGETS:
                    by_text[cut.text] = Excerpt(cut.text, cut.spans)
                    excerpts.append(by_text[cut.text])
                by_text[cut.text].targets.extend(added)
            if keeps_all:
                by_text[cut.text].origins.append((review_index, start))
    return excerpts


def _cut(
    review: Review,
    is_wanted: Callable[[Aspect], bool],
    fits: Callable[[str], bool],
    by_sentence: bool,
    keeps_all: bool,
) -> Iterator[tuple[Excerpt, int, dict[int, tuple[int, int]]]]:
    """Each excerpt, where it starts in the unescaped text, and each of its aspects' first and last word."""
    numbered = enumerate(review.aspects or ())
    spans = {index: aspect.span for index, aspect in numbered if aspect.span and is_wanted(aspect)}
    if not spans and not keeps_all:
        return
    text, places = unescape(printable(review.text))
    spans = {
        at: (bisect_right(places, start) - 1, bisect_left(places, end)) for at, (start, end) in spans.items()
    }
    blanked = prose(text)
    text = blanked if all(blanked[start:end].strip() for start, end in spans.values()) else text
    whole = Excerpt(text, find_words(text))
    if not len(whole.spans):
        return
    aspects = overlapping(whole.spans, np.array(list(spans.values()), np.int64).reshape(-1, 2))
    by_start = sorted(zip(aspects.tolist(), spans, strict=True), reverse=True)
    most = _MOST_SENTENCE_WORDS if by_sentence else MOST_WORDS

    def is_short(first: int, end: int) -> bool:
        return end - first <= most and fits(text[whole.spans[first, 0] : whole.spans[end - 1, 1]])

    for first, end in cut_passages(text, whole.spans, aspects, is_short, by_sentence, keeps_all):
        inside = {}
        while by_start and by_start[-1][0][0] < end:
            (first_word, last_word), index = by_start.pop()
            inside[index] = (first_word - first, min(last_word, end - 1) - first)
        yield whole.part(first, end - 1), int(whole.spans[first, 0]), inside
