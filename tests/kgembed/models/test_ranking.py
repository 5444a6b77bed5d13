import numpy as np
import pytest
import torch
from pykeen.evaluation import RankBasedEvaluator

import kgembed
from kgembed.graph import Graph
from kgembed.models.builtin import build_model, tables
from kgembed.models.others import pykeen_ranks
from kgembed.models.ranking import Ranker
from kgembed.models.scoring import make_scorer

MODELS = ["transe", "distmult", "complex", "analogy"]


@pytest.mark.parametrize("block", [None, (7, 11)])
@pytest.mark.parametrize("model", MODELS)
def test_filtered_ranks_equal_pykeens(model, block, device):
    theirs = build_model(model, entities=40, relations=3, dim=8, norm=2, seed=1)
    entities, relations = (table.normal_().to(device) for table in tables(theirs))
    triples = np.random.default_rng(0).permutation(
        np.unique(np.random.default_rng(1).integers(0, [40, 3, 40], (700, 3)), axis=0)
    )
    test, known = triples[:50], triples[50:]
    ours = Ranker(test, known, block).ranks(make_scorer(model, 8), entities, relations)
    assert ours.tolist() == pykeen_ranks(theirs, test, known, 8).tolist()


@pytest.mark.parametrize("model", MODELS)
def test_stored_vectors_score_the_same_in_pykeen(model, families):
    path = kgembed.train(families, model=model, dim=16, epochs=3)
    vectors = kgembed.load(path)
    graph = Graph.load(vectors.artifact)
    test, known = torch.from_numpy(graph.splits["test"]), torch.from_numpy(graph.all_triples)
    theirs = RankBasedEvaluator().evaluate(
        vectors.to_pykeen(), test, additional_filter_triples=[known], batch_size=64
    )
    ours = kgembed.evaluate(path)
    assert ours["mrr"] == pytest.approx(
        theirs.get_metric("both.realistic.inverse_harmonic_mean_rank"), abs=1e-6
    )
    for k in (1, 3, 10):
        assert ours[f"hits_at_{k}"] == pytest.approx(theirs.get_metric(f"both.realistic.hits_at_{k}"))


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("block", [None, (1, 1), (1, 2), (2, 3)])
@pytest.mark.parametrize("model", MODELS)
def test_equal_vectors_share_the_middle_rank(model, block, precision, device):
    for seed in range(10):
        torch.manual_seed(seed)
        entities, relations = (
            torch.randn(1, 200, device=device).repeat(5, 1),
            torch.randn(2, 200, device=device),
        )
        ranker = Ranker(np.array([[0, 0, 1]]), np.empty((0, 3), dtype=np.int64), block)
        scores = ranker.metrics(make_scorer(model, 200, precision=precision), entities, relations)
        assert (scores["mrr"], scores["hits_at_1"], scores["hits_at_3"]) == (pytest.approx(1 / 3), 0, 1)
