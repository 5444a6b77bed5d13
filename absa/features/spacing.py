"""Tokenised research data, spaced as people type: "I don 't like it ." becomes "I don't like it."."""

import re
from bisect import bisect_left
from dataclasses import replace

from absa.records import Aspect, Opinion, Review

_IS_TOKENISED = re.compile(r" [.,!?](?: |$)")
_NEEDLESS = re.compile(
    r"""[ ](?=[.,!?;:)%] | n't\b | '[ ]?(?:t|s|re|ve|ll|d|m)\b | [-/]\w)
      | (?<=[($])[ ] | (?<=[ ]')[ ](?=(?:t|s|re|ve|ll|d|m)\b)""",
    re.VERBOSE | re.IGNORECASE,
)


def as_typed(review: Review) -> Review:
    if not _IS_TOKENISED.search(review.text):
        return review
    gaps = [match.start() for match in _NEEDLESS.finditer(review.text)]
    text = _NEEDLESS.sub("", review.text)

    def place(span: tuple[int, int]) -> tuple[str, int, int]:
        start, end = (at - bisect_left(gaps, at) for at in span)
        return text[start:end], start, end

    def aspect(old: Aspect) -> Aspect:
        return Aspect(*place(old.span), old.polarity) if old.span else old

    def opinion(old: Opinion) -> Opinion:
        phrase, start, end = place(old.span) if old.span else (old.phrase, None, None)
        return Opinion(phrase, start, end, old.polarity, old.topic, old.aspect and aspect(old.aspect))

    return replace(
        review,
        text=text,
        aspects=review.aspects and tuple(map(aspect, review.aspects)),
        opinions=review.opinions and tuple(map(opinion, review.opinions)),
    )
