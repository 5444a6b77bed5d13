"""How a file is to be read, and what becomes of a row that cannot be."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

from kgembed import InputError

log = logging.getLogger(__name__)

LONGEST = 1 << 24  # characters of a line or a field
DEEPEST = 100  # levels of JSON or XML
_MOST_NAMED = 100  # faulty rows that get a message each
# More than both of these is a fault of the file, and not of some rows.
_FEW_ROWS, _SMALL_SHARE = 10, 0.01


@dataclass
class Reading:
    takes_raw_text: bool = False  # and not only the formats that name aspects
    skips_faults: bool = False
    text_column: str | None = None
    sheet: str | None = None
    skipped: int = 0
    rows: int | None = None  # where the format tells beforehand

    def fault(self, error: InputError) -> None:
        if not self.skips_faults:
            raise error
        self.skipped += 1
        if self.skipped <= _MOST_NAMED:
            log.warning("Skipped %s", error)

    def conclude(self, read: int) -> None:
        """After the last row."""
        summary = f"{self.skipped:,} of {read + self.skipped:,} rows could not be read, and have no answer."
        if self.skipped > (max(_FEW_ROWS, _SMALL_SHARE * read) if read else 0):
            raise InputError(f"{summary} Mend the faults above.")
        if self.skipped:
            log.warning("%s", summary)


def lines(stream: TextIO, name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST + 1), ""), start=1):
        if len(line) > LONGEST:
            raise InputError(f"{name}:{number}: this line has over {LONGEST:,} characters. Divide it.")
        yield line
