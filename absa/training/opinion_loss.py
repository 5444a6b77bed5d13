"""What gold opinions teach. Each kind of label reaches only its own part of the head."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, kl_div

from absa.features.passages import Passage
from absa.models.opinions import OpinionLogits
from absa.models.tagging import NO_LABEL
from absa.records import LABELS
from absa.training.opinion_scores import verdicts_of

# A sentence has many spans and one verdict, and it is the verdict that a report counts.
WEIGHTS = {"spans": 1.0, "polarities": 1.0, "topics": 0.7, "firsts": 0.7, "lasts": 0.5, "sentence": 2.0}


class OpinionLabels(NamedTuple):
    """P counts the batch's gold opinions. What is not known is NO_LABEL."""

    spans: Tensor  # [S, W, W]: whether the words from one to another are a phrase; 1 or 0
    sentence: Tensor  # [S, 3]: likewise
    rows: Tensor  # [P]: each opinion's sentence
    phrases: Tensor  # [P, W]: weights that take the mean of its words
    aspects: Tensor  # [P, W]: likewise; zeros where it has none
    polarities: Tensor  # [P]
    topics: Tensor  # [P]
    firsts: Tensor  # [P]: its aspect's first word, counted from 1; 0 for none
    lasts: Tensor  # [P]


def _span_labels(passage: Passage) -> NDArray[np.int64]:
    """[W, W]. A span that overlaps a phrase, and differs from it, is none."""
    # An opinion without a phrase lies somewhere among the other words.
    is_complete = bool(passage.complete) and all(mark.phrase for mark in passage.marks)
    labels = np.full((len(passage.words),) * 2, 0 if is_complete else NO_LABEL)
    phrases = [mark.phrase for mark in passage.marks if mark.phrase and mark.polarity]
    for first, last in phrases:
        labels[: last + 1, first:] = 0
    for phrase in phrases:
        labels[phrase] = 1
    labels[np.tri(len(labels), k=-1, dtype=bool)] = NO_LABEL
    return labels


def opinion_labels(passages: Sequence[Passage], topics: Sequence[str], device: torch.device) -> OpinionLabels:
    marks = [(row, mark) for row, own in enumerate(passages) for mark in own.marks if mark.is_here]
    width = max(len(passage.words) for passage in passages)
    spans = np.full((len(passages), width, width), NO_LABEL)
    for own, passage in zip(spans, passages, strict=True):
        own[: len(passage.words), : len(passage.words)] = _span_labels(passage)

    weights, labels = np.zeros((2, len(marks), width), np.float32), np.full((4, len(marks)), NO_LABEL)
    numbers = {topic.casefold(): at for at, topic in enumerate(topics)}
    for at, (row, mark) in enumerate(marks):
        for own, span in zip(
            weights, (mark.phrase or (0, len(passages[row].words) - 1), mark.aspect), strict=True
        ):
            if span:
                own[at, span[0] : span[1] + 1] = 1 / (span[1] + 1 - span[0])
        labels[1, at] = numbers.get((mark.topic or "").casefold(), NO_LABEL)
        if mark.phrase and mark.polarity in LABELS:
            labels[0, at] = LABELS.index(mark.polarity)
            labels[2:, at] = (mark.aspect[0] + 1, mark.aspect[1]) if mark.aspect else (0, NO_LABEL)
    rows = np.array([row for row, _ in marks], np.int64)
    arrays = spans, np.array([*map(verdicts_of, passages)]), rows, *weights, *labels
    return OpinionLabels(*(torch.from_numpy(array).to(device, non_blocking=True) for array in arrays))


def opinion_losses(logits: OpinionLogits, labels: OpinionLabels) -> dict[str, Tensor]:
    """For each kind of label, the negative log probability of each one; 0 where it is not known."""

    def mean(per_word: Tensor, weights: Tensor) -> Tensor:
        return torch.einsum("pw,pw...->p...", weights, per_word.float().index_select(0, labels.rows))

    def either_way(own: Tensor, gold: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(own.float(), gold.clamp(min=0).float(), reduction="none")
        return (losses * (gold != NO_LABEL)).flatten()

    links = mean(logits.links, labels.phrases)
    scores = {
        "polarities": mean(logits.polarities, labels.phrases),
        "topics": mean(logits.topics, labels.phrases + labels.aspects),
        "firsts": torch.cat([mean(logits.no_aspect, labels.phrases), links[..., 0]], dim=1),
        "lasts": links[..., 1],
    }
    return {
        "spans": either_way(logits.phrases, labels.spans),
        "sentence": either_way(logits.sentence, labels.sentence),
    } | {
        name: cross_entropy(own, getattr(labels, name).flatten(), reduction="none")
        for name, own in scores.items()
    }


def drift(logits: Tensor, parents: Tensor, is_held: Tensor) -> Tensor:
    """The summed KL divergence from the parent's probabilities: [..., C], [..., C], [...] -> []"""
    new, old = (own.float().log_softmax(-1) for own in (logits, parents))
    return (kl_div(new, old, reduction="none", log_target=True).sum(-1) * is_held).sum()


def opinion_drift(
    new: OpinionLogits, old: OpinionLogits, is_word: Tensor, labels: OpinionLabels | None
) -> Tensor:
    """How far the answers that have no label are from the parent's."""

    def per_word(logits: OpinionLogits) -> list[Tensor]:
        firsts = torch.cat([logits.no_aspect, logits.links[..., 0]], dim=-1)
        return [logits.polarities, logits.topics, firsts, logits.links[..., 1]]

    def both_ways(logits: Tensor) -> Tensor:
        return torch.stack([logits, torch.zeros_like(logits)], dim=-1)

    is_free = torch.ones_like(new.phrases) if labels is None else labels.spans == NO_LABEL
    is_open = torch.ones_like(new.sentence) if labels is None else labels.sentence == NO_LABEL
    # A word's other logits count as far as the parent has it in a phrase, and a phrase has about three.
    is_inside = old.phrases.float().sigmoid().cumsum(1).triu().sum(2).clamp(max=1)  # [S, W]
    weights = is_word * is_free.diagonal(dim1=1, dim2=2) * is_inside / 3
    drifts = [drift(*pair, weights) for pair in zip(per_word(new), per_word(old), strict=True)]
    phrases = drift(both_ways(new.phrases), both_ways(old.phrases), is_free)
    verdicts = drift(both_ways(new.sentence), both_ways(old.sentence), is_open)
    return torch.stack([*drifts, phrases, WEIGHTS["sentence"] * verdicts]).sum()
