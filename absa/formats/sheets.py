"""Rows under a header, and those of xlsx and Parquet files."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from typing import IO, Any, Self

from absa.formats import columns
from absa.formats.reading import Reading
from kgembed.common import InputError, tables

Row = tuple[str, list[Any]]  # its place, and its cells

_LARGEST_WORKBOOK = 2 << 30  # bytes, unpacked


class RowPlace(str):
    """A place for messages that also knows the row at which a spreadsheet shows it."""

    row: int

    def __new__(cls, place: str, row: int = 0) -> Self:
        self = super().__new__(cls, place)
        self.row = row
        return self


@dataclass(frozen=True)
class Sheet:
    name: str
    names: list[str]
    rows: Iterator[Row]


def plain(value: object) -> object:
    """As JSON can hold it."""
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, date | datetime | time):
        return value.isoformat()
    return value if isinstance(value, str | int | None) else str(value)


def read_parquet(stream: IO[bytes], name: str) -> Sheet:
    import pyarrow.parquet

    def rows() -> Iterator[Any]:
        try:
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            yield file.schema_arrow.names
            for batch in file.iter_batches(1024, use_threads=False):
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{name}: this Parquet file cannot be read ({error}). Save it again.") from error

    names = next(cells := rows())
    return Sheet(name, names, ((f"{name}, row {at}", [*map(plain, row)]) for at, row in enumerate(cells, 1)))


def is_workbook(stream: IO[bytes], name: str) -> bool:
    try:
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{name}: this zip or xlsx file is cut off or damaged. Save it again.") from error
    if sum(member.file_size for member in members) > _LARGEST_WORKBOOK:
        raise InputError(f"{name}: it unpacks to over 2 GiB. Save it as CSV.")
    return any(member.filename in ("xl/workbook.xml", "xl/workbook.bin", "content.xml") for member in members)


def _workbook_cell(value: object) -> str:
    """As in the sheet's CSV. A workbook holds every number as a fraction."""
    return columns.cell_text(plain(int(value) if isinstance(value, float) and value.is_integer() else value))


def read_workbook(stream: IO[bytes], name: str, reading: Reading) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        titles = [title for title in book.sheet_names if reading.sheet in (None, title)]
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    except CalamineError as error:
        raise InputError(f"{name}: this workbook cannot be read ({error}). Save it as xlsx.") from error

    sheets = {title: sheet for title, sheet in sheets.items() if sheet.height}

    def rows(title: str) -> Iterator[list[str]]:
        return ([*map(_workbook_cell, row)] for row in sheets[title].iter_rows())

    heads = {title: list(islice(rows(title), tables.HEADER_ROWS)) for title in sheets}
    headers = {title: tables.find_header(head, columns.header_test(reading)) for title, head in heads.items()}
    meant = [title for title in sheets if headers[title][1]] or list(sheets)
    if len(meant) != 1:
        cause = "several sheets may hold the reviews" if meant else "there is no such sheet, or it is empty"
        fix = "Give --sheet" if reading.takes_raw_text else "Save, by itself,"
        raise InputError(f"{name}: {cause}. {fix} one of: {', '.join(map(repr, meant or book.sheet_names))}.")
    (title,), (header, is_named) = meant, headers[meant[0]]
    if len(sheets) > 1:
        reading.say(name, f"reading the sheet {title!r}")
    if not is_named:
        require_names(heads[title][header], f"{name}, row {header + 1}")
    placed = ((RowPlace(f"{name}, row {at}", at), row) for at, row in enumerate(rows(title), start=1))
    return Sheet(name, [cell.strip() for cell in heads[title][header]], islice(placed, header + 1, None))


def require_names(row: Sequence[str], place: str) -> None:
    if not columns.could_be_names(row):
        raise InputError(
            f"{place}: these are values, and not names. Add a header row or, for a review on each line, "
            "give --input-format text."
        )
