"""Our trainer: the probes, the final run, and the vectors file."""

import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from kgembed.common import InputError, outputs, store
from kgembed.common.settings import flag
from kgembed.graph import VECTORS_FILE
from kgembed.graph.portion import Portion
from kgembed.models.ranking import Ranker
from kgembed.models.scoring import to_stored
from kgembed.models.sharding import Shard, Unsharded
from kgembed.training import distributed, update
from kgembed.training.batches import Batches
from kgembed.training.loop import Trainer, shown
from kgembed.training.parent import Parent
from kgembed.training.recipe import TUNED, Recipe
from kgembed.training.search import Probes
from kgembed.training.validation import Schedule, report, say, tuning_triples

_ROWS_AT_A_TIME = 1 << 14


def _place(portion: Portion, recipe: Recipe) -> tuple[Unsharded, torch.device]:
    shard = (Shard if recipe.processes > 1 else Unsharded)(portion.size.entities)
    if (shard.processes - 1) * shard.processes >= min(shard.entities, portion.size.triples):
        raise InputError(
            f"This graph is too small for {shard.processes} processes. Train it without torchrun."
        )
    return shard, torch.device(distributed.own_device(recipe.device))


def _settings(recipe: Recipe) -> str:
    return " ".join(f"{flag(name)} {getattr(recipe, name):g}" for name in TUNED)


def tune(portion: Portion, probes: Probes, folder: Path) -> tuple[Recipe, list[store.Json]]:
    """The recipe that the probes choose, and each probe's settings and score."""
    shard, device = _place(portion, probes.recipe)
    ranker = Ranker(*tuning_triples(portion, probes.recipe), shard=shard)
    batches = Batches(portion, probes.short, device)
    # A resumed search proposes the same probes, so only their scores need keeping.
    journal = store.checkpoint_folder(folder) / "probes.json"
    journal.parent.mkdir(exist_ok=True)
    saved = json.loads(journal.read_bytes()) if journal.exists() else []
    done: list[store.Json] = []
    steps = math.ceil(probes.short.epochs * batches.steps) * (probes.most - len(saved))
    say("Up to %d probes of %g epochs choose the settings.", probes.most, probes.short.epochs)

    def run(trial: Recipe) -> float:
        trainer, schedule = (
            Trainer(trial, portion.size.relations, shard, device),
            Schedule.planned(trial.epochs),
        )
        while schedule.epoch < schedule.last_epoch:
            if not trainer.run_epoch(batches, schedule, advance):
                return 0.0
        return trainer.scores(ranker)["mrr"]

    def probe(trial: Recipe) -> float:
        mrr = saved[len(done)]["mrr"] if len(done) < len(saved) else run(trial)
        done.append({name: getattr(trial, name) for name in ("dim", "epochs", *TUNED)} | {"mrr": mrr})
        if not shard.rank and len(done) > len(saved):
            with outputs.replacing(journal) as draft:
                draft.write_text(json.dumps(done))
        say("Probe %d: %s: tuning MRR %.4f", len(done), _settings(trial), mrr)
        return mrr

    with (
        torch.cuda.device(device if device.type == "cuda" else -1),
        shown("Probing", steps, shard) as advance,
    ):
        return probes.search(probe), done


def fit(portion: Portion, recipe: Recipe, folder: Path, parent: Parent | None = None) -> store.Outcome:
    shard, device = _place(portion, recipe)
    say("Training for %d epochs with %s", recipe.epochs, _settings(recipe))
    with torch.cuda.device(device if device.type == "cuda" else -1):
        trainer, batches = (
            Trainer(recipe, portion.size.relations, shard, device),
            Batches(portion, recipe, device),
        )
        if parent:
            update.start_from(parent, trainer, portion, batches)
        metrics = trainer.fit(portion, batches, store.checkpoint_folder(folder))
        if len(portion.valid):
            known = np.concatenate([portion.known, portion.test])
            metrics |= report(trainer.scores(Ranker(portion.valid, known, shard=shard)))
    summary: store.Json = {"entities_per_process": len(trainer.entities)}
    if parent:
        summary |= update.drift(parent, trainer, portion)
    _save(trainer, folder / VECTORS_FILE)
    return store.Outcome(metrics, summary, asdict(recipe))


def _save(trainer: Trainer, path: Path) -> None:
    """Each process writes its own rows into one safetensors file. The library would need them all in one."""
    shard, recipe = trainer.shard, trainer.recipe
    row_bytes, rows = 4 * recipe.dim, shard.entities + len(trainer.relations)
    spans = {"entities": (0, shard.entities), "relations": (shard.entities, rows)}
    header = json.dumps(
        {
            name: {
                "dtype": "F32",
                "shape": [end - start, recipe.dim],
                "data_offsets": [start * row_bytes, end * row_bytes],
            }
            for name, (start, end) in spans.items()
        }
    ).encode()
    header += b" " * (-len(header) % 8)
    header = len(header).to_bytes(8, "little") + header
    path.touch()
    with path.open("r+b") as file:
        parts = [(shard.start, trainer.entities)]
        if not shard.rank:
            file.write(header)
            parts.append((shard.entities, trainer.relations))
        for first, table in parts:
            file.seek(len(header) + first * row_bytes)
            for block in table.split(_ROWS_AT_A_TIME):
                file.write(to_stored(block.cpu(), recipe.model).numpy().astype("<f4", copy=False).tobytes())
    shard.total(trainer.entities.new_zeros(1)).item()  # the first process goes on when all have written
