"""All that a report needs of the predictions, gathered in one pass."""

import json
import logging
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from absa.records import LABELS, Aspect, Opinion, Review, require_labels
from absa.reporting import months, personal
from absa.text.words import printable
from kgembed.common import InputError, tables

log = logging.getLogger(__name__)

FIELDS = ("review", "term", "polarity", "start", "end", "confidence")
CERTAIN = 10_000  # a confidence of 1, as a whole number
_WHOLE = "overall"  # the topic of an opinion on the thing as a whole
_SAMPLE = 200  # records that show which columns there are
_GAPS = {"", "null", "nan", "n/a", "#n/a"}  # how exports spell an empty cell
_ID_NAMES = ("reviewid", "rowid", "commentid", "feedbackid", "responseid", "ticketid")


@dataclass(frozen=True)
class Asked:
    by: Sequence[str]
    date: str | None
    date_order: str | None
    id_column: str | None
    mask: bool
    least_of_opinions: float  # each counts as at least this sure, since the model has applied its thresholds


@dataclass
class Mentions:
    groups: dict[str, list[str]]  # each --by column's value for each review
    months: list[str] | None = None  # "" where a review has no date
    texts: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    has_trusted_opinions: bool = False  # they count however sure the model was
    blank: int = 0  # reviews without text, which are not counted
    skipped: int = 0  # rows that could not be read
    unsupported: Counter[str] = field(default_factory=Counter)  # reviews in each language that got no answer
    terms: dict[str, int] = field(default_factory=dict)  # numbered as they are met
    numbers: "array[int]" = field(default_factory=lambda: array("i"))  # the FIELDS of each mention in turn

    def term_counts(self) -> dict[str, int]:
        counts = Counter(self.numbers[FIELDS.index("term") :: len(FIELDS)])
        return {term: counts[number] for term, number in self.terms.items()}


def _value(review: Review, column: str) -> str:
    value = review.extra.get(column)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "" if text.lower() in _GAPS else printable(text)


def _column(asked: str, option: str, known: Sequence[str]) -> str:
    plain = tables.plain_name(asked)
    found = [asked] if asked in known else [name for name in known if tables.plain_name(name) == plain]
    if len(found) != 1:
        choices = ", ".join(repr(name) for name in known[:40]) or "none"
        raise InputError(f"{option} {asked}: there is no such column. The records have: {choices}.")
    return found[0]


def collect(reviews: Iterable[Review], asked: Asked) -> Mentions:
    reviews = iter(reviews)
    sample = list(islice(reviews, _SAMPLE))
    if not sample:
        raise InputError("There are no predictions. If an earlier command of the pipe failed, mend that one.")
    known = list(dict.fromkeys(name for review in sample for name in review.extra))
    mentions = Mentions({_column(name, "--by", known): [] for name in asked.by})
    date = asked.date and _column(asked.date, "--date", known)
    ids = [name for name in known if tables.plain_name(name) in _ID_NAMES]
    id_column = _column(asked.id_column, "--id-column", known) if asked.id_column else [*ids, "id"][0]
    if date:
        given = [(review.place, text) for review in sample if (text := _value(review, date))]
        if given and not any(months.readings(text) for _, text in given):
            place, text = given[0]
            raise InputError(
                f"{place}: {text[:60]!r} is not a date. Give --date a column such as 2024-03-31."
            )

    dates, places = [], dict[str, str]()
    met: dict[tuple[str, ...], tuple[int, object]] = {}
    for number, review in enumerate(chain(sample, reviews), start=1):
        mentions.skipped += review.skipped_rows
        if review.text.strip().lower() in _GAPS:
            mentions.blank += 1
            continue
        if review.unsupported_language and not any(aspect.polarity for aspect in review.aspects or ()):
            mentions.unsupported[review.unsupported_language] += 1
            continue
        row_id, groups = _value(review, id_column), [_value(review, column) for column in mentions.groups]
        # Sorting a CSV of predictions parts a review's rows. A mere copy would begin with the same aspect.
        at, first = len(mentions.texts), _first_place(review)
        earlier_at, earlier_first = met.setdefault((row_id, review.text, *groups), (at, first))
        if row_id and first and earlier_first and first != earlier_first:
            mentions.skipped -= review.skipped_rows
            _add_aspects(review, earlier_at, mentions, asked)
            continue
        _add_aspects(review, at, mentions, asked)
        mentions.texts.append(review.text)
        is_personal = (
            asked.mask
            and not isinstance(review.extra.get(id_column), int | None)
            and personal.masked_cell(row_id, id_column) != row_id
        )
        mentions.ids.append(row_id if row_id and not is_personal else str(number))
        for values, value in zip(mentions.groups.values(), groups, strict=True):
            values.append(value)
        if date:
            dates.append(_value(review, date))
            places.setdefault(dates[-1], review.place)
    if not mentions.texts and mentions.unsupported:
        raise InputError(f"The model could read no review. They are in: {', '.join(mentions.unsupported)}.")
    if not mentions.texts:
        raise InputError("No record has any text. Check the column that `absa predict` read: --text-column.")
    mentions.groups = {column: _one_spelling(values) for column, values in mentions.groups.items()}
    if date:
        mentions.months = _months(dates, places, asked.date_order)
    return mentions


def _first_place(review: Review) -> object:
    if review.opinions:
        return review.opinions[0].span, review.opinions[0].aspect_span
    return review.aspects[0].span if review.aspects else None


def _add_aspects(review: Review, at: int, mentions: Mentions, asked: Asked) -> None:
    if review.aspects is None or any(not aspect.polarity and aspect.span for aspect in review.aspects):
        raise InputError(
            f"{review.place}: this review has no answer yet. Pass it through `absa predict` first."
        )
    require_labels([review], allow_missing=True)
    opinions = [opinion for opinion in review.opinions or () if opinion.span]
    mentions.has_trusted_opinions |= bool(opinions and asked.least_of_opinions)
    judged = {opinion.aspect_span for opinion in opinions}
    found: list[tuple[str, tuple[int, int] | None, Aspect | Opinion, float]] = [
        (one.term, one.span, one, 0) for one in review.aspects if one.span not in judged
    ]
    for opinion in opinions:
        # "I love this dress" is about no part of it, and "runs small" names none. These go by their topics.
        aspect = opinion.aspect if opinion.aspect_span and opinion.topic != _WHOLE else None
        name, span = (aspect.term, aspect.span) if aspect else (opinion.topic or "other", opinion.span)
        found.append((name, span, opinion, asked.least_of_opinions))
    for name, span, one, least in found:
        if span and one.polarity in LABELS and not (asked.mask and _is_personal(review.text, *span)):
            term = mentions.terms.setdefault(name, len(mentions.terms))
            confidence = max(_scaled_confidence(one), round(CERTAIN * least))
            mentions.numbers.extend((at, term, LABELS.index(one.polarity), *span, confidence))


def _is_personal(text: str, start: int, end: int) -> bool:
    """Whether a term is a part of an address or a number, which would show as a topic."""
    if "@" not in text and text[start:end].replace(" ", "").isalpha():
        return False
    first = max(0, start - personal.LONGEST)
    return personal.is_marked(
        personal.marked(text[first : end + personal.LONGEST])[start - first : end - first]
    )


def _scaled_confidence(answer: Aspect | Opinion) -> int:
    confidence = answer.confidence
    return round(CERTAIN * confidence) if isinstance(confidence, float) and 0 <= confidence < 1 else CERTAIN


def _one_spelling(values: list[str]) -> list[str]:
    """ "Tops" and "tops" are one group. Codes, in which case may matter, have digits and stay apart."""
    commonest: dict[str, str] = {}
    spelling = {}
    for value, _ in Counter(values).most_common():
        plain = unicodedata.normalize("NFKC", value)
        spelling[value] = commonest.setdefault(
            plain if any(map(str.isdigit, plain)) else plain.casefold(), value
        )
    return [spelling[value] for value in values]


def _months(dates: list[str], places: dict[str, str], order: str | None) -> list[str]:
    month_of = months.months_of(places, order)
    if unread := [text for text in dates if text and not month_of[text]]:
        log.warning(
            "%s reviews count as undated, for their dates cannot be read. The first is %r, at %s.",
            *(f"{len(unread):,}", unread[0][:60], places[unread[0]]),
        )
    return [month_of[text] or "" for text in dates]
