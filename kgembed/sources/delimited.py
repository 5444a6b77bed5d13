"""One file of triples, a row each, separated by tabs, commas, semicolons, bars or spaces."""

import csv
import logging
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from kgembed.errors import InputError
from kgembed.textfiles import SEPARATORS, TextFile, find_columns, head_lines

log = logging.getLogger(__name__)

COLUMNS = ("head", "relation", "tail")
_SPELLINGS = {
    "head": ("head", "subject", "source", "from", "headentity", "headid", "entity1", "node1", "subj", "src"),
    "relation": ("relation", "predicate", "relationship", "property", "rel", "relationid", "edge", "type"),
    "tail": ("tail", "object", "target", "to", "tailentity", "tailid", "entity2", "node2", "obj", "dst"),
}
_FIX = "Write each line as head<TAB>relation<TAB>tail, or name those three columns in a header row."
_ROWS_TO_TELL_A_HEADER = 10
_LONGEST_LINE = 1 << 20


@dataclass(frozen=True)
class _Layout:
    separator: str
    is_quoted: bool
    skipped_lines: int
    width: int
    positions: list[int]  # of head, relation and tail


def read_rows(file: TextFile) -> pa.Table:
    """The file's triples, as three columns of strings."""
    text = unicodedata.normalize("NFC", file.text())  # an accent is one name, however it was typed
    layout = _find_layout(text, file.name)
    odd_rows: list[pyarrow.csv.InvalidRow] = []

    def on_odd_row(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip" if _is_filler(row.text) else "error"

    names = [str(position) for position in range(layout.width)]
    try:
        rows = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            # One thread, and empty lines kept, so that a row's number is its line's.
            pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=_LONGEST_LINE,
                skip_rows=layout.skipped_lines,
                column_names=names,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char='"' if layout.is_quoted else False,
                newlines_in_values=layout.is_quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if odd_rows and not _is_filler((row := odd_rows[-1]).text):
            fault = f"expected {layout.width} fields, found {row.actual_columns}"
            raise InputError(f"{file.name}:{row.number}: {fault}. {_FIX}") from error
        raise InputError(f"{file.name}: it has no triples, or a line of over 1 MiB. {_FIX}") from error

    fields = [pc.utf8_trim_whitespace(column) for column in rows.columns]
    is_filled = np.stack([pc.not_equal(field, "").to_numpy() for field in fields], axis=1)  # [rows, width]
    is_triple = is_filled[:, layout.positions].all(axis=1)
    has_no_header = not layout.skipped_lines
    is_faulty = is_filled.any(axis=1) & (~is_triple | (has_no_header & (is_filled.sum(axis=1) != 3)))

    def refuse(is_faulty: NDArray[np.bool_], fault: str) -> None:
        if is_faulty.any():
            line = layout.skipped_lines + int(is_faulty.argmax()) + 1
            for skipped in odd_rows:
                line += skipped.number <= line
            raise InputError(f"{file.name}:{line}: {fault}")

    if layout.is_quoted and '"' in text:
        has_break = [pc.match_substring_regex(field, r"[\r\n]").to_numpy() for field in fields]
        refuse(np.any(has_break, axis=0), "a quoted field runs over the end of its line. Close the quote.")
    refuse(is_faulty, f"expected a head, a relation and a tail, all filled in. {_FIX}")
    triples = pa.table([fields[position] for position in layout.positions], names=COLUMNS).filter(is_triple)
    if has_no_header:
        _report_possible_header(triples, file.name)
    return triples


def _report_possible_header(triples: pa.Table, name: str) -> None:
    if triples.num_rows < _ROWS_TO_TELL_A_HEADER:
        return
    first, others = [column[0].as_py() for column in triples.columns], triples.slice(1)
    if not any(pc.any(pc.is_in(column, pa.array(first))).as_py() for column in others.columns):
        log.warning(
            "%s: the first row, %r, is read as a triple, though its names occur nowhere else. "
            "If it is a header, call its columns head, relation and tail.",
            name,
            ", ".join(first),
        )


def _is_filler(line: str) -> bool:
    return not line.strip(SEPARATORS + " ") or line.startswith(("# ", "sep="))


def _find_layout(text: str, name: str) -> _Layout:
    head = head_lines(text)
    lines = [line for line in head if not _is_filler(line)]
    if not lines:
        raise InputError(f"{name}: it has no triples. {_FIX}")

    for (at, line), separator in product(enumerate(head), SEPARATORS):
        names = next(csv.reader([line], delimiter=separator), [])
        if len(columns := find_columns(names, _SPELLINGS)) == len(COLUMNS):
            # A row that happens to read "subject, type, object" is no header if triples stand above it.
            if any(len(list(filter(None, above.split(separator)))) >= 3 for above in head[:at]):
                break
            return _Layout(
                separator, _is_quoted(lines[-1:], separator), at + 1, len(names), [*columns.values()]
            )

    for separator in SEPARATORS + " ":
        is_quoted = _is_quoted(lines, separator)
        rows = csv.reader(
            lines, delimiter=separator, quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
        )
        shapes = Counter((len(row), tuple(at for at, cell in enumerate(row) if cell.strip())) for row in rows)
        for width, filled in sorted(shapes, key=shapes.__getitem__, reverse=True):
            # One tab settles the separator; the others also occur inside names, so most rows must agree.
            if len(filled) == 3 and (separator == "\t" or 2 * shapes[width, filled] >= len(lines)):
                return _Layout(separator, is_quoted, 0, width, list(filled))
        if separator == "\t" and any("\t" in line for line in lines):
            break
    return _Layout("\t", False, 0, 3, [0, 1, 2])  # reading so names the first line that does not fit


def _is_quoted(lines: list[str], separator: str) -> bool:
    """Quote marks in a tab-separated file are part of the names, unless they wrap every field."""
    return separator != "\t" or all(
        len(cell) > 1 and cell[0] == cell[-1] == '"' for line in lines for cell in line.split("\t")
    )
