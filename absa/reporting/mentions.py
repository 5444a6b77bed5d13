"""What the reviews say: a row of whole numbers for each opinion, so that a million of them stay small."""

import struct
from collections.abc import Iterable

from absa.records import LABELS, Review, require_labels
from absa.reporting import personal
from absa.reporting.spools import Blocks

# The phrase's start and end, the aspect's, the polarity, the topic and the confidence. No span is 0 to 0.
Found = tuple[int, int, int, int, str, str | None, float | None]

FIELDS = ("review", "topic", "term", "phrase", "polarity", "start", "end", "term_start", "term_end")
NEUTRAL, NEGATIVE = map(LABELS.index, ("neutral", "negative"))
NONE = -1
LEAST_OF_ASPECTS = 0.7  # a less sure answer about a bare aspect is often a passing mention
_POLARITIES = {label: number for number, label in enumerate(LABELS)}
_ROW = struct.Struct(f"={len(FIELDS)}i")


def found_in(review: Review) -> list[Found]:
    """Its opinions. An aspect stands in where the model finds no opinions, or where a person labelled it."""
    found: list[Found] = []
    for one in review.opinions or ():
        term, sure = one.aspect, one.confidence
        first, last = (term.start or 0, term.end or 0) if term else (0, 0)
        sure = sure if type(sure) is float else None
        found.append((one.start or 0, one.end or 0, first, last, one.polarity or "", one.topic or "", sure))
    for aspect in review.aspects or ():
        sure = aspect.confidence if type(aspect.confidence) is float else None
        is_own = review.opinions is None or (sure is None and all(row[2:4] != aspect.span for row in found))
        if is_own and (span := aspect.span):
            found.append((0, 0, *span, aspect.polarity or "", None, sure))
    if not all(row[4] in _POLARITIES for row in found):
        require_labels([review], allow_missing=True)
    return found


class Mentions:
    def __init__(self, least_confidence: float | None, mask: bool) -> None:
        self._least_of_opinions, self._mask = least_confidence or 0, mask
        self.least_of_aspects = LEAST_OF_ASPECTS if least_confidence is None else least_confidence
        self.blocks = Blocks(len(FIELDS))
        # Each is numbered as it is met.
        self.topics: dict[str, int] = {}
        self.terms: dict[str, int] = {}
        self.phrases: dict[str, int] = {}

    def add(self, review: int, text: str, found: Iterable[Found]) -> None:
        topics, terms, phrases = self.topics, self.terms, self.phrases
        has_address, rows = "@" in text, bytearray()

        def number(known: dict[str, int], start: int, end: int) -> int:
            """A part of an address or of a phone number gets none, for it would show as a reason."""
            if (at := known.get(words := text[start:end])) is not None and not has_address:
                return at
            is_hidden = self._mask and personal.is_part(text, start, end)
            return NONE if is_hidden else known.setdefault(words, len(known))

        for start, end, first, last, label, topic, confidence in found:
            term = number(terms, first, last) if last else NONE
            if (polarity := _POLARITIES.get(label)) is None or (topic is None and term == NONE):
                continue
            least = self.least_of_aspects if topic is None else self._least_of_opinions
            rows += _ROW.pack(
                review,
                topics.setdefault(topic, len(topics)) if topic else NONE,
                term,
                number(phrases, start, end) if end else NONE,
                NEUTRAL if confidence is not None and confidence < least else polarity,
                start,
                end,
                first,
                last,
            )
        self.blocks.append(review, bytes(rows))
