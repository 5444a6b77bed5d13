"""The one training loop, for every model and device."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from kgembed.errors import InputError
from kgembed.graph import Graph
from kgembed.ranking import Ranker
from kgembed.scoring import make_scorer
from kgembed.training.capture import Captured
from kgembed.training.recipe import Recipe
from kgembed.training.step import Step

log = logging.getLogger(__name__)

_INITIAL_SCALE = 1e-3
_CHECKS = 10  # validations in a whole run
_PATIENCE = 2  # checks without a better MRR, after which the rate winds down early
_VALIDATION_SCORES = {"cpu": 3e8, "cuda": 3e10}  # at most, in one check


def fit_tables(entities: Tensor, relations: Tensor, graph: Graph, recipe: Recipe) -> dict[str, Any]:
    """Train the tables in place, and leave them at their best validation MRR.

    The rate is constant for half of the epochs, then falls to zero. When validation stalls, the
    run ends at the next check, and the rate falls by then.
    """
    device = entities.device
    generator = torch.Generator(device).manual_seed(recipe.seed)
    for table in (entities, relations):
        table.normal_(std=_INITIAL_SCALE, generator=generator)
    has_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    scorer = make_scorer(
        recipe.model, recipe.dim, recipe.norm, torch.bfloat16 if has_bfloat16 else torch.float32
    )

    triples = torch.from_numpy(graph.splits["train"]).to(device)
    size = min(recipe.batch_size, len(triples))
    steps = math.ceil(len(triples) / size)
    draws = recipe.negatives if 2 * size + recipe.negatives < len(entities) else 0
    expected = _log_expected_draws(triples, len(entities), size, draws) if draws else None
    step: Callable[..., None] = Step(scorer, entities, relations, recipe.regularization, expected)
    if device.type == "cuda":
        step = Captured(step)

    ranker = _validation_ranker(graph, device.type)
    check_every = math.ceil(recipe.epochs / _CHECKS)
    metrics: dict[str, Any] = {"epoch": recipe.epochs}
    best_tables = None
    epoch, cooling_from, last_epoch = 0, recipe.epochs / 2, recipe.epochs
    started = time.monotonic()
    with tqdm(total=steps * last_epoch, desc="Training", unit="step", leave=False, disable=None) as progress:
        while epoch < last_epoch:
            # The last batch is filled from the first, so that every step has one shape.
            order = torch.randperm(len(triples), generator=generator, device=device)
            order = torch.cat([order, order[: steps * size - len(triples)]]).view(steps, size)
            drawn = torch.randint(len(entities), (steps, draws), generator=generator, device=device)
            epochs_left = last_epoch - epoch - torch.arange(steps, device=device) / steps
            rates = recipe.learning_rate * (epochs_left / (last_epoch - cooling_from)).clamp(max=1)
            for at in range(steps):
                step(triples[order[at]], drawn[at], rates[at])
                progress.update()
            epoch += 1
            if epoch % check_every and epoch < last_epoch:
                continue

            if not (entities.sum() + relations.sum()).isfinite():
                raise InputError(f"Training diverged by epoch {epoch}. Lower --learning-rate.")
            line = f"Epoch {epoch}/{last_epoch}"
            if ranker:
                scores = ranker.metrics(scorer, entities, relations)
                line += f": validation MRR {scores['mrr']:.4f}"
                if best_tables is None or scores["mrr"] >= metrics["valid"]["mrr"]:
                    metrics = {"epoch": epoch, "valid": scores}
                    best_tables = entities.to("cpu", copy=True), relations.to("cpu", copy=True)
                elif epoch - metrics["epoch"] >= _PATIENCE * check_every:
                    last_epoch = min(last_epoch, epoch + check_every)
                    cooling_from = min(cooling_from, epoch)
                    progress.total = steps * last_epoch
            progress.clear()
            log.info("%s (%.0f s)", line, time.monotonic() - started)

    if best_tables:
        log.info("Keeping epoch %d.", metrics["epoch"])
        entities.copy_(best_tables[0])
        relations.copy_(best_tables[1])
    return metrics


def _log_expected_draws(triples: Tensor, entities: int, batch_size: int, draws: int) -> Tensor:
    """[E]: how often each entity is among a step's candidates, as the end of a triple or by the draw."""
    degrees = torch.bincount(triples[:, [0, 2]].flatten(), minlength=entities)
    return (degrees * (batch_size / len(triples)) + draws / entities).log()


def _validation_ranker(graph: Graph, device_type: str) -> Ranker | None:
    """On a large graph, a fixed sample of the triples. Test triples play no part, even as a filter."""
    valid = graph.splits["valid"]
    if not len(valid):
        return None
    most = max(500, int(_VALIDATION_SCORES[device_type] / (2 * graph.entities.num_rows)))
    sample = np.random.default_rng(0).permutation(valid)[:most]
    return Ranker(sample, np.concatenate([graph.splits["train"], valid]))
