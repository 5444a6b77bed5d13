"""Asking stored vectors: which entities are nearest, and which tails are likeliest."""

from difflib import get_close_matches

import numpy as np

from kgembed.common import store
from kgembed.common.errors import InputError, require_at_least
from kgembed.graph import Graph, read_table
from kgembed.graph.lexicon import normalise
from kgembed.vectors.table import Matrix, Vectors, load


def neighbors(kge: store.PathLike, word: str, *, top: int = 10) -> list[store.Json]:
    """The `top` entities of the vectors `kge` that are nearest by cosine to a `word` or an id."""
    require_at_least(1, top=top)
    vectors = load(kge)
    own_rows, vector = _rows(vectors, word), vectors[word]
    lengths = np.sqrt(np.einsum("ed,ed->e", vectors.entities, vectors.entities)) * np.linalg.norm(vector)
    cosines = vectors.entities @ vector / np.maximum(lengths, np.finfo(np.float32).tiny)
    cosines[own_rows] = -np.inf
    return list(_best(vectors, cosines, top).values())


def predict(kge: store.PathLike, head: str, relation: str, *, top: int = 10) -> list[store.Json]:
    """The `top` likeliest tails of `head` and `relation` in `kge`. `known` marks those that its graph has."""
    require_at_least(1, top=top)
    vectors = load(kge)
    vectors.require_model()
    head_row, *others = _rows(vectors, head)
    if others:
        ids = ", ".join(vectors.entity_ids[row] for row in [head_row, *others][:8])
        raise InputError(f"{head!r} names several entities. Give one of their ids: {ids}.")
    graph = Graph.load(vectors.artifact)
    relation_row = _relation_row(graph, relation)

    import torch

    from kgembed.models.scoring import make_scorer

    if vectors.relations is None:
        scores = vectors.to_pykeen().predict_t(torch.tensor([[head_row, relation_row]])).detach()
    else:
        entities, relations = vectors.torch_tables()
        scorer = make_scorer(vectors.model, vectors.dim, vectors.artifact.config["norm"])
        scores = scorer.scores(scorer.query(entities[[head_row]], relations[[2 * relation_row]]), entities)
    heads, relation_rows, tails = graph.all_triples.T
    known = set(tails[(heads == head_row) & (relation_rows == relation_row)].tolist())
    return [
        answer | {"known": row in known} for row, answer in _best(vectors, scores[0].numpy(), top).items()
    ]


def _rows(vectors: Vectors, key: str) -> list[int]:
    if rows := vectors.rows(key):
        return rows
    if key in vectors.entity_ids:
        raise InputError(
            f"{key!r} is in no training triple, so it has no vector. Train on triples that have it."
        )
    raise InputError(
        f"{vectors.artifact.path} has no entity or word {key!r}. Its ids look like {vectors.entity_ids[0]!r}."
    )


def _relation_row(graph: Graph, relation: str) -> int:
    ids, labels = graph.relations["id"].to_pylist(), graph.relations["label"].to_pylist()
    if relation in ids:
        return ids.index(relation)
    rows = [
        row
        for row, names in enumerate(zip(ids, labels, strict=True))
        if normalise(relation) in map(normalise, filter(None, names))
    ]
    if len(rows) == 1:
        return rows[0]
    nearest = [ids[row] for row in rows] or get_close_matches(relation, ids, n=20, cutoff=0)
    raise InputError(f"{relation!r} does not name one relation. Choose an id, such as: {', '.join(nearest)}.")


def _best(vectors: Vectors, scores: Matrix, top: int) -> dict[int, store.Json]:
    scores[vectors.unseen] = -np.inf
    rows = [row for row in np.argsort(-scores, kind="stable")[:top].tolist() if scores[row] > -np.inf]
    entities = read_table(vectors.artifact, "entities", ["id", "label"])
    return {row: entities.slice(row, 1).to_pylist()[0] | {"score": float(scores[row])} for row in rows}
