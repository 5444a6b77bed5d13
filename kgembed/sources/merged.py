"""Several graphs as one. An id means the same in all of them, and a shared name becomes an edge."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kgembed.graph import ALIASES, RELATIONS, SPLITS, TYPES, WORDS, Graph, Triples, distinct, table
from kgembed.sources.source import Source

log = logging.getLogger(__name__)

_SAME_NAME = table(RELATIONS, id=["same_name"], links_words=[True])

Rows = NDArray[np.int64]


def source(parts: Sequence[Source]) -> Source:
    return Source(
        name="-".join(part.name for part in parts),
        inputs=[replace(part.as_input(), role=f"graph {at}") for at, part in enumerate(parts, start=1)],
        read=lambda: merge([part.read() for part in parts]),
        licences=[licence for part in parts for licence in part.licences],
        config={"source": "merge"},
    )


def _first_of(content: pa.Table, *keys: str) -> pa.Table:
    """A row for each key, in order, with the first value that each other column has for it."""
    others = [name for name in content.column_names if name not in keys]
    numbered = content.append_column("place", pa.array(np.arange(content.num_rows)))
    firsts = numbered.group_by(list(keys), use_threads=False).aggregate(
        [(name, "first") for name in [*others, "place"]]
    )
    renamed = firsts.sort_by("place_first").rename_columns({f"{name}_first": name for name in others})
    return renamed.select(content.column_names)


def _places(values: pa.ChunkedArray, among: pa.ChunkedArray) -> Rows:
    return pc.index_in(values, among).to_numpy().astype(np.int64)


def _united(tables: Sequence[pa.Table]) -> tuple[pa.Table, list[Rows]]:
    """A row for each id, and where each table's rows went."""
    united = _first_of(pa.concat_tables(tables), "id")
    return united, [_places(own["id"], united["id"]) for own in tables]


def _renumbered(tables: Sequence[pa.Table], entity_rows: Sequence[Rows]) -> pa.Table:
    return pa.concat_tables(
        own.set_column(own.column_names.index("entity"), "entity", [rows[own["entity"].to_numpy()]])
        for own, rows in zip(tables, entity_rows, strict=True)
    )


def merge(graphs: Sequence[Graph]) -> Graph:
    entities, entity_rows = _united([graph.entities for graph in graphs])
    relations, relation_rows = _united([*(graph.relations for graph in graphs), _SAME_NAME])
    words = _renumbered([graph.words for graph in graphs], entity_rows)

    # Each entity is tied to the first one of its name, where that came from an earlier graph.
    origin = np.arange(len(graphs)).repeat([graph.words.num_rows for graph in graphs])
    words = _first_of(words.append_column("origin", [origin]), "word", "entity")
    origin = words["origin"].to_numpy()
    first, named = _places(words["word"], words["word"]), words["entity"].to_numpy()
    is_tied = origin[first] < origin
    ties = np.stack([named[first], np.full_like(named, relation_rows[-1][0]), named], axis=1)[is_tied]
    shared = sum(map(len, entity_rows)) - entities.num_rows
    log.info("Joined by a shared id: %s entities. By a shared name: %s.", f"{shared:,}", f"{len(ties):,}")
    if not shared and not len(ties):
        log.warning("Nothing joins these graphs, so their vectors will not be related to each other.")

    splits, known = {}, ties[:0]
    for split in SPLITS:
        parts = [
            np.stack([own[heads], kinds[links], own[tails]], axis=1)
            for graph, own, kinds in zip(graphs, entity_rows, relation_rows, strict=False)
            for heads, links, tails in [graph.splits[split].T]
        ]
        # What one graph holds out and another trains on would be a leak.
        splits[split] = _without(np.concatenate(parts + [ties] * (split == "train")), known)
        known = np.concatenate([known, splits[split]])
    is_needed = len(ties) or any("same_name" in graph.relations["id"].to_pylist() for graph in graphs)
    aliases = _renumbered([graph.aliases for graph in graphs], entity_rows)
    types = _renumbered([graph.types or TYPES.empty_table() for graph in graphs], entity_rows)
    return Graph(
        entities=entities,
        relations=relations if is_needed else relations.slice(0, relations.num_rows - 1),
        words=table(WORDS, word=words["word"], entity=named, pos=words["pos"].take(first)),
        splits=splits,
        aliases=_first_of(aliases, "entity", "alias").cast(ALIASES),
        types=_first_of(types, "entity", "type").cast(TYPES) or None,
    )


def _without(triples: Triples, known: Triples) -> Triples:
    triples = distinct(triples)
    whole = np.dtype((np.void, 3 * triples.itemsize))
    return triples[~np.isin(triples.view(whole).ravel(), known.view(whole).ravel())]
