"""Answered reviews as JSON Lines or CSV."""

import codecs
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from absa.data import jsonl
from absa.data.records import Review
from absa.data.table import PREDICTED
from kgembed import InputError, errors, textfiles

log = logging.getLogger(__name__)


class Writer:
    """JSON Lines. It counts the reviews that it has written."""

    looks_ahead = 1

    def __init__(self) -> None:
        self.count = 0

    def prepare(self, first: Sequence[Review]) -> None:
        """See the first reviews, before any is written."""

    def __call__(self, review: Review) -> bytes:
        self.count += 1
        return self._encode(review)

    def _encode(self, review: Review) -> bytes:
        return jsonl.encode(review.to_record())


class CsvWriter(Writer):
    """A row for each aspect, and one for a review that has none."""

    looks_ahead = 1000

    def prepare(self, first: Sequence[Review]) -> None:
        fields = dict.fromkeys(["id", *(name for review in first for name in review.extra)])
        self._fields = [name for name in fields if name != "exhaustive"]
        self._met = {"exhaustive", *fields}

    def _encode(self, review: Review) -> bytes:
        for name in review.extra.keys() - self._met:
            self._met.add(name)
            log.warning(
                "%s: the first records lack %r, so it has no column. JSON Lines keep it.", review.place, name
            )
        values = {"id": self.count, **review.extra}
        shared = [*(_cell(values.get(name)) for name in self._fields), review.text]
        rows = [
            [*shared, aspect.term, aspect.start, aspect.end, aspect.polarity, aspect.extra.get("confidence")]
            for aspect in review.aspects or ()
        ]
        content = textfiles.csv_rows(rows or [shared + [None] * (len(PREDICTED) - 1)])
        if self.count > 1:
            return content
        names = [f"input_{name}" if name in PREDICTED else name for name in self._fields]
        # Without the mark, Excel reads the file in the machine's old code page.
        return codecs.BOM_UTF8 + textfiles.csv_rows([[*names, *PREDICTED]]) + content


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
