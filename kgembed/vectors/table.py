"""Trained vectors, frozen, with word lookup. Opening them needs neither torch nor PyKEEN."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kgembed.common import InputError, store
from kgembed.graph import (
    VECTORS_FILE,
    Triples,
    as_numpy,
    read_splits,
    read_table,
    read_types,
    read_words,
    unseen_entities,
)
from kgembed.graph.lexicon import find_entry, local_name, normalise
from kgembed.vectors.lookup import Index, Words
from kgembed.words.table import Matrix, Vocabulary, WordTable, entity_lists

if TYPE_CHECKING:
    from torch import Tensor

    from kgembed.models.builtin import Model

IMPORTED = "imported"  # stands for the model of vectors that were trained elsewhere
_TYPE_RELATIONS = {"type", "rdf:type", "p31", "wdt:p31", "instance of", "instanceof", "is a", "isa"}


def _mapped(path: Path) -> dict[str, Matrix]:
    """A safetensors file's float32 tables, read-only and in place. The library would copy them."""
    content = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    return {
        name: content[start:][slice(*header[name]["data_offsets"])].view("<f4").reshape(header[name]["shape"])
        for name in header.keys() & {"entities", "relations"}
    }


class VectorTable:
    """`vectors["battery"]` is the vector of the entity with that id, else of that word."""

    def __init__(self, artifact: store.Artifact) -> None:
        self.artifact = artifact
        self.model: str = artifact.config["model"]
        tables = _mapped(artifact.file(VECTORS_FILE))
        self.entities: Matrix = tables["entities"]  # [E, dim], in the order of `entity_ids`
        # [2R, dim]: each relation, then its inverse. Only our four models have them in this form.
        self.relations: Matrix | None = tables.get("relations")

    @property
    def dim(self) -> int:
        """Real numbers per vector, for the complex models too."""
        return self.entities.shape[1]

    @cached_property
    def entity_names(self) -> pa.Table:
        """The `id` and `label` of each row."""
        return read_table(self.artifact, "entities", ["id", "label"])

    @cached_property
    def entity_ids(self) -> list[str]:
        return self._id_column.to_pylist()

    @cached_property
    def relation_ids(self) -> list[str]:
        return read_table(self.artifact, "relations", ["id"])["id"].to_pylist()

    @cached_property
    def relation_labels(self) -> list[str | None]:
        return read_table(self.artifact, "relations", ["label"])["label"].to_pylist()

    @cached_property
    def splits(self) -> dict[str, Triples]:
        """For train, valid and test, [N, 3]: the positions of head, relation and tail among the ids."""
        return read_splits(self.artifact)

    @cached_property
    def _id_column(self) -> pa.ChunkedArray:
        return self.entity_names["id"]

    @cached_property
    def _labels(self) -> pa.ChunkedArray:
        return self.entity_names["label"]

    @cached_property
    def _listed_types(self) -> pa.Table | None:
        return read_types(self.artifact)

    @cached_property
    def types(self) -> dict[int, list[str]]:
        """By row: those of the entity table or, without one, those that training triples state."""
        if (stored := self._listed_types) is not None:
            rows, names = as_numpy(stored["entity"]).tolist(), stored["type"].to_pylist()
        else:
            is_typing = [local_name(normalise(one)) in _TYPE_RELATIONS for one in self.relation_ids]
            train = self.splits["train"]
            rows, _, tails = train[np.array(is_typing, bool)[train[:, 1]]].T.tolist()
            names = [self.entity_ids[tail] for tail in tails]
        types: dict[int, list[str]] = {}
        for row, name in zip(rows, names, strict=True):
            types.setdefault(row, []).append(name)
        return types

    @cached_property
    def unseen(self) -> NDArray[np.intp]:
        """The rows of the entities that no training triple has. No id or word gives their vectors."""
        return unseen_entities(self.artifact)

    @cached_property
    def _unseen_rows(self) -> set[int]:
        return set(self.unseen.tolist())

    @cached_property
    def _ids(self) -> Index:
        return Index(self._id_column)

    @cached_property
    def _words(self) -> Words:
        return Words(read_table(self.artifact, "words"), self._unseen_rows)

    def id_of(self, row: int) -> str:
        return self._id_column[row].as_py()

    def row_of_id(self, identifier: str) -> int | None:
        """Also of an unseen entity."""
        return next(iter(self._ids.find(identifier)), None)

    def describe(self, row: int) -> store.Json:
        """The entity's `id` and `label` and, where an entity table gave types, its `type`."""
        names = {"id": self.id_of(row), "label": self._labels[row].as_py()}
        if self._listed_types is None:
            return names
        return names | {"type": "; ".join(self.types.get(row, ())) or None}

    def is_seen(self, row: int) -> bool:
        return row not in self._unseen_rows

    def rows(self, key: str, inflected: bool = True) -> list[int]:
        """The row of the entity with this id, else the rows of those that this word names, or its lemma."""
        if (row := self.row_of_id(key)) is not None and self.is_seen(row):
            return [row]
        entry = find_entry(key, self._words) if inflected else normalise(key)
        return [] if entry is None else self._words.entities(entry)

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
        return (identifier for row, identifier in enumerate(self.entity_ids) if self.is_seen(row))

    def usable(self, relations: bool = False) -> tuple[list[str], Matrix]:
        """The ids and vectors of the entities that training saw, or of the relations, without inverses."""
        if not relations:
            return list(self), np.delete(self.entities, self.unseen, 0) if len(self.unseen) else self.entities
        self.require_model()
        if self.relations is None:
            raise InputError(
                f"{self.model} keeps its relations in a form of its own. In Python, take them from "
                "kgembed.load(KGE).to_pykeen().relation_representations."
            )
        return self.relation_ids, np.ascontiguousarray(self.relations[::2])

    def word_table(self) -> WordTable:
        links = read_words(self.artifact)
        vocabulary = Vocabulary(links)
        entities = as_numpy(links["entity"])[np.argsort(vocabulary.row_of_link, kind="stable")]
        # Where each word's entities start and end.
        bounds = np.concatenate([[0], np.bincount(vocabulary.row_of_link).cumsum()])
        matrix = self.entities[entities[bounds[:-1]]]
        for row in np.flatnonzero(np.diff(bounds) > 1):
            matrix[row] = self.entities[entities[bounds[row] : bounds[row + 1]]].mean(axis=0)
        return WordTable(vocabulary, matrix, entity_lists(self.entity_names, entities, bounds))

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

    @cached_property
    def pykeen_model(self) -> "Model":
        """Made once, to answer queries where only PyKEEN has the score function."""
        return self.to_pykeen()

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


Kge = store.PathLike | VectorTable


def open_table(kge: Kge) -> VectorTable:
    return kge if isinstance(kge, VectorTable) else VectorTable(store.open_artifact(kge, "kge"))
