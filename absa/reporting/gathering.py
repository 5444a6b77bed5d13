"""One pass over the input. Whatever is wrong with its columns shows before any review is predicted."""

import json
import logging
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import chain, islice

from absa.formats.sheets import RowPlace
from absa.records import Aspect, Review, is_gap, with_aspects
from absa.reporting import dates, personal, ratings
from absa.reporting.answering import Answerer
from absa.reporting.corrections import Corrections
from absa.reporting.mentions import Mentions, found_in
from absa.reporting.spools import Citations
from absa.text.words import printable
from absa.training.starter import MULTILINGUAL
from kgembed.common import InputError, tables

log = logging.getLogger(__name__)

BLANK = " "  # why a review is left out, where that is not its language
USE_OTHER = f"Give --model {MULTILINGUAL}."
_SAMPLE = 200  # records that show which columns there are
_ID_NAMES = ("reviewid", "rowid", "commentid", "feedbackid", "responseid", "ticketid")


@dataclass(frozen=True)
class Asked:
    by: Sequence[str]
    date: str | None
    date_order: str | None
    rating: str | None
    id_column: str | None
    mask: bool
    predicts_all: bool  # also the reviews that have an answer


@dataclass
class Gathered:
    """Each list has an item for each review, also for those that are left out."""

    mentions: Mentions
    groups: dict[str, list[str]]  # by the --by column's name
    rating_column: str | None
    has_rows: bool  # that a spreadsheet shows; else a citation counts the reviews
    citations: Citations = field(default_factory=Citations)
    left_out: list[str] = field(default_factory=list)  # BLANK, an unread language, or nothing
    days: list[date | None] | None = None
    stars: list[float | None] | None = None
    skipped: int = 0  # rows that could not be read


class _Column:
    """Cells that must be understood, such as dates. Each distinct one is read once."""

    def __init__(self, name: str, noun: str) -> None:
        self.name, self._noun = name, noun
        self._cells: list[str] = []
        self.places: dict[str, str] = {}

    def add(self, review: Review) -> None:
        self._cells.append(cell := sys.intern(_value(review, self.name)))
        if cell:
            self.places.setdefault(cell, review.place)

    def read[Value](self, values: Mapping[str, Value | None]) -> list[Value | None]:
        if unread := [cell for cell in self._cells if cell and values[cell] is None]:
            log.warning(
                "%s reviews count as having no %s, for theirs cannot be read. The first is %r, at %s.",
                *(f"{len(unread):,}", self._noun, unread[0][:60], self.places[unread[0]]),
            )
        return [*map(values.get, self._cells)]


def _value(review: Review, column: str) -> str:
    value = review.extra.get(column)
    if type(value) is str and value.isascii():  # nearly all are
        return "" if is_gap(value) else value.strip()
    if type(value) is int:
        return str(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = (
        str(value).strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    )
    return "" if is_gap(text) else printable(text)


def _find(asked: str, option: str, known: Sequence[str]) -> str:
    plain = tables.plain_name(asked)
    found = [asked] if asked in known else [name for name in known if tables.plain_name(name) == plain]
    if len(found) != 1:
        choices = ", ".join(repr(name) for name in known[:40]) or "none"
        raise InputError(f"{option} {asked}: there is no such column. The records have: {choices}.")
    return found[0]


def gather(
    reviews: Iterable[Review], asked: Asked, mentions: Mentions, correct: Corrections
) -> tuple[Gathered, dict[int, Review]]:
    """With the reviews that are still to be predicted, by their numbers."""
    reviews = iter(reviews)
    sample = list(islice(reviews, _SAMPLE))
    if not sample:
        raise InputError("There are no reviews. If an earlier command of a pipe failed, mend that one.")
    known = list(dict.fromkeys(name for review in sample for name in review.extra))

    def column(name: str | None, noun: str, read: Callable[[str], object], example: str) -> _Column | None:
        if not name:
            return None
        name = _find(name, f"--{noun}", known)
        given = [(review.place, text) for review in sample if (text := _value(review, name))]
        if given and all(read(text) is None for _, text in given):
            place, text = given[0]
            raise InputError(f"{place}: {text[:60]!r} is not a {noun}. Give --{noun} a column of {example}.")
        return _Column(name, noun)

    days = column(asked.date, "date", dates.readings, "dates, such as 2024-03-31")
    stars = column(asked.rating, "rating", ratings.read, "numbers, such as 1 to 5")
    ids = [name for name in known if tables.plain_name(name) in _ID_NAMES]
    id_column = _find(asked.id_column, "--id-column", known) if asked.id_column else [*ids, "id"][0]
    groups: dict[str, list[str]] = {_find(name, "--by", known): [] for name in asked.by}
    own = Gathered(mentions, groups, stars.name if stars else None, isinstance(sample[0].place, RowPlace))

    pending: dict[int, Review] = {}
    met: dict[tuple[str, ...], tuple[int, object]] = {}
    for review in chain(sample, reviews):
        at, text, review = len(own.left_out), review.text, with_aspects(review)
        row_id, cells = _value(review, id_column), [_value(review, name) for name in groups]
        found = found_in(review)
        is_answered = review.aspects is not None and all(row[4] or row[5] for row in found)
        # Sorting a CSV of predictions parts a review's rows. A mere copy would begin with the same words.
        if own.has_rows and row_id and found:
            earlier, start = met.setdefault((row_id, text, *cells), (at, found[0][:4]))
            at = earlier if start != found[0][:4] else at
        is_unread = review.unsupported_language and not any(row[4] for row in found)
        if is_gap(text) or (is_unread and not asked.predicts_all):
            left_out = BLANK if is_gap(text) else review.unsupported_language or ""
        elif is_answered and not asked.predicts_all:
            left_out = ""
            mentions.add(at, text, correct(text, found))
        else:
            left_out, named = "", () if is_answered else review.aspects or ()
            terms = (*(pending[at].aspects or ()), *named) if at in pending else named
            bare = tuple(Aspect(one.term, one.start, one.end) for one in terms)
            pending[at] = Review(text, bare or None, place=review.place)
        if at < len(own.left_out):
            continue
        own.skipped += review.skipped_rows
        own.left_out.append(left_out)
        row = review.place.row if isinstance(review.place, RowPlace) else at + 1
        own.citations.append(row, _shown_id(review, id_column, row_id, asked.mask), text)
        for values, cell in zip(groups.values(), cells, strict=True):
            values.append(sys.intern(cell))
        for understood in filter(None, (days, stars)):
            understood.add(review)

    own.groups = {name: _one_spelling(values) for name, values in groups.items()}
    if days:
        own.days = days.read(dates.days_of(days.places, asked.date_order))
    if stars:
        own.stars = stars.read({cell: ratings.read(cell) for cell in stars.places})
    return own, pending


def _shown_id(review: Review, column: str, row_id: str, mask: bool) -> str:
    """Nothing for the number that a table's reader gave the row, nor for an address."""
    if isinstance(review.extra.get(column), int):
        return "" if column == "id" and isinstance(review.place, RowPlace) else row_id
    return "" if mask and personal.masked_cell(row_id, column) != row_id else row_id


def add_answers(own: Gathered, pending: Mapping[int, Review], answer: Answerer, correct: Corrections) -> None:
    for at, (found, language) in answer(pending) if pending else ():
        own.left_out[at] = language or ""
        own.mentions.add(at, pending[at].text, correct(pending[at].text, found))
    if all(own.left_out) and (languages := sorted(set(own.left_out) - {BLANK})):
        raise InputError(f"The model could read no review. They are in: {', '.join(languages)}. {USE_OTHER}")
    if all(own.left_out):
        raise InputError("No record has any text. Check the column that was read: --text-column.")


def _one_spelling(values: list[str]) -> list[str]:
    """ "Tops" and "tops" are one group. Codes, in which case may matter, have digits and stay apart."""
    commonest: dict[str, str] = {}
    spelling = {}
    for value, _ in Counter(values).most_common():
        plain = unicodedata.normalize("NFKC", value).removesuffix(".")
        spelling[value] = commonest.setdefault(
            plain if any(map(str.isdigit, plain)) else plain.casefold(), value
        )
    return [spelling[value] for value in values]
