"""The one fast training loop: for every model, on a CPU, on CUDA and in several processes."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from kgembed.common import InputError
from kgembed.common.capture import Captured
from kgembed.common.devices import has_bfloat16
from kgembed.common.store import Json
from kgembed.graph import Graph, Triples, count_edges
from kgembed.models.ranking import Ranker
from kgembed.models.scoring import make_scorer
from kgembed.models.sharding import Unsharded
from kgembed.training.adagrad import RowAdagrad
from kgembed.training.checkpoints import Checkpoints
from kgembed.training.recipe import INITIAL_SCALE, Recipe
from kgembed.training.step import Step
from kgembed.training.validation import Progress, validation_triples

log = logging.getLogger(__name__)

_DRAWS_AT_A_TIME = 1 << 22  # 32 MiB


def fit_tables(
    entities: Tensor,
    relations: Tensor,
    graph: Graph,
    recipe: Recipe,
    shard: Unsharded,
    checkpoint_folder: Path,
) -> Json:
    """Train the shard's entities and all relations in place, and leave them at their best validation MRR."""
    device = entities.device
    precision = torch.bfloat16 if device.type == "cuda" and has_bfloat16("cuda") else torch.float32
    scorer = make_scorer(recipe.model, recipe.dim, recipe.norm, precision)
    relations.normal_(std=INITIAL_SCALE, generator=_generator(device, recipe.seed))  # alike in all processes
    entities.normal_(std=INITIAL_SCALE, generator=_generator(device, recipe.seed, 1, shard.rank))

    train = graph.splits["train"]
    triples = torch.from_numpy(train[shard.rank :: shard.processes]).to(device)
    size = min(recipe.batch_size, len(train) // shard.processes)
    steps = math.ceil(len(train) / (size * shard.processes))
    draws = _count_draws(recipe.negatives, size, shard)
    expected = _log_expected_draws(train, shard.entities, size, draws).to(device) if draws else None
    optimisers = RowAdagrad(entities, recipe.compact_adagrad), RowAdagrad(relations, is_compact=False)
    step = Step(
        scorer, *optimisers, recipe.regularization, recipe.dura, recipe.relation_weight, expected, shard
    )
    take_step: Callable[..., None] = (
        Captured(step) if device.type == "cuda" and shard.processes == 1 else step
    )

    valid, known = validation_triples(graph, device.type)
    ranker = Ranker(valid, known, shard=shard) if len(valid) else None
    tables = {"entities": entities, "relations": relations}
    best = {f"best {name}": torch.empty_like(table, device="cpu") for name, table in tables.items()}
    state = (
        tables | best | {"entity squares": step.entities.squares, "relation squares": step.relations.squares}
    )
    checkpoints = Checkpoints(checkpoint_folder, shard, device)
    candidates = 2 * size + draws if draws else shard.entities
    progress = Progress.planned(recipe.epochs, len(valid) * shard.entities / (len(train) * candidates))
    if saved := checkpoints.restore(state):
        progress = Progress(**saved)
        log.info("Resuming after epoch %d.", progress.epoch)

    started = time.monotonic() - progress.seconds
    is_hidden = True if shard.rank else None  # None: shown on a terminal
    while progress.epoch < progress.last_epoch:
        # Each epoch has its own seed, so a resumed run draws what an unbroken one does.
        generator = _generator(device, recipe.seed, 2 + progress.epoch, shard.rank)
        order = torch.randperm(len(triples), generator=generator, device=device)
        # The last batch is filled from the first, so that every step has one shape.
        order = torch.cat([order, order[: steps * size - len(triples)]]).view(steps, size)
        drawn = _negatives(shard.entities, steps, draws, generator, device)
        epochs_left = progress.last_epoch - progress.epoch - torch.arange(steps, device=device) / steps
        rates = recipe.learning_rate * (epochs_left / (progress.last_epoch - progress.cooling_from)).clamp(
            max=1
        )
        progress.epoch += 1
        for at in tqdm(
            range(steps), f"Epoch {progress.epoch}/{progress.last_epoch}", leave=False, disable=is_hidden
        ):
            take_step(triples[order[at]], next(drawn), rates[at])

        if not shard.total((entities.sum() + relations.sum())[None]).isfinite():
            raise InputError(f"Training diverged in epoch {progress.epoch}. Lower --learning-rate.")
        scores = ranker.metrics(scorer, entities, relations) if ranker and progress.is_check_due else None
        progress.seconds = time.monotonic() - started
        if progress.is_check_due and progress.record(scores):
            for name, table in tables.items():
                best[f"best {name}"].copy_(table)
        checkpoints.save_if_due(progress.epoch, state, asdict(progress))

    for name, table in tables.items():
        table.copy_(best[f"best {name}"])
    return progress.metrics()


def _generator(device: torch.device, *seeds: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))


def _negatives(
    entities: int, steps: int, draws: int, generator: torch.Generator, device: torch.device
) -> Iterator[Tensor]:
    """Each step's draws. A whole epoch's would take more memory, the smaller the batch is."""
    chunk = max(1, _DRAWS_AT_A_TIME // max(1, draws))
    for first in range(0, steps, chunk):
        drawn = torch.randint(
            entities, (min(chunk, steps - first), draws), generator=generator, device=device
        )
        yield from (drawn[at] for at in range(len(drawn)))


def _count_draws(negatives: int, batch_size: int, shard: Unsharded) -> int:
    """Zero where a step scores all entities: when asked to, or when that is no more work."""
    if shard.processes > 1:  # no process has them all
        return negatives or shard.entities
    return negatives if 2 * batch_size + negatives < shard.entities else 0


def _log_expected_draws(triples: Triples, entities: int, batch_size: int, draws: int) -> Tensor:
    """[E]: how often each entity is among a step's candidates, as the end of a triple or by the draw."""
    degrees = count_edges(triples, entities)
    return torch.from_numpy(np.log(degrees * (batch_size / len(triples)) + draws / entities)).float()
