"""The training loop. It starts from features, and needs no parser and no WordNet."""

import logging
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from absa.config.settings import Settings
from absa.features.batches import Collator
from absa.features.grouping import even_parts, length, shuffled, weight
from absa.features.joining import join_some
from absa.features.passages import Passage
from absa.models.network import Network
from absa.training.mixing import draw_rehearsal, draw_synthetic, label_offsets
from absa.training.step import Step, labelled
from absa.training.validation import Evaluation, Examples
from kgembed.common import InputError, capture
from kgembed.common.progress import counted

log = logging.getLogger(__name__)

_WARM_UP = 0.1
_FEWEST_TO_CHOOSE = 100  # validation aspects
_HALVED_AFTER = (10, 20)  # epochs

_SHOWN = {"accuracy": "accuracy", "macro_f1": "macro-F1", "brier": "Brier score"}
_SHOWN |= {f"{name}_f1": f"{name} F1" for name in ("extraction", "triplet", "complaint", "praise")}
_SHOWN |= {"topic_accuracy": "topic accuracy"}

Observer = Callable[[Network], object]


def rate_share(settings: Settings, epochs_done: float) -> float:
    if settings.training.schedule == "linear":
        progress = epochs_done / settings.training.epochs
        return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
    return (
        0.5 ** sum(epochs_done > epoch for epoch in _HALVED_AFTER)
        if settings.training.schedule == "halving"
        else 1.0
    )


def _parts(passages: list[Passage], settings: Settings) -> list[list[Passage]]:
    """A CPU pays for padding in full, so it takes a mixed batch in parts. The gradient is the same."""
    if settings.training.device != "cpu" or settings.training.group_by_length:
        return [passages]
    parts = even_parts([*map(length, passages)], [*map(weight, passages)])
    return [[passages[at] for at in part] for part in parts]


def train(
    network: Network,
    examples: Examples,
    valid: Examples,
    settings: Settings,
    parent: Network | None = None,
    after_epoch: Observer | None = None,
) -> dict[str, Any]:
    """Train, and leave the network calibrated, at its best epoch; with no validation, at the last.

    Aspects and words that have no label are held to the `parent`'s answers.
    """
    network.to(settings.training.device)
    network.calibration = replace(network.calibration, exact_phrases=settings.training.exact_phrases)
    with torch.cuda.device(settings.training.device if settings.training.device != "cpu" else -1):
        return _train(network, examples, valid, settings, parent, after_epoch)


def _train(
    network: Network,
    examples: Examples,
    valid: Examples,
    settings: Settings,
    parent: Network | None,
    after_epoch: Observer | None,
) -> dict[str, Any]:
    # A transformer's own code may read values on the host, which a capture forbids.
    is_captured = (
        settings.training.device != "cpu"
        and not settings.features.has_transformer
        and not settings.features.tagger
        and not parent
    )
    step = Step(network, settings, is_captured, label_offsets(examples, settings), parent)
    take_step: Callable[..., None] = capture.Captured(step) if is_captured else step
    collate = Collator(examples.features, settings.training.device, has_few_shapes=is_captured)
    rng = random.Random(settings.training.seed)
    metrics: dict[str, Any] = {"epoch": settings.training.epochs}
    best_weights, best, seconds = None, None, []
    # A few aspects would choose by luck, and a falling rate makes the last epoch a safe choice.
    can_choose = len(valid.labels) >= _FEWEST_TO_CHOOSE or settings.training.schedule != "linear"

    for epoch in range(1, settings.training.epochs + 1):
        started = time.monotonic()
        network.train()
        mixed = join_some(examples.features.passages, settings.training.joining or 0, rng)
        mixed += draw_synthetic(examples, settings, rng) + draw_rehearsal(examples, settings, rng)
        batches = shuffled(mixed, settings.training.batch_size, settings.training.group_by_length, rng)
        step.total_loss.zero_()
        for at, passages in enumerate(counted(f"Epoch {epoch}", batches, "batches")):
            step.scale_rates(rate_share(settings, epoch - 1 + (at + 0.5) / len(batches)))
            take_step(
                *(
                    labelled(part, examples, collate, settings.features.tagger)
                    for part in _parts(passages, settings)
                )
            )
        if not step.total_loss.isfinite():
            raise InputError(f"Training diverged in epoch {epoch}. Lower --learning-rate.")
        seconds.append(time.monotonic() - started)

        line = f"Epoch {epoch}/{settings.training.epochs}: loss {step.total_loss.item() / len(batches):.3f}"
        if valid.features.passages:
            evaluation = Evaluation(network, valid)
            scores = evaluation.scores()
            shown = scores | {"brier": evaluation.brier}
            line += ", validation " + ", ".join(
                f"{_SHOWN[name]} {shown[name]:.3f}" for name in _SHOWN if name in shown
            )
            if best is None or not can_choose or evaluation.merit >= best.merit:
                metrics, best = {"epoch": epoch, "valid": scores | {"brier": evaluation.brier}}, evaluation
                best_weights = [parameter.detach().clone() for parameter in step.trained]
        log.info("%s (%.0f s)", line, time.monotonic() - started)
        if after_epoch:
            after_epoch(network)

    if best_weights and best:
        network.calibration = best.calibration()
        log.info("Keeping epoch %d.", metrics["epoch"])
        for parameter, weights in zip(step.trained, best_weights, strict=True):
            parameter.detach().copy_(weights)
    return metrics | {"seconds_per_epoch": round(statistics.median(seconds), 3)}
