"""A knowledge graph in memory, and its Parquet files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kgembed.store import Artifact, Json

SPLITS = ("train", "valid", "test")

Triples = NDArray[np.int64]  # [N, 3]: the row numbers of head, relation and tail

ENTITIES = pa.schema(
    {"id": pa.string(), "label": pa.string(), "pos": pa.string(), "description": pa.string()}
)
RELATIONS = pa.schema({"id": pa.string(), "links_words": pa.bool_()})
WORDS = pa.schema({"word": pa.string(), "entity": pa.int32(), "pos": pa.string()})


def table(schema: pa.Schema, **columns: object) -> pa.Table:
    """A table of the given columns. The schema's other columns are null."""
    given = pa.table(columns)
    arrays = [given[name] if name in columns else pa.nulls(given.num_rows) for name in schema.names]
    return pa.table(arrays, names=schema.names).cast(schema)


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


@dataclass(frozen=True)
class Graph:
    entities: pa.Table  # ENTITIES
    relations: pa.Table  # RELATIONS
    words: pa.Table  # WORDS: which entities a word or phrase names
    splits: dict[str, Triples]  # every one of SPLITS; valid and test may be empty

    @property
    def all_triples(self) -> Triples:
        return np.concatenate([self.splits[split] for split in SPLITS])

    def summary(self) -> Json:
        sizes = {f"{split}_triples": len(self.splits[split]) for split in SPLITS}
        return {"entities": self.entities.num_rows, "relations": self.relations.num_rows, **sizes}

    def describe(self) -> str:
        return ", ".join(
            f"{count:,} {name.replace('_', ' ')}" for name, count in self.summary().items() if count
        )

    def save(self, folder: Path) -> None:
        columns = dict(zip(("head", "relation", "tail"), self.all_triples.T.astype(np.int32), strict=True))
        split = np.repeat(np.arange(3, dtype=np.int8), [len(self.splits[split]) for split in SPLITS])
        write_table(pa.table({**columns, "split": split}), folder, "triples")
        write_table(self.entities, folder, "entities")
        write_table(self.relations, folder, "relations")
        write_table(self.words, folder, "words")

    @classmethod
    def load(cls, artifact: Artifact) -> "Graph":
        *columns, split = (column.to_numpy() for column in read_table(artifact, "triples").columns)
        triples = np.stack(columns, axis=1).astype(np.int64)
        return cls(
            entities=read_table(artifact, "entities"),
            relations=read_table(artifact, "relations"),
            words=read_table(artifact, "words"),
            splits={name: triples[split == code] for code, name in enumerate(SPLITS)},
        )
