"""A passage's features: plain numbers, all that training and prediction need. No network reads a label."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Pairs = list[tuple[int, int]]
Range = tuple[int, int]  # a first and a last word


@dataclass(frozen=True)
class Tokens:
    ids: list[int]  # of word pieces, or rows of `Features.glove`
    of_words: Pairs  # each word's first and last token
    segments: list[int] | None = None  # for a pair of texts


@dataclass(frozen=True)
class Description:
    entity: str | None  # None: the graph has nothing, and the aspect's own text stands in
    text: str
    tokens: Tokens | None = None


@dataclass(frozen=True)
class Target:
    """An aspect to classify."""

    first_word: int
    last_word: int
    source: tuple[int, int] | None = (
        None  # its review among those featurised, and its place there; None if found
    )
    tokens: Tokens | None = None  # for a pass of its own
    description: Description | None = None
    name: str | None = None  # what AR-KGAN looks up
    knowledge_row: int | None = None  # and finds


@dataclass(frozen=True)
class Mark:
    """A gold opinion. Only losses and scores read it."""

    source: tuple[int, int]  # its review, and its place there
    phrase: Range | None
    aspect: Range | None  # None also where it lies in another passage
    polarity: str | None
    topic: str | None
    is_here: bool = True  # else it has no words, and may belong to any of its review's passages


@dataclass(frozen=True)
class Subgraph:
    """A passage's words, then their neighbours in the knowledge graph."""

    neighbours: list[str]
    tokens: Tokens
    arcs: Pairs


@dataclass
class Passage:
    """A sentence, or a piece of a long text. It is encoded and parsed once for all its targets."""

    words: list[str]
    tokens: Tokens
    targets: list[Target] = field(default_factory=list)
    arcs: Pairs | None = None  # of the parse
    relations: list[int] | None = None  # of each word to the one target
    knowledge_rows: list[int] | None = None  # in `Features.knowledge`
    subgraph: Subgraph | None = None
    # For the tagger: each review that is searched and has this passage, and the character where it starts
    origins: Pairs = field(default_factory=list)
    starts: list[int] | None = None  # of its words, from there
    is_synthetic: bool = False  # its aspect is any noun, so the tagger learns nothing from it
    marks: list[Mark] = field(default_factory=list)
    complete: list[int] = field(default_factory=list)  # the reviews that have it, and list all their opinions

    @property
    def is_exhaustive(self) -> bool:
        """Whether its other words are no aspects. In training, only exhaustive records are searched."""
        return bool(self.origins)


@dataclass(frozen=True)
class Features:
    """Passages, and the frozen vectors that they use. Row 0 of a table is zeros: padding, or a miss."""

    passages: list[Passage]
    glove: Matrix | None
    knowledge: Matrix | None


class Table[Key: Hashable]:
    """Gathers the few vectors that some passages use."""

    def __init__(self, width: int, find: Callable[[Key], Matrix | None]) -> None:
        self._find = find
        self._rows: dict[Key, int] = {}
        self._vectors = [np.zeros(width, np.float32)]

    def row(self, key: Key) -> int:
        if key not in self._rows:
            vector = self._find(key)
            self._rows[key] = 0 if vector is None else len(self._vectors)
            self._vectors += [] if vector is None else [vector]
        return self._rows[key]

    def matrix(self) -> Matrix:
        return np.stack(self._vectors)
