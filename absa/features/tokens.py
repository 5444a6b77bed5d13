"""What an encoder reads: a transformer's word pieces, or one GloVe vector a word."""

import zlib
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from absa.features.passages import Tokens
from absa.features.pipelines import glove_vectors
from absa.features.words import Spans, overlapping

GLOVE_WIDTH = 300


class Tokeniser(Protocol):
    def fits(self, text: str) -> bool: ...

    def __call__(self, text: str, words: Spans) -> Tokens: ...


class Pieces:
    def __init__(self, tokenizer: Tokenizer, encoder_config: dict[str, Any]) -> None:
        # RoBERTa and its kin spend two positions on padding.
        self._most = min(512, encoder_config.get("max_position_embeddings", 514) - 2)
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._most)  # cuts only a single word that is too long by itself
        tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text

    def fits(self, text: str) -> bool:
        return len(self.tokenizer.encode(text)) < self._most

    def __call__(self, text: str, words: Spans) -> Tokens:
        # The text goes in as written, not word by word, for that is how the encoder was pretrained.
        encoding = self.tokenizer.encode(text)
        positions = np.flatnonzero(np.logical_not(encoding.special_tokens_mask))
        if not len(positions):  # only characters that the tokenizer drops
            return Tokens(np.array(encoding.ids or [0]), np.zeros_like(words))
        return Tokens(
            np.array(encoding.ids), positions[overlapping(np.array(encoding.offsets)[positions], words)]
        )


class Glove:
    def __init__(self) -> None:
        self._vectors = glove_vectors()

    def fits(self, text: str) -> bool:
        return True

    def __call__(self, text: str, words: Spans) -> Tokens:
        vectors = np.stack([self._vector(text[start:end]) for start, end in words])
        return Tokens(vectors, np.arange(len(words)).repeat(2).reshape(-1, 2))

    def _vector(self, word: str) -> NDArray[np.float32]:
        word = word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        for spelling in (word.lower(), word):
            if (row := self._vectors.find(key=spelling)) >= 0:
                return self._vectors.data[row]
        # Drawn from the word itself, so that it is the same in every process and needs no storing.
        draw = np.random.RandomState(zlib.crc32(word.lower().encode()))
        return draw.uniform(-0.25, 0.25, GLOVE_WIDTH).astype(np.float32)
