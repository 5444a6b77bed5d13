"""The parts of reviews that hold their aspects, each short enough for one pass."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from absa.features.passages import Mark, Pairs, Range, Target
from absa.features.tokens import Tokeniser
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
    marks: list[Mark] = field(default_factory=list)

    @cached_property
    def words(self) -> list[str]:
        return spell(self.text, self.spans)

    def part(self, first: int, last: int) -> "Excerpt":
        spans = self.spans[first : last + 1]
        return Excerpt(self.text[spans[0, 0] : spans[-1, 1]], spans - spans[0, 0])


# An excerpt, where it starts in the unescaped text, and the words of each of its aspects
_Cut = tuple[Excerpt, int, dict[int, Range]]


def find_excerpts(
    reviews: Sequence[Review],
    is_wanted: Callable[[Aspect], bool],
    tokeniser: Tokeniser | None,
    is_searched: Callable[[Review], bool] = lambda _: False,
    by_sentence: bool = False,
    with_marks: bool = False,
) -> list[Excerpt]:
    """Those with a wanted aspect or a mark, and all of a searched review. Equal texts share an excerpt."""
    excerpts: list[Excerpt] = []
    by_text: dict[str, Excerpt] = {}
    for review_index, review in enumerate(reviews):
        keeps_all, has_marks = is_searched(review), with_marks and bool(review.opinions)
        cuts = list(_cut(review, is_wanted, tokeniser, by_sentence, keeps_all or has_marks))
        marks = _marks(review, review_index, cuts) if has_marks and cuts else {}
        for number, (cut, start, aspects) in enumerate(cuts):
            if not (keeps_all or aspects or number in marks):
                continue
            targets = [Target(*words, (review_index, index)) for index, words in aspects.items()]
            for at in range(0, len(targets) or 1, _MOST_TARGETS):
                added = targets[at : at + _MOST_TARGETS]
                if cut.text not in by_text or len(by_text[cut.text].targets) + len(added) > _MOST_TARGETS:
                    by_text[cut.text] = Excerpt(cut.text, cut.spans)
                    excerpts.append(by_text[cut.text])
                by_text[cut.text].targets.extend(added)
            by_text[cut.text].marks.extend(marks.get(number, ()))
            if keeps_all:
                by_text[cut.text].origins.append((review_index, start))
    return excerpts


def _marks(review: Review, review_index: int, cuts: list[_Cut]) -> dict[int, list[Mark]]:
    """For each cut, the opinions whose phrase, or else whose aspect, starts in it."""
    places = unescape(printable(review.text))[1]
    words = np.concatenate([cut.spans + start for cut, start, _ in cuts])
    bounds = [0, *accumulate(len(cut.spans) for cut, *_ in cuts)]

    def locate(span: tuple[int, int] | None) -> tuple[int | None, Range | None]:
        if span is None:
            return None, None
        ((first, last),) = overlapping(words, np.array([_unescaped(span, places)])).tolist()
        number = bisect_right(bounds, first) - 1
        return number, (first - bounds[number], min(last, bounds[number + 1] - 1) - bounds[number])

    marks, unplaced = defaultdict(list), set()
    for at, opinion in enumerate(review.opinions or ()):
        (home, phrase), (of_aspect, aspect) = locate(opinion.span), locate(opinion.aspect_span)
        home = next((own for own in (home, of_aspect) if own is not None), 0 if len(cuts) == 1 else None)
        mark = Mark(
            (review_index, at), phrase, aspect if of_aspect == home else None, opinion.polarity, opinion.topic
        )
        if home is not None:
            marks[home].append(mark)
        elif opinion.polarity not in unplaced:
            unplaced.add(opinion.polarity)
            for number in range(len(cuts)):
                marks[number].append(replace(mark, is_here=False))
    return marks


def _unescaped(span: tuple[int, int], places: Sequence[int]) -> tuple[int, int]:
    return bisect_right(places, span[0]) - 1, bisect_left(places, span[1])


def _cut(
    review: Review,
    is_wanted: Callable[[Aspect], bool],
    tokeniser: Tokeniser | None,
    by_sentence: bool,
    keeps_all: bool,
) -> Iterator[_Cut]:
    numbered = enumerate(review.aspects or ())
    spans = {index: aspect.span for index, aspect in numbered if aspect.span and is_wanted(aspect)}
    if not spans and not keeps_all:
        return
    text, places = unescape(printable(review.text))
    spans = {at: _unescaped(span, places) for at, span in spans.items()}
    blanked = prose(text)
    text = blanked if all(blanked[start:end].strip() for start, end in spans.values()) else text
    whole = Excerpt(text, find_words(text, tokeniser.piece_starts if tokeniser else None))
    if not len(whole.spans):
        return
    aspects = overlapping(whole.spans, np.array(list(spans.values()), np.int64).reshape(-1, 2))
    by_start = sorted(zip(aspects.tolist(), spans, strict=True), reverse=True)
    most = _MOST_SENTENCE_WORDS if by_sentence else MOST_WORDS

    def is_short(first: int, end: int) -> bool:
        part = slice(whole.spans[first, 0], whole.spans[end - 1, 1])
        return end - first <= most and (not tokeniser or tokeniser.fits(text[part]))

    for first, end in cut_passages(text, whole.spans, aspects, is_short, by_sentence, keeps_all):
        inside = {}
        while by_start and by_start[-1][0][0] < end:
            (first_word, last_word), index = by_start.pop()
            inside[index] = (first_word - first, min(last_word, end - 1) - first)
        yield whole.part(first, end - 1), int(whole.spans[first, 0]), inside
