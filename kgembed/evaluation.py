"""Scoring stored vectors on a split of their graph."""

from kgembed import store
from kgembed.devices import choose_device
from kgembed.errors import InputError, choose


def evaluate(kge: store.PathLike, *, split: str = "test", device: str = "auto") -> dict[str, float]:
    """Filtered `mrr` and `hits_at_1`, `_3` and `_10` over heads and tails, and the number of `triples`."""
    split = choose("split", split, ("valid", "test"))
    artifact = store.open_artifact(kge, "kge")
    device = choose_device(device)

    from kgembed.graph import Graph
    from kgembed.ranking import Ranker
    from kgembed.scoring import make_scorer
    from kgembed.vectors import Vectors

    graph = Graph.load(artifact)
    if not len(graph.splits[split]):
        raise InputError(
            f"{kge} has no {split} triples, so there is no score: nothing could be held out of its graph. "
            f"Train on a folder that has a {split} file."
        )
    vectors = Vectors(artifact)
    entities, relations = (table.to(device) for table in vectors.torch_tables())
    scorer = make_scorer(vectors.model, vectors.dim, artifact.config["norm"])
    return Ranker(graph.splits[split], graph.all_triples).metrics(scorer, entities, relations)
