"""Which passages go into a batch together."""

import random
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from absa.features.passages import Passage

_POOL = 24  # batches' worth of passages sorted together: little padding, and still a new mix each epoch
_TOKENS_A_PASS = 192  # one more pass over the weights costs a CPU about as much as this many tokens


def length(passage: Passage) -> int:
    return len((passage.subgraph or passage).tokens.ids)


def weight(passage: Passage) -> int:
    """Its share of a batch, in aspects. One without any still has to be encoded."""
    return len(passage.targets) or 1


def _pack(passages: Sequence[Passage], aspects: int) -> list[list[Passage]]:
    """Runs of passages, each closed as soon as it has this many aspects."""
    batches: list[list[Passage]] = []
    count = aspects
    for passage in passages:
        if count >= aspects:
            batches.append([])
            count = 0
        batches[-1].append(passage)
        count += weight(passage)
    return batches


def by_length(passages: Sequence[Passage], aspects: int) -> list[list[Passage]]:
    return _pack(sorted(passages, key=length), aspects)


def of_one_length(passages: Sequence[Passage], tokens: int) -> list[list[Passage]]:
    """Batches of about this many tokens that need no padding, the longest passages first."""
    batches = []
    for size, group in groupby(sorted(passages, key=length, reverse=True), key=length):
        same, count = list(group), max(1, tokens // size)
        batches += [same[at : at + count] for at in range(0, len(same), count)]
    return batches


def shuffled(
    passages: Sequence[Passage], aspects: int, group_by_length: bool, rng: random.Random
) -> list[list[Passage]]:
    order = rng.sample(passages, len(passages))
    if group_by_length:
        # Pools run short to long and back in turn, so a batch that straddles two is even too.
        pools = enumerate(_pack(order, _POOL * aspects))
        order = [passage for at, pool in pools for passage in sorted(pool, key=length, reverse=at % 2 == 1)]
    batches = _pack(order, aspects)
    return rng.sample(batches, len(batches))


def even_parts(lengths: Sequence[int], rows: Sequence[int] | None = None) -> list[list[int]]:
    """The positions of a batch's items, parted by length wherever that saves more padding than it costs."""
    sizes, counts = np.array(lengths), np.array(rows or [1] * len(lengths))

    def part(items: list[int]) -> list[list[int]]:
        saved = counts[items].cumsum() * (sizes[items[-1]] - sizes[items])
        cut = int(saved.argmax()) + 1
        return part(items[:cut]) + part(items[cut:]) if saved.max() > _TOKENS_A_PASS else [items]

    return part(sizes.argsort(kind="stable").tolist())
