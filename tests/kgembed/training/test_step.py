import pytest
import torch
from torch.nn.functional import cross_entropy

from kgembed.common.capture import Captured
from kgembed.models.builtin import build_model, tables
from kgembed.models.scoring import count_scalars, make_scorer
from kgembed.models.sharding import Unsharded
from kgembed.training.adagrad import RowAdagrad
from kgembed.training.step import RELATION_PENALTY, Step

# Two groups, with a shared answer and a loop
TRIPLES = torch.tensor([[[0, 0, 1], [2, 1, 1]], [[3, 0, 3], [1, 0, 4]]])
DRAWN = torch.tensor([5, 1, 6, 6])
RATE, PENALTY, DURA = torch.tensor(0.1), 0.05, 0.03


def n3(vectors, scalars):
    return (
        vectors[:, :scalars].abs().pow(3).sum()
        + vectors[:, scalars:].unflatten(1, (-1, 2)).norm(dim=2).pow(3).sum()
    )


@pytest.mark.parametrize(("relation_weight", "count"), [(0, 3), (0, 5), (0.5, 3)])
@pytest.mark.parametrize("is_sampled", [False, True])
@pytest.mark.parametrize(
    ("model", "norm"), [("transe", 1), ("transe", 2), ("distmult", 2), ("complex", 2), ("analogy", 2)]
)
def test_a_step_is_adagrad_on_the_gradient_of_pykeens_scores(model, norm, is_sampled, relation_weight, count):
    theirs = build_model(model, entities=9, relations=count, dim=8, norm=norm, seed=0)
    entities, relations = (table.normal_(std=0.7).clone() for table in tables(theirs))
    parameters = [*theirs.entity_representations.parameters(), *theirs.relation_representations.parameters()]
    log_expected, scorer = torch.randn(2, 8), make_scorer(model, 8, norm)

    heads, ids, tails = TRIPLES.unbind(2)
    asking, rows, answers = (
        torch.cat(pair, 1).flatten() for pair in [(heads, tails), (2 * ids, 2 * ids + 1), (tails, heads)]
    )
    scores = theirs.score_t(torch.stack([asking, rows], 1))
    if is_sampled:
        loss = 0
        for query, answer in enumerate(answers):
            group, own_place = divmod(query, 4)
            others = [
                scores[query, entity] - (0 if place == own_place else log_expected[group, place])
                for place, entity in enumerate(torch.cat([asking.view(2, 4)[group], DRAWN]))
                if entity != answer
            ]
            loss -= torch.stack([scores[query, answer], *others]).log_softmax(0)[0]
    else:
        loss = cross_entropy(scores, answers, reduction="sum")
    means = (parameters[1][::2] + scorer.invert(parameters[1][1::2])) / 2
    with_each = scorer.query(parameters[0][heads.flatten()][:, None].expand(-1, count, -1), means)
    answering = parameters[0][tails.flatten()][:, None]
    if model == "transe":
        relation_scores = -(with_each - answering).norm(p=norm, dim=2)
    else:
        relation_scores = (with_each * answering).sum(2)
    loss = loss + 2 * relation_weight * cross_entropy(relation_scores, ids.flatten(), reduction="sum")
    queries = scorer.query(parameters[0][asking], parameters[1][rows])
    loss = loss + DURA * (1.5 * queries.square().sum() + 0.5 * parameters[0][asking].square().sum())
    factors = parameters[0][asking], parameters[0][answers], parameters[1][rows]
    cubes = [n3(factor, count_scalars(model, 8)) for factor in factors]
    loss = loss + PENALTY * (cubes[0] + cubes[1] + RELATION_PENALTY * cubes[2])
    gradients = torch.autograd.grad(loss, parameters)

    optimisers = RowAdagrad(entities, True), RowAdagrad(relations, False)
    step = Step(scorer, *optimisers, PENALTY, DURA, relation_weight, Unsharded(9))
    step(TRIPLES, DRAWN if is_sampled else DRAWN[:0], log_expected, RATE)
    for ours, before, gradient in zip([step.entities, step.relations], parameters, gradients, strict=True):
        squares = gradient.square().mean(1, keepdim=True) if ours is step.entities else gradient.square()
        torch.testing.assert_close(ours.squares, squares, atol=1e-5, rtol=1e-3)
        expected = before - RATE * gradient / (squares.sqrt() + 1e-10)
        torch.testing.assert_close(ours.table, expected, atol=1e-4, rtol=1e-3)


def test_rows_outside_the_batch_stay_as_they_are():
    table = torch.ones(4, 2)
    RowAdagrad(table, is_compact=False).update_rows(
        torch.tensor([2, 0, 2]), torch.tensor([[1.0, 1], [-3, -3], [1, 1]]), torch.tensor(0.5)
    )
    assert table[:, 0].tolist() == [1.5, 1, 0.5, 1]


def stepped(device, precision, wrap=lambda step: step):
    torch.manual_seed(0)
    entities, relations = torch.randn(9, 8).to(device), torch.randn(6, 8).to(device)
    scorer = make_scorer("analogy", 8, precision=precision)
    step = wrap(
        Step(
            scorer,
            RowAdagrad(entities, True),
            RowAdagrad(relations, False),
            PENALTY,
            DURA,
            0.5,
            Unsharded(9),
        )
    )
    for shift in range(8):
        step(
            TRIPLES.roll(shift, 0).to(device),
            ((DRAWN + shift) % 9).to(device),
            torch.zeros(2, 8, device=device),
            (RATE / (1 + shift)).to(device),
        )
    return entities


def test_bfloat16_products_follow_float32(device):
    half, full = stepped(device, torch.bfloat16), stepped(device, torch.float32)
    assert 0 < (half - full).abs().max() < 0.03


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_captured_step_does_what_the_step_does(device):
    torch.testing.assert_close(stepped(device, torch.float32, Captured), stepped(device, torch.float32))
