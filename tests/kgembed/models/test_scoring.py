import math

import pytest
import torch

from kgembed.models.builtin import AnalogyInteraction, build_model, tables
from kgembed.models.scoring import Bilinear, from_stored, make_scorer, to_stored

VARIANTS = [("transe", 1), ("transe", 2), ("distmult", 2), ("complex", 2), ("analogy", 2)]
H, R, T = torch.tensor([[1.0, 2, 3, 4], [2, -1, 1, 2], [3, 1, 2, -1]]).split(1)


@pytest.mark.parametrize(
    ("model", "norm", "tail_query", "head_query", "forward", "backward"),
    [
        ("transe", 1, [3, 1, 4, 6], [1, 2, 1, -3], -9, -9),
        ("transe", 2, [3, 1, 4, 6], [1, 2, 1, -3], -math.sqrt(53), -math.sqrt(29)),
        ("distmult", 2, [2, -2, 3, 8], [6, -1, 2, -2], 2, 2),
        ("complex", 2, [-1, -10, 7, 0], [8, -3, 1, -1], 1, 39),
        ("analogy", 2, [2, -2, -5, 10], [6, -1, 0, -5], -16, 28),
    ],
)
def test_scores_match_the_worked_example(model, norm, tail_query, head_query, forward, backward):
    scorer = make_scorer(model, 4, norm)
    h, r, t = (from_stored(vector, model) for vector in (H, R, T))
    assert to_stored(scorer.query(h, r), model).tolist() == [tail_query]
    assert to_stored(scorer.query(t, scorer.invert(r)), model).tolist() == [head_query]
    assert scorer.scores(scorer.query(h, r), t).item() == pytest.approx(forward)
    assert scorer.scores(scorer.query(t, scorer.invert(r)), h).item() == pytest.approx(forward)
    assert scorer.scores(scorer.query(t, r), h).item() == pytest.approx(backward)


def test_analogy_is_the_block_diagonal_product():
    blocks = torch.tensor([[2.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, 1, 2], [0, 0, -2, 1]])
    assert AnalogyInteraction(2)(H, R, T).item() == (H @ blocks @ T.T).item() == -16


@pytest.mark.parametrize(("scalars", "model", "score"), [(4, "distmult", 2), (0, "complex", 1)])
def test_analogy_ends_in_distmult_and_complex(scalars, model, score):
    h, r, t = (from_stored(vector, model) for vector in (H, R, T))
    scorer = Bilinear(scalars)
    assert AnalogyInteraction(scalars)(h, r, t).item() == scorer.scores(scorer.query(h, r), t).item() == score


@pytest.mark.parametrize(("model", "norm"), VARIANTS)
def test_scores_equal_pykeens(model, norm):
    theirs = build_model(model, entities=9, relations=3, dim=12, norm=norm, seed=0)
    entities, relations = (table.normal_() for table in tables(theirs))
    scorer = make_scorer(model, 12, norm)
    pairs = torch.cartesian_prod(torch.arange(9), torch.arange(3))
    for inverse, expected in enumerate([theirs.predict_t(pairs), theirs.predict_h(pairs.flip(1))]):
        queries = scorer.query(entities[pairs[:, 0]], relations[2 * pairs[:, 1] + inverse])
        torch.testing.assert_close(scorer.scores(queries, entities), expected, atol=1e-4, rtol=1e-5)
