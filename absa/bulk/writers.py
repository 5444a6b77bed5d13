"""Answered reviews as JSON Lines or CSV."""

import codecs
import json
import logging
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from absa.data import jsonl
from absa.data.records import LANGUAGE, MODEL_POLARITY, UNSUPPORTED, Review
from absa.data.table import ANSWER_COLUMNS, REVIEW_COLUMNS
from kgembed import InputError, errors, tables

log = logging.getLogger(__name__)


class Writer:
    """JSON Lines. It counts the reviews that it has written."""

    format, looks_ahead = "json", 1

    def __init__(self) -> None:
        self.count = 0
        self.unsupported: Counter[str] = Counter()

    def prepare(self, reviews: Iterable[Review]) -> int:
        """See all the reviews, or a pipe's first ones, before any is written. Returns their number."""
        return sum(1 for _ in reviews)

    def __call__(self, review: Review) -> bytes:
        self.count += 1
        if UNSUPPORTED in review.extra:
            self.unsupported[str(review.extra[UNSUPPORTED])] += 1
        return self._encode(review)

    def _encode(self, review: Review) -> bytes:
        return jsonl.encode(review.to_record())


class CsvWriter(Writer):
    """A row for each aspect, and one for a review that has none."""

    format, looks_ahead = "csv", 1000

    def prepare(self, reviews: Iterable[Review]) -> int:
        fields, of_aspects, count = {"id": None}, dict[str, None](), 0
        for review in reviews:
            count += 1
            fields |= dict.fromkeys(review.extra)
            of_aspects |= {name: None for aspect in review.aspects or () for name in aspect.extra}
        self._last = [name for name in REVIEW_COLUMNS if name != LANGUAGE or name not in fields]
        self._first = [name for name in fields if name not in ("exhaustive", *self._last)]
        self._of_aspects = list(
            dict.fromkeys(["confidence", *(n for n in of_aspects if n != MODEL_POLARITY)])
        )
        self._met = {"exhaustive", *self._first, *self._last, *self._of_aspects}
        return count

    def _header(self) -> list[str]:
        ours = (*ANSWER_COLUMNS, MODEL_POLARITY)
        taken = {*ours, *self._first, *self._last}
        first = [f"input_{name}" if name in ours else name for name in self._first]
        of_aspects = [f"aspect_{name}" if name in taken else name for name in self._of_aspects[1:]]
        return [*first, *ANSWER_COLUMNS, *of_aspects, MODEL_POLARITY, *self._last]

    def _encode(self, review: Review) -> bytes:
        aspects = review.aspects or ()
        for name in set(review.extra).union(*(aspect.extra for aspect in aspects)) - self._met:
            self._met.add(name)
            log.warning(
                "%s: the first records lack %r, so it has no column. JSON Lines keep it.", review.place, name
            )
        values = {"id": self.count, **review.extra}
        first, last = ([_cell(values.get(name)) for name in names] for names in (self._first, self._last))
        answers = [
            [
                one.term,
                one.start,
                one.end,
                one.polarity,
                *(_cell(one.extra.get(name)) for name in self._of_aspects),
                one.polarity,
            ]
            for one in aspects
        ] or [[None] * (5 + len(self._of_aspects))]
        content = tables.csv_rows([*first, review.text, *answer, *last] for answer in answers)
        # Without the mark, Excel reads the file in the machine's old code page.
        return content if self.count > 1 else codecs.BOM_UTF8 + tables.csv_rows([self._header()]) + content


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
