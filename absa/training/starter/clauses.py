"""MAMS, made more like ordinary reviews.

Each of its sentences has aspects of differing polarity, so a model learns to tell neighbours apart
even where they agree. Its clauses alone, and aspects in pairs, show that they mostly do agree.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from absa.records import Aspect, Review

_CONTRAST = re.compile(r"[,;]? (?:but|however,?|although|though|yet) (?=\S+ \S+ \S)|; ", re.IGNORECASE)
_PARTED_SHARE, _PAIRED_SHARE = 0.7, 0.3


def vary(reviews: Sequence[Review]) -> list[Review]:
    rng = random.Random(0)
    terms = [
        aspect.term for review in reviews for aspect in review.aspects or () if aspect.polarity != "neutral"
    ]
    parts = [
        part
        for review in reviews
        for part in (_clauses(review) if rng.random() < _PARTED_SHARE else [review])
    ]
    return [_paired(part, rng.choice(terms), rng) if rng.random() < _PAIRED_SHARE else part for part in parts]


def _placed(review: Review) -> list[tuple[int, int, Aspect]]:
    return [(*aspect.span, aspect) for aspect in review.aspects or () if aspect.span]


def _moved(aspect: Aspect, start: int) -> Aspect:
    return replace(aspect, start=start, end=start + len(aspect.term))


def _clauses(review: Review) -> Iterator[Review]:
    placed = _placed(review)
    cuts = [
        cut.span()
        for cut in _CONTRAST.finditer(review.text)
        if not any(start < cut.end() and cut.start() < end for start, end, _ in placed)
    ]
    bounds = [0, *(side for cut in cuts for side in cut), len(review.text)]
    for first, last in zip(bounds[::2], bounds[1::2], strict=True):
        aspects = tuple(_moved(aspect, start - first) for start, _, aspect in placed if first <= start < last)
        yield replace(review, text=review.text[first:last] + "." * (last < len(review.text)), aspects=aspects)


def _paired(review: Review, term: str, rng: random.Random) -> Review:
    """ "The food was great" becomes "The food and service was great"."""
    placed = _placed(review)
    opinionated = [(end, aspect) for _, end, aspect in placed if aspect.polarity != "neutral"]
    if not opinionated:
        return review
    (at, partner), joint = rng.choice(opinionated), rng.choice([" and ", " and ", " and the "])
    if any(start < at < end for start, end, _ in placed):
        return review
    added = joint + term
    aspects = [_moved(aspect, start + len(added) * (start >= at)) for start, _, aspect in placed]
    aspects.append(_moved(replace(partner, term=term), at + len(joint)))
    return replace(review, text=review.text[:at] + added + review.text[at:], aspects=tuple(aspects))
