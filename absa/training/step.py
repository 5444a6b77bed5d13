"""One training step: a labelled batch, its loss, and the update."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from absa.config.settings import Settings
from absa.features.batches import Batch, Collator
from absa.features.passages import Passage
from absa.models.encoders import TransformerEncoder
from absa.models.layers import ModelOutput
from absa.models.network import Network
from absa.models.opinions import OpinionLogits
from absa.models.tagging import BEGINS, NO_LABEL, tags_of
from absa.records import LABELS
from absa.training.opinion_loss import (
    WEIGHTS,
    OpinionLabels,
    drift,
    opinion_drift,
    opinion_labels,
    opinion_losses,
)
from absa.training.validation import Examples
from kgembed.common import devices


class Part(NamedTuple):
    batch: Batch
    labels: Tensor  # [A]
    tags: Tensor | None  # [S, W]
    marks: OpinionLabels | None


class Step:
    """One update, from a batch that may come in parts. It never waits for the device."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        is_captured: bool,
        offsets: Sequence[float] = (0, 0, 0),
        parent: Network | None = None,
    ) -> None:
        self._network, self._parent = network, parent
        self._clips = settings.training.schedule != "constant"
        self._device = device = torch.device(settings.training.device)
        self._is_mixed = devices.has_bfloat16(settings.training.device)
        for part in network.modules():
            if isinstance(part, TransformerEncoder):
                part.freeze(not settings.training.tune_embeddings, settings.training.frozen_layers)
        self.trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        heads = filter(None, [network.polarity, network.tagger, network.opinions, network.entry])
        new = {parameter for head in heads for parameter in head.parameters()}
        groups = [
            # A graph replays the numbers that it recorded, so a rate that changes must be a tensor.
            {
                "params": own,
                "full_rate": rate,
                "lr": torch.tensor(rate, device=device) if is_captured else rate,
            }
            for is_new, rate in (
                (False, settings.training.learning_rate),
                (True, settings.training.head_learning_rate),
            )
            if (own := [parameter for parameter in self.trained if (parameter in new) == is_new])
        ]
        self._optimiser = torch.optim.AdamW(
            groups, weight_decay=settings.training.weight_decay, fused=True, capturable=is_captured
        )
        weights = [settings.training.neutral_weight if label == "neutral" else 1.0 for label in LABELS]
        self._weights = torch.tensor(weights, device=device)
        self._offsets = torch.tensor(offsets, device=device)
        self.total_loss = torch.zeros((), device=device)

    def scale_rates(self, share: float) -> None:
        for group in self._optimiser.param_groups:
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(share * group["full_rate"])
            else:
                group["lr"] = share * group["full_rate"]

    def __call__(self, *parts: Part) -> None:
        # Both losses are sums over one count, so that together they are the labels' likelihood.
        # With a parent, an aspect without a label has a loss too.
        aspects = sum(((part.labels != NO_LABEL) | (self._parent is not None)).sum() for part in parts)
        count = aspects + sum(
            (~(part.tags == BEGINS).any(1)).sum() for part in parts if part.tags is not None
        )
        for part in parts:
            loss = self._loss(*part) / cast(Tensor, count).clamp(min=1)
            loss.backward()
            self.total_loss += loss.detach()
        if self._clips:
            torch.nn.utils.clip_grad_norm_(self.trained, 1.0, foreach=True)
        self._optimiser.step()
        # Memory that a CPU gives back must be paged in again, which takes a fifth of a large encoder's step.
        self._optimiser.zero_grad(set_to_none=self._device.type != "cpu")

    def _loss(self, batch: Batch, labels: Tensor, tags: Tensor | None, marks: OpinionLabels | None) -> Tensor:
        def run(network: Network) -> tuple[ModelOutput | None, Tensor | None, OpinionLogits | None]:
            with torch.autocast(self._device.type, torch.bfloat16, self._is_mixed, cache_enabled=False):
                states, tag_logits, opinions = network.encode(batch.sentences)
                return network(batch, states) if len(labels) else None, tag_logits, opinions

        (output, tag_logits, opinions), losses = run(self._network), []
        if self._parent is not None:
            with torch.no_grad():
                old_output, old_tag_logits, old_opinions = run(self._parent)
            if output and old_output:
                losses.append(drift(output.logits, old_output.logits, labels == NO_LABEL))
            if tags is not None and tag_logits is not None and old_tag_logits is not None:
                losses.append(drift(tag_logits, old_tag_logits, (tags == NO_LABEL) & batch.sentences.is_word))
            if opinions and old_opinions:
                losses.append(opinion_drift(opinions, old_opinions, batch.sentences.is_word, marks))
        if opinions and marks:
            losses += [WEIGHTS[name] * own.sum() for name, own in opinion_losses(opinions, marks).items()]
        if output:
            votes = (output.logits[None] if output.votes is None else output.votes).float()  # [V, A, 3]
            total = cross_entropy(
                votes.flatten(0, 1) + self._offsets, labels.repeat(len(votes)), self._weights, reduction="sum"
            )
            losses.append(total / len(votes))
        if tags is not None and tag_logits is not None:
            losses.append(cross_entropy(tag_logits.float().flatten(0, 1), tags.flatten(), reduction="sum"))
        return torch.stack(losses).sum()


def labelled(
    passages: Sequence[Passage], examples: Examples, collate: Collator, with_tags: bool = False
) -> Part:
    batch = collate(passages)

    def padded(values: list[int], size: int) -> list[int]:
        return values + [NO_LABEL] * (size - len(values))

    def tensor(values: list[Any]) -> Tensor:
        return torch.tensor(values, dtype=torch.long).to(batch.spans.device, non_blocking=True)

    labels = [examples.label(target) for passage in passages for target in passage.targets]
    words = batch.sentences.is_word.size(1)
    tags = tensor([padded(tags_of(passage), words) for passage in passages]) if with_tags else None
    has_marks = any(passage.marks or passage.complete for passage in passages)
    marks = opinion_labels(passages, examples.topics, batch.spans.device) if has_marks else None
    return Part(batch, tensor(padded(labels, len(batch.spans))), tags, marks)
