"""How a file is to be read, and what becomes of a row that cannot be."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from kgembed.common import InputError, errors, textfiles

log = logging.getLogger(__name__)

DEEPEST = 100  # levels of JSON or XML
SAMPLE = 1000  # rows that show what a file's columns hold
FORMATS = (
    "csv",
    "tsv",
    "xlsx",
    "parquet",
    "json",
    "text",
    "xml",
    "three-line",
    "huliu",
    "kgan",
    "aste",
    "m-absa",
    "pyabsa",
)
_ALIASES = {"txt": "text", "semeval": "xml", "xls": "xlsx", "dmaste": "aste"}
_ALIASES |= dict.fromkeys(["jsonl", "ndjson", "arts", "dualgcn", "memd", "doccano", "label-studio"], "json")
_MOST_NAMED = 100  # faulty rows that get a message each
# More than both of these is a fault of the file, and not of some rows.
_FEW_ROWS, _SMALL_SHARE = 10, 0.01


@dataclass
class Reading:
    takes_raw_text: bool = False  # and not only the formats that name aspects
    skips_faults: bool = False
    text_column: str | Sequence[str] | None = None
    sheet: str | None = None
    encoding: str = textfiles.UTF8
    input_format: str | None = None
    may_be_cut: bool = True  # else a broken last record is a fault of the whole file
    trusts_confidence: bool = True  # in a table that does not show whether a polarity was corrected
    is_quiet: bool = False  # on a second pass
    skipped: int = 0

    def __post_init__(self) -> None:
        textfiles.require_encoding(self.encoding)
        if asked := self.input_format:
            self.input_format = errors.choose("input format", _ALIASES.get(asked.lower(), asked), FORMATS)

    @property
    def text_columns(self) -> list[str]:
        asked = self.text_column
        return [asked] if isinstance(asked, str) else list(dict.fromkeys(asked or ()))

    def say(self, name: str, choice: str) -> None:
        if not self.is_quiet:
            log.info("%s: %s.", name, choice)

    def fault(self, error: InputError) -> None:
        if not self.skips_faults:
            raise error
        self.skipped += 1
        if self.skipped <= _MOST_NAMED and not self.is_quiet:
            log.warning("Skipped %s", error)

    def conclude(self, read: int) -> None:
        """After the last row."""
        summary = f"{self.skipped:,} of {read + self.skipped:,} rows could not be read, and have no answer."
        if self.skipped > (max(_FEW_ROWS, _SMALL_SHARE * read) if read else 0):
            raise InputError(f"{summary} Mend the faults that were named.")
        if self.skipped:
            log.warning("%s", summary)
