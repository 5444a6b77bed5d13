"""One training step: a labelled batch, its loss, and the update."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.utils._pytree import tree_map_only

from absa.config.settings import Settings
from absa.features.batches import Batch, Collator
from absa.features.passages import Passage
from absa.models.encoders import TransformerEncoder
from absa.models.layers import ModelOutput
from absa.models.network import Network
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
from absa.training.soft_labels import Logits, collated
from absa.training.validation import Examples
from kgembed.common import devices

_TEMPERATURE = 2  # divides both models' logits, so that the student learns the teacher's second choices too


class Part(NamedTuple):
    batch: Batch
    labels: Tensor  # [A]
    tags: Tensor | None  # [S, W]
    marks: OpinionLabels | None
    taught: tuple[Logits, Tensor] | None  # a teacher's logits, and [S] the passages that it read


class _Held(NamedTuple):
    """The answers that are held to another model's."""

    aspects: Tensor  # [A]
    tags: Tensor  # [S, W]
    phrases: Tensor  # [S, W]
    verdicts: Tensor  # [S, 3], or [S, 1]


def _unlabelled(part: Part) -> _Held:
    words = part.batch.sentences.is_word
    return _Held(
        part.labels == NO_LABEL,
        words if part.tags is None else words & (part.tags == NO_LABEL),
        words & (part.marks.tags == NO_LABEL) if part.marks else words,
        part.marks.sentence == NO_LABEL if part.marks else torch.ones_like(words[:, :1]),
    )


def _taught(part: Part, is_read: Tensor) -> _Held:
    """Labels miss many opinions, so a teacher has a say on all. It teaches only unlabelled aspects."""
    aspects, tags, _, _ = _unlabelled(part)
    rows = is_read[:, None]
    return _Held(
        aspects & is_read[part.batch.sentence_of], tags & rows, part.batch.sentences.is_word & rows, rows
    )


def _drifts(new: Logits, old: Logits, held: _Held) -> list[Tensor]:
    pairs = (new.aspects, old.aspects, held.aspects), (new.tags, old.tags, held.tags)
    drifts = [drift(*pair) for pair in pairs if pair[0] is not None]
    if new.opinions and old.opinions:
        drifts.append(opinion_drift(new.opinions, old.opinions, held.phrases, held.verdicts))
    return drifts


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
        # With a parent or a teacher, an aspect without a label has a loss too.
        aspects = sum(((part.labels != NO_LABEL) | bool(self._parent or part.taught)).sum() for part in parts)
        count = aspects + sum(
            (~(part.tags == BEGINS).any(1)).sum() for part in parts if part.tags is not None
        )
        for part in parts:
            loss = self._loss(part) / cast(Tensor, count).clamp(min=1)
            loss.backward()
            self.total_loss += loss.detach()
        if self._clips:
            torch.nn.utils.clip_grad_norm_(self.trained, 1.0, foreach=True)
        self._optimiser.step()
        # Memory that a CPU gives back must be paged in again, which takes a fifth of a large encoder's step.
        self._optimiser.zero_grad(set_to_none=self._device.type != "cpu")

    def _run(self, network: Network, part: Part) -> tuple[ModelOutput | None, Logits]:
        with torch.autocast(self._device.type, torch.bfloat16, self._is_mixed, cache_enabled=False):
            states, tags, opinions = network.encode(part.batch.sentences)
            output = network(part.batch, states) if len(part.labels) else None
        return output, Logits(output.logits if output else None, tags, opinions)

    def _loss(self, part: Part) -> Tensor:
        _, labels, tags, marks, taught = part
        (output, own), losses = self._run(self._network, part), []
        _, tag_logits, opinions = own
        if self._parent is not None:
            with torch.no_grad():
                _, old = self._run(self._parent, part)
            losses += _drifts(own, old, _unlabelled(part))
        if taught:
            new, old = tree_map_only(Tensor, lambda logits: logits.float() / _TEMPERATURE, (own, taught[0]))
            losses += [_TEMPERATURE**2 * loss for loss in _drifts(new, old, _taught(part, taught[1]))]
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
    taught = tree_map_only(
        np.ndarray,
        lambda array: torch.from_numpy(array).to(batch.spans.device, non_blocking=True),
        collated(passages),
    )
    return Part(batch, tensor(padded(labels, len(batch.spans))), tags, marks, taught)
