"""A table's rows as reviews: one review a row, or one aspect or opinion a row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise
from operator import eq, itemgetter
from typing import Any

from msgspec import UNSET, UnsetType

from absa.formats import columns
from absa.formats.given import from_record
from absa.formats.locating import OFFSET, make_review, ordinal_start, parse_offset
from absa.formats.reading import SAMPLE, Reading
from absa.formats.sheets import Row, Sheet
from absa.records import (
    OUTPUT_FIELDS,
    Aspect,
    Opinion,
    Record,
    Review,
    aspects_of,
    judged_aspects,
    spell_label,
)
from absa.text.words import occurrences
from kgembed.common import InputError, tables

# Our own CSV has these after the user's columns.
ANSWER_COLUMNS = ("text", "aspect", "start", "end", "polarity", "confidence")
MODEL_POLARITY = "model_polarity"  # a copy of the polarity, which shows a correction


def read(sheet: Sheet, reading: Reading) -> Iterator[Review]:
    """Each row is a review or, where a column has words of the texts, one of its aspects."""
    skipped, rows = reading.skipped, _filled_rows(sheet)
    known = {} if reading.text_columns else columns.labelled_columns(sheet.names)
    if known and (ours := _predicted_columns(sheet.names)):
        yield from _read_predicted(replace(sheet, rows=rows), ours, reading)
        return
    # The faults of a sample would be counted before their turn, so each row takes its number with it.
    numbered: Iterator[tuple[int, str, list[Any]]] = (
        (at + reading.skipped - skipped, *row) for at, row in enumerate(rows, start=1)
    )
    sample = list(islice(numbered, SAMPLE))
    cells, headers = [row for *_, row in sample], 0
    while headers < min(2, len(cells)) and columns.is_second_header(
        sheet.names, cells[headers], cells[2:50] or cells[headers + 1 :]
    ):
        reading.say(sample[headers][1], "this row belongs to the header")
        headers += 1
    numbered, cells = islice(chain(sample, numbered), headers, None), cells[headers:]

    placed = replace(sheet, rows=((place, row) for _, place, row in numbered))
    if known and not reading.takes_raw_text:
        yield from _read_labelled(placed, known | columns.opinion_columns(sheet.names), cells, reading)
    elif "aspect" in known and _has_terms(cells, known):
        reading.say(sheet.name, f"the aspects are those in the column {sheet.names[known['aspect']]!r}")
        yield from _read_labelled(placed, known, cells, reading)
    elif reading.takes_raw_text or "aspects" in sheet.names:
        as_record = _raw_layout(sheet, cells, reading)
        for number, place, row in numbered:  # a row without an id gets its number, counted from 1
            try:
                yield from_record({"id": number - headers, **as_record(place, row)}, place)
            except InputError as error:
                skipped += 1  # this row has had its number
                reading.fault(error)
    else:
        raise InputError(
            f"{sheet.name}: it names no aspects. A table needs a header row with the columns text, aspect "
            "and, for training, polarity. For another labelled format, give --input-format. "
            "Unlabelled reviews are for `absa predict`."
        )


def read_each_row(sheet: Sheet, reading: Reading) -> Iterator[Review]:
    """A review for each row, whatever it holds. Where a column has words of the texts, they are aspects."""
    sample = list(islice(sheet.rows, SAMPLE))
    cells, known = [row for _, row in sample], columns.labelled_columns(sheet.names)
    as_record = _raw_layout(sheet, cells, reading)
    is_named = "aspect" in known and not reading.text_columns and _has_terms(cells, known)
    for place, row in chain(sample, sheet.rows):
        term = columns.cell_at(row, known["aspect"]).strip() if is_named else ""
        yield from_record(as_record(place, row) | ({"aspects": [term]} if term else {}), place)


def _has_terms(sample: tables.Rows, known: dict[str, int]) -> bool:
    """A column named "term" or "target" may as well hold a semester or a goal."""
    pairs = ([columns.cell_at(row, known[name]) for name in ("text", "aspect")] for row in sample)
    found = [
        bool(occurrences(text, term)) or (len(term) > 2 and term in text)
        for text, term in pairs
        if term.strip()
    ]
    return bool(found) and 2 * sum(found) >= len(found)


def _is_filled(row: list[Any], names: list[str]) -> bool:
    """Joined files repeat their header."""
    is_header = len(row) == len(names) and all(
        map(eq, (columns.cell_text(cell).strip() for cell in row), names)
    )
    return not is_header and any(columns.cell_text(cell).strip() for cell in row)


def _filled_rows(sheet: Sheet) -> Iterator[Row]:
    """In a table of one column, an empty row is an empty review, unless no other follows it."""
    empty: list[Row] = []
    for place, row in sheet.rows:
        if len(sheet.names) == 1:
            empty.append((place, row or [""]))
            if row:
                yield from empty
                empty = []
        elif _is_filled(row, sheet.names):
            yield place, row


def _others(sheet: Sheet, others: dict[str, int], row: list[Any]) -> Record:
    row = row + [""] * (len(sheet.names) - len(row))
    return {name: row[at] for name, at in others.items() if sheet.names[at] or row[at]}


def _raw_layout(sheet: Sheet, sample: tables.Rows, reading: Reading) -> Callable[[str, list[Any]], Record]:
    texts = columns.choose_text(sheet.names, sample, reading, sheet.name)
    # Only Parquet and DataFrames can hold the lists of our own records.
    listed = {
        name: at
        for at, name in enumerate(sheet.names)
        if name in ("aspects", "opinions")
        and any(isinstance(cell, list) for row in sample for cell in row[at : at + 1])
    }
    others = columns.other_columns(sheet.names, {*texts, *listed.values()}) | listed

    def as_record(place: str, row: list[Any]) -> Record:
        if max(texts) >= len(row):
            raise InputError(f"{place}: expected {len(sheet.names)} fields, found {len(row)}. Fill the row.")
        return _others(sheet, others, row) | {"text": columns.joined([row[at] for at in texts])}

    return as_record


class _AspectRows:
    """A table with one aspect or opinion a row. `known` has the positions of our columns."""

    def __init__(self, sheet: Sheet, known: dict[str, int], trusts_confidence: bool = False) -> None:
        self.sheet, self.known, self.trusts_confidence = sheet, known, trusts_confidence
        self.rows: Iterator[Row] = (
            (place, [*map(columns.cell_text, row), *[""] * (len(sheet.names) - len(row))])
            for place, row in sheet.rows
        )

    def cell(self, row: list[str], column: str) -> str:
        return row[self.known[column]].strip() if column in self.known else ""

    def groups(self, free: Iterable[int] = ()) -> Iterator[list[Row]]:
        """Neighbours that differ only in their aspect, and in the `free` columns."""
        of_aspect = {*self.known.values(), *free} - {self.known["text"]}
        shared = itemgetter(*(at for at in range(len(self.sheet.names)) if at not in of_aspect))
        return (list(group) for _, group in groupby(self.rows, key=lambda placed: shared(placed[1])))

    def reviews(self, groups: Iterable[list[Row]], reading: Reading) -> Iterator[Review]:
        others = columns.other_columns(self.sheet.names, set(self.known.values()))
        for rows in groups:
            place, first = rows[0]
            text, extra = first[self.known["text"]], _others(self.sheet, others, first)
            try:
                aspects = [
                    *filter(None, (self._aspect(*row) for row in rows if not self._is_opinion(row[1])))
                ]
                opinions = [self._opinion(*row) for row in rows if self._is_opinion(row[1])]
                if (aspects or opinions) and not text.strip():
                    raise InputError(f"{place}: the text is empty. Repeat it on each of its aspects' rows.")
                stated = opinions if "phrase" in self.known else None
                review = make_review(text, aspects or None, extra, place, stated, exhaustive=False)
                yield _with_implied(review, "confidence" in self.known) if opinions else review
            except InputError as error:
                reading.fault(error)

    def _is_opinion(self, row: list[str]) -> bool:
        is_unnamed = "phrase" in self.known and self.cell(row, "polarity") and not self.cell(row, "aspect")
        return bool(self.cell(row, "phrase") or self.cell(row, "topic") or is_unnamed)

    def _opinion(self, place: str, row: list[str]) -> Opinion:
        phrase, label, topic = (self.cell(row, column) for column in ("phrase", "polarity", "topic"))
        start, end = (parse_offset(self.cell(row, f"phrase_{side}"), place) for side in ("start", "end"))
        aspect = self._aspect(place, row) if self.cell(row, "aspect") else None
        return Opinion(
            phrase, start, end, label, topic, aspect, place=place, confidence=self._confidence(row)
        )

    def _confidence(self, row: list[str]) -> float | UnsetType | None:
        """It belongs to the model's own answer, and not to a correction."""
        copy = self.cell(row, MODEL_POLARITY)
        is_models = (
            spell_label(copy) == spell_label(self.cell(row, "polarity")) if copy else self.trusts_confidence
        )
        return _number(self.cell(row, "confidence")) if is_models else UNSET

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
        return Aspect(term, start, end, label, place=place, confidence=self._confidence(row))


def _with_implied(review: Review, is_predicted: bool) -> Review:
    """An aspect without a row of its own takes its polarity from its opinions."""
    own = {aspect.span for aspect in review.aspects or ()}
    implied = (judged_aspects if is_predicted else aspects_of)(review.opinions or ())
    aspects = [*(review.aspects or ()), *(aspect for aspect in implied if aspect.span not in own)]
    return replace(review, aspects=tuple(sorted(aspects, key=lambda aspect: aspect.start or 0)))


def _read_labelled(
    sheet: Sheet, known: dict[str, int], sample: tables.Rows, reading: Reading
) -> Iterator[Review]:
    table = _AspectRows(sheet, known)
    # Columns named "from" and "to" may as well hold people or dates. Then they only pass through.
    for side in known.keys() & {"start", "end"}:
        cells = (columns.cell_text(cell).strip() for row in sample for cell in row[known[side] :][:1])
        if not all(map(OFFSET.fullmatch, filter(None, cells))):
            del table.known[side]
    if sheet.names[known.get("aspect", 0)].lower() != "span":  # only SetFit's ordinal counts occurrences
        table.known.pop("ordinal", None)
    yield from table.reviews(table.groups(), reading)


def _predicted_columns(names: list[str]) -> dict[str, int]:
    """Empty unless all of ours are there. A user's column of a like name stands before ours."""
    last = {tables.plain_name(name): at for at, name in enumerate(names)}
    ours = {name: tables.plain_name(name) for name in (*ANSWER_COLUMNS, MODEL_POLARITY)}
    known = {name: last[plain] for name, plain in ours.items() if plain in last}
    if not known.keys() >= set(ANSWER_COLUMNS):
        return {}
    later = {name: last.get(tables.plain_name(name), -1) for name in columns.OF_OPINIONS}
    return known | (later if min(later.values()) >= 0 else {})


def _read_predicted(sheet: Sheet, known: dict[str, int], reading: Reading) -> Iterator[Review]:
    """Our own CSV. Its cells were made inert, and a row without an aspect says that none was found."""
    names = [*map(tables.from_inert, sheet.names)]
    table = _AspectRows(Sheet(sheet.name, names, sheet.rows), known, reading.trusts_confidence)
    table.rows = ((place, [*map(tables.from_inert, row)]) for place, row in table.rows)
    # An aspect's own fields follow its confidence.
    free = [at for at, name in enumerate(sheet.names) if at > known["confidence"] and name.lower() != "id"]
    for review in table.reviews(chain.from_iterable(map(_copies, table.groups(free))), reading):
        extra = {
            name: value for name, value in review.extra.items() if value or name not in OUTPUT_FIELDS[Review]
        }
        yield replace(review, aspects=review.aspects or (), extra=extra)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))  # as a spreadsheet may have saved it
    except ValueError:
        return None


def _copies(rows: list[Row]) -> list[list[Row]]:
    """The rows of a review that was given several times in a row, apart."""
    starts = [at for at, (_, row) in enumerate(rows) if row == rows[0][1]]
    return [rows[start:end] for start, end in pairwise([*starts, len(rows)])]
