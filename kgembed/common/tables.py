"""Delimited tables as people save them, for both packages: finding the layout, reading and writing rows."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from kgembed.common.errors import InputError
from kgembed.common.textfiles import HEAD, LONGEST_TEXT

SEPARATORS = "\t,;|"
ONE_COLUMN = "\uffff"  # a separator that is no character at all
HEADER_ROWS = 50  # the rows that may stand above a header, and the header
_SAMPLE_ROWS, _MOSTLY = 200, 0.7
_OPENING_QUOTE = re.compile(
    r"""(?<![^\t\n]) "
        (?: (?:[^"]++|"")*+ (?:"(?=[\t\r\n]) | "?\Z)  # a quoted field, passed over with the lines inside it
          | (?P<stray> [^"\t]*" [^"\t\r\n] ) )  # no CSV writer leaves one: `"Fresh" fish`
    """,
    re.VERBOSE,
)
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=@]|\s*[+-](?![\d.]+\Z))")

Rows = Sequence[Sequence[Any]]
IsHeader = Callable[[Sequence[Any]], object]


@dataclass(frozen=True)
class Layout:
    separator: str = ONE_COLUMN
    is_quoted: bool = True
    first_row: tuple[str, ...] = ("",)  # the header, or else the first full row of values
    lines_above: int = 0  # that row
    is_named: bool = False  # the caller knew that row for a header
    is_spaced: bool = False  # a space follows each separator
    evenness: float = 0  # the share of sampled rows, from that one on, that are as wide
    even_rows: int = 0  # and their number

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_TEXT))
        quoting: Any = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        return csv.reader(
            lines, delimiter=self.separator, quoting=quoting, skipinitialspace=self.is_spaced, strict=strict
        )


def plain_name(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def find_columns(names: Sequence[Any], spellings: Mapping[str, Collection[str]]) -> dict[str, int]:
    """`spellings` lists each column's plain names, preferred first."""
    plain = [*map(plain_name, names)]
    return {
        column: found[0]
        for column, known in spellings.items()
        if (found := [plain.index(spelling) for spelling in known if spelling in plain])
    }


def find_header(rows: Rows, is_header: IsHeader) -> tuple[int, bool]:
    """The row, below any title, that `is_header` knows, else the first full one; and whether it knew it."""
    # An index column may have no name, and a comment may hold separators.
    sizes = [sum(bool(str(cell).strip()) for cell in row[1:]) for row in rows[:HEADER_ROWS]]
    sizes = [
        -1 if is_filler("".join(map(str, row))) else size for row, size in zip(rows, sizes, strict=False)
    ]
    most = max(sizes)
    named = [at for at in range(sizes.index(most) + 1) if is_header(rows[at])]  # below, "review" is a value
    full = next(at for at, size in enumerate(sizes) if 2 * size > most or size == most)
    return max(named, key=lambda at: (len(rows[at]), sizes[at], at), default=full), bool(named)


def require_text(content: bytes, name: str) -> None:
    if content.startswith((b"PK\x03\x04", b"PAR1\x15")):
        raise InputError(f"{name}: it is a workbook, an archive or Parquet. Save its table as CSV.")


def is_filler(line: str) -> bool:
    """An empty row, a comment, or Excel's note of the separator."""
    return not line.strip(SEPARATORS + " \r\n") or line.startswith(("# ", "sep="))


def find_layout(
    text: str, is_header: IsHeader, separators: str = SEPARATORS, narrowest: int = 2
) -> Layout | None:
    """By the separator that gives a known header, else rows of one width. None if none parts the rows."""
    layouts = []
    for separator in separators:
        strays = (found["stray"] for found in _OPENING_QUOTE.finditer(text[:HEAD]))
        layout = Layout(separator, is_quoted=separator != "\t" or not any(strays))
        reader = layout.reader(io.StringIO(text[:HEAD], newline=""))
        sample = [(row, reader.line_num) for row in islice(reader, _SAMPLE_ROWS)]
        rows, starts = [row for row, _ in sample], [0, *(end for _, end in sample)]
        widths = [0 if is_filler("".join(row)) else len(row) for row in rows]
        if not (usual := Counter(width for width in widths if width >= narrowest).most_common(1)):
            continue
        at, is_named = find_header(rows, lambda row: len(row) >= narrowest and is_header(row))
        if not is_named:
            first = widths.index(usual[0][0])
            alike = [row if len(row) == len(rows[first]) else row[:0] for row in rows[first:]]
            at = first + find_header(alike, lambda _: False)[0]
        below = [width == len(rows[at]) for width in widths[at:] if width] or [False]
        is_spaced = len(rows[at]) > 1 and all(cell.startswith(" ") for cell in rows[at][1:])
        cells = tuple(cell.strip().strip('"') if is_spaced else cell.strip() for cell in rows[at])
        even = sum(below) / len(below), sum(below)
        layouts.append(Layout(separator, layout.is_quoted, cells, starts[at], is_named, is_spaced, *even))

    def merit(layout: Layout) -> tuple[int, int, bool, int]:
        # A cell such as "videos, text, quizzes" looks like a header too, but of fewer rows.
        headed = layout.even_rows if layout.is_named and layout.evenness > 0.5 else 0
        named = layout.is_named * len(layout.first_row)
        return headed, named, layout.evenness >= _MOSTLY, -layout.lines_above

    return max(layouts, key=merit, default=None)


def _raise(error: InputError) -> None:
    raise error


def read_rows(
    lines: Iterator[str],
    layout: Layout,
    name: str,
    on_fault: Callable[[InputError], None] = _raise,
    trusts_quotes: bool = False,
    may_be_cut: bool = True,
) -> Iterator[tuple[int, list[str]]]:
    """Each row from `layout.first_row` on, with the number of its line. A row may be short of cells."""
    lines = islice(lines, layout.lines_above, None)
    taken: list[str] = []  # for the row that is being read
    returned: deque[str] = deque()

    def next_line() -> str:
        taken.append(returned.popleft() if returned else next(lines))
        return taken[-1]

    reader, number = layout.reader(iter(next_line, None), strict=True), layout.lines_above + 1
    width, separator = len(layout.first_row), layout.separator
    while True:
        fault = None
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            row, fault = [], f"broken quoting ({error}). Close each quote, and double those inside."
        is_cut = "end of data" in fault if fault else len(row) < width and taken[-1][-1:] not in "\r\n"
        if is_cut and not may_be_cut:
            raise cut_off(f"{name}:{number}")
        if len(taken) > 1 and not fault and not trusts_quotes and _are_rows(taken, layout):
            fault = (
                f"a quoted field runs to line {number + len(taken) - 1}, over what look like whole rows. "
                "Mend the stray quote marks or, if it is one text, give --input-format csv."
            )
            if separator != "\t":
                raise InputError(f"{name}:{number}: {fault}")
        if fault:  # the lines that an open quote swallowed are read again
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader, row = (
                layout.reader(iter(next_line, None), strict=True),
                taken[0].rstrip("\r\n").split(separator),
            )
            if separator in ("\t", ONE_COLUMN) and len(row) == width:  # the mark is the text's own
                fault = None
        elif len(row) > width and any(cell.strip() for cell in row[width:]):
            fault = f"expected {width} fields, found {len(row)}. Quote a text that contains {separator!r}."
        if fault:
            on_fault(InputError(f"{name}:{number}: {fault}"))
        else:
            yield number, row[:width]
        number += len(taken)
        taken.clear()


def _are_rows(lines: list[str], layout: Layout) -> bool:
    """Whether each line of one quoted row would be a whole row by itself."""
    # In prose, a space follows a comma.
    mark = re.escape(layout.separator) + ("" if layout.separator == "\t" or layout.is_spaced else "(?! )")
    rows, width = (
        [re.split(mark, line.strip("\r\n")) for line in lines if line.strip()],
        len(layout.first_row),
    )
    if width == 1 or len(rows) == 1 or any(len(row) != width for row in rows):
        return False
    numbers = {tuple(cell.isdecimal() for cell in row) for row in rows}
    # One comma on each line may be chance.
    return width > 2 or layout.separator == "\t" or (len(numbers) == 1 and (len(rows) > 2 or any(*numbers)))


def cut_off(place: str) -> InputError:
    return InputError(
        f"{place}: it ends in the middle of a record, so it is cut off. Repeat the command that wrote it."
    )


def read_columns(text: str, layout: Layout, name: str, positions: Sequence[int]) -> list[Any]:
    """Some columns of `read_rows`, trimmed, as Arrow arrays. Each row must fill them all, on one line."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    names = [str(position) for position in range(len(layout.first_row))]
    try:  # ten times as fast, where all rows are regular
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(use_threads=False, skip_rows=layout.lines_above, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char='"' if layout.is_quoted else False,
                newlines_in_values=layout.is_quoted,
                invalid_row_handler=lambda row: "skip" if is_filler(row.text) else "error",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        columns = [pc.utf8_trim_whitespace(table[position]) for position in positions]
        has_quotes = layout.is_quoted and '"' in text
        is_odd = [pc.equal(column, "") for column in columns]
        is_odd += [pc.match_substring_regex(column, r'[\r\n]|^ +"') for column in table.columns if has_quotes]
        if not any(pc.any(marks).as_py() for marks in is_odd):
            return columns
    except pa.ArrowInvalid:
        pass

    cells: list[list[str]] = [[] for _ in positions]
    lines = (
        "\n" if line.count(layout.separator) != len(names) - 1 and is_filler(line) else line
        for line in io.StringIO(text, newline="")
    )
    for number, row in read_rows(lines, layout, name):
        values = [row[position].strip() for position in positions] if len(row) == len(names) else [""]
        if all(values) and not any("\n" in value or "\r" in value for value in values):
            for column, value in zip(cells, values, strict=True):
                column.append(value)
        elif not is_filler(layout.separator.join(row)):
            fault = "a quoted field runs over its line's end" if all(values) else "it is not all filled in"
            fault = fault if len(row) == len(names) else f"expected {len(names)} fields, found {len(row)}"
            raise InputError(f"{name}:{number}: {fault}. Mend the row, or remove it.")
    return [pa.chunked_array([pa.array(column, pa.string())]) for column in cells]


def csv_rows(rows: Iterable[Iterable[object]]) -> bytes:
    """For a spreadsheet. An apostrophe keeps a text that looks like a formula from being run."""
    lines = io.StringIO()
    csv.writer(lines).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        for row in rows
    )
    return lines.getvalue().encode(errors="replace")


def from_inert(cell: str) -> str:
    """A cell as it was given to `csv_rows`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
