"""A graph seen from its words: all that a sentiment model needs to carry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from kgembed.common import store
from kgembed.graph import read_table, write_table
from kgembed.graph.lexicon import find_entry

_NAME = "knowledge"
_MATRIX_FILE = f"{_NAME}.safetensors"

Matrix = NDArray[np.float32]
Rows = NDArray[np.integer]


class Vocabulary:
    """The words of a graph. A word is found as it is, else by its lemma."""

    def __init__(self, words: pa.Table) -> None:
        spellings = words["word"].to_pylist()
        self.pos: dict[str, str | None] = dict(zip(spellings, words["pos"].to_pylist(), strict=True))
        self._rows = dict(zip(self.pos, range(len(self.pos)), strict=True))
        self.row_of_link = np.fromiter(map(self._rows.__getitem__, spellings), np.int64, len(spellings))

    def __len__(self) -> int:
        return len(self.pos)

    def row(self, word: str) -> int | None:
        entry = find_entry(word, self.pos)
        return None if entry is None else self._rows[entry]


def entity_lists(entities: pa.Table, rows: Rows, bounds: Rows) -> dict[str, pa.Array]:
    """Each column of `entities`, as a list for each word. Word i has `rows[bounds[i] : bounds[i + 1]]`."""
    offsets = pa.array(bounds, pa.int64())
    return {
        name: pa.LargeListArray.from_arrays(
            offsets, column.cast(pa.large_string()).take(rows).combine_chunks()
        )
        for name, column in zip(entities.column_names, entities.columns, strict=True)
    }


@dataclass(frozen=True)
class WordTable:
    """For every word of a graph a vector, lists such as the `id` and `label` of its entities, or both."""

    vocabulary: Vocabulary
    matrix: Matrix | None  # [words, dim]
    lists: Mapping[str, pa.Array] = field(default_factory=dict)

    def listed(self, name: str, word: str) -> list[str]:
        row = self.vocabulary.row(word)
        return [] if row is None or name not in self.lists else self.lists[name][row].as_py()

    def shuffled(self, rng: np.random.Generator) -> "WordTable":
        """The same content under other words. A word that had nothing still has nothing."""
        order = np.arange(len(self.vocabulary))
        filled = np.flatnonzero(self.lists["id"].value_lengths())
        order[filled] = rng.permutation(filled)
        lists = {name: column.take(order) for name, column in self.lists.items()}
        return WordTable(self.vocabulary, None if self.matrix is None else self.matrix[order], lists)

    def save(self, folder: Path) -> None:
        pos = self.vocabulary.pos
        words = {"word": pa.array(pos, pa.string()), "pos": pa.array(pos.values(), pa.string())}
        write_table(pa.table({**words, **self.lists}), folder, _NAME)
        if self.matrix is not None:
            save_file({"words": self.matrix}, folder / _MATRIX_FILE)

    @classmethod
    def load(cls, artifact: store.Artifact) -> "WordTable":
        has_matrix = _MATRIX_FILE in artifact.manifest["files"]
        matrix = load_file(artifact.file(_MATRIX_FILE))["words"] if has_matrix else None
        table = read_table(artifact, _NAME)
        return cls(Vocabulary(table), matrix, {name: table[name] for name in table.column_names[2:]})
