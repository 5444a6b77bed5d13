"""A knowledge graph in memory, and its Parquet files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kgembed.common.keys import paired
from kgembed.common.store import Artifact, Json
from kgembed.graph import polarity
from kgembed.graph.lexicon import inner_name, normalise

SPLITS = ("train", "valid", "test")
VECTORS_FILE = "vectors.safetensors"  # trained vectors lie beside their graph's files
UNSEEN = "unseen_entities"  # their count, in the summary of trained vectors

Triples = NDArray[np.int64]  # [N, 3]: the row numbers of head, relation and tail

ENTITIES = pa.schema(
    {"id": pa.string(), "label": pa.string(), "pos": pa.string(), "description": pa.string()}
)
RELATIONS = pa.schema({"id": pa.string(), "label": pa.string(), "links_words": pa.bool_()})
WORDS = pa.schema({"word": pa.string(), "entity": pa.int32(), "pos": pa.string()})
ALIASES = pa.schema({"entity": pa.int32(), "alias": pa.string()})
TYPES = pa.schema({"entity": pa.int32(), "type": pa.string()})  # stored only by a graph that has some
_TRIPLES = pa.schema({"head": pa.int32(), "relation": pa.int32(), "tail": pa.int32(), "split": pa.int8()})


class Size(NamedTuple):
    entities: int
    relations: int
    triples: int  # for training


def table(schema: pa.Schema, **columns: object) -> pa.Table:
    """A table of the given columns. The schema's other columns are null."""
    given = pa.table(columns)
    arrays = [given[name] if name in columns else pa.nulls(given.num_rows) for name in schema.names]
    return pa.table(arrays, names=schema.names).cast(schema)


def words_from_ids(ids: Sequence[str]) -> pa.Table:
    """For entities that have no other names."""
    inner = {row: name for row, name in enumerate(map(inner_name, ids)) if name}
    words = [*map(normalise, [*ids, *inner.values()])]
    return table(WORDS, word=words, entity=np.concatenate([np.arange(len(ids)), np.fromiter(inner, int)]))


def read_table(artifact: Artifact, name: str, columns: list[str] | None = None) -> pa.Table:
    return read_file(artifact.file(f"{name}.parquet"), columns)


def read_file(path: Path, columns: list[str] | None = None) -> pa.Table:
    # `pq.read_table` would import pandas, which takes longer than the read.
    with pq.ParquetFile(path) as file:
        return file.read(columns)


def as_numpy(numbers: pa.ChunkedArray) -> NDArray[np.integer]:
    """As `to_numpy`, which would import pandas."""
    return np.from_dlpack(numbers.combine_chunks()) if len(numbers) else np.empty(0, np.int32)


def read_types(artifact: Artifact) -> pa.Table | None:
    return read_table(artifact, "types") if "types.parquet" in artifact.manifest["files"] else None


def write_table(content: pa.Table, folder: Path, name: str) -> None:
    pq.write_table(content, folder / f"{name}.parquet", compression="zstd")


def write_triples(pieces: Iterable[tuple[str, Triples]], folder: Path) -> None:
    """Each piece comes with the name of its split."""
    with pq.ParquetWriter(folder / "triples.parquet", _TRIPLES, compression="zstd") as file:
        for split, triples in pieces:
            codes = np.full(len(triples), SPLITS.index(split), np.int8)
            file.write_table(pa.table([*triples.T.astype(np.int32), codes], schema=_TRIPLES))


def is_among(triples: Triples, known: Triples) -> NDArray[np.bool_]:
    near = known[np.isin(known[:, 0], triples[:, 0]) & np.isin(known[:, 2], triples[:, 2])]
    both = np.concatenate([triples, near])
    _, queries = np.unique(paired(both[:, 0], both[:, 1]), return_inverse=True)  # three would not fit a key
    keys = paired(queries, both[:, 2])
    return np.isin(keys[: len(triples)], keys[len(triples) :])


def distinct(triples: Triples) -> Triples:
    """The triples without repeats, sorted, so that the order of a file's rows decides nothing."""
    ordered = triples[np.lexsort(triples.T[::-1])]
    is_new = np.ones(len(ordered), dtype=bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    return ordered[is_new]


def count_edges(triples: Triples, entities: int) -> NDArray[np.intp]:
    """[E]: how often each entity is a head or a tail."""
    return np.bincount(triples[:, [0, 2]].ravel(), minlength=entities)


def unseen_entities(artifact: Artifact) -> NDArray[np.intp]:
    """The rows of the entities that are in no training triple. Their vectors mean nothing."""
    summary = artifact.manifest["summary"]
    if artifact.manifest["kind"] != "kge" or "train_triples" not in summary or summary.get(UNSEEN) == 0:
        return np.empty(0, np.intp)
    return np.flatnonzero(count_edges(read_splits(artifact)["train"], summary["entities"]) == 0)


def read_words(artifact: Artifact) -> pa.Table:
    """Which entities each word names, without the unseen ones."""
    words, unseen = read_table(artifact, "words"), unseen_entities(artifact)
    return words.filter(~np.isin(words["entity"].to_numpy(), unseen)) if len(unseen) else words


def read_splits(artifact: Artifact) -> dict[str, Triples]:
    *columns, split = map(as_numpy, read_table(artifact, "triples").columns)
    triples = np.stack(columns, axis=1).astype(np.int64)
    return {name: triples[split == code] for code, name in enumerate(SPLITS)}


class Tally:
    """A graph's summary, from entities' ids and triples that may come in pieces."""

    def __init__(self, ids: Iterable[pa.ChunkedArray], relations: int) -> None:
        self._is_polarity = np.concatenate([polarity.node_scores(part) != 0 for part in ids])
        self.summary: Json = {"entities": len(self._is_polarity), "relations": relations}
        self.summary |= {f"{split}_triples": 0 for split in SPLITS}
        self.summary |= {"sentiment_triples": 0} if self._is_polarity.any() else {}

    def count(self, split: str, triples: Triples) -> tuple[str, Triples]:
        """Passes the piece on, so that a file is read once to be both counted and written."""
        self.summary[f"{split}_triples"] += len(triples)
        if "sentiment_triples" in self.summary:
            self.summary["sentiment_triples"] += int(self._is_polarity[triples[:, 2]].sum())
        return split, triples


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
    types: pa.Table | None = None  # TYPES

    @property
    def all_triples(self) -> Triples:
        return np.concatenate([self.splits[split] for split in SPLITS])

    @property
    def size(self) -> Size:
        return Size(self.entities.num_rows, self.relations.num_rows, len(self.splits["train"]))

    def summary(self) -> Json:
        tally = Tally([self.entities["id"]], self.relations.num_rows)
        for split, triples in self.splits.items():
            tally.count(split, triples)
        return tally.summary

    def save(self, folder: Path) -> None:
        write_triples(((split, self.splits[split]) for split in SPLITS), folder)
        write_table(self.entities, folder, "entities")
        write_table(self.relations, folder, "relations")
        write_table(self.words, folder, "words")
        write_table(self.aliases, folder, "aliases")
        if self.types:
            write_table(self.types, folder, "types")

    @classmethod
    def load(cls, artifact: Artifact) -> "Graph":
        return cls(
            entities=read_table(artifact, "entities"),
            relations=read_table(artifact, "relations"),
            words=read_table(artifact, "words"),
            aliases=read_table(artifact, "aliases"),
            types=read_types(artifact),
            splits=read_splits(artifact),
        )
