"""The training loop. It starts from features, and needs no parser and no WordNet."""

import logging
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from absa.features.batches import collate, shuffled
from absa.features.passages import Passage, Target
from absa.metrics import polarity_scores
from absa.models.encoders import TransformerEncoder
from absa.models.network import Network
from absa.settings import Settings
from kgembed import InputError

log = logging.getLogger(__name__)

_WARM_UP = 0.1


@dataclass(frozen=True)
class Examples:
    passages: Sequence[Passage]
    labels: dict[tuple[int, int], int]  # by review and aspect

    def label(self, target: Target) -> int:
        return self.labels[target.review, target.aspect]


def train(network: Network, examples: Examples, valid: Examples, settings: Settings) -> dict[str, Any]:
    """Train, and leave the network at its epoch of best validation macro-F1; with no validation, the last."""
    network.to(settings.device)
    optimiser = _optimiser(network, settings)
    trained = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    full_rates = [group["lr"] for group in optimiser.param_groups]
    draw = random.Random(settings.seed)
    metrics: dict[str, Any] = {"epoch": settings.epochs}
    best_weights = None

    for epoch in range(1, settings.epochs + 1):
        started = time.monotonic()
        network.train()
        batches = shuffled(examples.passages, settings.batch_size, settings.group_by_length, draw)
        total_loss = torch.zeros((), device=settings.device)
        for step, passages in enumerate(tqdm(batches, f"Epoch {epoch}", leave=False, disable=None)):
            labels = [examples.label(target) for passage in passages for target in passage.targets]
            logits = network(collate(passages, settings.device))
            loss = cross_entropy(logits, torch.tensor(labels, device=settings.device))
            loss.backward()
            if settings.schedule:
                progress = (epoch - 1 + (step + 0.5) / len(batches)) / settings.epochs
                for group, rate in zip(optimiser.param_groups, full_rates, strict=True):
                    group["lr"] = rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
                torch.nn.utils.clip_grad_norm_(trained, 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            total_loss += loss.detach()
        if not total_loss.isfinite():
            raise InputError(f"Training diverged in epoch {epoch}. Lower --learning-rate.")

        line = f"Epoch {epoch}/{settings.epochs}: loss {total_loss.item() / len(batches):.3f}"
        if valid.passages:
            scores = polarity_scores(
                (valid.label(target), label) for target, label, _ in network.classify(valid.passages)
            )
            line += f", validation accuracy {scores['accuracy']:.3f}, macro-F1 {scores['macro_f1']:.3f}"
            if best_weights is None or scores["macro_f1"] >= metrics["valid"]["macro_f1"]:
                metrics = {"epoch": epoch, "valid": scores}
                best_weights = [parameter.detach().clone() for parameter in trained]
        log.info("%s (%.0f s)", line, time.monotonic() - started)

    if best_weights:
        log.info("Keeping epoch %d.", metrics["epoch"])
        for parameter, weights in zip(trained, best_weights, strict=True):
            parameter.detach().copy_(weights)
    return metrics


def _optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    if isinstance(network.encoder, TransformerEncoder):
        network.encoder.freeze(not settings.tune_embeddings, settings.frozen_layers)
    groups = [
        {"params": [parameter for parameter in part.parameters() if parameter.requires_grad], "lr": rate}
        for part, rate in (
            (network.encoder, settings.learning_rate),
            (network.polarity, settings.head_learning_rate),
        )
    ]
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
