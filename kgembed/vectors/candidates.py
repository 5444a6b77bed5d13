"""Which entities may be answers: those of a type, or those of a list."""

import io
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kgembed.common import InputError, store, streams, tables
from kgembed.common.textfiles import UTF8, TextFile, read_any_size, split_lines
from kgembed.graph.lexicon import local_name, normalise
from kgembed.vectors import names
from kgembed.vectors.table import VectorTable

Types = str | Iterable[str] | None
Candidates = store.PathLike | Iterable[object] | None


def allowed(
    vectors: VectorTable, types: Types = None, candidates: Candidates = None, encoding: str = UTF8
) -> NDArray[np.bool_]:
    """[E]: whether an entity was trained, has one of the types, and is in the list."""
    mask = np.ones(len(vectors.entities), bool)
    mask[vectors.unseen] = False
    wanted = [types] if isinstance(types, str) else list(types or ())
    for rows in ([_of_types(vectors, wanted)] if wanted else []) + (
        [] if candidates is None else [_listed(vectors, candidates, encoding)]
    ):
        mask &= np.bincount(rows, minlength=len(mask)) > 0
    if not mask.any():
        raise InputError("No entity with a vector fits --type and --candidates. Widen them.")
    return mask


def _of_types(vectors: VectorTable, wanted: list[str]) -> list[int]:
    counts = Counter(kind for kinds in vectors.types.values() for kind in kinds)
    if not counts:
        raise InputError(
            "This graph's entities have no types. Give `kgembed extract triples` a table of them, "
            "with --entities, and train on that graph. Or list the entities in --candidates."
        )
    chosen: set[str] = set()
    for name in wanted:
        found = {name} & counts.keys() or {
            kind for kind in counts if normalise(name) in map(normalise, (kind, local_name(kind)))
        }
        # A type may be an entity, such as Q5, with a label, such as "human".
        found = found or {vectors.id_of(row) for row in vectors.rows(name)} & counts.keys()
        if not found:
            raise InputError(
                f"No entity has the type {name!r}. The nearest: {', '.join(names.nearest(name, counts))}."
            )
        chosen |= found
    return [row for row, kinds in vectors.types.items() if not chosen.isdisjoint(kinds)]


def _listed(vectors: VectorTable, candidates: store.PathLike | Iterable[object], encoding: str) -> list[int]:
    lookup = names.Names(vectors, are_typed=False)
    if store.is_path(candidates):
        listed = _read(TextFile.read(candidates, encoding, reader=read_any_size), vectors)
    else:
        assert isinstance(candidates, Iterable)
        if "id" in getattr(candidates, "columns", ()):
            candidates = candidates["id"]  # type: ignore[index]
        listed = [*map(str, candidates)]
    if not listed:
        raise InputError("--candidates lists nothing. Write an entity on each line.")
    rows, faults = [], {}
    for at, name in enumerate(listed):
        try:
            rows += lookup.entities(name)
        except InputError as error:
            faults[at] = str(error)
    names.report(faults, len(listed), "candidates", "are left out")
    return rows


def _read(file: TextFile, vectors: VectorTable) -> list[str]:
    """A name on each line, or a table with them in its `id` column, else in its first."""
    from kgembed.sources.entity_table import find_columns

    text = streams.unpacked_text(file)
    layout = tables.find_layout(text, lambda row: "id" in find_columns(row))
    lines = [line.strip() for line in split_lines(text) if not tables.is_filler(line)]
    # A name may hold a comma.
    if not layout or (
        not layout.is_named and any(vectors.rows(line.strip('"'), inflected=False) for line in lines[:20])
    ):
        layout = tables.Layout()
    at = find_columns(layout.first_row)["id"] if layout.is_named else 0
    rows = layout.reader(io.StringIO(text, newline="").readlines()[layout.lines_above + layout.is_named :])
    listed = [
        name
        for row in rows
        if not tables.is_filler("".join(row)) and (name := "".join(row[at : at + 1]).strip())
    ]
    has_header = listed and find_columns(listed[:1]) and not vectors.rows(listed[0], inflected=False)
    return listed[bool(has_header) :]
