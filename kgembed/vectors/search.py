"""The best entities for many queries at once, exactly, in NumPy: a query should not wait for torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kgembed.common.keys import Numbers
from kgembed.vectors.table import Matrix, VectorTable

if TYPE_CHECKING:
    from torch import Tensor

    from kgembed.models.builtin import Model

_BLOCK = 1 << 21  # scores at a time: 8 MB, which stay in cache
_WIDEST = 1 << 14  # entities at a time, for few queries
_MOST_QUERIES = 1024
_PAIRS = 64  # triples at a time, of whose scores against each other only the diagonal is kept
_PYKEEN_NUMBERS = 1 << 26  # PyKEEN may hold a vector for every query and entity at once

Rows = slice | NDArray[np.integer]


@dataclass(frozen=True)
class Scores:
    """Of a block of queries."""

    count: int
    keys: Callable[[Rows], Matrix]  # [B, C]: for some entities, values in the order of their scores
    from_keys: Callable[[Matrix], Matrix] = lambda keys: keys  # [B, K]: the scores themselves


def block_height(vectors: VectorTable, top: int = 1) -> int:
    most = _BLOCK // top if vectors.relations is not None else _PYKEEN_NUMBERS // vectors.entities.size
    return max(1, min(_MOST_QUERIES, most))


def _query_vectors(vectors: VectorTable, asked: Numbers) -> Matrix:
    """As `Scorer.query`, in the stored order: `[scalars; real parts; imaginary parts]`."""
    assert vectors.relations is not None
    entities, relations = vectors.entities[asked[:, 0]], vectors.relations[asked[:, 1]]
    if vectors.model == "transe":
        return entities + relations
    scalars = {"complex": 0, "analogy": vectors.dim // 2, "distmult": vectors.dim}[vectors.model]
    cuts = [scalars, (scalars + vectors.dim) // 2]
    (e, a, b), (r, c, d) = np.split(entities, cuts, axis=1), np.split(relations, cuts, axis=1)
    return np.concatenate([e * r, a * c - b * d, a * d + b * c], axis=1)


def squares(matrix: Matrix) -> Matrix:
    return np.einsum("ed,ed->e", matrix, matrix)


def link_scores(vectors: VectorTable, asked: Numbers) -> Scores:
    """A query starts with its entity and its relation row: 2r asks for tails, and 2r + 1 for heads."""
    if vectors.relations is None:
        whole = pykeen_scores(vectors.pykeen_model, asked).numpy()
        return Scores(len(asked), lambda rows: whole[:, rows].copy())
    queries, entities = _query_vectors(vectors, asked), vectors.entities
    if vectors.model != "transe":
        return Scores(len(asked), lambda rows: queries @ entities[rows].T)

    def negative_distances(rows: Rows) -> Matrix:
        block = entities[rows]
        return -np.stack([np.abs(block - query).sum(1) for query in queries])

    def nearness(rows: Rows) -> Matrix:
        """-|q - c|^2, without the |q|^2 that all of a query's candidates share."""
        block = entities[rows]
        keys = (2 * queries) @ block.T
        return np.subtract(keys, squares(block), out=keys)

    if vectors.artifact.config["norm"] == 1:
        return Scores(len(asked), negative_distances)
    return Scores(
        len(asked), nearness, lambda keys: -np.sqrt(np.maximum(squares(queries)[:, None] - keys, 0))
    )


def pykeen_scores(model: "Model", asked: Numbers) -> "Tensor":
    """[B, E], by the model's own methods."""
    import torch

    pairs, asks_head = torch.from_numpy(asked[:, :2] // [1, 2]), torch.from_numpy(asked[:, 1] % 2 == 1)
    scores = torch.empty(len(asked), model.num_entities, device=model.device)
    with torch.no_grad():
        if not asks_head.all():
            scores[~asks_head] = model.predict_t(pairs[~asks_head])
        if asks_head.any():
            scores[asks_head] = model.predict_h(pairs[asks_head].flip(1))
    return scores


def triple_scores(vectors: VectorTable, triples: Numbers) -> Matrix:
    """[N]: each tail's score, as a query for it would give."""
    parts = []
    height = min(_PAIRS, block_height(vectors))
    for start in range(0, len(triples), height):
        block = triples[start : start + height]
        scores = link_scores(vectors, block * [1, 2, 1])
        parts.append(scores.from_keys(scores.keys(block[:, 2])).diagonal().copy())
    return np.concatenate(parts)


def nearest(
    vectors: VectorTable, own: list[int], allowed: NDArray[np.bool_], top: int
) -> tuple[Numbers, Matrix]:
    """As `best`, for one query: by the cosine with the mean of the rows `own`, which are left out."""
    queries = vectors.entities[own].mean(axis=0, keepdims=True)

    def cosines(rows: Rows) -> Matrix:
        block = vectors.entities[rows]
        lengths = np.sqrt(squares(queries))[:, None] * np.sqrt(squares(block))
        return queries @ block.T / np.maximum(lengths, np.finfo(np.float32).tiny)

    return best(Scores(1, cosines), allowed, np.array([[0, row] for row in own]), top)


def best(scores: Scores, allowed: NDArray[np.bool_], hidden: Numbers, top: int) -> tuple[Numbers, Matrix]:
    """[B, K] each: the entities' rows, best first, and their scores, which are -inf where too few are left.

    `allowed` is [E]. `hidden` is [H, 2]: a query's place, and an entity that it must not get.
    """
    candidates = np.flatnonzero(allowed)
    count, top = scores.count, min(top, len(candidates))
    width = max(top, min(_WIDEST, _BLOCK // count))
    hidden = hidden[allowed[hidden[:, 1]]]
    hidden = hidden[np.argsort(hidden[:, 1])]
    hidden_columns = np.searchsorted(candidates, hidden[:, 1])

    rows, keys = np.zeros((count, top), np.int64), np.full((count, top), -np.inf, np.float32)
    waiting: list[tuple[Numbers, Numbers, Matrix]] = []
    for left in range(0, len(candidates), width):
        some = candidates[left : left + width]
        is_run = some[-1] - some[0] + 1 == len(some)  # then they need not be copied
        block = scores.keys(slice(some[0], some[-1] + 1) if is_run else some)
        inside = slice(*np.searchsorted(hidden_columns, [left, left + width]))
        block[hidden[inside, 0], hidden_columns[inside] - left] = -np.inf
        # Sorting would cost more than the scores. After a few blocks, hardly any beats a query's last.
        is_better = block > keys[:, -1:]
        if np.count_nonzero(is_better) > 4 * keys.size:
            is_better &= block >= np.partition(block, -top)[:, -top, None]
        places, columns = np.divmod(np.flatnonzero(is_better), len(some))
        waiting.append((places, some[columns], block[places, columns]))
        if sum(len(part[0]) for part in waiting) >= keys.size or left + width >= len(candidates):
            rows, keys = _merged(rows, keys, waiting)
            waiting = []
    return rows, scores.from_keys(keys)


def _merged(
    rows: Numbers, keys: Matrix, found: list[tuple[Numbers, Numbers, Matrix]]
) -> tuple[Numbers, Matrix]:
    """Each query's best of its old and new answers. Of equal ones, the earlier row comes first."""
    count, top = keys.shape
    old = np.arange(count).repeat(top), rows.ravel(), keys.ravel()
    places, all_rows, all_keys = (np.concatenate(parts) for parts in zip(old, *found, strict=True))
    order = np.lexsort((-all_keys, places))
    kept = order[np.searchsorted(places[order], np.arange(count))[:, None] + np.arange(top)]
    return all_rows[kept], all_keys[kept]
