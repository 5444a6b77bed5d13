"""A table's rows as reviews: one review a row, or one aspect a row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise, starmap
from operator import itemgetter
from typing import Any

from absa.data import columns
from absa.data.reading import Reading
from absa.data.records import (
    OFFSET,
    SIGNED_LABELS,
    Aspect,
    Record,
    Review,
    from_record,
    make_review,
    ordinal_start,
    parse_offset,
)
from absa.data.sheets import Row, Sheet
from kgembed import InputError, textfiles

PREDICTED = ("text", "aspect", "start", "end", "polarity", "confidence")  # the last columns of our own CSV
_SAMPLE = 1000  # rows


def _filled_rows(sheet: Sheet) -> Iterator[Row]:
    """In a table of one column, an empty row is an empty review, unless no other follows it."""
    empty: list[Row] = []
    for place, row in sheet.rows:
        cells = [columns.cell_text(cell).strip() for cell in row]
        if len(sheet.names) == 1:
            empty.append((place, row or [""]))
            if row:
                yield from empty
                empty = []
        elif any(cells) and cells != sheet.names:  # joined files repeat their header
            yield place, row


def _others(sheet: Sheet, others: dict[str, int], row: list[Any]) -> Record:
    row = row + [""] * (len(sheet.names) - len(row))
    return {name: row[at] for name, at in others.items() if sheet.names[at] or row[at]}


def read_raw(sheet: Sheet, reading: Reading) -> Iterator[Review]:
    """A row without an id gets its number, counted from 1."""
    skipped, rows = reading.skipped, _filled_rows(sheet)
    # The faults of a sample would be counted before their turn, so each row takes its number with it.
    numbered = ((at + reading.skipped - skipped, *row) for at, row in enumerate(rows, start=1))
    sample = list(islice(numbered, _SAMPLE))
    text_at = columns.choose_text(sheet.names, [row for *_, row in sample], reading.text_column, sheet.name)
    # Only Parquet can hold the lists of our own records.
    listed = {
        name: at
        for at, name in enumerate(sheet.names)
        if name == "aspects"
        and any(isinstance(cell, list) for *_, row in sample for cell in row[at : at + 1])
    }
    others = columns.other_columns(sheet.names, {text_at, *listed.values()}) | listed
    for number, place, row in chain(sample, numbered):
        try:
            if text_at >= len(row):
                raise InputError(
                    f"{place}: expected {len(sheet.names)} fields, found {len(row)}. Fill the row."
                )
            record = {"id": number, **_others(sheet, others, row), "text": columns.cell_text(row[text_at])}
            yield from_record(record, place)
        except InputError as error:
            skipped += 1  # this row has had its number
            reading.fault(error)


class _AspectRows:
    """A table with one aspect a row. `known` has the positions of our columns."""

    def __init__(self, sheet: Sheet, known: dict[str, int]) -> None:
        self.sheet, self.known = sheet, known
        self.labels: dict[str, str] = {}  # other spellings
        self.rows: Iterator[Row] = (
            (place, [*map(columns.cell_text, row), *[""] * (len(sheet.names) - len(row))])
            for place, row in _filled_rows(sheet)
        )

    def cell(self, row: list[str], column: str) -> str:
        return row[self.known[column]].strip() if column in self.known else ""

    def groups(self) -> Iterator[list[Row]]:
        """Neighbours that differ only in their aspect."""
        of_aspect = {at for column, at in self.known.items() if column != "text"}
        shared = itemgetter(*(at for at in range(len(self.sheet.names)) if at not in of_aspect))
        return (list(group) for _, group in groupby(self.rows, key=lambda placed: shared(placed[1])))

    def reviews(self, groups: Iterable[list[Row]], reading: Reading) -> Iterator[Review]:
        others = columns.other_columns(self.sheet.names, set(self.known.values()))
        for rows in groups:
            place, first = rows[0]
            text, extra = first[self.known["text"]], _others(self.sheet, others, first)
            try:
                aspects = [*filter(None, starmap(self._aspect, rows))]
                if aspects and not text.strip():
                    raise InputError(f"{place}: the text is empty. Repeat it on each of its aspects' rows.")
                yield make_review(text, aspects or None, extra | {"exhaustive": False}, place)
            except InputError as error:
                reading.fault(error)

    def _aspect(self, place: str, row: list[str]) -> Aspect | None:
        term, label, ordinal = (self.cell(row, column) for column in ("aspect", "polarity", "ordinal"))
        if label and not term:
            raise InputError(
                f"{place}: the polarity {label!r} has no aspect. Fill the aspect in, or clear both."
            )
        if not term:
            return None
        start, end = (parse_offset(self.cell(row, side), place) for side in ("start", "end"))
        term = term if start is None else row[self.known["aspect"]]
        if start is None and end is None and ordinal:
            start = ordinal_start(row[self.known["text"]], term, ordinal, place)
        extra = {"confidence": _number(self.cell(row, "confidence"))} if "confidence" in self.known else {}
        return Aspect(term, start, end, self.labels.get(label, label), extra, place)


def read_labelled(sheet: Sheet, reading: Reading) -> Iterator[Review]:
    table = _AspectRows(sheet, columns.labelled_columns(sheet.names))
    # Labels may be spelt -1, 0 and 1, which only the whole file shows. Prediction has no use for them.
    sample = list(islice(table.rows, _SAMPLE if reading.takes_raw_text else None))
    table.rows = chain(sample, table.rows)
    if any(table.cell(row, "polarity") == "-1" for _, row in sample):
        table.labels = SIGNED_LABELS
    # Columns named "from" and "to" may as well hold people or dates. Then they only pass through.
    for side in ("start", "end"):
        if not all(OFFSET.fullmatch(table.cell(row, side) or "0") for _, row in sample):
            del table.known[side]
    if sheet.names[table.known["aspect"]].lower() != "span":  # only SetFit's ordinal counts occurrences
        table.known.pop("ordinal", None)
    yield from table.reviews(table.groups(), reading)


def predicted_columns(names: list[str]) -> dict[str, int]:
    """Empty unless all of ours are there. A user's column of a like name stands before ours."""
    last = {textfiles.plain_name(name): at for at, name in enumerate(names)}
    return {name: last[name] for name in PREDICTED} if last.keys() >= set(PREDICTED) else {}


def read_predicted(sheet: Sheet, known: dict[str, int], reading: Reading) -> Iterator[Review]:
    """Our own CSV. Its cells were made inert, and a row without an aspect says that none was found."""
    table = _AspectRows(Sheet(sheet.name, [*map(textfiles.from_inert, sheet.names)], sheet.rows), known)
    table.rows = ((place, [*map(textfiles.from_inert, row)]) for place, row in table.rows)
    for review in table.reviews(chain.from_iterable(map(_copies, table.groups())), reading):
        yield review if review.aspects else replace(review, aspects=())


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))  # as a spreadsheet may have saved it
    except ValueError:
        return None


def _copies(rows: list[Row]) -> list[list[Row]]:
    """The rows of a review that was given several times in a row, apart."""
    starts = [at for at, (_, row) in enumerate(rows) if row == rows[0][1]]
    return [rows[start:end] for start, end in pairwise([*starts, len(rows)])]
