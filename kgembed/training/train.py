"""`kgembed train`: from a graph and options to stored vectors."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgembed.common import InputError, plugins, settings, store
from kgembed.common.devices import choose_device
from kgembed.common.textfiles import UTF8
from kgembed.graph import UNSEEN, Graph, count_edges, describe
from kgembed.graph.splits import with_held_out
from kgembed.sources import GraphLike, open_source
from kgembed.training import distributed
from kgembed.training.recipe import OPTIONS, Options, check_options, make_recipe

log = logging.getLogger(__name__)


def train(
    graph: GraphLike = "wordnet",
    *,
    columns: str | list[str | int] | None = None,
    encoding: str = UTF8,
    input_format: str | None = None,
    out: store.PathLike | None = None,
    force: bool = False,
    **options: Any,
) -> Path:
    """Train vectors, and return the artifact's path.

    Args:
        graph: An artifact, a file of triples, a folder of splits, `wordnet` or `wordnet-sentiment`.
            Or a DataFrame, PyKEEN's `TriplesFactory` or `Dataset`, or a dict of splits.
        columns, encoding, input_format: How triples are read, as in `extract_triples`.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    options = check_options(
        options | {"device": choose_device(options.get("device") or "auto")}, distributed.processes()
    )
    store.require_usable(out)
    source = open_source(graph, columns=columns, encoding=encoding, input_format=input_format)
    inputs = [*source.inputs, source.as_input()]
    inputs += [store.Input("code", *code) for code in plugins.code_hashes(options["model"])]
    name, libraries = f"{source.name}-{options['model']}", ["torch", "pykeen", "numpy"]
    plan = store.Plan("kge", name, options, inputs, libraries, source.licences, store.STAGES)
    build = distributed.build_together if options["processes"] > 1 else store.build
    return build(plan, lambda folder: _train(source.read(), options, folder), out, force)


settings.document(train, OPTIONS)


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
        if recipe.search:
            raise InputError(f"{cause}, so --search has nothing to judge by. Leave it out.")
        log.warning("%s, so there is no validation score.", cause)

    # Only now: stored work and faulty input should not wait for torch and PyKEEN.
    if recipe.trainer == "pykeen":
        from kgembed.training import pykeen_loop

        outcome = pykeen_loop.fit(graph, recipe, folder)
    else:
        from kgembed.training import fast

        outcome = fast.fit(graph, options, recipe, folder)
    if distributed.is_first():
        graph.save(folder)
    return replace(outcome, summary=graph.summary() | {UNSEEN: unseen} | outcome.summary)
