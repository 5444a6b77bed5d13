"""What an encoder reads: a transformer's word pieces, or one frozen vector a word."""

from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from absa.features.passages import Table, Tokens
from absa.features.word_vectors import WordVectors
from absa.text.words import Spans, overlapping, spell

_SYMBOL = r"[^[:alpha:]\p{M}\p{Nd}]|[\ufe00-\ufe0f\u20e3\u2139\u24b6-\u24e9\x{1f100}-\x{1f1ff}]"


class Subwords:
    def __init__(self, tokenizer: Tokenizer, encoder_config: dict[str, Any]) -> None:
        # RoBERTa and its kin spend two positions on padding.
        self._most = min(512, encoder_config.get("max_position_embeddings", 514) - 2)
        self._has_segments = encoder_config.get("type_vocab_size", 0) > 1
        self.tokenizer, self._config = tokenizer, encoder_config
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._most)  # cuts only a single word or a pair that is too long
        tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text
        if isinstance(tokenizer.model, models.WordPiece) and _SYMBOL[:5] not in str(tokenizer.pre_tokenizer):
            # One unknown character would make an unknown piece of its whole word, as in "terrible😡".
            symbols = pre_tokenizers.Split(Regex(_SYMBOL), "isolated")
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
                [*filter(None, [tokenizer.pre_tokenizer]), symbols]
            )

    def __reduce__(self) -> tuple[type, tuple[Tokenizer, dict[str, Any]]]:
        """A copied tokenizer loses `encode_special_tokens`, so it is set up again."""
        return Subwords, (self.tokenizer, self._config)

    def fits(self, text: str) -> bool:
        return 2 * len(text.encode()) < self._most or len(self.tokenizer.encode(text)) < self._most

    def piece_starts(self, text: str) -> list[int]:
        return [start for start, _ in self.tokenizer.encode(text, add_special_tokens=False).offsets]

    def shorten(self, text: str, most: int) -> str:
        """The start of the text that has no more pieces than this, the special ones included."""
        room = min(most, self._most) - self.tokenizer.num_special_tokens_to_add(False)
        offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
        return text[: offsets[room - 1][1]] if len(offsets) > room else text

    def __call__(self, text: str, words: Spans, second_text: str | None = None) -> Tokens:
        # The text goes in as written, not word by word, for that is how the encoder was pretrained.
        encoding = self.tokenizer.encode(text, second_text)
        segments = encoding.type_ids if second_text and self._has_segments else None
        positions = np.array([at for at, sequence in enumerate(encoding.sequence_ids) if sequence == 0])
        if not len(positions):  # only characters that the tokenizer drops
            return Tokens(encoding.ids or [0], [(0, 0)] * len(words), segments)
        of_words = positions[overlapping(np.array(encoding.offsets)[positions], words)]
        return Tokens(encoding.ids, [(first, last) for first, last in of_words.tolist()], segments)


class WholeWords:
    """Numbers the words that it is given."""

    def __init__(self, vectors: WordVectors) -> None:
        self.table = Table(vectors.width, vectors.__getitem__)

    def fits(self, text: str) -> bool:
        return True

    def piece_starts(self, text: str) -> list[int]:
        return [*range(len(text))]

    def __call__(self, text: str, words: Spans) -> Tokens:
        return Tokens(
            [self.table.row(word) for word in spell(text, words)], [(at, at) for at in range(len(words))]
        )


Tokeniser = Subwords | WholeWords
