"""Validation and test splits for a graph that came without them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kgembed.graph import Graph, Triples, count_edges, distinct

SHARE = 0.025
MOST_TRIPLES = 2000
# Not the training seed: all models and seeds of one graph are scored on the same triples.
_SEED = 0
_POOL = 1_000_000  # triples. Of a larger graph, about so many are candidates.

Rows = NDArray[np.int64]


def missing_splits(splits: dict[str, Triples]) -> list[str]:
    return [split for split in ("valid", "test") if not len(splits[split])]


def with_held_out(graph: Graph, wanted: int | None = None) -> Graph:
    """Fill the empty splits from the training triples, as far as the graph allows."""
    if not (missing := missing_splits(graph.splits)):
        return graph
    train = graph.splits["train"]
    held = held_out_rows(lambda: [train], graph.entities.num_rows, graph.relations, missing, wanted)
    splits = {split: train[rows] for split, rows in held.items()}
    splits["train"] = np.delete(train, np.concatenate([*held.values()]), axis=0)
    return replace(graph, splits=graph.splits | splits)


def with_more_validation(graph: Graph, wanted: int) -> Graph:
    """Move up to `wanted` more triples from training to validation."""
    valid, train = graph.splits["valid"], graph.splits["train"]
    (rows,) = held_out_rows(lambda: [train], graph.entities.num_rows, graph.relations, [""], wanted).values()
    splits = {"train": np.delete(train, rows, axis=0), "valid": np.concatenate([valid, train[rows]])}
    return replace(graph, splits=graph.splits | splits)


def with_nothing_held_out(graph: Graph) -> Graph:
    triples = distinct(graph.all_triples)
    return replace(graph, splits={"train": triples, "valid": triples[:0], "test": triples[:0]})


def held_out_rows(
    read: Callable[[], Iterable[Triples]],
    entities: int,
    relation_table: pa.Table,
    splits: Sequence[str],
    wanted: int | None = None,
) -> dict[str, Rows]:
    """Which training triples go to each split. `read` gives them all, in pieces of any size.

    All edges between two entities go together, so an inverse never gives the answer away. Words
    keep their links to their senses; an entity keeps an edge besides those, and so does a relation.
    """
    is_word_link = relation_table["links_words"].to_numpy()
    degree, uses = np.zeros(entities, np.intp), np.zeros(relation_table.num_rows, np.intp)
    for piece in read():
        degree += count_edges(piece[~is_word_link[piece[:, 1]]], entities)
        uses += np.bincount(piece[:, 1], minlength=len(uses))
    wanted = wanted or min(MOST_TRIPLES, max(1, round(SHARE * int(uses.sum()))))

    numbers, train = _pool(read(), entities, one_in=math.ceil(uses.sum() / _POOL))
    (heads, relations, tails), pairs = train.T, _pairs(train, entities)
    is_candidate = (degree[heads] > 1) & (degree[tails] > 1) & ~np.isin(pairs, pairs[is_word_link[relations]])

    by_pair = np.argsort(pairs, kind="stable")
    sorted_pairs = pairs[by_pair]
    held: dict[str, list[int]] = {split: [] for split in splits}
    for pair in np.random.default_rng(_SEED).permutation(np.unique(pairs[is_candidate])):
        smallest = min(held.values(), key=len)
        if len(smallest) >= wanted:
            break
        rows = by_pair[slice(*np.searchsorted(sorted_pairs, [pair, pair + 1]))]
        ends = train[rows][:, [0, 2]].ravel()
        if all(degree[entity] > count for entity, count in Counter(ends).items()) and all(
            uses[relation] > count for relation, count in Counter(relations[rows]).items()
        ):
            np.subtract.at(degree, ends, 1)
            np.subtract.at(uses, relations[rows], 1)
            smallest.extend(rows)
    return {split: numbers[sorted(rows)] for split, rows in held.items()}


def _pairs(triples: Triples, entities: int) -> Rows:
    return np.minimum(triples[:, 0], triples[:, 2]) * entities + np.maximum(triples[:, 0], triples[:, 2])


def _pool(pieces: Iterable[Triples], entities: int, one_in: int) -> tuple[Rows, Triples]:
    """The numbers and the triples of all edges of some pairs, which a hash picks."""
    numbers, triples, first = [], [], 0
    for piece in pieces:
        hashes = _pairs(piece, entities).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
        rows = np.flatnonzero(hashes % np.uint64(max(1, one_in)) == 0)
        numbers.append(first + rows)
        triples.append(piece[rows])
        first += len(piece)
    return np.concatenate(numbers), np.concatenate(triples)
