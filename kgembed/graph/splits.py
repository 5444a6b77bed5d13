"""Validation and test splits for a graph that came without them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from kgembed.graph import Graph, count_edges

SHARE = 0.025
MOST_TRIPLES = 2000
# Not the training seed: all models and seeds of one graph are scored on the same triples.
_SEED = 0


def with_held_out(graph: Graph) -> Graph:
    """Fill the empty splits from the training triples, as far as the graph allows.

    All edges between two entities go together, so an inverse never gives the answer away. Words
    keep their links to their senses; an entity keeps an edge besides those, and so does a relation.
    """
    missing = [split for split in ("valid", "test") if not len(graph.splits[split])]
    if not missing:
        return graph
    train = graph.splits["train"]
    heads, relations, tails = train.T
    wanted = min(MOST_TRIPLES, max(1, round(SHARE * len(train))))

    pairs = np.minimum(heads, tails) * graph.entities.num_rows + np.maximum(heads, tails)
    links_words = graph.relations["links_words"].to_numpy()[relations]
    degree = count_edges(train[~links_words], graph.entities.num_rows)
    uses = np.bincount(relations)
    is_candidate = (degree[heads] > 1) & (degree[tails] > 1) & ~np.isin(pairs, pairs[links_words])

    by_pair = np.argsort(pairs, kind="stable")
    sorted_pairs = pairs[by_pair]
    held: dict[str, list[int]] = {split: [] for split in missing}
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

    splits = {split: train[sorted(rows)] for split, rows in held.items()}
    splits["train"] = np.delete(train, [row for rows in held.values() for row in rows], axis=0)
    return replace(graph, splits=graph.splits | splits)
