"""`kgembed train`: from a graph and options to stored vectors."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgembed.common import InputError, plugins, settings, store
from kgembed.common.devices import choose_device
from kgembed.common.textfiles import UTF8
from kgembed.graph import UNSEEN, Graph, describe
from kgembed.graph.portion import FILES, Portion, StoredGraph
from kgembed.graph.splits import with_held_out, with_more_validation, with_nothing_held_out
from kgembed.sources import GraphLike, open_source
from kgembed.sources.source import Source
from kgembed.training import distributed
from kgembed.training.defaults import make_recipe
from kgembed.training.parent import Parent, shortened
from kgembed.training.recipe import OPTIONS, Options, Recipe, check_options
from kgembed.training.search import Probes, free_axes
from kgembed.training.validation import tuning_triples

log = logging.getLogger(__name__)

_ENOUGH_TO_JUDGE = 1000  # triples. The probes borrow what validation lacks, up to a tenth of training's.


def train(
    graph: GraphLike = "wordnet",
    *,
    from_: store.PathLike | None = None,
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
        from_: Vectors to continue. `graph` is then the whole new graph, or only what is added.
        columns, encoding, input_format: How triples are read, as in `extract_triples`.
        out, force: The folder to create, by default in the store; whether to replace an artifact there.
    """
    options = settings.check(OPTIONS, options | {"device": choose_device(options.get("device") or "auto")})
    parent = None if from_ is None else Parent.open(from_)
    if parent:
        options = parent.options(options, distributed.processes())
    options = check_options(options, distributed.processes())
    store.require_usable(out)
    source = open_source(graph, columns=columns, encoding=encoding, input_format=input_format)
    inputs = [*source.inputs, source.as_input()]
    inputs += [store.Input("code", *code) for code in plugins.code_hashes(options["model"])]
    name, licences = f"{source.name}-{options['model']}", source.licences
    if parent:
        inputs.append(parent.artifact.as_input("from"))
        licences = [*licences, *parent.artifact.manifest["licences"]]
    libraries = ["torch", "pykeen", "numpy"]
    plan = store.Plan("kge", name, options, inputs, libraries, licences, store.STAGES)
    if options["processes"] > 1:
        return distributed.build_together(
            plan, lambda folder: _train_shares(source, options, folder), out, force
        )
    return store.build(plan, lambda folder: _train(source.read(), options, parent, folder), out, force)


settings.document(train, OPTIONS)


def _require_triples(count: int) -> None:
    if not count:
        raise InputError("The graph has no triples between entities, so there is nothing to train.")


def _train(graph: Graph, options: Options, parent: Parent | None, folder: Path) -> store.Outcome:
    _require_triples(len(graph.all_triples) if parent else graph.size.triples)
    if parent:
        from kgembed.graph.union import updated

        graph = updated(parent.graph, graph)
    else:
        graph = with_held_out(graph)
    final = with_nothing_held_out(graph) if options["all_triples"] else graph
    portion = Portion.whole(final)
    recipe = _announce(portion, options)

    # torch and PyKEEN load only now: stored work and faulty input should not wait for them.
    if recipe.trainer == "pykeen":
        from kgembed.training import pykeen_loop

        outcome = pykeen_loop.fit(final, recipe, folder)
    elif parent:
        from kgembed.training import fast

        outcome = fast.fit(portion, shortened(recipe, options), folder, parent)
    else:
        lacking = min(_ENOUGH_TO_JUDGE - len(graph.splits["valid"]), graph.size.triples // 10)
        tuning = Portion.whole(with_more_validation(graph, lacking) if lacking > 0 else graph)
        outcome = _tune_and_fit(tuning, portion, recipe, options, folder)
    final.save(folder)
    return replace(outcome, summary=final.summary() | {UNSEEN: portion.unseen} | outcome.summary)


def _train_shares(source: Source, options: Options, folder: Path) -> store.Outcome:
    """Each process reads the graph's files in pieces, and keeps its share."""
    if source.artifact:
        files = source.artifact.path
        for name in source.artifact.manifest["files"].keys() & FILES if distributed.is_first() else ():
            source.artifact.file(name)
    else:
        files = store.scratch_folder(folder)
        if distributed.is_first():
            source.read().save(files)
    distributed.wait_for_all()

    final = stored = StoredGraph(files)
    portion = tuning = stored.portion(distributed.rank(), options["processes"])
    if options["all_triples"]:
        final = StoredGraph(files, holds_out=False)
        portion = final.portion(distributed.rank(), options["processes"])
    _require_triples(tuning.size.triples)
    outcome = _tune_and_fit(tuning, portion, _announce(portion, options), options, folder)
    summary = final.save(folder) if distributed.is_first() else {}
    return replace(outcome, summary=summary | {UNSEEN: portion.unseen} | outcome.summary)


def _announce(portion: Portion, options: Options) -> Recipe:
    recipe, (entities, relations, triples) = make_recipe(options, portion.size), portion.size
    counts = {
        "train_triples": triples,
        "valid_triples": len(portion.valid),
        "test_triples": len(portion.test),
    }
    sizes = describe({"entities": entities, "relations": relations} | counts)
    log.info("Training %s of width %d on %s: %s.", recipe.model, recipe.dim, recipe.device, sizes)
    if portion.unseen:
        log.warning(
            "%s entities are in no training triple, so they get no usable vector.", f"{portion.unseen:,}"
        )
    if not len(portion.valid) and not recipe.all_triples:
        log.warning("Nothing could be held out of this graph, so there is no validation score.")
    return recipe


def _tune_and_fit(
    tuning: Portion, portion: Portion, recipe: Recipe, options: Options, folder: Path
) -> store.Outcome:
    probes = Probes.planned(recipe, options, tuning.size, len(tuning_triples(tuning, recipe)[0]))
    if recipe.search and not free_axes(recipe, options):
        raise InputError("--search has nothing to vary. Leave --learning-rate or --regularization out.")
    if recipe.search and not probes:
        raise InputError(
            "Nothing could be held out without taking an entity's last edge, "
            "so --search has nothing to judge by. Leave it out."
        )
    from kgembed.training import fast

    recipe, tried = fast.tune(tuning, probes, folder) if probes else (recipe, [])
    outcome = fast.fit(portion, recipe, folder)
    return replace(outcome, summary=outcome.summary | {"search": tried})
