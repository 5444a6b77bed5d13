"""Records as they come from JSON or from a caller."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from absa.formats.locating import make_review, parse_offset
from absa.records import LABELS, Aspect, Opinion, Record, Review, take_fields
from kgembed.common import InputError

_ASPECT_KEYS = {"term", "start", "end", "polarity", "confidence"}
_OPINION_KEYS = {"phrase", "start", "end", "polarity", "confidence", "topic", "aspect"}
_MAPPINGS = (dict, Mapping)  # the first is much quicker to tell


class _Answers(msgspec.Struct):
    aspects: tuple[Aspect, ...]
    opinions: tuple[Opinion, ...] | None = None


def _as_written(record: Mapping[str, Any]) -> _Answers | None:
    """Answers that are just as a model writes them need no repair, and are read five times as fast."""
    try:
        answers, text = msgspec.convert(record, _Answers), record["text"]
    except (msgspec.ValidationError, UnicodeEncodeError):
        return None

    spans = []
    for item, one in zip(record["aspects"], answers.aspects, strict=True):
        if item.keys() != _ASPECT_KEYS or one.polarity not in LABELS:
            return None
        spans.append((one.term, one.start, one.end))
    for item, own in zip(record.get("opinions") or (), answers.opinions or (), strict=True):
        if item.keys() != _OPINION_KEYS or own.polarity not in LABELS:
            return None
        spans.append((own.phrase or "", own.start, own.end))
        if term := own.aspect:
            if len(item["aspect"]) != 3:
                return None
            spans.append((term.term, term.start, term.end))
    for words, start, end in spans:
        if start is None or start < 0 or not words or end != start + len(words) or text[start:end] != words:
            return None
    return answers


def from_record(record: object, place: str) -> Review:
    """Check a record, or a bare text, as it came from JSON or from a caller."""
    if isinstance(record, str):
        return Review(record, None, {}, place)
    if not isinstance(record, _MAPPINGS) or not isinstance(record.get("text"), str):
        raise InputError(
            f'{place}: expected an object with a "text" string, such as {{"text": "Great food."}}.'
        )
    if answers := _as_written(record):
        ours = take_fields(Review, extra := _without(record, "text", "aspects", "opinions"))
        return Review(record["text"], answers.aspects, extra, place, answers.opinions, **ours)
    given = record.get("aspects")
    if not isinstance(given, list | tuple | None):
        raise InputError(f'{place}: "aspects" must be a list, such as [{{"term": "food"}}].')
    aspects = None if given is None else [_aspect_from_record(item, place) for item in given]
    others, opinions = _without(record, "text", "aspects", "opinions"), None
    if isinstance(given := record.get("opinions"), list | tuple) and all(map(_is_opinion, given)):
        opinions = [_opinion_from_record(item, place) for item in given]
    elif given is not None:  # the user's own field, which an answer must not replace
        others["other_opinions"] = given
    return make_review(record["text"], aspects, others, place, opinions)


def from_records(records: object) -> Iterator[Review]:
    """A bare text or one record stands for a list of it. NaN is how pandas spells an empty text."""
    if isinstance(records, str | Mapping):
        records = [records]
    elif not isinstance(records, Iterable) or isinstance(records, bytes):
        raise InputError(f"Expected texts, records or a DataFrame, and got {type(records).__name__}.")
    elif hasattr(records, "isna"):  # a Series
        records = ("" if is_gap else one for one, is_gap in zip(records, records.isna(), strict=True))
    return (
        from_record("" if isinstance(record, float) and math.isnan(record) else record, f"record {number}")
        for number, record in enumerate(records, start=1)
    )


def _aspect_from_record(item: object, place: str) -> Aspect:
    if isinstance(item, str):
        return Aspect(item)
    if not isinstance(item, _MAPPINGS) or not isinstance(item.get("term"), str):
        raise InputError(f'{place}: each aspect needs a "term" string, such as {{"term": "food"}}.')
    start, end = parse_offset(item.get("start"), place), parse_offset(item.get("end"), place)
    polarity = item.get("polarity")
    ours = take_fields(Aspect, extra := _without(item, "term", "start", "end", "polarity"))
    return Aspect(item["term"], start, end, None if polarity is None else str(polarity), extra, **ours)


def _is_opinion(item: object) -> bool:
    return isinstance(item, _MAPPINGS) and not item.keys().isdisjoint(("phrase", "polarity", "aspect"))


def _opinion_from_record(item: Mapping[str, Any], place: str) -> Opinion:
    phrase, topic, polarity, aspect = map(item.get, ("phrase", "topic", "polarity", "aspect"))
    if not isinstance(phrase, str | None) or not isinstance(topic, str | None):
        raise InputError(f'{place}: an opinion\'s "phrase" and "topic" must be strings, or null.')
    start, end = parse_offset(item.get("start"), place), parse_offset(item.get("end"), place)
    named = None if aspect is None else _aspect_from_record(aspect, place)
    ours = take_fields(
        Opinion, extra := _without(item, "phrase", "start", "end", "polarity", "topic", "aspect")
    )
    return Opinion(
        phrase, start, end, None if polarity is None else str(polarity), topic, named, extra, **ours
    )


def _without(record: Mapping[str, Any], *names: str) -> Record:
    rest = dict(record)
    for name in names:
        rest.pop(name, None)
    return rest
