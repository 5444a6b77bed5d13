"""Passages to padded tensors. S counts passages, A aspects, W words and T tokens."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from absa.features.passages import Passage, Tokens

_POOL = 8  # batches' worth of passages sorted together: little padding, and still a new mix each epoch


@dataclass(frozen=True)
class TokenBatch:
    inputs: Tensor  # [S, T] or [S, T, 300]
    is_token: Tensor  # [S, T]
    of_words: Tensor  # [S, W, 2]
    is_word: Tensor  # [S, W]


@dataclass(frozen=True)
class Batch:
    sentences: TokenBatch
    sentence_of: Tensor  # [A]
    spans: Tensor  # [A, 2]: first and last word
    aspects: TokenBatch | None  # A rows, for a separate aspect pass
    heads: Tensor | None  # [S, W], padded with -1
    knowledge_rows: Tensor | None  # [S, W], padded with -1


def _pad(rows: Sequence[Any], device: str, padding: int = 0) -> Tensor:
    return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True, padding_value=padding).to(
        device
    )


def _mask(rows: Sequence[Any], device: str) -> Tensor:
    lengths = [len(row) for row in rows]
    return (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(device)


def _token_batch(texts: Sequence[Tokens], device: str) -> TokenBatch:
    inputs, of_words = [text.inputs for text in texts], [text.of_words for text in texts]
    return TokenBatch(
        _pad(inputs, device), _mask(inputs, device), _pad(of_words, device), _mask(of_words, device)
    )


def collate(passages: Sequence[Passage], device: str) -> Batch:
    """One batch. Its aspects are the passages' targets, in order."""
    targets = [target for passage in passages for target in passage.targets]
    own_tokens = [target.tokens for target in targets if target.tokens]
    heads = [passage.heads for passage in passages if passage.heads]
    knowledge_rows = [passage.knowledge_rows for passage in passages if passage.knowledge_rows]
    return Batch(
        sentences=_token_batch([passage.tokens for passage in passages], device),
        sentence_of=torch.tensor(
            [at for at, passage in enumerate(passages) for _ in passage.targets], device=device
        ),
        spans=torch.tensor([(target.first_word, target.last_word) for target in targets], device=device),
        aspects=_token_batch(own_tokens, device) if own_tokens else None,
        heads=_pad(heads, device, -1) if heads else None,
        knowledge_rows=_pad(knowledge_rows, device, -1) if knowledge_rows else None,
    )


def _length(passage: Passage) -> int:
    return len(passage.tokens.inputs)


def _pack(passages: Sequence[Passage], aspects: int) -> list[list[Passage]]:
    """Runs of passages, each closed as soon as it has this many aspects."""
    batches: list[list[Passage]] = []
    count = aspects
    for passage in passages:
        if count >= aspects:
            batches.append([])
            count = 0
        batches[-1].append(passage)
        count += len(passage.targets)
    return batches


def by_length(passages: Sequence[Passage], aspects: int) -> list[list[Passage]]:
    return _pack(sorted(passages, key=_length), aspects)


def shuffled(
    passages: Sequence[Passage], aspects: int, group_by_length: bool, draw: random.Random
) -> list[list[Passage]]:
    order = draw.sample(passages, len(passages))
    if group_by_length:
        # Pools run short to long and back in turn, so a batch that straddles two is even too.
        pools = enumerate(_pack(order, _POOL * aspects))
        order = [passage for at, pool in pools for passage in sorted(pool, key=_length, reverse=at % 2 == 1)]
    batches = _pack(order, aspects)
    return draw.sample(batches, len(batches))
