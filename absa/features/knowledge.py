"""What a model takes from a graph, as one table of words, and the controls that spoil that table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import kgembed
from absa.config.settings import FeatureConfig
from absa.features.excerpts import find_excerpts
from absa.features.linking import aspect_name
from absa.features.passages import Matrix
from absa.records import Review
from kgembed.common import InputError, store

_NEIGHBOURS = 5


def build_knowledge(
    config: FeatureConfig, graph: store.Artifact, reviews: Sequence[Review]
) -> kgembed.WordTable:
    """`reviews` are those for training. Only AR-KGAN looks at them, and not at their labels."""
    if config.knowledge == "descriptions":
        table = kgembed.WordGraph(graph).descriptions()
    elif config.knowledge == "neighbours":
        table = kgembed.WordGraph(graph).neighbours(_NEIGHBOURS)
    else:
        vectors = kgembed.Vectors(graph)
        table = vectors.word_table()
    if config.control == "lexicon":
        table = replace(table, matrix=kgembed.Opinions(graph).scores)
    elif config.early_entry and table.matrix is not None:
        centred = table.matrix - table.matrix.mean(axis=0)
        table = replace(table, matrix=centred / (centred.std() or 1))
    if not len(table.vocabulary):
        raise InputError(f"{graph.path} names no entity by a word. Use another graph, or leave --kge out.")
    if config.knowledge == "aspect vectors":
        table = _with_aspect_vectors(
            table, vectors.entities, kgembed.WordGraph(graph), reviews, config.feature_seed
        )

    rng = np.random.default_rng(config.feature_seed)
    if config.control == "shuffled":
        table = table.shuffled(rng)
    if table.matrix is not None:
        redrawn = rng.permutation(len(table.matrix))[: round(config.noise * len(table.matrix))]
        table.matrix[redrawn] = rng.uniform(-0.25, 0.25, (len(redrawn), table.matrix.shape[1]))
        if config.control == "zeros":
            table.matrix.fill(0)
    return table


def _with_aspect_vectors(
    table: kgembed.WordTable, entities: Matrix, graph: kgembed.WordGraph, reviews: Sequence[Review], seed: int
) -> kgembed.WordTable:
    from absa.features import graphsage

    names = {
        aspect_name(excerpt.part(target.first_word, target.last_word), table, "id")
        for excerpt in find_excerpts(reviews, lambda _: True, None)
        for target in excerpt.targets
    }
    words = sorted({row for row in map(table.vocabulary.row, names) if row is not None})
    entities = graphsage.embed(graph.edges, entities, graph.named[words].indices, seed)
    return replace(table, matrix=graphsage.averaging(graph.named) @ entities)
