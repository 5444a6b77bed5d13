"""Scores of predicted labels against gold ones."""

from collections import Counter
from collections.abc import Hashable, Iterable


def polarity_scores(pairs: Iterable[tuple[Hashable, Hashable]]) -> dict[str, float]:
    """From (gold, predicted) pairs. The F1 is averaged over the labels that occur on either side."""
    counts = Counter(pairs)
    mentions: Counter[Hashable] = Counter()
    for (gold, predicted), count in counts.items():
        mentions[gold] += count
        mentions[predicted] += count
    return {
        "accuracy": sum(counts[label, label] for label in mentions) / counts.total(),
        "macro_f1": sum(2 * counts[label, label] / mentions[label] for label in sorted(mentions, key=str))
        / len(mentions),
        "aspects": counts.total(),
    }
