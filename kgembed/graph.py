"""A knowledge graph in memory, and its Parquet files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kgembed import polarity
from kgembed.lexicon import normalise
from kgembed.store import Artifact, Json

SPLITS = ("train", "valid", "test")

Triples = NDArray[np.int64]  # [N, 3]: the row numbers of head, relation and tail

ENTITIES = pa.schema(
    {"id": pa.string(), "label": pa.string(), "pos": pa.string(), "description": pa.string()}
)
RELATIONS = pa.schema({"id": pa.string(), "label": pa.string(), "links_words": pa.bool_()})
WORDS = pa.schema({"word": pa.string(), "entity": pa.int32(), "pos": pa.string()})
ALIASES = pa.schema({"entity": pa.int32(), "alias": pa.string()})


def table(schema: pa.Schema, **columns: object) -> pa.Table:
    """A table of the given columns. The schema's other columns are null."""
    given = pa.table(columns)
    arrays = [given[name] if name in columns else pa.nulls(given.num_rows) for name in schema.names]
    return pa.table(arrays, names=schema.names).cast(schema)


def words_from_ids(ids: Sequence[str]) -> pa.Table:
    """For entities that have no other names."""
    return table(WORDS, word=[normalise(identifier) for identifier in ids], entity=np.arange(len(ids)))


def read_table(artifact: Artifact, name: str, columns: list[str] | None = None) -> pa.Table:
    # `pq.read_table` would import pandas, which takes longer than the read.
    with pq.ParquetFile(artifact.file(f"{name}.parquet")) as file:
        return file.read(columns)


def write_table(content: pa.Table, folder: Path, name: str) -> None:
    pq.write_table(content, folder / f"{name}.parquet", compression="zstd")


def distinct(triples: Triples) -> Triples:
    """The triples without repeats, sorted, so that the order of a file's rows decides nothing."""
    ordered = triples[np.lexsort(triples.T[::-1])]
    is_new = np.ones(len(ordered), dtype=bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    return ordered[is_new]


def count_edges(triples: Triples, entities: int) -> NDArray[np.intp]:
    """[E]: how often each entity is a head or a tail."""
    return np.bincount(triples[:, [0, 2]].ravel(), minlength=entities)


def describe(summary: Json) -> str:
    return (
        ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in summary.items() if count)
        or "No triples"
    )


@dataclass(frozen=True)
class Graph:
    entities: pa.Table  # ENTITIES
    relations: pa.Table  # RELATIONS
    words: pa.Table  # WORDS: which entities a word or phrase names
    splits: dict[str, Triples]  # every one of SPLITS; valid and test may be empty
    aliases: pa.Table = field(default_factory=ALIASES.empty_table)

    @property
    def all_triples(self) -> Triples:
        return np.concatenate([self.splits[split] for split in SPLITS])

    def summary(self) -> Json:
        sizes = {f"{split}_triples": len(self.splits[split]) for split in SPLITS}
        nodes = polarity.node_scores(self.entities["id"]) != 0
        if nodes.any():
            sizes["sentiment_triples"] = int(nodes[self.all_triples[:, 2]].sum())
        return {"entities": self.entities.num_rows, "relations": self.relations.num_rows, **sizes}

    def save(self, folder: Path) -> None:
        columns = dict(zip(("head", "relation", "tail"), self.all_triples.T.astype(np.int32), strict=True))
        split = np.repeat(np.arange(3, dtype=np.int8), [len(self.splits[split]) for split in SPLITS])
        write_table(pa.table({**columns, "split": split}), folder, "triples")
        write_table(self.entities, folder, "entities")
        write_table(self.relations, folder, "relations")
        write_table(self.words, folder, "words")
        write_table(self.aliases, folder, "aliases")

    @classmethod
    def load(cls, artifact: Artifact) -> "Graph":
        *columns, split = (column.to_numpy() for column in read_table(artifact, "triples").columns)
        triples = np.stack(columns, axis=1).astype(np.int64)
        return cls(
            entities=read_table(artifact, "entities"),
            relations=read_table(artifact, "relations"),
            words=read_table(artifact, "words"),
            aliases=read_table(artifact, "aliases"),
            splits={name: triples[split == code] for code, name in enumerate(SPLITS)},
        )
