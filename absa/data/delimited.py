"""CSV and TSV files, and plain text with a review on each line."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from absa.data import columns
from absa.data.reading import LONGEST, Reading
from absa.data.sheets import Row, Sheet, require_names
from kgembed import InputError, textfiles

_NO_SEPARATOR = "\uffff"  # no character at all, for a file of one column
_SAMPLE = 200  # rows
_MOSTLY = 0.7


@dataclass(frozen=True)
class Layout:
    separator: str = _NO_SEPARATOR
    is_quoted: bool = False
    is_spaced: bool = False  # a space follows each separator
    names: tuple[str, ...] = ("text",)
    lines_above: int = 0  # the first row of values


class _Sample:
    """A file's first rows, if this is its separator."""

    def __init__(self, head: str, separator: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST))
        # In a TSV file that was written without quoting, a text may open with a quote mark of its own.
        self._is_quoted = separator != "\t" or not re.search(r'(?m)(^|\t)"[^"\t]*"[^"\t\r\n]', head)
        self._separator = separator
        reader = csv.reader(
            io.StringIO(head, newline=""),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self._is_quoted else csv.QUOTE_NONE,
        )
        self.rows, self.ends = [], []
        for row in islice(reader, _SAMPLE):
            self.rows.append(row)
            self.ends.append(reader.line_num)

    def layout(self, header: int) -> Layout:
        row = self.rows[header]
        is_spaced = len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])
        names = tuple(cell.strip().strip('"') if is_spaced else cell.strip() for cell in row)
        return Layout(self._separator, self._is_quoted, is_spaced, names, self.ends[header])

    def even_header(self) -> int | None:
        """The first full row, if those from there on are of one width, and are not prose with commas."""
        widths = Counter(len(row) for row in self.rows if row)
        width = widths.most_common(1)[0][0]
        header = columns.first_full_row([row if len(row) == width else [] for row in self.rows])
        below = [row for row in self.rows[header:] if row]
        is_even = width > 1 and len(below) > 1 and widths[width] >= _MOSTLY * len(below)
        return header if is_even and not any(cell.startswith(" ") for cell in self.rows[header]) else None


class Head:
    """A file's first rows under each separator, which tell its layout."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._samples = [_Sample(text, separator) for separator in textfiles.SEPARATORS]

    def named_layout(self, asked: str | None) -> Layout | None:
        """Of a file whose header names its text, or the column asked for, among other columns."""
        layouts = [
            sample.layout(header)
            for sample in self._samples
            if (header := columns.named_header(sample.rows, asked)) is not None
            and len(sample.rows[header]) > 1
        ]
        return max(layouts, key=lambda layout: len(layout.names), default=None)

    def guessed_layout(self, name: str, asked: str | None) -> Layout:
        """Of any other text: a table with names that we do not know, one column, or bare lines."""
        is_table = Path(name.lower().removesuffix(".gz")).suffix in (".csv", ".tsv")
        for sample in self._samples:
            if (header := sample.even_header()) is not None:
                if is_table:
                    require_names(sample.rows[header], f"{name}:{sample.ends[header]}")
                if columns.could_be_names(sample.rows[header]):
                    return sample.layout(header)
        sample = _Sample(self._text, _NO_SEPARATOR)
        for at, row in enumerate(sample.rows[: textfiles.HEAD_LINES if is_table or asked else 1]):
            if columns.named_header([row], asked) is not None and columns.could_be_names(row):
                return sample.layout(at)
            if row and not columns.could_be_names(row) and not asked:  # a review already, and no title
                break
        return Layout(is_quoted=is_table)


def read(lines: Iterator[str], layout: Layout, name: str, reading: Reading) -> Sheet:
    return Sheet(
        name, list(layout.names), _rows(islice(lines, layout.lines_above, None), layout, name, reading)
    )


def _rows(lines: Iterator[str], layout: Layout, name: str, reading: Reading) -> Iterator[Row]:
    taken: list[str] = []  # for the row that is being read
    returned: deque[str] = deque()

    def next_line() -> str:
        taken.append(returned.popleft() if returned else next(lines))
        return taken[-1]

    def start() -> Iterator[list[str]]:
        return csv.reader(
            iter(next_line, None),
            delimiter=layout.separator,
            quoting=csv.QUOTE_MINIMAL if layout.is_quoted else csv.QUOTE_NONE,
            skipinitialspace=layout.is_spaced,
            strict=True,
        )

    reader, number, width = start(), layout.lines_above + 1, len(layout.names)
    while True:
        place, fault, row = f"{name}:{number}", None, []
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            # An open quote swallows the rows below it. They are read again.
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader, row = start(), taken[0].rstrip("\r\n").split(layout.separator)
            if layout.separator not in ("\t", _NO_SEPARATOR) or len(row) != width:
                fault = f"broken quoting ({error}). Close each quote, and double those inside."
        if not fault and any(cell.strip() for cell in row[width:]):
            fault = (
                f"expected {width} fields, found {len(row)}. "
                f"Put quote marks around a text that contains {layout.separator!r}."
            )
        if any(map(textfiles.UNDECODED.search, taken)):
            fault = textfiles.NOT_UTF8
        number += len(taken)
        taken.clear()
        if fault:
            reading.fault(InputError(f"{place}: {fault}"))
        else:
            yield place, row[:width]
