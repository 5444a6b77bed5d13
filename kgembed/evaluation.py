"""Scoring stored vectors on a split of their graph."""

from kgembed import store
from kgembed.devices import choose_device
from kgembed.errors import InputError, choose
from kgembed.graph import Graph
from kgembed.vectors import load


def evaluate(kge: store.PathLike, *, split: str = "test", device: str = "auto") -> dict[str, float]:
    """Filtered `mrr` and `hits_at_1`, `_3` and `_10` over heads and tails, and the number of `triples`."""
    split = choose("split", split, ("valid", "test"))
    vectors = load(kge)
    vectors.require_model()
    graph = Graph.load(vectors.artifact)
    triples = graph.splits[split]
    if not len(triples):
        raise InputError(
            f"{kge} has no {split} triples, so there is no score: nothing could be held out of its graph. "
            f"Train on a folder that has a {split} file."
        )
    device = choose_device(device)

    # Only now: faulty input should not wait for torch.
    from kgembed.ranking import Ranker, summarise
    from kgembed.scoring import make_scorer

    if vectors.relations is None:
        from kgembed.pykeen_models import pykeen_ranks

        return summarise(
            pykeen_ranks(vectors.to_pykeen().to(device), triples, graph.all_triples, vectors.dim)
        )
    entities, relations = (table.to(device) for table in vectors.torch_tables())
    scorer = make_scorer(vectors.model, vectors.dim, vectors.artifact.config["norm"])
    return Ranker(triples, graph.all_triples).metrics(scorer, entities, relations)
