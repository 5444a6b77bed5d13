"""Our trainer: a PyKEEN model's own tables, through the fast loop, to the vectors file."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from kgembed.common import InputError, store
from kgembed.graph import VECTORS_FILE, Graph
from kgembed.models.builtin import build_model, tables
from kgembed.models.scoring import to_stored
from kgembed.models.sharding import Shard, Unsharded
from kgembed.training import distributed
from kgembed.training.loop import fit_tables
from kgembed.training.recipe import Options, Recipe


def fit(graph: Graph, options: Options, recipe: Recipe, folder: Path) -> store.Outcome:
    shard = (Shard if distributed.processes() > 1 else Unsharded)(graph.entities.num_rows)
    if (shard.processes - 1) * shard.processes >= min(shard.entities, len(graph.splits["train"])):
        raise InputError(
            f"This graph is too small for {shard.processes} processes. Train it without torchrun."
        )
    model = build_model(
        recipe.model, shard.end - shard.start, graph.relations.num_rows, recipe.dim, recipe.norm, recipe.seed
    )
    entities, relations = tables(model.to(distributed.own_device(recipe.device)))
    checkpoints = store.checkpoint_folder(folder)
    summary: store.Json = {"entities_per_process": len(entities)}

    def try_out(trial: Recipe, trial_checkpoints: Path) -> float:
        with _quiet():
            return fit_tables(entities, relations, graph, trial, shard, trial_checkpoints)["valid"]["mrr"]

    with torch.cuda.device(entities.device if entities.is_cuda else -1):
        if recipe.search:
            from kgembed.training.search import search

            recipe, summary["search"] = search(recipe, options, try_out, checkpoints, is_first=not shard.rank)
        metrics = fit_tables(entities, relations, graph, recipe, shard, checkpoints)

    stored = _collect(entities, recipe.model, shard, store.scratch_folder(folder) / "entities")
    if not shard.rank:
        save_file(
            {"entities": stored, "relations": to_stored(relations.cpu(), recipe.model)}, folder / VECTORS_FILE
        )
    return store.Outcome(metrics, summary, asdict(recipe))


def _collect(entities: Tensor, model: str, shard: Unsharded, path: Path) -> Tensor:
    """The whole table in stored order. Shards meet in a mapped file, so no process holds it all."""
    own = to_stored(entities.cpu(), model)
    if shard.processes == 1:
        return own
    path.touch()
    with path.open("r+b") as file:
        file.seek(shard.start * own[0].nbytes)
        own.numpy().tofile(file)
    shard.total(entities.new_zeros(1))
    size = shard.entities * own.size(1)
    return (
        own if shard.rank else torch.from_file(str(path), size=size, dtype=own.dtype).view(shard.entities, -1)
    )


@contextmanager
def _quiet() -> Iterator[None]:
    epochs = logging.getLogger("kgembed.training.validation")
    epochs.disabled = True
    try:
        yield
    finally:
        epochs.disabled = False
