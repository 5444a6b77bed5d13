"""Starting from trained vectors, so that new triples are learnt and the old vectors hardly move."""

import logging
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from kgembed.common.store import Json
from kgembed.graph import VECTORS_FILE, Triples, count_edges, is_among
from kgembed.graph.portion import Portion
from kgembed.models.scoring import from_stored
from kgembed.training.adagrad import EPSILON
from kgembed.training.batches import Batches, seeded
from kgembed.training.loop import Trainer
from kgembed.training.parent import Parent
from kgembed.training.validation import Schedule

log = logging.getLogger(__name__)

_MEMORY = 15  # epochs. Old rows take steps as small as after so many.
_NEW_EPOCHS = 10  # over the new triples alone
_MEASURED_STEPS = 30


def _tables(parent: Parent, trainer: Trainer) -> list[Tensor]:
    stored = load_file(parent.artifact.file(VECTORS_FILE))
    return [
        from_stored(stored[name], trainer.recipe.model).to(trainer.device)
        for name in ("entities", "relations")
    ]


def start_from(parent: Parent, trainer: Trainer, portion: Portion, batches: Batches) -> None:
    """Copy the old rows, give them Adagrad's memory back, and let the new rows catch up."""
    step, device, size = trainer.step, trainer.device, portion.size
    is_new = ~is_among(portion.train, parent.graph.splits["train"])
    old = portion.train[~is_new]

    def uses(triples: Triples) -> list[Tensor]:
        counts = (
            count_edges(triples, size.entities),
            np.bincount(triples[:, 1], minlength=size.relations).repeat(2),
        )
        return [torch.from_numpy(count).to(device)[:, None] for count in counts]

    optimisers = step.entities, step.relations
    for optimiser, table, count in zip(
        optimisers, _tables(parent, trainer), uses(portion.train), strict=True
    ):
        own = optimiser.table[: len(table)]
        own.copy_(table.where(count[: len(table)] > 0, own))  # what has left the graph is forgotten

    # The accumulators are not stored. Steps at rate zero show how much a triple adds to them.
    steps = min(_MEASURED_STEPS, batches.steps)
    for batch in islice(batches.epoch(seeded(device, trainer.recipe.seed, 0, 1)), steps):
        step(*batch, torch.zeros((), device=device))
    for optimiser, count in zip(optimisers, uses(old), strict=True):
        each = optimiser.squares.mean(1).sum() / (2 * size.triples * steps / batches.steps)
        optimiser.squares.copy_(_MEMORY * each * count + EPSILON)

    if added := int(is_new.sum()):
        new = replace(portion, size=size._replace(triples=added), train=portion.train[is_new])
        # At most half the work of the run that follows
        schedule = Schedule.planned(min(_NEW_EPOCHS, trainer.recipe.epochs * size.triples / added / 2))
        new_batches = Batches(new, trainer.recipe, device)
        while schedule.epoch < schedule.last_epoch:
            trainer.run_epoch(new_batches, schedule, lambda _: None)


def drift(parent: Parent, trainer: Trainer, portion: Portion) -> Json:
    """How far the entities of both graphs have turned."""
    old = _tables(parent, trainer)[0]
    before, now = (
        count_edges(one, len(trainer.entities)) > 0 for one in (parent.graph.splits["train"], portion.train)
    )
    cosines = (
        torch.cosine_similarity(old, trainer.entities[: len(old)]).cpu().numpy()[(before & now)[: len(old)]]
    )
    cosine = round(float(np.median(cosines)), 4)
    log.info(
        "%s entities are new. The old ones keep a median cosine of %.3f.",
        f"{(now & ~before).sum():,}",
        cosine,
    )
    return {"median_cosine": cosine}
