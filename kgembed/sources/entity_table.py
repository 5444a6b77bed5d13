"""A user's table of entities: their labels, types and descriptions, by id."""

import io
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from kgembed.common import InputError, store, streams, tables
from kgembed.common.textfiles import TextFile, read_any_size
from kgembed.graph import TYPES, WORDS, Graph, table
from kgembed.graph.lexicon import normalise

log = logging.getLogger(__name__)

_SPELLINGS = {
    "id": ["id", "entityid", "nodeid", "entity", "node", "identifier", "iri", "uri", "qid"],
    "label": ["label", "name", "title", "entitylabel", "entityname", "nodename"],
    "type": ["type", "types", "entitytype", "nodetype", "class", "kind", "category"],
    "description": ["description", "desc", "definition", "gloss", "comment"],
}
_NEO4J = ((re.compile(r".*:ID(\(.*\))?"), "id"), (re.compile(":LABEL"), "type"))
_BETWEEN_TYPES = re.compile(r"\s*[;|]\s*")

Row = tuple[str, dict[str, str]]  # its place, and its cells by our names for their columns


def find_columns(names: Sequence[str]) -> dict[str, int]:
    known = [next((ours for form, ours in _NEO4J if form.fullmatch(name.strip())), name) for name in names]
    return tables.find_columns(known, _SPELLINGS)


@dataclass(frozen=True)
class EntityTable:
    name: str
    rows: list[Row]

    def as_input(self) -> store.Input:
        return store.Input(
            "entities", self.name.rpartition("/")[2], store.hash_json([row for _, row in self.rows])
        )


def read(given: Any, encoding: str) -> EntityTable:
    """`given` is a path or a DataFrame."""
    if not store.is_path(given):
        from kgembed.sources.frames import as_frame, as_strings

        frame, name = as_frame(given), "The entities' frame"
        if "id" not in find_columns([*map(str, frame.columns)]) and frame.index.name is not None:
            frame = frame.reset_index()
        found = _require_columns([*map(str, frame.columns)], name)
        columns = [as_strings(frame.iloc[:, at].map(_joined)).to_pylist() for at in found.values()]
        rows = zip(frame.index, zip(*columns, strict=True), strict=True)
        return EntityTable(
            name, [(f"{name}, row {at}", dict(zip(found, row, strict=True))) for at, row in rows]
        )

    file = TextFile.read(given, encoding, reader=read_any_size)
    tables.require_text(file.content, file.name)
    text = streams.unpacked_text(file)
    layout = tables.find_layout(text, lambda row: "id" in find_columns(row)) or tables.Layout()
    found = _require_columns(layout.first_row, file.name)
    _, *numbered = tables.read_rows(io.StringIO(text, newline=""), layout, file.name)
    return EntityTable(
        file.name,
        [
            (
                f"{file.name}:{line}",
                {column: "".join(row[at : at + 1]).strip() for column, at in found.items()},
            )
            for line, row in numbered
            if not tables.is_filler("".join(row))
        ],
    )


def _joined(cell: Any) -> Any:
    """A frame may hold an entity's types as a list."""
    is_list = hasattr(cell, "__len__") and not isinstance(cell, str)
    return ";".join(sorted(map(str, cell))) if is_list else cell


def _require_columns(names: Sequence[str], name: str) -> dict[str, int]:
    found = find_columns(names)
    if "id" not in found or len(found) < 2:
        raise InputError(
            f"{name}: expected a header with id, and any of label, type and description, but found "
            f"{', '.join(repr(cell[:30]) for cell in names[:10])}. Name the columns so."
        )
    taken = ", ".join(f"{column} is {names[at]!r}" for column, at in found.items())
    log.info("%s: of its columns, %s.", name, taken)
    return found


def annotate(graph: Graph, given: EntityTable) -> Graph:
    """A label names its entity, as its id does. A row with a relation's id labels that relation."""
    ids, relation_ids = graph.entities["id"].to_pylist(), graph.relations["id"].to_pylist()
    rows, relations = {identifier: row for row, identifier in enumerate(ids)}, set(relation_ids)
    texts: dict[str, dict[str, str]] = {"label": {}, "description": {}}
    words: dict[tuple[str, int], None] = {}  # ordered sets
    types: dict[tuple[int, str], None] = {}
    listed, strangers = set(), []
    for place, cells in given.rows:
        if not (identifier := cells["id"]):
            raise InputError(f"{place}: this row has no id. Mend the row, or remove it.")
        if identifier not in rows and identifier not in relations:
            strangers.append(identifier)
            continue
        for column, known in texts.items():
            if cells.get(column):
                known.setdefault(identifier, cells[column])
        if (row := rows.get(identifier)) is not None:
            listed.add(row)
            words[normalise(cells.get("label", "")), row] = None
            types.update({(row, kind): None for kind in _BETWEEN_TYPES.split(cells.get("type", "")) if kind})
    if len(strangers) == len(given.rows):
        fault = f"the graph has none of its ids, such as {strangers[0]!r}" if strangers else "it has no rows"
        raise InputError(f"{given.name}: {fault}. The graph's ids look like {ids[0]!r}.")
    log.info("%s lists %s of the %s entities.", given.name, f"{len(listed):,}", f"{len(ids):,}")
    if strangers:
        log.info(
            "Its rows that no triple names are left out: %s, such as %r.", f"{len(strangers):,}", strangers[0]
        )

    def filled(content: pa.Table, column: str) -> pa.Table:
        pairs = zip(content["id"].to_pylist(), content[column].to_pylist(), strict=True)
        values = pa.array((texts[column].get(identifier, old) for identifier, old in pairs), pa.string())
        return content.set_column(content.column_names.index(column), column, values)

    old = set(zip(graph.words["word"].to_pylist(), graph.words["entity"].to_pylist(), strict=True))
    new = [link for link in words if link[0] and link not in old]
    return replace(
        graph,
        entities=filled(filled(graph.entities, "label"), "description"),
        relations=filled(graph.relations, "label"),
        words=pa.concat_tables(
            [graph.words, table(WORDS, word=[w for w, _ in new], entity=[e for _, e in new])]
        ),
        types=table(TYPES, entity=[row for row, _ in types], type=[kind for _, kind in types]),
    )
