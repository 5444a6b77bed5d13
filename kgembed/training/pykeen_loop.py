"""`--trainer pykeen`: PyKEEN's own training loop, for our four models and any other of its."""

import gc
import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pykeen.losses import CrossEntropyLoss
from pykeen.regularizers import PowerSumRegularizer
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, TrainingCallback
from safetensors.torch import save_file, save_model

from kgembed.common import InputError, store
from kgembed.graph import VECTORS_FILE, Graph, Triples
from kgembed.graph.portion import Portion
from kgembed.models.builtin import Model, build_model, tables
from kgembed.models.others import WEIGHTS_FILE, build_named, entity_vectors, pykeen_ranks, training_triples
from kgembed.models.ranking import Ranker, summarise
from kgembed.models.scoring import make_scorer, to_stored
from kgembed.training.recipe import INITIAL_SCALE, MODELS, Recipe
from kgembed.training.validation import Schedule, Scores, report, tuning_triples


def prepare(graph: Graph, recipe: Recipe) -> Model:
    """Our four get our loss and penalty, as near as PyKEEN's parts come. Others keep their defaults."""
    if recipe.model not in MODELS:
        return build_named(recipe.model, graph, recipe.dim, recipe.seed).to(recipe.device)
    sizes = graph.entities.num_rows, graph.relations.num_rows
    model = build_model(recipe.model, *sizes, recipe.dim, recipe.norm, recipe.seed)
    model.loss = CrossEntropyLoss()
    for representation in (*model.entity_representations, *model.relation_representations):
        representation.initializer = partial(torch.nn.init.normal_, std=INITIAL_SCALE)  # type: ignore[assignment]
        # PyKEEN averages a penalty over the vectors of each lookup, as it does the loss over the queries.
        representation.regularizer = PowerSumRegularizer(weight=recipe.regularization, p=3)
    return model.to(recipe.device)


class _EachEpoch(TrainingCallback):
    def __init__(self, goes_on: Callable[[int, float], bool]) -> None:
        super().__init__()
        self._goes_on = goes_on

    def post_epoch(self, epoch: int, epoch_loss: float, **_: Any) -> None:
        self.training_loop._should_stop = not self._goes_on(epoch, epoch_loss)  # as PyKEEN's stoppers do


def run(model: Model, graph: Graph, recipe: Recipe, goes_on: Callable[[int, float], bool]) -> None:
    """Train, and after each epoch ask `goes_on` with its number and its mean loss."""
    triples = training_triples(graph)
    is_ours = recipe.model in MODELS
    shared: dict[str, Any] = {
        "model": model,
        "triples_factory": triples,
        "optimizer": "adagrad" if is_ours else "adam",
        "optimizer_kwargs": {"lr": recipe.learning_rate},
        "automatic_memory_optimization": False,
    }
    sampler = {"num_negs_per_pos": recipe.negatives, "corruption_scheme": ("tail",)}  # inverses ask for heads
    loop = (
        SLCWATrainingLoop(**shared, negative_sampler_kwargs=sampler)
        if recipe.negatives
        else LCWATrainingLoop(**shared)
    )
    loop.train(
        triples,
        num_epochs=recipe.epochs,
        batch_size=2 * recipe.batch_size,
        use_tqdm=False,
        pin_memory=recipe.device != "cpu",
        callbacks=_EachEpoch(goes_on),
    )


def validator(model: Model, valid: Triples, known: Triples, recipe: Recipe) -> Callable[[], Scores | None]:
    if not len(valid):
        return lambda: None
    if recipe.model not in MODELS:
        return lambda: summarise(pykeen_ranks(model, valid, known, recipe.dim))
    ranker, scorer = Ranker(valid, known), make_scorer(recipe.model, recipe.dim, recipe.norm)
    return lambda: ranker.metrics(scorer, *tables(model))


def fit(graph: Graph, recipe: Recipe, folder: Path) -> store.Outcome:
    logging.getLogger("pykeen").setLevel(logging.ERROR)
    model = prepare(graph, recipe)
    validate = validator(model, *tuning_triples(Portion.whole(graph), recipe), recipe)
    schedule, started = Schedule.planned(recipe.epochs), time.monotonic()
    best: dict[str, torch.Tensor] = {}

    def goes_on(epoch: int, loss: float) -> bool:
        if not math.isfinite(loss):
            raise InputError(f"Training diverged in epoch {epoch}. Lower --learning-rate.")
        schedule.epoch, schedule.seconds = epoch, time.monotonic() - started
        if schedule.is_check_due and schedule.record(validate()):
            best.update({name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()})
        return epoch < schedule.last_epoch

    gc.freeze()  # each epoch, PyKEEN collects garbage, and would take 0.3 s to go through what imports left
    try:
        run(model, graph, recipe, goes_on)
    finally:
        gc.unfreeze()
    model.load_state_dict(best)
    scores = validator(model, graph.splits["valid"], graph.all_triples, recipe)()
    model.cpu()

    if recipe.model in MODELS:
        entities, relations = (to_stored(table, recipe.model) for table in tables(model))
        save_file({"entities": entities, "relations": relations}, folder / VECTORS_FILE)
    else:
        save_file({"entities": entity_vectors(model).contiguous()}, folder / VECTORS_FILE)
        save_model(model, str(folder / WEIGHTS_FILE))
    return store.Outcome(schedule.metrics() | report(scores), config=asdict(recipe))
