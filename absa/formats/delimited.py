"""Reviews in CSV and TSV files, and in plain text with a review on each line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from absa.formats import columns
from absa.formats.reading import Reading
from absa.formats.sheets import RowPlace, Sheet, require_names
from kgembed.common import InputError, tables, textfiles

PLAIN_TEXT = tables.Layout(is_quoted=False)
_MOSTLY, _NEARLY_ALL = 0.7, 0.9  # of the rows


def find_layout(
    head: str, reading: Reading, is_declared: bool, is_plain: bool = False
) -> tables.Layout | None:
    """`is_declared`: the name or an option says that it is a table. Else None, unless that is unmistakable.

    With `is_plain`, the name says that it is plain text, so a single word on its first line is no header.
    """
    is_header = columns.header_test(reading)
    separators = "\t" if reading.input_format == "tsv" else tables.SEPARATORS
    several = tables.find_layout(head, is_header, separators)
    single = tables.find_layout(head, is_header, tables.ONE_COLUMN, narrowest=1)
    title = textfiles.split_lines(head)[: single.lines_above] if single else []
    if not single or not single.is_named or (title and not is_declared) or (is_plain and not is_declared):
        single = None
    if several and single and _is_a_review(several, single):
        return single
    if several and several.is_named and (is_declared or not reading.takes_raw_text):
        return several
    if several and _is_table(several, head, is_declared, has_rival=single is not None):
        return several
    return single or (tables.Layout() if is_declared else None)


def _is_a_review(several: tables.Layout, single: tables.Layout) -> bool:
    """Whether the header of `several` is only a line of `single`, as "Content, pace and tone" may be."""
    if not several.is_named or several.lines_above <= single.lines_above:
        return False
    return several.even_rows < 2 or (several.is_spaced and several.evenness < _NEARLY_ALL)


def _is_table(layout: tables.Layout, head: str, is_declared: bool, has_rival: bool) -> bool:
    """Lines of prose may each have a comma too."""
    lines = head.splitlines(keepends=True)[layout.lines_above :]
    names, *rows = [row for row in islice(layout.reader(lines), 200) if row] or [[]]
    is_spaced = any(cell.startswith(" ") for cell in names) or layout.is_spaced
    if layout.is_named and (columns.labelled_columns(names) or (not is_spaced and not layout.lines_above)):
        return layout.evenness >= 0.5 and columns.could_be_names(names)
    if not rows or layout.evenness < (_MOSTLY if is_declared else _NEARLY_ALL):
        return False
    if layout.is_named:
        return not is_spaced or (len(names) > 2 and not columns.is_prose(names))
    if is_spaced or (is_declared and not has_rival):
        return not is_spaced
    has_prose = any(
        columns.is_prose(cells)
        for cells in zip(*(row for row in rows if len(row) == len(names)), strict=True)
    )
    is_header = columns.could_be_names(names) and not columns.is_prose(
        [name for name in names if "?" not in name]
    )
    return has_prose and is_header and layout.lines_above < len(rows)


def read(lines: Iterator[str], layout: tables.Layout, name: str, reading: Reading) -> Sheet:
    trusts_quotes = reading.input_format in ("csv", "tsv")
    skipped = 0

    def skip(error: InputError) -> None:
        nonlocal skipped
        skipped += 1
        reading.fault(error)

    rows = tables.read_rows(lines, layout, name, skip, trusts_quotes, reading.may_be_cut)
    # A cell may have several lines, so a row's number is not its line's.
    placed = (
        (RowPlace(f"{name}:{line}", at + skipped), row)
        for at, (line, row) in enumerate(rows, layout.lines_above + 1)
    )
    if replace(layout, is_quoted=False) == PLAIN_TEXT:
        return Sheet(name, ["text"], placed)
    if not layout.is_named:
        require_names(layout.first_row, f"{name}:{layout.lines_above + 1}")
    return Sheet(name, list(layout.first_row), islice(placed, 1, None))
