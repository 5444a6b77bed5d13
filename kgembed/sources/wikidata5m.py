"""Wikidata5M's side files: an id, then its aliases or its description, separated by tabs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa

from kgembed.common.textfiles import TextFile
from kgembed.graph import ALIASES, ENTITIES, WORDS, Graph, count_edges, table
from kgembed.graph.lexicon import normalise
from kgembed.sources.names import ONE_ENTITY_A_WORD


def _rows(file: TextFile, ids: pa.ChunkedArray) -> Iterator[tuple[int, list[str]]]:
    """For the entities of the graph: their row, and their texts."""
    rows = {identifier: row for row, identifier in enumerate(ids.to_pylist())}
    for line in file.text().split("\n"):
        identifier, *texts = map(str.strip, line.split("\t"))
        if identifier in rows:
            yield rows[identifier], [text for text in texts if text]


def annotate(graph: Graph, files: Mapping[str, TextFile]) -> Graph:
    """The first alias is not the label, so entities get words and no label."""
    ids = graph.entities["id"]
    if "descriptions" in files:
        found = {row: " ".join(texts) for row, texts in _rows(files["descriptions"], ids)}
        graph = replace(
            graph, entities=table(ENTITIES, id=ids, description=[found.get(row) for row in range(len(ids))])
        )
    if "aliases" not in files:
        return graph

    rows, aliases = [], []
    for row, texts in _rows(files["aliases"], ids):
        rows += [row] * len(texts)
        aliases += texts
    listed = table(ALIASES, entity=rows, alias=aliases)
    degrees = count_edges(graph.splits["train"], len(ids))
    words = pa.array(map(normalise, aliases), pa.string())
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.register("degrees", pa.table({"id": np.arange(len(ids)), "degree": degrees}))
        database.register("listed", listed.append_column("word", words))
        database.execute(
            "CREATE VIEW names AS SELECT entity AS id, word, alias AS text, true AS is_alias FROM listed"
        )
        named = pa.table(database.sql(f"{ONE_ENTITY_A_WORD} ORDER BY word"))
    return replace(graph, words=table(WORDS, word=named["word"], entity=named["id"]), aliases=listed)
