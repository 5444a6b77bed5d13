"""Rows under a header, and those of xlsx and Parquet files."""

import math
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import IO, Any, Self

from absa.formats import columns
from absa.formats.reading import Reading
from kgembed.common import InputError, tables

Row = tuple[str, list[Any]]  # its place, and its cells

_BATCH = 1024  # rows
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


def read_parquet(source: IO[bytes] | Path, name: str) -> Sheet:
    """A file, or a folder of them as Spark writes it."""
    import pyarrow.parquet

    def batches() -> Iterator[Any]:
        """The schema, and then the rows."""
        if not isinstance(source, Path):
            file = pyarrow.parquet.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
            yield file.schema_arrow
            yield from file.iter_batches(_BATCH, use_threads=False)
            return
        from pyarrow import dataset

        if (source / "_temporary").exists():
            raise InputError(f"{name}: the job that writes this folder has not finished. Wait, or repeat it.")
        folder = dataset.dataset(source, format="parquet", partitioning="hive")
        if not folder.files:
            raise InputError(f"{name} is a folder without Parquet files. Give a file of reviews.")
        yield folder.schema
        options = dataset.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
        for part in folder.get_fragments():  # one at a time, for Arrow would read far ahead
            yield from part.to_batches(
                folder.schema, batch_size=_BATCH, batch_readahead=0, fragment_scan_options=options
            )

    def rows() -> Iterator[Any]:
        try:
            yield next(parts := batches()).names
            for batch in parts:
                # Answers hold nothing but strings and numbers, and they are most of a row.
                cells = (
                    column.to_pylist()
                    if field in ("aspects", "opinions")
                    else [*map(plain, column.to_pylist())]
                    for field, column in zip(batch.schema.names, batch.columns, strict=True)
                )
                yield from zip(*cells, strict=True)
        except InputError:
            raise
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{name}: this Parquet file cannot be read ({error}). Save it again.") from error

    names = next(table := rows())
    return Sheet(name, names, ((f"{name}, row {at}", list(row)) for at, row in enumerate(table, 1)))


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
