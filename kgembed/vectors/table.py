"""Trained vectors, frozen, with word lookup. Opening them needs neither torch nor PyKEEN."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from kgembed.common import InputError, store
from kgembed.graph import VECTORS_FILE, read_table, read_words, unseen_entities
from kgembed.words.table import Matrix, Vocabulary, WordTable, entity_lists

if TYPE_CHECKING:
    from torch import Tensor

    from kgembed.models.builtin import Model

IMPORTED = "imported"  # stands for the model of vectors that were trained elsewhere


class Vectors:
    """`vectors["battery"]` is the vector of the entity with that id, else of that word."""

    def __init__(self, artifact: store.Artifact) -> None:
        self.artifact = artifact
        self.model: str = artifact.config["model"]
        tables = load_file(artifact.file(VECTORS_FILE))
        self.entities: Matrix = tables["entities"]  # [E, dim], in the order of `entity_ids`
        # [2R, dim]: each relation, then its inverse. Only our four models have them in this form.
        self.relations: Matrix | None = tables.get("relations")
        for table in tables.values():
            table.flags.writeable = False

    @property
    def dim(self) -> int:
        """Real numbers per vector, for the complex models too."""
        return self.entities.shape[1]

    @cached_property
    def entity_ids(self) -> list[str]:
        return read_table(self.artifact, "entities", ["id"])["id"].to_pylist()

    @cached_property
    def relation_ids(self) -> list[str]:
        return read_table(self.artifact, "relations", ["id"])["id"].to_pylist()

    @cached_property
    def unseen(self) -> NDArray[np.intp]:
        """The rows of the entities that no training triple has. No id or word gives their vectors."""
        return unseen_entities(self.artifact)

    @cached_property
    def _entity_rows(self) -> dict[str, int]:
        rows = dict(zip(self.entity_ids, range(len(self.entities)), strict=True))
        for row in self.unseen.tolist():
            del rows[self.entity_ids[row]]
        return rows

    @cached_property
    def _words(self) -> tuple[Vocabulary, NDArray[np.int32], NDArray[np.int64]]:
        """The vocabulary, the entities sorted by word, and where each word's entities start and end."""
        links = read_words(self.artifact)
        vocabulary = Vocabulary(links)
        entities = np.array(links["entity"].to_pylist(), np.int32)[
            np.argsort(vocabulary.row_of_link, kind="stable")
        ]
        return vocabulary, entities, np.concatenate([[0], np.bincount(vocabulary.row_of_link).cumsum()])

    def _rows_of_word(self, word_row: int) -> list[int]:
        _, entities, bounds = self._words
        return entities[bounds[word_row] : bounds[word_row + 1]].tolist()

    def rows(self, key: str) -> list[int]:
        """The row of the entity with this id, else the rows of those that this word names."""
        if key in self._entity_rows:
            return [self._entity_rows[key]]
        word_row = self._words[0].row(key)
        return [] if word_row is None else self._rows_of_word(word_row)

    def get(self, key: str) -> Matrix | None:
        """As `vectors[key]`, but None where the graph has nothing. Several entities are averaged."""
        rows = self.rows(key)
        return self.entities[rows].mean(axis=0) if rows else None

    def __getitem__(self, key: str) -> Matrix:
        vector = self.get(key)
        if vector is None:
            raise KeyError(key)
        return vector

    def __contains__(self, key: str) -> bool:
        return bool(self.rows(key))

    def __len__(self) -> int:
        return len(self.entities) - len(self.unseen)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entity_rows)

    def word_table(self) -> WordTable:
        vocabulary, entities, bounds = self._words
        matrix = self.entities[entities[bounds[:-1]]]
        for row in np.flatnonzero(np.diff(bounds) > 1):
            matrix[row] = self.entities[self._rows_of_word(int(row))].mean(axis=0)
        names = read_table(self.artifact, "entities", ["id", "label"])
        return WordTable(vocabulary, matrix, entity_lists(names, entities, bounds))

    def require_model(self) -> None:
        if self.model == IMPORTED:
            raise InputError(
                f"{self.artifact.path} holds imported vectors, with no relations and no score function. "
                "Use vectors from `kgembed train`."
            )

    def torch_tables(self) -> "tuple[Tensor, Tensor]":
        """Copies of the entities and relations, laid out as PyKEEN and our scorers hold them."""
        import torch

        from kgembed.models.scoring import from_stored

        return from_stored(torch.tensor(self.entities), self.model), from_stored(
            torch.tensor(self.relations), self.model
        )

    def to_pykeen(self) -> "Model":
        """The PyKEEN model. Its ids are the positions in `entity_ids` and `relation_ids`."""
        self.require_model()
        from kgembed.models.builtin import build_model, tables
        from kgembed.models.others import load_named

        if self.relations is None:
            return load_named(self.artifact)
        config = self.artifact.config
        model = build_model(
            self.model, len(self.entities), len(self.relation_ids), self.dim, config["norm"], config["seed"]
        )
        for own, trained in zip(tables(model), self.torch_tables(), strict=True):
            own.copy_(trained)
        return model.eval()


def load(path: store.PathLike) -> Vectors:
    """Open the vectors that `kgembed train` stored at `path`."""
    return Vectors(store.open_artifact(path, "kge"))
