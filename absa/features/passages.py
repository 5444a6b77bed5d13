"""A passage's features: plain arrays, all that training and prediction need. No label is among them."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True)
class Tokens:
    inputs: NDArray[Any]  # [T] piece ids, or [T, 300] vectors
    of_words: NDArray[Any]  # [W, 2]: each word's first and last token


@dataclass(frozen=True)
class Target:
    """An aspect to classify."""

    review: int  # its place in the reviews that were featurised
    aspect: int  # and among that review's aspects
    first_word: int
    last_word: int
    tokens: Tokens | None  # for a separate aspect pass


@dataclass
class Passage:
    """A sentence, or a piece of a long text. It is encoded and parsed once for all its targets."""

    words: list[str]
    tokens: Tokens
    heads: list[int] | None = None  # for the syntax view
    knowledge_rows: list[int] | None = None  # for the knowledge view; -1 where the graph lacks the word
    targets: list[Target] = field(default_factory=list)
