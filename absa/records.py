"""The Review, Aspect and Opinion records, and the checks that every reader's output passes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from itertools import groupby
from typing import Any, cast

import msgspec
from msgspec import UNSET, UnsetType

from kgembed import InputError as InputError

LABELS = ("positive", "neutral", "negative")  # in the order of the model's outputs
CONFLICT = "conflict"
_SPELLINGS = {spelling: label for label in (*LABELS, CONFLICT) for spelling in (label, label[:3])}
_SIGNS = {"1": "positive", "+1": "positive", "0": "neutral", "-1": "negative"}
_SIGNS |= {f"{number}.0": label for number, label in _SIGNS.items()}

OFFSET = re.compile(r"[0-9]{1,9}(\.0+)?")  # data frames and spreadsheets write 6 as 6.0

_MOST_SEARCHED = 10_000_000  # characters of a text, times its distinct terms without offsets
_ASPECT_KEYS = {"term", "start", "end", "polarity", "confidence"}
_OPINION_KEYS = {"phrase", "start", "end", "polarity", "confidence", "topic", "aspect"}
_MAPPINGS = (dict, Mapping)  # the first is much quicker to tell

Record = dict[str, Any]


def _output(default: Any = None, is_read: bool = True) -> Any:
    """A field that prediction fills. It has a column in every CSV of predictions."""
    return field(default=default, metadata={"is_read": is_read})


@dataclass(frozen=True)
class Aspect:
    term: str
    start: int | None = None  # None where the text lacks the term
    end: int | None = None
    polarity: str | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # the user's own fields
    place: str = field(default="", compare=False)  # where it has a line of its own
    _: KW_ONLY  # a record has the following only where they are set
    confidence: float | UnsetType | None = _output(UNSET)  # None: it was asked about, and has no answer

    @property
    def span(self) -> tuple[int, int] | None:
        return None if self.start is None or self.end is None else (self.start, self.end)

    @property
    def is_example(self) -> bool:
        """Whether a polarity model can learn from it, or be scored on it."""
        return self.span is not None and self.polarity in LABELS

    def to_record(self) -> Record:
        return _serialise(
            self, {"term": self.term, "start": self.start, "end": self.end, "polarity": self.polarity}
        )


@dataclass(frozen=True)
class Opinion:
    phrase: str | None = None  # None in gold data that marks no words
    start: int | None = None
    end: int | None = None
    polarity: str | None = None
    topic: str | None = None
    aspect: Aspect | None = None  # None where the text names none; only its term and offsets count
    extra: Mapping[str, Any] = field(default_factory=dict)
    place: str = field(default="", compare=False)
    _: KW_ONLY
    confidence: float | UnsetType | None = _output(UNSET)

    @property
    def span(self) -> tuple[int, int] | None:
        return None if self.start is None or self.end is None else (self.start, self.end)

    @property
    def aspect_span(self) -> tuple[int, int] | None:
        return self.aspect.span if self.aspect else None

    def to_record(self) -> Record:
        record = {"phrase": self.phrase, "start": self.start, "end": self.end, "polarity": self.polarity}
        aspect = self.aspect and {name: getattr(self.aspect, name) for name in ("term", "start", "end")}
        return _serialise(self, record) | {"topic": self.topic, "aspect": aspect}


@dataclass(frozen=True)
class Review:
    text: str
    aspects: tuple[Aspect, ...] | None = None  # None: nobody has looked for them
    extra: Mapping[str, Any] = field(default_factory=dict)  # the id, and the user's own fields
    place: str = field(default="", compare=False)  # file and line, for messages
    opinions: tuple[Opinion, ...] | None = None  # None: nobody has looked for them
    _: KW_ONLY
    exhaustive: bool | None = None  # whether `aspects` and `opinions` list all; by default they do
    variant_of: str | int | None = None  # the source of an ARTS example
    skipped_rows: int = _output(0)  # unreadable rows of the input that lay near this one
    unsupported_language: str | None = _output()
    language: str | None = _output(is_read=False)  # as detected; a field of this name is the user's own

    @property
    def is_exhaustive(self) -> bool:
        """Whether its other words are known not to be aspects."""
        return self.aspects is not None and self.exhaustive is not False

    @property
    def judgements(self) -> tuple[Aspect | Opinion, ...]:
        """All that has a polarity."""
        return (*(self.aspects or ()), *(self.opinions or ()))

    def to_record(self) -> Record:
        record = ({"id": self.extra["id"]} if "id" in self.extra else {}) | {"text": self.text}
        if self.aspects is not None:
            record["aspects"] = [aspect.to_record() for aspect in self.aspects]
        if self.opinions is not None:
            record["opinions"] = [opinion.to_record() for opinion in self.opinions]
        return _serialise(self, record)


_OPTIONAL = {cls: {one.name: one for one in fields(cls) if one.kw_only} for cls in (Aspect, Opinion, Review)}
OUTPUT_FIELDS = {cls: [name for name, one in own.items() if one.metadata] for cls, own in _OPTIONAL.items()}


def _serialise(item: Aspect | Opinion | Review, record: Record) -> Record:
    record.update(item.extra)
    for name, declared in _OPTIONAL[type(item)].items():
        if (value := getattr(item, name)) != declared.default:
            record.setdefault(name, value)
    return record


def _split(cls: type[Aspect | Opinion | Review], extra: Record) -> Record:
    """Take our optional fields out of `extra`. A value that does not fit a field's type is the user's own."""
    ours = {}
    for name, declared in _OPTIONAL[cls].items():
        if name in extra and declared.metadata.get("is_read", True):
            value, kind = extra[name], cast(type, declared.type)
            try:
                ours[name] = value if isinstance(value, kind) else msgspec.convert(value, kind, strict=False)
            except msgspec.ValidationError:
                continue
            del extra[name]
    return ours


def is_gap(text: str) -> bool:
    """Whether it is empty, or one of the ways in which exports spell an empty cell."""
    return len(text := text.strip()) < 5 and text.lower() in ("", "null", "nan", "n/a", "#n/a")


def sentence_key(text: str) -> str:
    """What two copies of a sentence share, whatever their case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", text.lower())


def occurrences(text: str, term: str) -> list[tuple[int, int]]:
    """Where the term stands as whole words: as given, else in any case, else with a plural ending."""
    words = r"\s+".join(map(re.escape, term.split()))
    before = r"(?<![^\W_])" if term.strip()[0].isalnum() else ""
    after = r"(?![^\W_])" if term.strip()[-1].isalnum() else ""
    for ending, flags in ((after, re.NOFLAG), (after, re.IGNORECASE), (f"(?=e?s{after})", re.IGNORECASE)):
        if found := [match.span() for match in re.finditer(before + words + ending, text, flags)]:
            return found
    return []


def spell_label(label: object) -> str | None:
    return _SPELLINGS.get(str(label).strip().lower())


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


def with_numbered_labels(reviews: Iterator[Review]) -> Iterator[Review]:
    """1, 0 and -1 become labels, unless the file has 0 and no -1: then 0 is as often negative as neutral."""

    def numbers(review: Review) -> set[str]:
        return {one.polarity or "" for one in review.judgements} & _SIGNS.keys()

    def spelt[Item: (Aspect, Opinion)](items: tuple[Item, ...] | None) -> tuple[Item, ...] | None:
        return items and tuple(
            replace(one, polarity=signs.get(one.polarity or "", one.polarity)) for one in items
        )

    for review in reviews:
        if all(one.polarity not in _SIGNS for one in review.judgements):
            yield review
            continue
        rest = [review, *reviews]
        used = {_SIGNS[number] for review in rest for number in numbers(review)}
        signs = _SIGNS if "negative" in used or "neutral" not in used else {}
        yield from (replace(one, aspects=spelt(one.aspects), opinions=spelt(one.opinions)) for one in rest)


def make_review(
    text: str,
    aspects: Iterable[Aspect] | None,
    given: Mapping[str, Any],
    place: str,
    opinions: Iterable[Opinion] | None = None,
    **ours: Any,
) -> Review:
    """A review with its offsets checked, or found where none were given, and its labels spelt our way."""
    known = _split(Review, extra := dict(given))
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


def aspects_of(opinions: Iterable[Opinion]) -> tuple[Aspect, ...]:
    """For data that lists only opinions: each aspect once, with its opinions' polarity."""
    return tuple(
        one_per_span(
            replace(one.aspect, polarity=one.polarity) for one in opinions if one.aspect and one.polarity
        )
    )


def judged_aspects(opinions: Iterable[Opinion]) -> tuple[Aspect, ...]:
    """For predictions: each aspect once, with the answer of its surest opinion. A correction is surest."""
    aspects = {
        one.aspect.span: replace(one.aspect, polarity=one.polarity, confidence=one.confidence)
        for one in sorted(
            opinions, key=lambda one: one.confidence if isinstance(one.confidence, float) else 2
        )
        if one.aspect
    }
    return tuple(aspects.values())


def with_aspects(review: Review) -> Review:
    """A review that lists only opinions has their aspects."""
    if review.aspects is not None or review.opinions is None:
        return review
    return replace(review, aspects=aspects_of(review.opinions))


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


def one_per_span(aspects: Iterable[Aspect]) -> list[Aspect]:
    """For formats that list a span once for each category or opinion. Labels that disagree are a conflict."""
    merged: dict[object, Aspect] = {}
    for at, aspect in enumerate(aspects):
        first = merged.setdefault(aspect.span or at, aspect)
        if first.polarity != aspect.polarity:
            merged[aspect.span] = replace(first, polarity=CONFLICT)
    return list(merged.values())


def merge_repeats(reviews: Iterable[Review]) -> list[Review]:
    """For formats that repeat a sentence for each aspect: neighbours of one text become one review."""
    groups = (list(group) for _, group in groupby(reviews, key=lambda review: review.text))
    return [
        replace(group[0], aspects=tuple(aspect for review in group for aspect in review.aspects or ()))
        for group in groups
    ]


class _Answers(msgspec.Struct):
    aspects: tuple[Aspect, ...]
    opinions: tuple[Opinion, ...] | None = None


def _fits(text: str, words: str | None, one: Aspect | Opinion) -> bool:
    start, end = one.start, one.end
    return (
        start is not None and end is not None and 0 <= start < end <= len(text) and text[start:end] == words
    )


def _as_written(record: Mapping[str, Any]) -> _Answers | None:
    """Answers that are just as a model writes them need no repair, and are read five times as fast."""
    try:
        answers, text = msgspec.convert(record, _Answers), record["text"]
    except (msgspec.ValidationError, UnicodeEncodeError):
        return None

    aspects, opinions = record["aspects"], record.get("opinions") or ()
    for item, one in zip(aspects, answers.aspects, strict=True):
        if item.keys() != _ASPECT_KEYS or one.polarity not in LABELS or not _fits(text, one.term, one):
            return None
    for item, own in zip(opinions, answers.opinions or (), strict=True):
        if item.keys() != _OPINION_KEYS or own.polarity not in LABELS or not _fits(text, own.phrase, own):
            return None
        if (term := own.aspect) and (len(item["aspect"]) != 3 or not _fits(text, term.term, term)):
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
        ours = _split(Review, extra := _without(record, "text", "aspects", "opinions"))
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
    ours = _split(Aspect, extra := _without(item, "term", "start", "end", "polarity"))
    return Aspect(item["term"], start, end, None if polarity is None else str(polarity), extra, **ours)


def _is_opinion(item: object) -> bool:
    return isinstance(item, _MAPPINGS) and not item.keys().isdisjoint(("phrase", "polarity", "aspect"))


def _opinion_from_record(item: Mapping[str, Any], place: str) -> Opinion:
    phrase, topic, polarity, aspect = map(item.get, ("phrase", "topic", "polarity", "aspect"))
    if not isinstance(phrase, str | None) or not isinstance(topic, str | None):
        raise InputError(f'{place}: an opinion\'s "phrase" and "topic" must be strings, or null.')
    start, end = parse_offset(item.get("start"), place), parse_offset(item.get("end"), place)
    named = None if aspect is None else _aspect_from_record(aspect, place)
    ours = _split(Opinion, extra := _without(item, "phrase", "start", "end", "polarity", "topic", "aspect"))
    return Opinion(
        phrase, start, end, None if polarity is None else str(polarity), topic, named, extra, **ours
    )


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


def _without(record: Mapping[str, Any], *names: str) -> Record:
    rest = dict(record)
    for name in names:
        rest.pop(name, None)
    return rest


def require_labels(reviews: Iterable[Review], allow_missing: bool = False) -> None:
    """Stop at labels that we do not know, naming their rows, before any work is done."""
    faults = [
        f"{one.place or review.place} ({repr(one.polarity) if one.polarity else 'empty'})"
        for review in reviews
        for one in review.judgements
        if one.polarity not in (*LABELS, CONFLICT)
        # A phrase may be marked for its topic alone.
        and (
            one.polarity or (one.span and not allow_missing and not (isinstance(one, Opinion) and one.topic))
        )
    ]
    faults = list(dict.fromkeys(faults))
    if faults:
        more = f" and {len(faults) - 10} more" if len(faults) > 10 else ""
        is_numbered = any(fault.endswith("('0')") for fault in faults)
        raise InputError(
            f"Unusable polarity at {', '.join(faults[:10])}{more}. "
            f"The allowed labels are {', '.join(LABELS)} and {CONFLICT}."
            + " Without a -1 beside it, 0 may be negative or neutral, so write the words."
            * is_numbered
        )
