"""`kgembed train`: from a graph and options to stored vectors."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

from kgembed import store
from kgembed.devices import choose_device
from kgembed.errors import InputError
from kgembed.graph import UNSEEN, Graph, count_edges, describe
from kgembed.holdout import with_held_out
from kgembed.sources import open_source
from kgembed.textfiles import UTF8
from kgembed.training import team
from kgembed.training.recipe import Options, make_recipe

log = logging.getLogger(__name__)


def train(
    graph: store.PathLike = "wordnet",
    *,
    columns: str | list[str | int] | None = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    model: str = "distmult",
    preset: str | None = None,
    dim: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    negatives: int | None = None,
    learning_rate: float | None = None,
    regularization: float | None = None,
    dura: float | None = None,
    relation_weight: float | None = None,
    norm: int = 2,
    search: bool = False,
    trainer: str = "kgembed",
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
        dura=dura,
        relation_weight=relation_weight,
        norm=norm,
        search=search,
        trainer=trainer.lower(),
        processes=team.processes(),
        seed=seed,
        device=device,
    )
    store.require_usable(out)
    source = open_source(graph, columns=columns, encoding=encoding, input_format=input_format)
    inputs = [*source.inputs, source.as_input()]
    name, libraries = f"{source.name}-{options.model}", ["torch", "pykeen", "numpy"]
    plan = store.Plan("kge", name, asdict(options), inputs, libraries, source.licences)
    build = team.build_together if options.processes > 1 else store.build
    return build(plan, lambda folder: _train(source.read(), options, folder), out, force)


def _train(graph: Graph, options: Options, folder: Path) -> store.Outcome:
    if not len(graph.splits["train"]):
        raise InputError("The graph has no triples between entities, so there is nothing to train.")
    graph = with_held_out(graph)
    recipe = make_recipe(
        options, graph.entities.num_rows, graph.relations.num_rows, len(graph.splits["train"])
    )
    log.info(
        "Training %s of width %d on %s: %s.",
        recipe.model,
        recipe.dim,
        recipe.device,
        describe(graph.summary()),
    )
    unseen = int((count_edges(graph.splits["train"], graph.entities.num_rows) == 0).sum())
    if unseen:
        log.warning("%s entities are in no training triple, so they get no usable vector.", f"{unseen:,}")
    if not len(graph.splits["valid"]):
        cause = "Nothing could be held out without taking an entity's last edge"
        if options.search:
            raise InputError(f"{cause}, so --search has nothing to judge by. Leave it out.")
        log.warning("%s, so there is no validation score.", cause)

    # Only now: stored work and faulty input should not wait for torch and PyKEEN.
    if options.trainer == "pykeen":
        from kgembed.training import pykeen_loop

        outcome = pykeen_loop.fit(graph, recipe, folder)
    else:
        from kgembed.training import fast

        outcome = fast.fit(graph, options, recipe, folder)
    if team.is_first():
        graph.save(folder)
    return replace(outcome, summary=graph.summary() | {UNSEEN: unseen} | outcome.summary)
