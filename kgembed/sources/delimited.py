"""A table of triples: which columns hold them, and whether the result can be what was meant."""

import logging
import re
import shlex
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from kgembed.common import InputError, tables
from kgembed.common.textfiles import HEAD, TextFile, split_lines

log = logging.getLogger(__name__)

COLUMNS = ("head", "relation", "tail")
_SPELLINGS = {
    "head": "head subject source from headentity headid entity1 node1 subj src startid sourceid subjectid",
    "relation": "relation predicate relationship property rel relationid edge type relationtype label",
    "tail": "tail object target to tailentity tailid entity2 node2 obj dst endid targetid objectid",
}
_HEADER_WORDS = {"id", "name", "entity", "node", *" ".join(_SPELLINGS.values()).split()} - {"type", "label"}
_NEO4J = re.compile(r".*:(START_ID|END_ID|TYPE)(\(.*\))?")
_NUMBER = r"^[-+]?[\d.,]+([eE][-+]?\d+)?$"
_FIX = "Write each line as head<TAB>relation<TAB>tail."
# A graph with fewer triples may have any shape by chance.
_FEW, _SOME, _MANY = 5, 10, 20


def read_rows(
    file: TextFile,
    asked: Sequence[str] | None,
    is_checked: bool = True,
    is_relation: Callable[[str], bool] | None = None,
) -> pa.Table:
    """The file's triples, as three columns of strings. `asked` is --columns.

    Where the graph is known, `is_relation` tells a first triple from a header.
    """
    text = unicodedata.normalize("NFC", file.text())  # an accent is one name, however it was typed
    layout = _find_layout(text, file, asked)
    names, has_header = layout.first_row, layout.is_named
    lines = split_lines(text[:HEAD])[layout.lines_above + has_header :]
    sample = [row for row in layout.reader(lines) if len(row) == len(names)]
    positions = _positions(layout, asked, sample, file.name)
    if not has_header and asked is None:  # a row that is short of a field is no title
        layout = replace(layout, lines_above=0)
    columns = tables.read_columns(text, layout, file.name, positions)
    if len(columns[0]) <= has_header:
        raise InputError(f"{file.name}: it has no triples. {_FIX}")
    if not has_header:
        if not (is_relation and is_relation(columns[1][0].as_py())):
            has_header = _is_header(columns, names, asked is not None, is_checked, file.name)
        if not has_header and layout.lines_above:
            columns = tables.read_columns(text, replace(layout, lines_above=0), file.name, positions)
    triples = pa.table(columns, names=COLUMNS).slice(has_header)
    accept(triples, positions, names if has_header else None, is_checked and asked is None, file.name)
    return triples


def accept(
    triples: pa.Table, positions: list[int], header: Sequence[str] | None, is_checked: bool, name: str
) -> None:
    """Say which columns were taken, unless they cannot be those that were meant."""
    if is_checked:
        _require_sense(triples, positions, name)
    taken = [repr(header[at]) if header else str(at + 1) for at in positions]
    log.info("%s: head, relation and tail are the columns %s, %s and %s.", name, *taken)


def frame_positions(
    names: Sequence[str], sample: tables.Rows, asked: Sequence[str] | None, name: str
) -> list[int]:
    """Three columns whose names do not say otherwise are taken in their order, as in a file."""
    known = _known_columns(names)
    is_plain = len(names) == len(COLUMNS) and all(COLUMNS[at] == column for column, at in known.items())
    if is_plain and not asked:
        return [0, 1, 2]
    return _positions(tables.Layout(first_row=tuple(names), is_named=True), asked, sample, name)


def _find_layout(text: str, file: TextFile, asked: Sequence[str] | None) -> tables.Layout:
    def is_header(row: Sequence[str]) -> bool:
        if asked and not all(map(str.isdecimal, asked)):
            return all(name.isdecimal() or _position(name, row) is not None for name in asked)
        known = _known_columns(row)
        return len(known) == 3 or (len(row) == 3 and known.keys() == {"head", "tail"})

    # One tab settles the separator. The others also occur inside names.
    lines = [line for line in split_lines(text[:HEAD]) if not tables.is_filler(line)]
    has_tabs = file.format == "tsv" or (
        not file.format and 2 * sum("\t" in line for line in lines) > len(lines)
    )
    layout = tables.find_layout(text, is_header, "\t" if has_tabs else tables.SEPARATORS + " ", narrowest=3)
    if not layout:
        cause = "its rows do not have three fields" if lines else "it has no triples"
        raise InputError(f"{file.name}: {cause}. {_FIX} For RDF, give its --input-format.")
    # Quote marks in a tab-separated file are part of the names, unless they wrap every field.
    cells = (cell for line in lines[layout.is_named : 50] for cell in line.split("\t"))
    if layout.separator == "\t" and not all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells):
        return replace(layout, is_quoted=False)
    return layout


def _known_columns(names: Sequence[str]) -> dict[str, int]:
    spellings = {column: known.split() for column, known in _SPELLINGS.items()}
    return tables.find_columns([_NEO4J.sub(r"\1", name) for name in names], spellings)


def _position(asked: str, names: Sequence[str]) -> int | None:
    if asked in names:
        return names.index(asked)
    return tables.find_columns(names, {asked: [tables.plain_name(asked) or asked]}).get(asked)


def _positions(
    layout: tables.Layout, asked: Sequence[str] | None, sample: tables.Rows, name: str
) -> list[int]:
    names = layout.first_row
    listed = ", ".join(f"{at} ({cell[:30]!r})" for at, cell in enumerate(names[:40], start=1))
    fix = f"Give --columns HEAD,RELATION,TAIL, by name or by number. The columns are: {listed}."
    if asked:
        found = [int(one[:9]) - 1 if one.isdecimal() else _position(one, names) for one in asked]
        for one, at in zip(asked, found, strict=True):
            if at not in range(len(names)):
                raise InputError(f"{name}: there is no column {one!r}. {fix}")
        if len(set(found)) < len(COLUMNS):
            raise InputError(f"{name}: --columns names one column twice. {fix}")
        return [at or 0 for at in found]

    values = [{row[at].strip().lower() for row in sample} - {""} for at in range(len(names))]
    if not layout.is_named:
        if len(filled := [at for at in range(len(names)) if values[at]]) != len(COLUMNS):
            raise InputError(
                f"{name}:{layout.lines_above + 1}: expected 3 fields, found {len(filled)}. {fix}"
            )
        return filled
    # Gephi's "Type" says whether an edge is directed.
    usable = [
        at for at in range(len(names)) if not sample or values[at] - {"directed", "undirected", "mutual"}
    ]
    known = _known_columns([names[at] if at in usable else "" for at in range(len(names))])
    others = [
        at for at in usable if at not in known.values() and not any(re.match(_NUMBER, v) for v in values[at])
    ]
    if len(names) == len(COLUMNS) and len(others) == 1:
        known.setdefault("relation", others[0])
    if missing := [column for column in COLUMNS if column not in known]:
        raise InputError(f"{name}: no column is known to hold the {missing[0]}. {fix}")
    return [known[column] for column in COLUMNS]


def _share(marks: pa.ChunkedArray) -> float:
    return pc.mean(marks).as_py() or 0


def _is_header(
    columns: list[pa.ChunkedArray], row: Sequence[str], is_asked: bool, is_checked: bool, name: str
) -> bool:
    """Of a first row with names that we do not know. Where it may be a header or a triple, this stops."""
    first, others = [column[0].as_py() for column in columns], [column[1:] for column in columns]
    if not len(others[0]) or any(pc.any(pc.is_in(column, pa.array(first))).as_py() for column in others):
        return False
    has_words = sum(not _HEADER_WORDS.isdisjoint(re.findall("[a-z]+", cell.lower())) for cell in row) > 1
    is_unlike = len(others[0]) > 1 and any(
        not re.search(r"\d", cell) and _share(pc.match_substring_regex(column[:1000], r"\d")) == 1
        for cell, column in zip(first, others, strict=True)
    )
    if is_asked and (has_words or is_unlike):
        return True
    count, relations = len(others[0]), len(pc.unique(others[1]))
    if has_words or is_unlike or (is_checked and (count >= _SOME or count >= max(_FEW, 2 * relations))):
        middle = min((1, 2, 0), key=lambda at: len(pc.unique(others[at])))  # relations are few
        first.insert(1, first.pop(middle))
        raise InputError(
            f"{name}: the names in its first row occur nowhere else. If it is a header, give them in the "
            f"order of head, relation and tail, as in --columns {shlex.quote(','.join(first))}. "
            "If it is a triple, put a header row above it, with the names head, relation and tail."
        )
    return False


def _require_sense(triples: pa.Table, positions: list[int], name: str) -> None:
    """Stop at a graph that comes of taking the wrong columns."""
    count = triples.num_rows
    heads, relations, tails = (pc.unique(column) for column in triples.columns)
    numbers = [str(at + 1) for at in positions]

    def is_swapped(other: pa.Array, entities: pa.Array) -> bool:
        """Whether the relations look like entities, and `other` does not."""
        shared, own = (_share(pc.is_in(names, entities)) for names in (relations, other))
        is_few = len(relations) >= max(_MANY, 4 * len(other))
        return is_few or (count >= _FEW and shared >= 0.5 and not own and len(relations) > 2)

    cause, order = None, numbers
    if count >= _SOME and len(heads) == 1:
        cause = f"all {count:,} triples have one head, {heads[0].as_py()!r}"
    elif is_swapped(tails, heads):
        cause = f"it has {len(relations):,} relations, which look like entities, and {len(tails):,} tails"
        order = [numbers[at] for at in (0, 2, 1)]
    elif is_swapped(heads, tails):
        cause = f"it has {len(relations):,} relations, which look like entities, and {len(heads):,} heads"
        order = [numbers[at] for at in (1, 0, 2)]
    elif len(relations) == count >= _FEW and _share(pc.match_substring_regex(relations, _NUMBER)) == 1:
        cause = "its relations are all different numbers, as weights or row numbers would be"
    elif count >= _MANY and len(relations) > 0.8 * count:
        cause = f"it has {len(relations):,} relations for {count:,} triples"
    if cause:
        fix = "Give --columns HEAD,RELATION,TAIL" if order == numbers else f"Give --columns {','.join(order)}"
        raise InputError(f"{name}: {cause}. {fix} or, if this graph is meant, --columns {','.join(numbers)}.")
