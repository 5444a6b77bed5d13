"""Frozen word vectors as an encoder's input: spaCy's GloVe table, or a user's GloVe or word2vec file."""

import json
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

import kgembed
from absa.features.passages import Matrix
from absa.text.pipelines import glove_vectors
from kgembed.common import store

_WORDS, _MATRIX = "words.json", "words.safetensors"
_USUAL_SIZE = 0.4  # the root mean square of GloVe's numbers, which the rates and the unknown words suit
_SAMPLE = 50_000  # rows that show a table's size; the commonest words come first


def _built_in_row(word: str) -> int:
    return glove_vectors().find(key=word)


@dataclass(frozen=True)
class WordVectors:
    matrix: Matrix
    row: Callable[[str], int]  # negative for a word that the table lacks

    @classmethod
    def built_in(cls) -> "WordVectors":
        table = glove_vectors()
        return cls(table.data, _built_in_row)

    @property
    def width(self) -> int:
        return self.matrix.shape[1]

    def known(self, word: str) -> Matrix | None:
        word = word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        for spelling in (word.lower(), word):
            if (row := self.row(spelling)) >= 0:
                return self.matrix[row]
        return None

    def __getitem__(self, word: str) -> Matrix:
        if " " in word:  # a neighbour's name
            return np.mean([self[part] for part in word.split()], axis=0)
        if (vector := self.known(word)) is not None:
            return vector
        # Drawn from the word itself, so that it is the same in every process and needs no storing.
        rng = np.random.RandomState(zlib.crc32(word.lower().replace("\u2019", "'").encode()))
        return rng.uniform(-0.25, 0.25, self.width).astype(np.float32)


class OwnVectors(WordVectors):
    """A user's table. A model carries all of it, so that it knows words that it never met in training."""

    def __init__(self, words: Sequence[str], matrix: Matrix) -> None:
        rows = dict(zip(reversed(words), reversed(range(len(words))), strict=True))  # of two, the first
        super().__init__(matrix, lambda word: rows.get(word, -1))
        self._words = words

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return OwnVectors, (self._words, self.matrix)

    @classmethod
    def read(cls, path: Path) -> "OwnVectors":
        words, matrix = kgembed.read_vectors(path)
        size = float(np.sqrt(np.square(matrix[:_SAMPLE], dtype=float).mean())) or _USUAL_SIZE
        # A power of two, so that GloVe's own files keep their numbers.
        factor = 2.0 ** round(np.log2(_USUAL_SIZE / size))
        return cls(words, matrix if factor == 1 else matrix * factor)

    def save(self, folder: Path) -> None:
        (folder / _WORDS).write_text(json.dumps(self._words), encoding="utf-8")
        save_file({"words": np.ascontiguousarray(self.matrix)}, folder / _MATRIX)

    @classmethod
    def load(cls, artifact: store.Artifact) -> "OwnVectors":
        return cls(json.loads(artifact.file(_WORDS).read_bytes()), load_file(artifact.file(_MATRIX))["words"])
