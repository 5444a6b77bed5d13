"""What one training process needs of a graph, and how it reads no more than that from a stored one."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kgembed.common.keys import paired
from kgembed.common.store import Json
from kgembed.graph import (
    SPLITS,
    Graph,
    Size,
    Tally,
    Triples,
    count_edges,
    read_file,
    write_triples,
)
from kgembed.graph.splits import Rows, held_out_rows, missing_splits

_PIECE = 1 << 19  # triples
FILES = [f"{name}.parquet" for name in ("triples", "entities", "relations", "words", "aliases", "types")]


@dataclass(frozen=True)
class Portion:
    size: Size  # of the whole graph
    train: Triples  # this process's share
    valid: Triples
    test: Triples
    known: Triples  # of all training triples, at least those that answer a validation query
    unseen: int  # entities in no training triple

    @classmethod
    def whole(cls, graph: Graph) -> "Portion":
        train, valid, test = (graph.splits[split] for split in SPLITS)
        unseen = int((count_edges(train, graph.size.entities) == 0).sum())
        return cls(graph.size, train, valid, test, train, unseen)


class StoredGraph:
    """A graph's files, read in pieces. Its splits are those that `with_held_out` gives the whole graph."""

    def __init__(self, folder: Path, holds_out: bool = True) -> None:
        self._folder = folder
        self._entities = pq.read_metadata(folder / "entities.parquet").num_rows
        self._relations = read_file(folder / "relations.parquet")
        self._merges = not holds_out
        self._moved = np.empty(0, np.int64)  # which of the stored training triples are held out
        self._held = {split: np.concatenate([*self._stored(split)]) for split in SPLITS[1:]}
        if holds_out and (missing := missing_splits(self._held)):
            rows = held_out_rows(self._train, self._entities, self._relations, missing)
            for split in missing:
                self._held[split] = np.concatenate([*self._train(rows[split])])
            self._moved = np.concatenate([*rows.values()])

    def _stored(self, split: str) -> Iterator[Triples]:
        yield np.empty((0, 3), np.int64)
        with pq.ParquetFile(self._folder / "triples.parquet", pre_buffer=False) as file:
            for piece in file.iter_batches(_PIECE, use_threads=False):
                *columns, codes = map(np.from_dlpack, piece.columns)
                codes = codes * (not self._merges)
                yield np.stack(columns, axis=1)[codes == SPLITS.index(split)].astype(np.int64)

    def _train(self, only: Rows | None = None) -> Iterator[Triples]:
        """The training triples, or those with the given numbers among the stored ones."""
        first = 0
        for piece in self._stored("train"):
            is_listed = np.isin(first + np.arange(len(piece)), self._moved if only is None else only)
            yield piece[~is_listed if only is None else is_listed]
            first += len(piece)

    def portion(self, rank: int, processes: int) -> Portion:
        valid = self._held["valid"]
        own, known, count, is_seen = [], [], 0, np.zeros(self._entities, bool)
        for piece in self._train():
            own.append(piece[(rank - count) % processes :: processes].copy())
            answers = [np.isin(_queries(piece, end), _queries(valid, end)) for end in (0, 2)]
            known.append(piece[answers[0] | answers[1]])
            is_seen[piece[:, ::2]] = True
            count += len(piece)
        size, unseen = Size(self._entities, self._relations.num_rows, count), int((~is_seen).sum())
        return Portion(size, np.concatenate(own), valid, self._held["test"], np.concatenate(known), unseen)

    def save(self, folder: Path) -> Json:
        """As `Graph.save`. Returns the graph's summary."""
        for name in FILES[1:]:
            if (self._folder / name).exists():
                shutil.copyfile(self._folder / name, folder / name)
        with pq.ParquetFile(folder / "entities.parquet") as file:
            ids = (pa.chunked_array([part["id"]]) for part in file.iter_batches(columns=["id"]))
            tally = Tally(ids, self._relations.num_rows)
        write_triples(starmap(tally.count, self._pieces()), folder)
        return tally.summary

    def _pieces(self) -> Iterator[tuple[str, Triples]]:
        for split in SPLITS:
            for piece in self._train() if split == "train" else [self._held[split]]:
                yield split, piece


def _queries(triples: Triples, end: int) -> Rows:
    return paired(triples[:, end], triples[:, 1])
