"""Queries and their true answers, in NumPy, so that asking one needs no torch."""

import numpy as np

from kgembed.common.keys import Numbers, paired
from kgembed.graph import Triples


def both_directions(triples: Triples) -> Triples:
    """Rows of (entity, relation row, answer). Relation r has row 2r, and its inverse row 2r + 1."""
    heads, relations, tails = triples.T
    return np.concatenate(
        [np.stack([heads, 2 * relations, tails], 1), np.stack([tails, 2 * relations + 1, heads], 1)]
    )


def pair_keys(rows: Numbers) -> Numbers:
    """One number for the first two of each row."""
    return paired(rows[:, 0], rows[:, 1])


class KnownAnswers:
    """What the `known` triples answer, to queries that start from any of the entities in `asking`."""

    def __init__(self, known: Triples, asking: Numbers) -> None:
        answers = both_directions(known[np.isin(known[:, 0], asking) | np.isin(known[:, 2], asking)])
        answers = answers[np.argsort(pair_keys(answers))]
        self._keys, self._answers = pair_keys(answers), answers[:, 2]

    def pairs(self, queries: Numbers) -> Numbers:
        """[K, 2]: a query's place, and one of its answers. A query starts with entity and relation row."""
        first = np.searchsorted(self._keys, pair_keys(queries))
        counts = np.searchsorted(self._keys, pair_keys(queries), side="right") - first
        places = np.repeat(np.arange(len(queries)), counts)
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return np.stack([places, self._answers[first[places] + within]], axis=1)
