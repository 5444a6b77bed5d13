"""Reviews to passages."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

import kgembed
from absa.data.records import Aspect, Review
from absa.features import pipelines
from absa.features.passages import Passage, Target
from absa.features.tokens import Tokeniser
from absa.features.words import Spans, cut_passages, find_words, overlapping, printable
from absa.settings import Settings

# The views attend from every word to every word, so their cost grows with the square of this.
MOST_WORDS = 128
# A passage is never divided between batches, so one that is repeated very often starts anew.
_MOST_TARGETS = 128


@dataclass(frozen=True)
class Featuriser:
    settings: Settings
    tokeniser: Tokeniser
    knowledge: kgembed.WordTable | None

    def __call__(self, reviews: Sequence[Review], is_wanted: Callable[[Aspect], bool]) -> list[Passage]:
        """The passages that hold the wanted aspects. Reviews with the same text share theirs."""
        passages: list[Passage] = []
        by_text: dict[str, Passage] = {}
        for review_index, review in enumerate(reviews):
            for text, words, aspects in self._cut(review, is_wanted):
                for aspect_index, (first, last) in aspects.items():
                    if text not in by_text or len(by_text[text].targets) == _MOST_TARGETS:
                        spellings = [text[start:end] for start, end in words.tolist()]
                        by_text[text] = Passage(spellings, self.tokeniser(text, words))
                        passages.append(by_text[text])
                    own_tokens = None
                    if self.settings.aspect_pass:
                        own_tokens = self.tokeniser(*_excerpt(text, words[first : last + 1]))
                    by_text[text].targets.append(Target(review_index, aspect_index, first, last, own_tokens))

        if passages and "syntax" in self.settings.views:
            parses = pipelines.parse([passage.words for passage in passages])
            for passage, heads in zip(passages, parses, strict=True):
                passage.heads = heads
        if self.knowledge:
            find_row = cache(self.knowledge.vocabulary.row)
            for passage in passages:
                passage.knowledge_rows = [-1 if row is None else row for row in map(find_row, passage.words)]
        return passages

    def _cut(
        self, review: Review, is_wanted: Callable[[Aspect], bool]
    ) -> Iterator[tuple[str, Spans, dict[int, tuple[int, int]]]]:
        """Each passage's text and words, and the first and last word of each of its aspects."""
        numbered = enumerate(review.aspects or ())
        spans = {index: aspect.span for index, aspect in numbered if aspect.span and is_wanted(aspect)}
        if not spans:
            return
        text = printable(review.text)
        words = find_words(text)
        aspects = overlapping(words, np.array(list(spans.values())))
        by_start = sorted(zip(aspects.tolist(), spans, strict=True), reverse=True)

        def fits(first: int, end: int) -> bool:
            return end - first <= MOST_WORDS and self.tokeniser.fits(
                text[words[first, 0] : words[end - 1, 1]]
            )

        for first, end in cut_passages(text, words, aspects, fits):
            inside = {}
            while by_start and by_start[-1][0][0] < end:
                (first_word, last_word), index = by_start.pop()
                inside[index] = (first_word - first, min(last_word, end - 1) - first)
            yield *_excerpt(text, words[first:end]), inside


def _excerpt(text: str, words: Spans) -> tuple[str, Spans]:
    return text[words[0, 0] : words[-1, 1]], words - words[0, 0]


def knowledge_coverage(passages: Sequence[Passage]) -> dict[str, int]:
    """How many distinct words, and running words, have a knowledge vector. Punctuation is not counted."""
    counts = Counter(
        (word.lower(), row >= 0)
        for passage in passages
        for word, row in zip(passage.words, passage.knowledge_rows or (), strict=True)
        if any(map(str.isalnum, word))
    )
    covered = [count for (_, is_covered), count in counts.items() if is_covered]
    return {
        "words": len(counts),
        "covered_words": len(covered),
        "tokens": counts.total(),
        "covered_tokens": sum(covered),
    }
