"""The one fast training loop: for every model, on a CPU, on CUDA and in several processes."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from kgembed.common import InputError, devices
from kgembed.common.capture import Captured
from kgembed.common.progress import Advance, progress
from kgembed.common.store import Json
from kgembed.graph.portion import Portion
from kgembed.models.ranking import Ranker
from kgembed.models.scoring import make_scorer
from kgembed.models.sharding import Unsharded
from kgembed.training.adagrad import RowAdagrad
from kgembed.training.batches import Batches, seeded
from kgembed.training.checkpoints import Checkpoints
from kgembed.training.recipe import INITIAL_SCALE, Recipe
from kgembed.training.step import Step
from kgembed.training.validation import Schedule, Scores, tuning_triples
from kgembed.training.work import epoch_work, ranking_work

log = logging.getLogger(__name__)


class Trainer:
    """A process's entities [E, D] and all relations [2R, D], laid out as PyKEEN's models hold them."""

    def __init__(self, recipe: Recipe, relations: int, shard: Unsharded, device: torch.device) -> None:
        self.recipe, self.shard, self.device = recipe, shard, device

        def draw(rows: int, *seeds: int) -> Tensor:
            table = torch.empty(rows, recipe.dim, device=device)
            return table.normal_(std=INITIAL_SCALE, generator=seeded(device, recipe.seed, *seeds))

        self.entities = draw(shard.end - shard.start, 1, shard.rank)
        self.relations = draw(2 * relations)  # alike in all processes
        precision = torch.bfloat16 if devices.has_bfloat16(device.type) else torch.float32
        self.step = Step(
            make_scorer(recipe.model, recipe.dim, recipe.norm, precision),
            RowAdagrad(self.entities, recipe.compact_adagrad),
            RowAdagrad(self.relations, is_compact=False),
            recipe.regularization,
            recipe.dura,
            recipe.relation_weight,
            shard,
        )
        self._take_step: Callable[..., None] = (
            Captured(self.step) if device.type == "cuda" and shard.processes == 1 else self.step
        )

    def run_epoch(self, batches: Batches, schedule: Schedule, advance: Advance) -> bool:
        """Train the schedule's next epoch, or what is left of it. False if the numbers have diverged."""
        left = schedule.last_epoch - schedule.epoch
        steps = math.ceil(batches.steps * min(1, left))
        epochs_left = left - torch.arange(steps, device=self.device) / batches.steps
        cooling = schedule.last_epoch - schedule.cooling_from
        rates = self.recipe.learning_rate * (epochs_left / cooling).clamp(0, 1)
        # Each epoch has its own seed, so a resumed run draws what an unbroken one does.
        generator = seeded(self.device, self.recipe.seed, 2 + schedule.epoch, self.shard.rank)
        for at, batch in zip(range(steps), batches.epoch(generator), strict=False):
            self._take_step(*batch, rates[at])
            advance(1)
        schedule.epoch += 1
        return bool(self.shard.total((self.entities.sum() + self.relations.sum())[None]).isfinite())

    def scores(self, ranker: Ranker) -> Scores:
        return ranker.metrics(self.step.scorer, self.entities, self.relations)

    def fit(self, portion: Portion, batches: Batches, checkpoint_folder: Path) -> Json:
        """The whole run, which can be resumed. It leaves the tables at their best check."""
        recipe, shard = self.recipe, self.shard
        valid, known = tuning_triples(portion, recipe)
        check_cost = ranking_work(recipe, portion.size, len(valid)) / epoch_work(recipe, portion.size)
        schedule = Schedule.planned(recipe.epochs, check_cost)
        has_choice = len(valid) and schedule.check_every < recipe.epochs
        ranker = Ranker(valid, known, shard=shard) if has_choice else None
        tables = {"entities": self.entities, "relations": self.relations}
        best = {name: torch.empty_like(table, device="cpu") for name, table in tables.items() if ranker}
        state = tables | {f"best {name}": table for name, table in best.items()}
        state |= {
            "entity squares": self.step.entities.squares,
            "relation squares": self.step.relations.squares,
        }
        checkpoints = Checkpoints(checkpoint_folder, shard, self.device)
        if saved := checkpoints.restore(state):
            schedule = Schedule(**saved)
            log.info("Resuming after epoch %d.", schedule.epoch)

        started = time.monotonic() - schedule.seconds
        steps = int(schedule.last_epoch - schedule.epoch) * batches.steps
        with shown("Training", steps, shard) as advance:
            while schedule.epoch < schedule.last_epoch:
                if not self.run_epoch(batches, schedule, advance):
                    raise InputError(f"Training diverged in epoch {schedule.epoch}. Lower --learning-rate.")
                scores = self.scores(ranker) if ranker and schedule.is_check_due else None
                schedule.seconds = time.monotonic() - started
                if schedule.is_check_due and schedule.record(scores):
                    for name, table in best.items():
                        table.copy_(tables[name])
                checkpoints.save_if_due(schedule.epoch, state, asdict(schedule))

        for name, table in best.items():
            tables[name].copy_(table)
        return schedule.metrics()


def shown(name: str, steps: int, shard: Unsharded) -> AbstractContextManager[Advance]:
    """Progress and time left, from the first process alone."""
    return nullcontext(lambda _: None) if shard.rank else progress(name, steps, "steps")
