"""Checking where terms and phrases stand in a text, and finding those that come without offsets."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from absa.records import LABELS, Aspect, Opinion, Review, spell_label, take_fields
from absa.text.words import occurrences
from kgembed.common import InputError

OFFSET = re.compile(r"[0-9]{1,9}(\.0+)?")  # data frames and spreadsheets write 6 as 6.0
_MOST_SEARCHED = 10_000_000  # characters of a text, times its distinct terms without offsets


def _respelt(label: str | None) -> str | None:
    """One that we do not know is kept, so that a message can name it."""
    return spell_label(label) or (label or "").strip() or None


def from_utf16(text: str, offset: int) -> int:
    """JavaScript, Java and Excel count an emoji as two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")[: 2 * offset].decode("utf-16-le", "replace"))


def _in_characters(text: str, aspects: list[Aspect]) -> list[Aspect]:
    """With offsets that count UTF-16 units counted anew, if only then every term fits."""

    def all_fit(own: list[Aspect]) -> bool:
        return all(text.startswith(aspect.term, aspect.start) for aspect in own if aspect.start is not None)

    def moved(aspect: Aspect) -> Aspect:
        start, end = (side and from_utf16(text, side) for side in (aspect.start, aspect.end))
        return replace(aspect, start=start, end=end)

    if all_fit(aspects) or len(aspects) * len(text) > _MOST_SEARCHED:
        return aspects
    return counted if all_fit(counted := [*map(moved, aspects)]) else aspects


def make_review(
    text: str,
    aspects: Iterable[Aspect] | None,
    given: Mapping[str, Any],
    place: str,
    opinions: Iterable[Opinion] | None = None,
    **ours: Any,
) -> Review:
    """A review with its offsets checked, or found where none were given, and its labels spelt our way."""
    known = take_fields(Review, extra := dict(given))
    checked = None if aspects is None else tuple(_located(text, aspects, place))
    stated = None if opinions is None else tuple(_located_opinions(text, list(opinions), place))
    return Review(text, checked, extra, place, stated, **known | ours)


def _located_opinions(text: str, opinions: list[Opinion], place: str) -> Iterator[Opinion]:
    """Opinions may share a phrase or an aspect, so each of those is looked for once."""

    phrases = [Aspect(one.phrase or "", one.start, one.end, place=one.place) for one in opinions]
    terms = {
        (term.term, term.start, term.end): term
        for term in [*phrases, *(one.aspect for one in opinions)]
        if term and term.term.strip()
    }
    found = dict(zip(terms, _located(text, terms.values(), place), strict=True))
    for opinion, given in zip(opinions, phrases, strict=True):
        phrase, aspect = (
            term and found.get((term.term, term.start, term.end)) for term in (given, opinion.aspect)
        )
        yield replace(
            opinion,
            phrase=phrase.term if phrase else None,
            start=phrase.start if phrase else None,
            end=phrase.end if phrase else None,
            polarity=_respelt(opinion.polarity),
            topic=(opinion.topic or "").strip() or None,
            aspect=Aspect(aspect.term, aspect.start, aspect.end) if aspect else None,
        )


def _located(text: str, aspects: Iterable[Aspect], place: str) -> list[Aspect]:
    checked, aspects = [], aspects if text.isascii() else _in_characters(text, list(aspects))
    mentions: Counter[str] = Counter()
    places: dict[str, list[tuple[int, int]]] = {}
    for aspect in aspects:
        if not aspect.term.strip():
            raise InputError(f"{place}: an aspect's term is empty. Give the words, or leave the aspect out.")
        if aspect.start is None and aspect.end is None:
            if aspect.term not in places:
                if len(places) * len(text) > _MOST_SEARCHED:
                    raise InputError(
                        f"{place}: it has too many terms to look for in so long a text. "
                        "Give their offsets, or divide the record."
                    )
                places[aspect.term] = occurrences(text, aspect.term)
            if found := places[aspect.term]:
                # A term listed twice means its first occurrence, then its second.
                start, end = found[min(mentions[aspect.term], len(found) - 1)]
                mentions[aspect.term] += 1
                aspect = replace(aspect, term=text[start:end], start=start, end=end)
        else:
            start = aspect.start if aspect.start is not None else (aspect.end or 0) - len(aspect.term)
            end = aspect.end if aspect.end is not None else start + len(aspect.term)
            if not 0 <= start < end <= len(text) or text[start:end] != aspect.term:
                raise InputError(
                    f"{aspect.place or place}: the text from {start} to {end} is {text[start:end][:60]!r}, "
                    f"not {aspect.term!r}. Count characters from 0, end excluded, or leave the offsets out."
                )
            if aspect.span is None:
                aspect = replace(aspect, start=start, end=end)
        if aspect.polarity not in LABELS:
            aspect = replace(aspect, polarity=_respelt(aspect.polarity))
        checked.append(aspect)
    return checked


def parse_offset(value: object, place: str) -> int | None:
    if type(value) is int and value >= 0:
        return value
    if value is None or value == "":
        return None
    if not OFFSET.fullmatch(str(value)):
        value = re.sub(r"(?<=\d)[,.'\s](?=\d{3}\b)", "", str(value))  # a spreadsheet's thousands
    if not OFFSET.fullmatch(str(value)):
        raise InputError(f"{place}: offsets must be whole numbers from 0, or be left out; one is {value!r}.")
    return int(float(str(value)))


def ordinal_start(text: str, term: str, ordinal: object, place: str) -> int | None:
    """SetFit's rule: the term's occurrences are counted from 0, those inside longer words too."""
    starts = [match.start() for match in re.finditer(f"(?={re.escape(term)})", text)]
    if not OFFSET.fullmatch(str(ordinal)):
        raise InputError(f"{place}: the ordinal must be a whole number from 0, not {ordinal!r}.")
    number = int(float(str(ordinal)))
    if number and number >= len(starts):
        raise InputError(
            f"{place}: the ordinal is {number}, and the text has {term!r} {len(starts)} times. Count from 0."
        )
    return starts[number] if starts else None
