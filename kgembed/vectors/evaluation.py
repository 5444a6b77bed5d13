"""Scoring stored vectors on a split of their graph."""

import logging

import numpy as np

from kgembed.common import store
from kgembed.common.devices import choose_device
from kgembed.common.errors import InputError, choose
from kgembed.graph import Graph
from kgembed.vectors.table import load

log = logging.getLogger(__name__)


def evaluate(kge: store.PathLike, *, split: str = "test", device: str = "auto") -> dict[str, float]:
    """Filtered `mrr` and `hits_at_1`, `_3` and `_10` over heads and tails, and the number of `triples`.

    Args:
        kge, split, device: What `train` returned; valid or test; auto, cpu, cuda or cuda:N.
    """
    split = choose("split", split, ("valid", "test"))
    device = choose_device(device)
    vectors = load(kge)
    vectors.require_model()
    graph = Graph.load(vectors.artifact)
    triples = graph.splits[split]
    if not len(triples):
        raise InputError(
            f"{kge} has no {split} triples, so there is no score: nothing could be held out of its graph. "
            f"Train on a folder that has a {split} file."
        )
    unseen = int(np.isin(triples[:, [0, 2]], vectors.unseen).any(axis=1).sum())
    counts = {"unseen_triples": unseen} if unseen else {}
    if unseen:
        log.warning(
            "%s of the %s %s triples have an entity that training never saw. They are ranked too.",
            *(f"{unseen:,}", f"{len(triples):,}", split),
        )

    # Only now: faulty input should not wait for torch.
    from kgembed.models.ranking import Ranker, summarise
    from kgembed.models.scoring import make_scorer

    if vectors.relations is None:
        from kgembed.models.others import pykeen_ranks

        ranks = pykeen_ranks(vectors.to_pykeen().to(device), triples, graph.all_triples, vectors.dim)
        return summarise(ranks) | counts
    entities, relations = (table.to(device) for table in vectors.torch_tables())
    scorer = make_scorer(vectors.model, vectors.dim, vectors.artifact.config["norm"])
    return Ranker(triples, graph.all_triples).metrics(scorer, entities, relations) | counts
