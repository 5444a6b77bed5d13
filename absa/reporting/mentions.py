"""All that a report needs of the predictions, gathered in one pass."""

import json
import logging
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from absa.data.records import LABELS, Review
from absa.features.words import printable
from absa.reporting import months
from kgembed import InputError, textfiles

log = logging.getLogger(__name__)

FIELDS = ("review", "term", "polarity", "start", "end", "confidence")
CERTAIN = 10_000  # a confidence of 1, as a whole number
_SAMPLE = 200  # records that show which columns there are
_GAPS = {"", "null", "nan", "n/a", "#n/a"}  # how exports spell an empty cell
_ID_NAMES = ("reviewid", "rowid", "commentid", "feedbackid", "responseid", "ticketid")


@dataclass
class Mentions:
    groups: dict[str, list[str]]  # each --by column's value for each review
    months: list[str] | None = None  # "" where a review has no date
    texts: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    blank: int = 0  # reviews without text, which are not counted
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
    plain = textfiles.plain_name(asked)
    found = [asked] if asked in known else [name for name in known if textfiles.plain_name(name) == plain]
    if len(found) != 1:
        choices = ", ".join(repr(name) for name in known[:40] if name != "exhaustive") or "none"
        raise InputError(f"{option} {asked}: there is no such column. The records have: {choices}.")
    return found[0]


def collect(
    reviews: Iterable[Review], by: Sequence[str], date: str | None, order: str | None, id_column: str | None
) -> Mentions:
    reviews = iter(reviews)
    sample = list(islice(reviews, _SAMPLE))
    if not sample:
        raise InputError("There are no predictions. If an earlier command of the pipe failed, mend that one.")
    known = list(dict.fromkeys(name for review in sample for name in review.extra))
    mentions = Mentions({_column(name, "--by", known): [] for name in by})
    date = date and _column(date, "--date", known)
    ids = [name for name in known if textfiles.plain_name(name) in _ID_NAMES]
    id_column = _column(id_column, "--id-column", known) if id_column else [*ids, "id"][0]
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
        if review.text.strip().lower() in _GAPS:
            mentions.blank += 1
            continue
        row_id, groups = _value(review, id_column), [_value(review, column) for column in mentions.groups]
        # Sorting a CSV of predictions parts a review's rows. A mere copy would begin with the same aspect.
        at, first = len(mentions.texts), review.aspects[0].span if review.aspects else None
        earlier_at, earlier_first = met.setdefault((row_id, review.text, *groups), (at, first))
        if row_id and first and earlier_first and first != earlier_first:
            _add_aspects(review, earlier_at, mentions)
            continue
        _add_aspects(review, at, mentions)
        mentions.texts.append(review.text)
        mentions.ids.append(row_id or str(number))
        for values, value in zip(mentions.groups.values(), groups, strict=True):
            values.append(value)
        if date:
            dates.append(_value(review, date))
            places.setdefault(dates[-1], review.place)
    if not mentions.texts:
        raise InputError("No record has any text. Check the column that `absa predict` read: --text-column.")
    mentions.groups = {column: _one_spelling(values) for column, values in mentions.groups.items()}
    if date:
        mentions.months = _months(dates, places, order)
    return mentions


def _add_aspects(review: Review, at: int, mentions: Mentions) -> None:
    if review.aspects is None or any(not aspect.polarity and aspect.span for aspect in review.aspects):
        raise InputError(
            f"{review.place}: this review has no answer yet. Pass it through `absa predict` first."
        )
    for aspect in review.aspects:
        if (span := aspect.span) and aspect.polarity in LABELS:
            term = mentions.terms.setdefault(aspect.term, len(mentions.terms))
            confidence = aspect.extra.get("confidence")
            sure = (
                round(CERTAIN * confidence)
                if isinstance(confidence, int | float) and 0 <= confidence < 1
                else CERTAIN
            )
            mentions.numbers.extend((at, term, LABELS.index(aspect.polarity), *span, sure))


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
