"""The training loop. It starts from features, and needs no parser and no WordNet."""

import logging
import random
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div
from tqdm import tqdm

from absa.data.records import LABELS
from absa.features.batches import Batch, Collator
from absa.features.grouping import even_parts, length, shuffled, weight
from absa.features.joining import join_some
from absa.features.passages import Passage
from absa.mixing import draw_lessons, draw_rehearsal, label_offsets
from absa.models.encoders import TransformerEncoder
from absa.models.layers import Verdict
from absa.models.network import Network
from absa.settings import GLOVE, Settings
from absa.tagging import BEGINS, NO_LABEL, tags_of
from absa.validation import Check, Examples
from kgembed import InputError, capture, devices

log = logging.getLogger(__name__)

_WARM_UP = 0.1
_FEWEST_TO_CHOOSE = 100  # validation aspects
_HALVED_AFTER = (10, 20)  # epochs


class Part(NamedTuple):
    batch: Batch
    labels: Tensor  # [A]
    tags: Tensor | None  # [S, W]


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
        self._clips = settings.schedule != "constant"
        self._device = device = torch.device(settings.device)
        self._is_mixed = devices.has_bfloat16(settings.device)
        for part in network.modules():
            if isinstance(part, TransformerEncoder):
                part.freeze(not settings.tune_embeddings, settings.frozen_layers)
        self.trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        heads = filter(None, [network.polarity, network.tagger, network.entry])
        new = {parameter for head in heads for parameter in head.parameters()}
        groups = [
            # A graph replays the numbers that it recorded, so a rate that changes must be a tensor.
            {
                "params": own,
                "full_rate": rate,
                "lr": torch.tensor(rate, device=device) if is_captured else rate,
            }
            for is_new, rate in ((False, settings.learning_rate), (True, settings.head_learning_rate))
            if (own := [parameter for parameter in self.trained if (parameter in new) == is_new])
        ]
        self._optimiser = torch.optim.AdamW(
            groups, weight_decay=settings.weight_decay, fused=True, capturable=is_captured
        )
        weights = [settings.neutral_weight if label == "neutral" else 1.0 for label in LABELS]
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
        aspects = sum(
            (part.labels != NO_LABEL).sum() if self._parent is None else len(part.labels) for part in parts
        )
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

    def _loss(self, batch: Batch, labels: Tensor, tags: Tensor | None) -> Tensor:
        def run(network: Network) -> tuple[Verdict | None, Tensor | None]:
            with torch.autocast(self._device.type, torch.bfloat16, self._is_mixed, cache_enabled=False):
                states, tag_logits = network.encode(batch.sentences)
                return network(batch, states) if len(labels) else None, tag_logits

        (verdict, tag_logits), losses = run(self._network), []
        if self._parent is not None:
            with torch.no_grad():
                old_verdict, old_tag_logits = run(self._parent)
            if verdict and old_verdict:
                losses.append(drift(verdict.logits, old_verdict.logits, labels == NO_LABEL))
            if tags is not None and tag_logits is not None and old_tag_logits is not None:
                losses.append(drift(tag_logits, old_tag_logits, (tags == NO_LABEL) & batch.sentences.is_word))
        if verdict:
            votes = (verdict.logits[None] if verdict.votes is None else verdict.votes).float()  # [V, A, 3]
            total = cross_entropy(
                votes.flatten(0, 1) + self._offsets, labels.repeat(len(votes)), self._weights, reduction="sum"
            )
            losses.append(total / len(votes))
        if tags is not None and tag_logits is not None:
            losses.append(cross_entropy(tag_logits.float().flatten(0, 1), tags.flatten(), reduction="sum"))
        return torch.stack(losses).sum()


def drift(logits: Tensor, parents: Tensor, is_held: Tensor) -> Tensor:
    """The summed KL divergence from the parent's probabilities: [..., 3], [..., 3], [...] -> []"""
    new, old = (own.float().log_softmax(-1) for own in (logits, parents))
    return (kl_div(new, old, reduction="none", log_target=True).sum(-1) * is_held).sum()


def rate_share(settings: Settings, epochs_done: float) -> float:
    if settings.schedule == "linear":
        progress = epochs_done / settings.epochs
        return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    return (
        0.5 ** sum(epochs_done > epoch for epoch in _HALVED_AFTER) if settings.schedule == "halving" else 1.0
    )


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
    return Part(batch, tensor(padded(labels, len(batch.spans))), tags)


def _merit(scores: dict[str, float]) -> float:
    return scores["macro_f1"] + scores.get("extraction_f1", 0)


def _parts(passages: list[Passage], settings: Settings) -> list[list[Passage]]:
    """A CPU pays for padding in full, so it takes a mixed batch in parts. The gradient is the same."""
    if settings.device != "cpu" or settings.group_by_length:
        return [passages]
    parts = even_parts([*map(length, passages)], [*map(weight, passages)])
    return [[passages[at] for at in part] for part in parts]


def train(
    network: Network, examples: Examples, valid: Examples, settings: Settings, parent: Network | None = None
) -> dict[str, Any]:
    """Train, and leave the network calibrated, at its best epoch; with no validation, at the last.

    Aspects and words that have no label are held to the `parent`'s answers.
    """
    network.to(settings.device)
    with torch.cuda.device(settings.device if settings.device != "cpu" else -1):
        return _train(network, examples, valid, settings, parent)


def _train(
    network: Network, examples: Examples, valid: Examples, settings: Settings, parent: Network | None
) -> dict[str, Any]:
    # A transformer's own code may read values on the host, which a capture forbids.
    is_captured = (
        settings.device != "cpu" and settings.encoder == GLOVE and not settings.tagger and not parent
    )
    step = Step(network, settings, is_captured, label_offsets(examples, settings), parent)
    take_step: Callable[..., None] = capture.Captured(step) if is_captured else step
    collate = Collator(examples.features, settings.device, has_few_shapes=is_captured)
    draw = random.Random(settings.seed)
    metrics: dict[str, Any] = {"epoch": settings.epochs}
    best_weights, best_check, seconds = None, None, []
    # A few aspects would choose by luck, and a falling rate makes the last epoch a safe choice.
    can_choose = len(valid.labels) >= _FEWEST_TO_CHOOSE or settings.schedule != "linear"

    for epoch in range(1, settings.epochs + 1):
        started = time.monotonic()
        network.train()
        mixed = join_some(examples.features.passages, settings.joining or 0, draw)
        mixed += draw_lessons(examples, settings, draw) + draw_rehearsal(examples, settings, draw)
        batches = shuffled(mixed, settings.batch_size, settings.group_by_length, draw)
        step.total_loss.zero_()
        for at, passages in enumerate(tqdm(batches, f"Epoch {epoch}", leave=False, disable=None)):
            step.scale_rates(rate_share(settings, epoch - 1 + (at + 0.5) / len(batches)))
            take_step(
                *(labelled(part, examples, collate, settings.tagger) for part in _parts(passages, settings))
            )
        if not step.total_loss.isfinite():
            raise InputError(f"Training diverged in epoch {epoch}. Lower --learning-rate.")
        seconds.append(time.monotonic() - started)

        line = f"Epoch {epoch}/{settings.epochs}: loss {step.total_loss.item() / len(batches):.3f}"
        if valid.features.passages:
            check = Check(network, valid)
            scores = check.scores()
            line += f", validation accuracy {scores['accuracy']:.3f}, macro-F1 {scores['macro_f1']:.3f}"
            line += f", extraction F1 {scores['extraction_f1']:.3f}" if "extraction_f1" in scores else ""
            if best_check is None or not can_choose or _merit(scores) >= _merit(metrics["valid"]):
                metrics, best_check = {"epoch": epoch, "valid": scores}, check
                best_weights = [parameter.detach().clone() for parameter in step.trained]
        log.info("%s (%.0f s)", line, time.monotonic() - started)

    if best_weights and best_check:
        network.calibration = best_check.calibration()
        log.info("Keeping epoch %d.", metrics["epoch"])
        for parameter, weights in zip(step.trained, best_weights, strict=True):
            parameter.detach().copy_(weights)
    return metrics | {"seconds_per_epoch": round(statistics.median(seconds), 3)}
