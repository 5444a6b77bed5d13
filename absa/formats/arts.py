"""ARTS (Xing et al., 2020): one JSON object of examples, each a source sentence or a variant of one."""

from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from absa.formats.locating import make_review, parse_offset
from absa.records import Aspect, Review
from kgembed.common import InputError

_SLIP = 40  # characters by which a term may be away from its offsets
_LEAST_LIKENESS = 0.8


def from_example(key: str, example: Any, place: str) -> Review:
    fields = ("sentence", "term", "polarity", "id")
    if not isinstance(example, dict) or not all(isinstance(example.get(name), str) for name in fields):
        raise InputError(
            f"{place}: an ARTS example needs the strings {', '.join(fields)}, and its offset in from."
        )
    text = example["sentence"]
    aspect = Aspect(example["term"], parse_offset(example.get("from"), place), polarity=example["polarity"])
    if aspect.start is not None and not text.startswith(aspect.term, aspect.start):
        aspect = _mended(aspect, aspect.start, text)
    return make_review(text, [aspect], {"id": key, "variant_of": example["id"]}, place, exhaustive=False)


def _mended(aspect: Aspect, start: int, text: str) -> Aspect:
    """The variants are machine-made. A few have moved or respelt their term, and must still be scored."""
    left, term = max(0, start - _SLIP), aspect.term.lower()[:200]
    window = text[left : start + len(term) + _SLIP]
    spans = [
        (at, at + size)
        for at in range(len(window))
        for size in range(len(term), min(len(term) + 3, len(window) - at + 1))
    ]

    def likeness(span: tuple[int, int]) -> tuple[float, int]:
        return SequenceMatcher(None, term, window[slice(*span)].lower()).ratio(), -abs(left + span[0] - start)

    best = max(spans, key=likeness, default=None)
    if best is None or likeness(best)[0] < _LEAST_LIKENESS:
        return replace(aspect, start=None)
    return replace(aspect, term=window[slice(*best)], start=left + best[0])
