"""Which row of a table is its header, and which column holds the reviews."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from kgembed import InputError, textfiles

log = logging.getLogger(__name__)

Rows = Sequence[Sequence[Any]]

LABELLED = {
    "text": ("text", "sentence", "reviewtext", "review"),
    "aspect": ("aspect", "aspectterm", "term", "target", "span"),
    "polarity": ("polarity", "sentiment", "label"),
    "start": ("start", "from"),
    "end": ("end", "to"),
    "ordinal": ("ordinal",),
}
_TEXT_NAME = re.compile(
    r"(customer|user|guest|full)?(text|sentence|body|content|verbatim|(review|comment|feedback)s?(text|body|content)?)"
)
_PROSE_WORDS = 3  # in a cell, on average


def cell_text(cell: object) -> str:
    return "" if cell is None else str(cell)


def _filled(row: Sequence[Any]) -> int:
    return sum(bool(cell_text(cell).strip()) for cell in row)


def labelled_columns(names: Sequence[Any]) -> dict[str, int]:
    """Empty unless the names are those of a table with one aspect a row."""
    columns = textfiles.find_columns([*map(cell_text, names)], LABELLED)
    return columns if "text" in columns and "aspect" in columns else {}


def _named(names: Sequence[Any], asked: str | None) -> list[int]:
    if asked is not None and asked in names:
        return [names.index(asked)]
    plain = [textfiles.plain_name(cell_text(name)) for name in names]
    wanted = _TEXT_NAME if asked is None else re.compile(re.escape(textfiles.plain_name(asked)))
    return [at for at, name in enumerate(plain) if name and wanted.fullmatch(name)]


def named_header(rows: Rows, asked: str | None) -> int | None:
    """The row, below any title, that names a column of text."""
    head = rows[: textfiles.HEAD_LINES]
    for at, row in enumerate(head):
        if asked is None and labelled_columns(row):
            return at
    sizes = [*map(_filled, head)]
    # Below the first full row, "review" is a value.
    named = [at for at in range(sizes.index(max(sizes)) + 1 if head else 0) if _named(head[at], asked)]
    return max(named, key=lambda at: (sizes[at], at), default=None)


def first_full_row(rows: Rows) -> int:
    """An index column may have no name."""
    sizes = [_filled(row[1:]) for row in rows[: textfiles.HEAD_LINES]]
    return sizes.index(max(sizes))


def could_be_names(row: Sequence[Any]) -> bool:
    return not any(re.search(r"^[\d\W]*\d[\d\W]*$|[^\W\d]{4}[.!]$", cell_text(cell).strip()) for cell in row)


def choose_text(names: Sequence[str], sample: Rows, asked: str | None, place: str) -> int:
    """The column that was asked for, else the only one that can be meant."""
    found = _named(names, asked)
    if asked is None and [names[at] for at in found] != ["text"]:
        cells = [[row[at] for row in sample if at < len(row)] for at in range(len(names))]
        prose = [at for at in range(len(names)) if _is_prose(cells[at])]
        # A "Review" column may hold the stars.
        worded = [
            at
            for at in found
            if not any(cells[at]) or re.search(r"[^\W\d]", "".join(map(cell_text, cells[at])))
        ]
        found = [at for at in worded if at in prose] or (worded if not prose else [*worded, *prose])
        if len(found) == 1:
            log.info("%s: the reviews are read from the column %r.", place, names[found[0]])
    if len(found) != 1:
        lacking = "no column holds reviews" if asked is None else f"there is no column {asked!r}"
        choices = ", ".join(repr(names[at]) for at in (found or range(len(names)))[:40])
        cause = "several columns may hold the reviews" if found else lacking
        raise InputError(f"{place}: {cause}. Give --text-column one of: {choices}.")
    return found[0]


def _is_prose(cells: Sequence[Any]) -> bool:
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    words = sum(len(re.findall(r"(?<!\S)[^\W\d]+", text)) for text in texts)
    return bool(texts) and words >= _PROSE_WORDS * len(texts)


def other_columns(names: Sequence[str], used: set[int]) -> dict[str, int]:
    """The user's own columns, each under a name that takes no other field's place."""
    others: dict[str, int] = {}
    for at, name in enumerate(names):
        if at not in used:
            name = "id" if name.lower() == "id" else name
            is_taken = name in others or name in ("", "text", "aspects", "exhaustive")
            others[f"{name or 'column'}_{at + 1}" if is_taken else name] = at
    return others
