"""Passages to padded tensors. S counts passages, A aspects, W words, N aspect words and T tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from absa.features.passages import Features, Pairs, Passage, Tokens

if TYPE_CHECKING:
    from torch import Tensor

_ROUND_ASPECTS, _ROUND_WORDS = 8, 16


class TokenBatch(NamedTuple):
    inputs: Tensor  # [S, T] piece ids, or [S, T, 300] vectors
    is_token: Tensor  # [S, T]
    of_words: Tensor  # [S, W, 2]
    is_word: Tensor  # [S, W]
    segments: Tensor | None  # [S, T]
    knowledge: Tensor | None = None  # [S, W, K]; zeros where the graph has nothing


class Batch(NamedTuple):
    sentences: TokenBatch
    sentence_of: Tensor  # [A]
    spans: Tensor  # [A, 2]: first and last word
    aspect_positions: Tensor  # [A, N]: each word of the span
    is_aspect_word: Tensor  # [A, N]
    # Only what the model `Needs`:
    #   parse: "edges" [S, W, W], in both directions and with the diagonal
    #   aspect_pass: "aspects", a TokenBatch of A rows
    #   aspect_slots: "descriptions", a TokenBatch; with a parse, each word's "relations" [S, W] to the aspect
    #   aspect vectors: "aspect_knowledge" [A, K]
    #   neighbours: "subgraphs", a TokenBatch of the words and then their neighbours; "subgraph_edges"
    extras: dict[str, Any]


class Collator:
    """With `has_few_shapes`, every size is rounded up, so that a few CUDA graphs serve all batches.

    The last aspect is then repeated as padding, and each aspect gets a sentence row of its own.
    Without a `device`, the batches hold NumPy arrays, and torch is not imported.
    """

    def __init__(self, features: Features, device: str | None, has_few_shapes: bool = False) -> None:
        self._device = device
        self._has_few_shapes = has_few_shapes
        self._glove = None if features.glove is None else self._tensor(features.glove)
        self._knowledge = None if features.knowledge is None else self._tensor(features.knowledge)

    def sentences(self, passages: Sequence[Passage]) -> TokenBatch:
        tokens = self._tokens([passage.tokens for passage in passages])
        rows = [passage.knowledge_rows for passage in passages if passage.knowledge_rows]
        return tokens._replace(knowledge=self._vectors(self._pad(rows))) if rows else tokens

    def __call__(self, passages: Sequence[Passage], sentences: TokenBatch | None = None) -> Batch:
        """One batch. Its aspects are the passages' targets, in order."""
        if self._has_few_shapes:
            passages = [
                replace(passage, targets=[target]) for passage in passages for target in passage.targets
            ]
            passages += passages[-1:] * (-len(passages) % _ROUND_ASPECTS)
        targets = [target for passage in passages for target in passage.targets]
        positions = [range(target.first_word, target.last_word + 1) for target in targets]
        sentences, extras = sentences or self.sentences(passages), dict[str, Any]()
        if arcs := [passage.arcs for passage in passages if passage.arcs is not None]:
            extras["edges"] = self._edges(arcs, sentences)
        if aspects := [target.tokens for target in targets if target.tokens]:
            extras["aspects"] = self._tokens(aspects)
        if texts := [one.description.tokens for one in targets if one.description and one.description.tokens]:
            extras["descriptions"] = self._tokens(texts)
        if relations := [passage.relations for passage in passages if passage.relations]:
            extras["relations"] = self._pad(relations)
        if linked := [target.knowledge_row for target in targets if target.knowledge_row is not None]:
            extras["aspect_knowledge"] = self._vectors(self._tensor(np.array(linked)))
        if subgraphs := [passage.subgraph for passage in passages if passage.subgraph]:
            extras["subgraphs"] = self._tokens([subgraph.tokens for subgraph in subgraphs])
            extras["subgraph_edges"] = self._edges([one.arcs for one in subgraphs], extras["subgraphs"])
        return Batch(
            sentences=sentences,
            sentence_of=self._tensor(np.arange(len(passages)).repeat([len(p.targets) for p in passages])),
            spans=self._tensor(np.array([(target.first_word, target.last_word) for target in targets])),
            aspect_positions=self._pad(positions),
            is_aspect_word=self._mask(positions),
            extras=extras,
        )

    def _vectors(self, rows: Tensor) -> Tensor:
        assert self._knowledge is not None
        return self._knowledge[rows]

    def _tensor(self, array: NDArray[Any]) -> Any:
        if self._device is None:
            return array
        import torch

        return torch.from_numpy(array).to(self._device, non_blocking=True)

    def _is_filled(self, rows: Sequence[Sequence[Any]]) -> NDArray[np.bool_]:
        lengths = np.array([len(row) for row in rows], np.int64)
        longest = lengths.max(initial=0)
        return (
            np.arange(longest + (-longest % _ROUND_WORDS if self._has_few_shapes else 0)) < lengths[:, None]
        )

    def _mask(self, rows: Sequence[Sequence[Any]]) -> Tensor:
        return self._tensor(self._is_filled(rows))

    def _pad(self, rows: Sequence[Sequence[Any]]) -> Tensor:
        is_filled, values = self._is_filled(rows), np.array([value for row in rows for value in row])
        padded = np.zeros(is_filled.shape + values.shape[1:], np.int64)
        padded[is_filled] = values
        return self._tensor(padded)

    def _tokens(self, texts: Sequence[Tokens]) -> TokenBatch:
        ids, of_words = [text.ids for text in texts], [text.of_words for text in texts]
        segments = [text.segments for text in texts if text.segments]
        inputs = self._pad(ids) if self._glove is None else self._glove[self._pad(ids)]
        return TokenBatch(
            inputs,
            self._mask(ids),
            self._pad(of_words),
            self._mask(of_words),
            self._pad(segments) if segments else None,
        )

    def _edges(self, arcs: Sequence[Pairs], nodes: TokenBatch) -> Tensor:
        edges = np.tile(np.eye(nodes.is_word.shape[1], dtype=bool), (len(arcs), 1, 1))
        places = [(row, *arc) for row, own in enumerate(arcs) for arc in own]
        rows, starts, ends = np.array(places, np.int64).reshape(-1, 3).T
        edges[rows, starts, ends] = edges[rows, ends, starts] = True
        return self._tensor(edges)
