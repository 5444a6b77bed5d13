"""Any other of PyKEEN's models: made by name, ranked by PyKEEN, and stored without a pickle."""

from typing import Any

import numpy as np
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ERModel, model_resolver
from pykeen.triples import CoreTriplesFactory
from safetensors.torch import load_model
from torch import Tensor

from kgembed.common import InputError, plugins, store
from kgembed.graph import Graph, Triples
from kgembed.models.builtin import Model

WEIGHTS_FILE = "pykeen.safetensors"
_RANKING_NUMBERS = 1 << 26  # PyKEEN may hold a vector for every query and entity at once


def training_triples(graph: Graph) -> CoreTriplesFactory:
    sizes = graph.entities.num_rows, graph.relations.num_rows
    return CoreTriplesFactory.create(
        torch.from_numpy(graph.splits["train"]), *sizes, create_inverse_triples=True
    )


def build_named(name: str, graph: Graph, dim: int, seed: int) -> Model:
    """The model with its own defaults, and `dim` real numbers an entity."""
    cls = plugins.find(name) if plugins.is_custom(name) else model_resolver.lookup_dict.get(name)
    if cls is None:
        known = ", ".join(sorted([*model_resolver.lookup_dict, "analogy"]))
        raise InputError(f"PyKEEN has no model {name!r}. Choose from: {known}.")

    def build(width: int) -> Any:
        return model_resolver.make(
            cls, triples_factory=training_triples(graph), embedding_dim=width, random_seed=seed
        )

    try:
        model = build(dim)
        if not isinstance(model, ERModel) or not model.entity_representations:
            raise TypeError("it has no entity vectors")
        numbers_each = entity_vectors(model).size(1) // dim  # 2 for complex numbers, 4 for quaternions
        return model if numbers_each <= 1 else build(max(1, dim // numbers_each))
    except Exception as error:  # they refuse in many ways: for want of literals, a package or a second graph
        raise InputError(
            f"PyKEEN cannot make {name} from triples and a width alone: {error}. Choose another --model."
        ) from error


@torch.no_grad()
def entity_vectors(model: Model) -> Tensor:
    """The model's first entity representation, with complex numbers as `[real parts; imaginary parts]`."""
    vectors = model.eval().entity_representations[0](indices=None).flatten(1).cpu()
    return torch.cat([vectors.real, vectors.imag], dim=1) if vectors.is_complex() else vectors.clone()


def load_named(artifact: store.Artifact) -> Model:
    config = artifact.config
    model = build_named(config["model"], Graph.load(artifact), config["dim"], config["seed"])
    load_model(model, artifact.file(WEIGHTS_FILE))
    return model.eval()


def pykeen_ranks(model: Model, triples: Triples, known: Triples, dim: int) -> Tensor:
    """As `Ranker.ranks`, by PyKEEN's evaluator."""
    evaluator = RankBasedEvaluator(clear_on_finalize=False)
    evaluator.evaluate(
        model,
        torch.from_numpy(triples),
        additional_filter_triples=[torch.from_numpy(known)],
        batch_size=max(1, min(256, _RANKING_NUMBERS // (model.num_entities * dim))),
        use_tqdm=False,
    )
    parts = [part for side in ("tail", "head") for part in evaluator.ranks[side, "realistic"]]
    return torch.from_numpy(np.concatenate(parts)).double()
