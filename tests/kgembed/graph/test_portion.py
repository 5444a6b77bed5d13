import numpy as np
import pytest
import torch

from kgembed.common import store
from kgembed.graph import Graph, distinct, portion, splits
from kgembed.graph.portion import Portion, StoredGraph
from kgembed.models.ranking import Ranker
from kgembed.models.scoring import make_scorer
from kgembed.sources import open_source


@pytest.mark.parametrize(("holds_out", "pool"), [(True, 10**6), (True, 200), (False, 10**6)])
def test_shares_read_in_pieces_make_up_the_graph_that_one_process_has(
    holds_out, pool, families, tmp_path, monkeypatch
):
    monkeypatch.setattr(portion, "_PIECE", 97)
    monkeypatch.setattr(splits, "_POOL", pool)
    graph = open_source(families).read()
    (graph if holds_out else splits.with_held_out(graph)).save(tmp_path)
    expected = splits.with_held_out(graph) if holds_out else graph
    stored, whole = StoredGraph(tmp_path, holds_out), Portion.whole(expected)

    shares = [stored.portion(rank, 3) for rank in range(3)]
    assert np.array_equal(distinct(np.concatenate([share.train for share in shares])), whole.train)
    assert {len(share.train) - whole.size.triples // 3 for share in shares} <= {0, 1}
    assert shares[1].size == whole.size
    if holds_out:
        assert len(whole.valid) >= 18 and len(shares[1].known) < len(whole.train) / 2
        tables = make_scorer("distmult", 4), torch.randn(140, 4), torch.randn(4, 4)
        assert torch.equal(*(Ranker(one.valid, one.known).ranks(*tables) for one in (shares[1], whole)))

    plan = store.Plan("graph", "copy", {}, [], [])
    artifact = store.open_artifact(
        store.build(plan, lambda folder: store.Outcome(summary=stored.save(folder)))
    )
    assert artifact.manifest["summary"] == expected.summary()
    for name, triples in Graph.load(artifact).splits.items():
        assert np.array_equal(distinct(triples), expected.splits[name])
