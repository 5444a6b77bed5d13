"""What a table's columns hold: which rows name them, and which has the reviews."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from absa.formats.reading import Reading
from absa.text.words import count_words
from kgembed.common import InputError, tables

LABELLED = {
    "text": ("text", "sentence", "reviewtext", "review"),
    "aspect": ("aspect", "aspectterm", "term", "target", "span"),
    "polarity": ("polarity", "sentiment", "label"),
    "start": ("start", "from"),
    "end": ("end", "to"),
    "ordinal": ("ordinal",),
}
OF_OPINIONS = ("phrase", "phrase_start", "phrase_end", "topic")
_TEXT_NAME = re.compile(
    r"(customer|user|guest|full)?(text|sentence|body|content|verbatim|(review|comment|feedback)s?(text|body|content)?)"
)
_PROSE_WORDS = 3  # in a cell, on average
_NUMBER_OR_DATE = re.compile(r"[\d\W]*\d[\d\WTZ]*")
_SURVEY_MARK = re.compile(r'\{"ImportId".*|Open-Ended Response')  # Qualtrics; SurveyMonkey


def cell_text(cell: object) -> str:
    return "" if cell is None else str(cell)


def labelled_columns(names: Sequence[Any]) -> dict[str, int]:
    """Empty unless the names are those of a table with one aspect or opinion a row."""
    columns = tables.find_columns(names, LABELLED)
    has_phrases = "polarity" in columns and opinion_columns(names)
    return columns if "text" in columns and ("aspect" in columns or has_phrases) else {}


def opinion_columns(names: Sequence[Any]) -> dict[str, int]:
    """Empty without a column of phrases, for then a topic is the user's own."""
    columns = tables.find_columns(names, {name: (tables.plain_name(name),) for name in OF_OPINIONS})
    return columns if "phrase" in columns else {}


def find_named(names: Sequence[Any], asked: str | None = None) -> list[int]:
    """The columns of this name, else those with a usual name for reviews."""
    if asked is not None and asked in names:
        return [names.index(asked)]
    wanted = _TEXT_NAME if asked is None else re.compile(re.escape(tables.plain_name(asked)))
    return [at for at, name in enumerate(map(tables.plain_name, names)) if name and wanted.fullmatch(name)]


def cell_at(row: Sequence[Any], at: int) -> str:
    """A row may be short of cells."""
    return cell_text(row[at]) if at < len(row) else ""


def header_test(reading: Reading) -> Callable[[Sequence[Any]], list[Any]]:
    """Gives a row's names of the columns that were asked for, else its usual names for reviews."""
    wanted: Sequence[str | None] = reading.text_columns or (None,)
    return lambda row: [row[at] for asked in wanted for at in find_named(row, asked)]


def could_be_names(row: Sequence[Any]) -> bool:
    return not any(re.search(r"^[\d\W]*\d[\d\W]*$|[^\W\d]{4}[.!]$", cell_text(cell).strip()) for cell in row)


def is_second_header(names: Sequence[str], row: Sequence[Any], below: tables.Rows) -> bool:
    """Survey tools put the questions, and their own codes, in further rows under the names."""
    cells = dict(enumerate(cell_text(cell).strip() for cell in row))
    if any(map(_SURVEY_MARK.fullmatch, cells.values())):
        return True
    if any(map(_NUMBER_OR_DATE.fullmatch, cells.values())):
        return False
    signs = int(any(cell.endswith("?") for cell in cells.values()))
    for at, name in enumerate(names):
        cell, values = (
            cells.get(at, ""),
            [text for other in below if (text := cell_at(other, at))],
        )
        is_typed = values and all(map(_NUMBER_OR_DATE.fullmatch, values))
        is_restated = tables.plain_name(cell) == tables.plain_name(name) != ""
        is_question = re.fullmatch(r"Q(ID)?\d\w*", name) and cell.endswith("?")
        # "N/A" and "unknown" are values.
        signs += bool(is_restated or is_question or (is_typed and re.search(r"[^\W\d]{2} |[a-z][A-Z]", cell)))
        signs += bool(is_restated and is_typed)
    return signs > 1


def choose_text(names: Sequence[str], sample: tables.Rows, reading: Reading, place: str) -> list[int]:
    """The columns that were asked for, else the only one that can be meant."""

    def only(found: list[int], lacking: str) -> int:
        if len(found) != 1:
            choices = ", ".join(repr(names[at]) for at in (found or range(len(names)))[:40])
            cause = "several columns may hold the reviews" if found else lacking
            raise InputError(f"{place}: {cause}. Give --text-column one of: {choices}. It may be repeated.")
        return found[0]

    if reading.text_columns:
        return [
            only(find_named(names, asked), f"there is no column {asked!r}") for asked in reading.text_columns
        ]
    found = find_named(names)
    if [names[at] for at in found] == ["text"]:
        return found
    cells = [[row[at] for row in sample if at < len(row)] for at in range(len(names))]
    prose = [at for at in range(len(names)) if is_prose(cells[at])]
    # A "Review" column may hold the stars.
    worded = [
        at for at in found if not any(cells[at]) or re.search(r"[^\W\d]", "".join(map(cell_text, cells[at])))
    ]
    chosen = only([at for at in worded if at in prose] or [*worded, *prose], "no column holds reviews")
    reading.say(place, f"the reviews are read from the column {names[chosen]!r}")
    return [chosen]


def joined(cells: Sequence[Any]) -> str:
    """Several columns of text are one review, as a title and a body are."""
    texts = [*map(cell_text, cells)]
    return texts[0] if len(texts) == 1 else "\n".join(filter(str.strip, texts))


def is_prose(cells: Sequence[Any]) -> bool:
    texts = [cell for cell in cells if isinstance(cell, str) and cell.strip()]
    words = sum(map(count_words, texts))
    return bool(texts) and words >= _PROSE_WORDS * len(texts)


def other_columns(names: Sequence[str], used: set[int]) -> dict[str, int]:
    """The user's own columns, each under a name that takes no other field's place."""
    others: dict[str, int] = {}
    for at, name in enumerate(names):
        if at not in used:
            name = "id" if name.lower() == "id" else name
            is_taken = name in others or name in ("", "text", "aspects", "opinions", "exhaustive")
            others[f"{name or 'column'}_{at + 1}" if is_taken else name] = at
    return others
