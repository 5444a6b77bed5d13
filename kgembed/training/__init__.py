"""`kgembed train`: from a graph and options to stored vectors."""

import logging
from dataclasses import asdict
from pathlib import Path

from kgembed import store
from kgembed.devices import choose_device
from kgembed.graph import Graph
from kgembed.holdout import with_held_out
from kgembed.sources import open_source
from kgembed.training.recipe import Options, make_recipe

log = logging.getLogger(__name__)


def train(
    graph: store.PathLike = "wordnet",
    *,
    model: str = "distmult",
    preset: str | None = None,
    dim: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    negatives: int | None = None,
    learning_rate: float | None = None,
    regularization: float | None = None,
    norm: int = 2,
    seed: int = 14,
    device: str = "auto",
    out: store.PathLike | None = None,
    force: bool = False,
) -> Path:
    """Train vectors, and return the artifact's path. The arguments are the command's options."""
    device = choose_device(device)
    options = Options(
        model=model.lower(),
        preset=(preset or ("quick" if device == "cpu" else "best")).lower(),
        dim=dim,
        epochs=epochs,
        batch_size=batch_size,
        negatives=negatives,
        learning_rate=learning_rate,
        regularization=regularization,
        norm=norm,
        seed=seed,
        device=device,
    )
    source = open_source(graph)
    inputs = [*source.inputs, store.Input("graph", source.name, source.fingerprint)]
    name, libraries = f"{source.name}-{options.model}", ["torch", "pykeen", "numpy"]
    plan = store.Plan("kge", name, asdict(options), inputs, libraries, source.licences)
    return store.build(plan, lambda folder: _train(source.read(), options, folder), out, force)


def _train(graph: Graph, options: Options, folder: Path) -> store.Outcome:
    graph = with_held_out(graph)
    recipe = make_recipe(options, graph.entities.num_rows, len(graph.splits["train"]))
    log.info("Training %s of width %d on %s: %s.", recipe.model, recipe.dim, recipe.device, graph.describe())
    if not len(graph.splits["valid"]):
        log.warning(
            "Nothing could be held out without taking an entity's last edge, so there is no validation score."
        )

    # Only now: stored work and faulty input should not wait for torch and PyKEEN.
    import torch
    from safetensors.torch import save_file

    from kgembed.models import build_model, tables
    from kgembed.scoring import to_stored
    from kgembed.training.loop import fit_tables
    from kgembed.vectors import VECTORS_FILE

    sizes = graph.entities.num_rows, graph.relations.num_rows
    entities, relations = tables(
        build_model(recipe.model, *sizes, recipe.dim, recipe.norm, recipe.seed).to(recipe.device)
    )
    with torch.cuda.device(entities.device if entities.is_cuda else -1):
        metrics = fit_tables(entities, relations, graph, recipe)
    trained = {"entities": entities, "relations": relations}
    save_file(
        {name: to_stored(table.cpu(), recipe.model) for name, table in trained.items()}, folder / VECTORS_FILE
    )
    graph.save(folder)
    return store.Outcome(metrics, graph.summary(), asdict(recipe))
