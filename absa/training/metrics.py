"""Scores of predicted labels against gold ones."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A model has collapsed when it gives one label to nearly all of some aspects that are far from all alike.
_NEARLY_ALL, _FAR_FROM_ALL = 0.98, 0.9
BY_SENTENCE = {"complaint_f1": "negative", "praise_f1": "positive"}  # whether a sentence has such an opinion


def confusion_scores(confusion: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
    """[..., gold, predicted] -> [...]. The F1 is averaged over the labels that occur on either side."""
    right, mentions = confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-1) + confusion.sum(-2)
    return {
        "accuracy": right.sum(-1) / confusion.sum((-2, -1)),
        "macro_f1": (2 * right / np.maximum(mentions, 1)).sum(-1) / (mentions > 0).sum(-1),
    }


def polarity_scores(pairs: Iterable[tuple[Hashable, Hashable]]) -> dict[str, float]:
    """From (gold, predicted) pairs."""
    if not (counts := Counter(pairs)):
        return {"aspects": 0}
    labels = sorted({label for pair in counts for label in pair}, key=str)
    confusion = np.array([[counts[gold, predicted] for predicted in labels] for gold in labels])
    return {name: float(score) for name, score in confusion_scores(confusion).items()} | {
        "aspects": counts.total()
    }


def f1(right: int, predicted: int, gold: int) -> float:
    return 2 * right / max(predicted + gold, 1)


def set_f1(found: Set[object], gold: Set[object]) -> float:
    return f1(len(found & gold), len(found), len(gold))


def all_variants_right(sources: Iterable[Hashable], pairs: Iterable[tuple[Hashable, Hashable]]) -> float:
    """ARTS's robustness score: the share of source examples that are right along with all their variants."""
    is_right: dict[Hashable, bool] = {}
    for source, (gold, predicted) in zip(sources, pairs, strict=True):
        is_right[source] = is_right.get(source, True) and gold == predicted
    return sum(is_right.values()) / len(is_right)


def majority_accuracy(gold: Iterable[Hashable]) -> float:
    counts = Counter(gold)
    return max(counts.values()) / counts.total()


def rules_out_collapse(scores: Mapping[str, float]) -> bool:
    """A model that gives one label to nearly all cannot beat the majority baseline by more than the rest."""
    return scores["accuracy"] > scores["majority_accuracy"] + 1 - _NEARLY_ALL


def describe_collapse(pairs: Sequence[tuple[Hashable, Hashable]]) -> str | None:
    ((label, count),) = Counter(predicted for _, predicted in pairs).most_common(1)
    if (
        count / len(pairs) < _NEARLY_ALL
        or sum(gold == label for gold, _ in pairs) / len(pairs) > _FAR_FROM_ALL
    ):
        return None
    return (
        f"the model gives one class, {label}, to {count / len(pairs):.0%} of the aspects. Its accuracy is "
        f"{polarity_scores(pairs)['accuracy']:.3f}, and the majority baseline's "
        f"{majority_accuracy(gold for gold, _ in pairs):.3f}."
    )
