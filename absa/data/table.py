"""A table's rows as reviews: one review a row, or one aspect a row."""

from collections.abc import Iterator
from itertools import chain, groupby, islice, pairwise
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


def read_labelled(sheet: Sheet, reading: Reading) -> Iterator[Review]:
    known, width = columns.labelled_columns(sheet.names), len(sheet.names)
    rows = (
        (place, [*map(columns.cell_text, row), *[""] * (width - len(row))])
        for place, row in _filled_rows(sheet)
    )
    is_ours = tuple(sheet.names[-len(PREDICTED) :]) == PREDICTED
    if is_ours:
        rows = ((place, [*map(textfiles.from_inert, row)]) for place, row in rows)
        known = {name: at for at, name in enumerate(PREDICTED, start=width - len(PREDICTED))}
    # Labels may be spelt -1, 0 and 1, which only the whole file shows. Prediction has no use for them.
    sample = list(islice(rows, 0 if is_ours else _SAMPLE if reading.takes_raw_text else None))

    def cell(row: list[str], column: str) -> str:
        return row[known[column]].strip() if column in known else ""

    # Columns named "from" and "to" may as well hold people or dates. Then they only pass through.
    for side in ("start", "end"):
        if not is_ours and not all(OFFSET.fullmatch(cell(row, side) or "0") for _, row in sample):
            del known[side]
    if sheet.names[known["aspect"]].lower() != "span":  # only SetFit's ordinal counts occurrences
        known.pop("ordinal", None)
    is_signed = any(cell(row, "polarity") == "-1" for _, row in sample)

    def aspect(place: str, row: list[str]) -> Aspect:
        label = cell(row, "polarity")
        if not cell(row, "aspect"):
            raise InputError(
                f"{place}: the polarity {label!r} has no aspect. Fill the aspect in, or clear both."
            )
        start, end = (parse_offset(cell(row, side), place) for side in ("start", "end"))
        term = cell(row, "aspect") if start is None else row[known["aspect"]]
        if start is None and end is None and cell(row, "ordinal"):
            start = ordinal_start(row[known["text"]], term, cell(row, "ordinal"), place)
        extra = {"confidence": _number(cell(row, "confidence"))} if "confidence" in known else {}
        return Aspect(term, start, end, SIGNED_LABELS.get(label, label) if is_signed else label, extra, place)

    named = [*map(textfiles.from_inert, sheet.names)] if is_ours else sheet.names
    others = columns.other_columns(named, set(known.values()))

    def review_of(placed: Row) -> tuple[str, Record]:
        return placed[1][known["text"]], _others(sheet, others, placed[1])

    for (text, extra), group in groupby(chain(sample, rows), key=review_of):
        for placed in _copies(list(group)) if is_ours else [list(group)]:
            try:
                aspects = [
                    aspect(*row) for row in placed if cell(row[1], "aspect") or cell(row[1], "polarity")
                ]
                if aspects and not text.strip():
                    raise InputError(
                        f"{placed[0][0]}: the text is empty. Repeat it on each of its aspects' rows."
                    )
                found = aspects if aspects or is_ours else None
                yield make_review(text, found, extra | {"exhaustive": False}, placed[0][0])
            except InputError as error:
                reading.fault(error)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _copies(rows: list[Row]) -> list[list[Row]]:
    """The rows of a review that was given several times in a row, apart."""
    starts = [at for at, (_, row) in enumerate(rows) if row == rows[0][1]]
    return [rows[start:end] for start, end in pairwise([*starts, len(rows)])]
