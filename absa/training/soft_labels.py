"""A teacher's logits for the passages that a student trains on, and how they are put in a batch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from absa.features.passages import Matrix, Passage, Range
from absa.models.opinions import NEVER, OpinionLogits
from absa.records import LABELS


class SoftLabels(NamedTuple):
    """Of one passage. They are kept by word, so the two models' word pieces need not agree."""

    aspects: dict[Range, Matrix]  # each one's polarity, [3]
    tags: Matrix  # [W, 3]: the aspect tagger's
    opinions: OpinionLogits | None  # without the first axis


class Logits(NamedTuple):
    """All that a model says of a batch. Tensors or arrays; None for a head that it lacks."""

    aspects: Any  # [A, 3]
    tags: Any  # [S, W, 3]
    opinions: OpinionLogits | None


def collated(passages: Sequence[Passage]) -> tuple[Logits, NDArray[np.bool_]] | None:
    """The teacher's logits, and which passages it read. None if it read none."""
    labels: list[SoftLabels | None] = [passage.soft_labels for passage in passages]
    taught = [(row, own) for row, own in enumerate(labels) if own]
    if not taught:
        return None
    width = max(len(passage.words) for passage in passages)

    def stacked(parts: list[Matrix], word_axes: int) -> Matrix:
        shape = (len(passages), *[width] * word_axes, parts[0].shape[-1])
        padded = np.full(shape, NEVER, parts[0].dtype)  # so that no link points at padding
        for (row, _), part in zip(taught, parts, strict=True):
            padded[row][tuple(slice(size) for size in part.shape)] = part
        return padded

    unknown = np.zeros(len(LABELS), np.float32)
    aspects = [
        own.aspects[target.first_word, target.last_word] if own else unknown
        for passage, own in zip(passages, labels, strict=True)
        for target in passage.targets
    ]
    fields = zip(*(own.opinions or () for _, own in taught), strict=True)
    opinions = [stacked(list(parts), parts[0].ndim - 1) for parts in fields]
    logits = Logits(
        np.array(aspects).reshape(-1, len(LABELS)),
        stacked([own.tags for _, own in taught], 1),
        OpinionLogits(*opinions) if opinions else None,
    )
    return logits, np.array([own is not None for own in labels])
