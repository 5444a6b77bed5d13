"""The Review, Aspect and Opinion records, and their labels."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from itertools import groupby
from typing import Any, cast

import msgspec
from msgspec import UNSET, UnsetType

from kgembed import InputError as InputError

LABELS = ("positive", "neutral", "negative")  # in the order of the model's outputs
CONFLICT = "conflict"
OTHER = "other"  # the topic of an opinion that fits none
_SPELLINGS = {spelling: label for label in (*LABELS, CONFLICT) for spelling in (label, label[:3])}
_SIGNS = {"1": "positive", "+1": "positive", "0": "neutral", "-1": "negative"}
_SIGNS |= {f"{number}.0": label for number, label in _SIGNS.items()}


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


def take_fields(cls: type[Aspect | Opinion | Review], extra: Record) -> Record:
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


def spell_label(label: object) -> str | None:
    return _SPELLINGS.get(str(label).strip().lower())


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
