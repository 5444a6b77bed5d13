"""What a graph with sentiment edges says of its words: how good or bad each is, and how it is used."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kgembed.common import store
from kgembed.graph import polarity
from kgembed.words.word_graph import WordGraph

_QUOTED = re.compile(r'"([^"]+)"')


class Usage(NamedTuple):
    """An example that a description quotes."""

    text: str
    pos: str | None  # of the sense that it shows
    score: float  # of that sense


class Opinions:
    """Each relation that leads to a sentiment node is a lexicon. Arrays have a row for each word."""

    def __init__(self, artifact: store.Artifact) -> None:
        self._words = words = WordGraph(artifact)
        self.vocabulary, graph = words.vocabulary, words.graph
        node_scores = polarity.node_scores(graph.entities["id"])
        triples = graph.all_triples
        heads, relations, tails = triples[node_scores[triples[:, 2]] != 0].T
        lexicons, columns = np.unique(relations, return_inverse=True)
        self.lexicons: list[str] = graph.relations["id"].take(lexicons).to_pylist()
        self._entity_scores = np.zeros((len(node_scores), len(lexicons)), np.float32)
        np.add.at(self._entity_scores, (heads, columns), node_scores[tails])
        # [words, lexicons]: the word's own score, and the mean of its senses'
        self.scores = words.named @ self._entity_scores + self._over_senses(self._entity_scores)

    def _over_senses(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        senses = self._words.senses
        return (senses @ values / np.diff(senses.indptr).clip(min=1)[:, None]).astype(np.float32)

    def share_of(self, *parts_of_speech: str) -> NDArray[np.float32]:
        """The share of each word's senses that have one of these."""
        has = [[pos in parts_of_speech] for pos in self._words.graph.entities["pos"].to_pylist()]
        return self._over_senses(np.array(has, np.float32))[:, 0]

    @property
    def own_scores(self) -> NDArray[np.float32]:
        """Each word's score in the lexicons that are not built in."""
        return self.scores @ np.array([name not in polarity.LEXICONS for name in self.lexicons], np.float32)

    @property
    def descriptions(self) -> list[str]:
        return [text or "" for text in self._words.graph.entities["description"].to_pylist()]

    def usages(self) -> Iterator[Usage]:
        parts, scores = self._words.graph.entities["pos"].to_pylist(), self._entity_scores.sum(1).tolist()
        for description, pos, score in zip(self.descriptions, parts, scores, strict=True):
            yield from (Usage(text, pos, score) for text in _QUOTED.findall(description))
