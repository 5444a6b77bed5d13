"""Several graphs as one. An id means the same in all of them, and a shared name becomes an edge."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgembed.graph import ALIASES, RELATIONS, SPLITS, TYPES, WORDS, Graph, table
from kgembed.graph.union import first_of, places, renumbered, renumbered_triples, united, without
from kgembed.sources.source import Source

log = logging.getLogger(__name__)

_SAME_NAME = table(RELATIONS, id=["same_name"], links_words=[True])


def source(parts: Sequence[Source]) -> Source:
    return Source(
        name="-".join(part.name for part in parts),
        inputs=[replace(part.as_input(), role=f"graph {at}") for at, part in enumerate(parts, start=1)],
        read=lambda: merge([part.read() for part in parts]),
        licences=[licence for part in parts for licence in part.licences],
        config={"source": "merge"},
    )


def merge(graphs: Sequence[Graph]) -> Graph:
    entities, entity_rows = united([graph.entities for graph in graphs])
    relations, relation_rows = united([*(graph.relations for graph in graphs), _SAME_NAME])
    words = renumbered([graph.words for graph in graphs], entity_rows)

    # Each entity is tied to the first one of its name, where that came from an earlier graph.
    origin = np.arange(len(graphs)).repeat([graph.words.num_rows for graph in graphs])
    words = first_of(words.append_column("origin", [origin]), "word", "entity")
    origin = words["origin"].to_numpy()
    first, named = places(words["word"], words["word"]), words["entity"].to_numpy()
    is_tied = origin[first] < origin
    ties = np.stack([named[first], np.full_like(named, relation_rows[-1][0]), named], axis=1)[is_tied]
    shared = sum(map(len, entity_rows)) - entities.num_rows
    log.info("Joined by a shared id: %s entities. By a shared name: %s.", f"{shared:,}", f"{len(ties):,}")
    if not shared and not len(ties):
        log.warning("Nothing joins these graphs, so their vectors will not be related to each other.")

    splits, known = {}, ties[:0]
    for split in SPLITS:
        parts = [
            renumbered_triples(graph.splits[split], own, kinds)
            for graph, own, kinds in zip(graphs, entity_rows, relation_rows, strict=False)
        ]
        # What one graph holds out and another trains on would be a leak.
        splits[split] = without(np.concatenate(parts + [ties] * (split == "train")), known)
        known = np.concatenate([known, splits[split]])
    is_needed = len(ties) or any("same_name" in graph.relations["id"].to_pylist() for graph in graphs)
    aliases = renumbered([graph.aliases for graph in graphs], entity_rows)
    types = renumbered([graph.types or TYPES.empty_table() for graph in graphs], entity_rows)
    return Graph(
        entities=entities,
        relations=relations if is_needed else relations.slice(0, relations.num_rows - 1),
        words=table(WORDS, word=words["word"], entity=named, pos=words["pos"].take(first)),
        splits=splits,
        aliases=first_of(aliases, "entity", "alias").cast(ALIASES),
        types=first_of(types, "entity", "type").cast(TYPES) or None,
    )
