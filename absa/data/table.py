"""A CSV or TSV file with one aspect a row, in the columns text, aspect and polarity."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import groupby, islice

from absa.data.records import (
    OFFSET,
    SIGNED_LABELS,
    Aspect,
    Record,
    Review,
    make_review,
    ordinal_start,
    parse_offset,
)
from kgembed import InputError, textfiles

_SPELLINGS = {
    "text": ("text", "sentence", "reviewtext", "review"),
    "aspect": ("aspect", "aspectterm", "term", "target", "span"),
    "polarity": ("polarity", "sentiment", "label"),
    "start": ("start", "from"),
    "end": ("end", "to"),
    "ordinal": ("ordinal",),
}
_LONGEST_FIELD = 1 << 24


def find_header(text: str) -> textfiles.Header | None:
    return textfiles.find_header(text, _SPELLINGS, ("text", "aspect"))


def read(file: textfiles.TextFile, header: textfiles.Header) -> list[Review]:
    rows = list(_rows(file, header))
    columns = dict(header.columns)

    def cell(row: list[str], column: str) -> str:
        return row[columns[column]].strip() if column in columns else ""

    # Columns named "from" and "to" may as well hold people or dates. Then they only pass through.
    for side in ("start", "end"):
        if not all(OFFSET.fullmatch(cell(row, side) or "0") for _, row in rows):
            del columns[side]
    if header.names[columns["aspect"]].lower() != "span":  # only SetFit's ordinal counts occurrences
        columns.pop("ordinal", None)
    is_signed = any(cell(row, "polarity") == "-1" for _, row in rows)

    def aspect(place: str, row: list[str]) -> Aspect:
        label = cell(row, "polarity")
        if not cell(row, "aspect"):
            raise InputError(
                f"{place}: the polarity {label!r} has no aspect. Fill the aspect in, or clear both."
            )
        start, end = (parse_offset(cell(row, side), place) for side in ("start", "end"))
        term = cell(row, "aspect") if start is None else row[columns["aspect"]]
        if start is None and end is None and cell(row, "ordinal"):
            start = ordinal_start(row[columns["text"]], term, cell(row, "ordinal"), place)
        return Aspect(term, start, end, SIGNED_LABELS.get(label, label) if is_signed else label, place=place)

    passed_through = _other_columns(header.names, set(columns.values()))

    def review_of(placed: tuple[str, list[str]]) -> tuple[str, Record]:
        _, row = placed
        return row[columns["text"]], {
            name: row[at] for name, at in passed_through.items() if header.names[at] or row[at]
        }

    reviews = []
    for (text, extra), group in groupby(rows, key=review_of):
        placed = list(group)
        aspects = [
            aspect(place, row) for place, row in placed if cell(row, "aspect") or cell(row, "polarity")
        ]
        if aspects and not text.strip():
            raise InputError(f"{placed[0][0]}: the text is empty. Repeat it on each of its aspects' rows.")
        reviews.append(make_review(text, aspects or None, extra | {"exhaustive": False}, placed[0][0]))
    return reviews


def _other_columns(names: list[str], used: set[int]) -> dict[str, int]:
    """The user's own columns, each under a name that takes no other field's place."""
    others: dict[str, int] = {}
    for at, name in enumerate(names):
        if at not in used:
            name = "id" if name.lower() == "id" else name
            is_taken = name in others or name in ("", "text", "aspects", "exhaustive")
            others[f"{name or 'column'}_{at + 1}" if is_taken else name] = at
    return others


def _rows(file: textfiles.TextFile, header: textfiles.Header) -> Iterator[tuple[str, list[str]]]:
    """The rows below the header, with their places, all as wide as the header."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    lines = list(islice(io.StringIO(file.text(), newline=""), header.line, None))
    # In a TSV file that was written without quoting, a text may open with a quote mark of its own.
    is_quoted = header.separator != "\t" or not any(
        re.search(r'(^|\t)"[^"\t]*"[^"\t\r\n]', line) for line in lines
    )
    reader = csv.reader(
        lines,
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=header.is_spaced,
        strict=True,
    )
    width = len(header.names)
    place = f"{file.name}:{header.line + 1}"
    try:
        for row in reader:
            if any(cell.strip() for cell in row[width:]):
                raise InputError(
                    f"{place}: expected {width} fields, found {len(row)}. "
                    f"Put quote marks around a text that contains {header.separator!r}."
                )
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != header.names:  # joined files repeat their header
                yield place, (row + [""] * width)[:width]
            place = f"{file.name}:{header.line + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(
            f"{place}: broken quoting ({error}). Close each quote, and double those inside."
        ) from error
