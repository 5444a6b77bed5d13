"""What a graph says about its words besides vectors: descriptions and neighbours."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from kgembed.common import store
from kgembed.graph import Graph, read_words
from kgembed.graph.lexicon import normalise
from kgembed.words.table import Rows, Vocabulary, WordTable, entity_lists


def _pairs(rows: Rows, columns: Rows, height: int, width: int) -> csr_array:
    return csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(height, width))


class WordGraph:
    """The graph of a `graph` or `kge` artifact, as sparse boolean matrices over words and entities."""

    def __init__(self, artifact: store.Artifact) -> None:
        self.graph = graph = replace(Graph.load(artifact), words=read_words(artifact))
        self.vocabulary = Vocabulary(graph.words)
        size = graph.entities.num_rows
        heads, relations, tails = graph.all_triples.T
        is_sense = graph.relations["links_words"].to_numpy()[relations]

        def edges(is_kept: Rows) -> csr_array:
            return _pairs(heads[is_kept], tails[is_kept], size, size)

        self.named = _pairs(  # [words, E]
            self.vocabulary.row_of_link, graph.words["entity"].to_numpy(), len(self.vocabulary), size
        )
        senses, facts = edges(is_sense), edges(~is_sense)
        self.edges = senses + senses.T + facts + facts.T  # [E, E]
        self._facts = facts + facts.T
        self.senses = self.named @ senses  # [words, E]; WordNet's words are nodes, and mean their synsets

    def descriptions(self) -> WordTable:
        """For each word, the `id`, `label` and `description` of all that it may mean, in entity order."""
        entities, aliases = self.graph.entities, self.graph.aliases
        # A shared name was given to one entity. Here the sentence is to choose, so all are candidates.
        names = chain(
            enumerate(entities["label"].to_pylist()),
            zip(aliases["entity"].to_pylist(), aliases["alias"].to_pylist(), strict=True),
        )
        is_described = np.array([bool(text and text.strip()) for text in entities["description"].to_pylist()])
        found = [
            (row, entity)
            for entity, name in names
            if name and is_described[entity] and (row := self.vocabulary.row(name)) is not None
        ]
        namesakes = _pairs(*np.array(found, np.int64).reshape(-1, 2).T, *self.named.shape)
        meant = (self.named + self.senses + namesakes).multiply(is_described[None]).tocsr()
        meant.eliminate_zeros()
        meant.sort_indices()
        columns = entities.select(["id", "label", "description"])
        return WordTable(self.vocabulary, None, entity_lists(columns, meant.indices, meant.indptr))

    def neighbours(self, most: int) -> WordTable:
        """For each word, the `id` and `label` of its first neighbours that have names of their own."""
        near = self.senses + (self.named + self.senses) @ self._facts
        near.sort_indices()
        ids, labels = (self.graph.entities[name].to_pylist() for name in ("id", "label"))
        names = [normalise(label or identifier) for identifier, label in zip(ids, labels, strict=True)]

        def newly_named(row: int, word: str) -> Iterator[int]:
            met = {word, ""}
            for entity in near.indices[near.indptr[row] : near.indptr[row + 1]]:
                if names[entity] not in met:
                    met.add(names[entity])
                    yield entity

        kept = [list(islice(newly_named(row, word), most)) for row, word in enumerate(self.vocabulary.pos)]
        rows, bounds = np.fromiter(chain(*kept), np.int64), np.cumsum([0, *map(len, kept)])
        return WordTable(
            self.vocabulary, None, entity_lists(pa.table({"id": ids, "label": names}), rows, bounds)
        )
