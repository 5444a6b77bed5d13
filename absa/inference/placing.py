"""From what a model found in a review's passages to the review's aspects and opinions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from absa.features.passages import Range
from absa.models.opinions import Guess
from absa.models.runtime import Answer, Findings
from absa.records import LABELS, OUTPUT_FIELDS, Aspect, Opinion, judged_aspects
from absa.text.sentences import prose, unescape
from absa.text.words import printable

_LETTER_BEFORE = re.compile(r"(?<![\w'\u2019])[a-zA-Z]-\Z")  # "A-line" and "v-neck" are one term
_WORD_BEFORE, _WORD_AFTER = re.compile(r"[a-zA-Z]{1,8}\Z"), re.compile(r"n['\u2019]t", re.IGNORECASE)


def answered(aspect: Aspect, answer: Answer | None = None) -> Aspect:
    """The aspect with this answer in place of any that it had."""
    extra = {name: value for name, value in aspect.extra.items() if name not in OUTPUT_FIELDS[Aspect]}
    if answer is None:
        return replace(aspect, extra=extra, polarity=None, confidence=None)
    return replace(aspect, extra=extra, polarity=LABELS[answer.label], confidence=round(answer.confidence, 4))


class Placer:
    """From words of the text that the model read to offsets in the untouched one."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._plain, self._places = unescape(printable(text))
        self._blanked = prose(self._plain)

    def __call__(self, found: Iterable[tuple[int, Findings]]) -> tuple[list[Aspect], list[Opinion]]:
        """Each passage comes with the character where it starts."""
        aspects, opinions = list[Aspect](), list[Opinion]()
        for offset, own in sorted(found, key=lambda placed: placed[0]):
            alone = {
                (one.target.first_word, one.target.last_word): one
                for one in own.answers
                if not one.target.source
            }
            terms, taken = {}, 0
            for words in sorted({*alone, *filter(None, (guess.aspect for guess in own.opinions))}):
                start, end = self._span(own, offset, words)
                terms[words], taken = self._term(start, end, taken), end
            aspects += [answered(terms[words], answer) for words, answer in alone.items()]
            opinions += [
                self._opinion(own, offset, one, topic, one.aspect and terms[one.aspect])
                for one, topic in zip(own.opinions, own.topics, strict=True)
            ]
        return sorted([*aspects, *judged_aspects(opinions)], key=lambda aspect: aspect.start or 0), opinions

    @staticmethod
    def _span(found: Findings, offset: int, words: Range) -> tuple[int, int]:
        (first, last), starts = words, found.passage.starts
        assert starts
        return offset + starts[first], offset + starts[last] + len(found.passage.words[last])

    def _untouched(self, start: int, end: int) -> tuple[str, int, int]:
        return self._text[self._places[start] : self._places[end]], self._places[start], self._places[end]

    def _term(self, start: int, end: int, taken: int) -> Aspect:
        plain = self._plain
        # Of words on both sides of a tag or a link, the last are kept, for they hold a term's head.
        start = max((at + 1 for at in range(start, end) if self._blanked[at] != plain[at]), default=start)
        start = end - len(plain[start:end].lstrip())
        letter = _LETTER_BEFORE.search(plain, max(taken, start - 2), start)
        return Aspect(*self._untouched(letter.start() if letter else start, end))

    def _opinion(
        self, found: Findings, offset: int, guess: Guess, topic: str, aspect: Aspect | None
    ) -> Opinion:
        start, end = self._span(found, offset, guess.phrase)
        # To the model "do" and "n't" are two words, and to a reader one.
        if _WORD_AFTER.match(self._plain, start) and (
            verb := _WORD_BEFORE.search(self._plain, max(0, start - 8), start)
        ):
            start = verb.start()
        if negation := _WORD_AFTER.match(self._plain, end):
            end = negation.end()
        confidence = round(guess.confidence, 4)
        return Opinion(
            *self._untouched(start, end), LABELS[guess.label], topic, aspect, confidence=confidence
        )


def agreeing(opinions: Sequence[Opinion], named: Sequence[Aspect]) -> list[Opinion]:
    """Named aspects keep their own answers. The opinions on one stay only if any of them says the same."""
    owners = {at: aspect for aspect in named if aspect.span for at in range(*aspect.span)}
    placed = []
    for opinion in opinions:
        owner = next((owners[at] for at in range(*opinion.aspect_span or (0,)) if at in owners), None)
        placed.append(
            (replace(opinion, aspect=Aspect(owner.term, owner.start, owner.end)) if owner else opinion, owner)
        )
    agreed = {owner.span for opinion, owner in placed if owner and opinion.polarity == owner.polarity}
    kept = {(one.span, one.aspect_span): one for one, owner in placed if not owner or owner.span in agreed}
    return list(kept.values())
