"""Reviews to passages."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Featuriser:
    settings: Settings
    tokeniser: Tokeniser
    knowledge: kgembed.WordTable | None

    def __call__(self, reviews: Sequence[Review], is_wanted: Callable[[Aspect], bool]) -> list[Passage]:
        """The passages that hold the wanted aspects. Reviews with the same text share theirs."""
        by_text: dict[str, Passage] = {}
        for review_index, review in enumerate(reviews):
            wanted = {
                at: aspect.span
                for at, aspect in enumerate(review.aspects or ())
                if aspect.span and is_wanted(aspect)
            }
            for text, words, aspects in self._cut(printable(review.text), wanted):
                if text not in by_text:
                    by_text[text] = Passage(
                        [text[start:end] for start, end in words.tolist()], self.tokeniser(text, words)
                    )
                for aspect_index, (first, last) in aspects.items():
                    own = (
                        self.tokeniser(*_excerpt(text, words[first : last + 1]))
                        if self.settings.aspect_pass
                        else None
                    )
                    by_text[text].targets.append(Target(review_index, aspect_index, first, last, own))

        passages = list(by_text.values())
        if passages and "syntax" in self.settings.views:
            for passage, heads in zip(
                passages, pipelines.parse([passage.words for passage in passages]), strict=True
            ):
                passage.heads = heads
        if self.knowledge:
            vocabulary = {word for passage in passages for word in passage.words}
            rows = {
                word: row for word in vocabulary if (row := self.knowledge.vocabulary.row(word)) is not None
            }
            for passage in passages:
                passage.knowledge_rows = [rows.get(word, -1) for word in passage.words]
        return passages

    def _cut(
        self, text: str, spans: dict[int, tuple[int, int]]
    ) -> Iterator[tuple[str, Spans, dict[int, tuple[int, int]]]]:
        """Each passage's text and words, and the first and last word of each of its aspects."""
        if not spans:
            return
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
