"""Answered reviews as JSON Lines or CSV."""

import codecs
import json
import logging
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from absa.formats import jsonl
from absa.formats.columns import OF_OPINIONS
from absa.formats.table import ANSWER_COLUMNS, MODEL_POLARITY
from absa.records import OUTPUT_FIELDS, Aspect, Record, Review, judged_aspects
from kgembed.common import InputError, errors, tables

log = logging.getLogger(__name__)

_UNLISTED = ("text", "aspects", "opinions", "exhaustive")


class Writer:
    """JSON Lines. It counts the reviews that it has written."""

    looks_ahead = 1

    def __init__(self) -> None:
        self.count = 0
        self.has_opinions = False  # whether the model finds any
        self.unsupported: Counter[str] = Counter()

    @cached_property
    def header(self) -> list[str]:
        return []

    def prepare(self, reviews: Iterable[Review]) -> int:
        """See all the reviews, or a pipe's first ones, before any is written. Returns their number."""
        return sum(1 for _ in reviews)

    def __call__(self, review: Review) -> bytes:
        self.count += 1
        if review.unsupported_language:
            self.unsupported[review.unsupported_language] += 1
        return self._encode(review)

    def _encode(self, review: Review) -> bytes:
        return jsonl.encode(review.to_record())


def _names(review: Review) -> tuple[Record, Record]:
    """The fields of a record, and those of its aspects."""
    record = review.to_record()
    return record, {name: None for aspect in record.get("aspects", ()) for name in aspect}


class CsvWriter(Writer):
    """A row for each opinion, one for each other aspect, and one for a review that has neither."""

    looks_ahead = 1000

    def prepare(self, reviews: Iterable[Review]) -> int:
        fields, of_aspects, count = (
            {"id": None},
            Aspect("").to_record() | dict.fromkeys(OUTPUT_FIELDS[Aspect]),
            0,
        )
        for count, (own, aspects) in enumerate(map(_names, reviews), start=1):  # noqa: B007
            fields |= own
            of_aspects |= aspects
        self._last = [name for name in OUTPUT_FIELDS[Review] if name != "language" or name not in fields]
        self._first = [name for name in fields if name not in (*_UNLISTED, *self._last)]
        self._of_aspects = list(of_aspects)
        self._met = {*_UNLISTED, *self._first, *self._last, *self._of_aspects}
        return count

    @property
    def _of_opinions(self) -> tuple[str, ...]:
        return OF_OPINIONS if self.has_opinions else ()

    @cached_property
    def header(self) -> list[str]:
        ours = (*ANSWER_COLUMNS, *self._of_opinions, MODEL_POLARITY)
        taken, further = {*ours, *self._first, *self._last}, self._of_aspects[len(ANSWER_COLUMNS) - 1 :]
        first = [f"input_{name}" if name in ours else name for name in self._first]
        further = [f"aspect_{name}" if name in taken else name for name in further]
        return [*first, *ANSWER_COLUMNS, *further, *self._of_opinions, MODEL_POLARITY, *self._last]

    def _encode(self, review: Review) -> bytes:
        record, of_aspects = _names(review)
        for name in {*record, *of_aspects} - self._met:
            self._met.add(name)
            log.warning(
                "%s: the first records lack %r, so it has no column. JSON Lines keep it.", review.place, name
            )
        record.setdefault("id", self.count)
        first, last = ([_cell(record.get(name)) for name in names] for names in (self._first, self._last))
        content = tables.csv_rows(
            [
                *first,
                review.text,
                *(_cell(aspect.get(name)) for name in self._of_aspects),
                *map(opinion.get, self._of_opinions),
                aspect.get("polarity"),
                *last,
            ]
            for aspect, opinion in answer_rows(review) or [({}, {})]
        )
        # Without the mark, Excel reads the file in the machine's old code page.
        return content if self.count > 1 else codecs.BOM_UTF8 + tables.csv_rows([self.header]) + content


def answer_rows(review: Review) -> list[tuple[Record, Record]]:
    """Each row's cells of an aspect, and those of an opinion."""
    implied = {aspect.span: aspect for aspect in judged_aspects(review.opinions or ())}
    rows: list[tuple[Record, Record]] = [
        (aspect.to_record(), {}) for aspect in review.aspects or () if aspect != implied.get(aspect.span)
    ]
    for one in review.opinions or ():
        answer = {"polarity": one.polarity, "confidence": one.confidence}
        own = dict(zip(OF_OPINIONS, (one.phrase, one.start, one.end, one.topic), strict=True))
        rows.append(((one.aspect.to_record() if one.aspect else {}) | answer, own))
    return rows


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def choose_writer(format: str | None, out: Path | None) -> Writer:
    suffix = out.suffix.lower() if out else ""
    if format is None and suffix in (".xlsx", ".parquet", ".tsv", ".html"):
        raise InputError(
            f"--out {out}: predictions are written as JSON Lines or CSV. End it in .jsonl or .csv."
        )
    chosen = errors.choose("format", format or ("csv" if suffix == ".csv" else "jsonl"), ("jsonl", "csv"))
    return CsvWriter() if chosen == "csv" else Writer()
