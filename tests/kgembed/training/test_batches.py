import numpy as np
import pytest
import torch

from kgembed.graph import Size, distinct
from kgembed.graph.portion import Portion
from kgembed.training.batches import Batches
from kgembed.training.defaults import make_recipe
from kgembed.training.recipe import check_options


def batches_of(triples, entities, **options):
    size = Size(entities, triples[:, 1].max() + 1, len(triples))
    portion = Portion(size, triples, triples[:0], triples[:0], triples, 0)
    return Batches(portion, make_recipe(check_options(options), size), torch.device("cpu"))


@pytest.fixture
def triples():
    rng = np.random.default_rng(0)
    return distinct(
        np.stack([rng.integers(400, size=1500), rng.zipf(2, 1500) % 9, rng.zipf(1.5, 1500) % 400], 1)
    )


@pytest.mark.parametrize("batch_size", [7, 97, 128])
def test_an_epoch_has_every_triple_in_groups_of_mostly_one_relation(triples, batch_size):
    steps = [step[0] for step in batches_of(triples, 400, batch_size=batch_size).epoch(torch.Generator())]
    groups = torch.cat(steps)
    assert np.array_equal(distinct(groups.flatten(0, 1).numpy()), triples)
    assert groups[..., 0].numel() < len(triples) + batch_size
    assert (groups[..., 1] == groups[..., 1].mode().values[:, None]).float().mean() > 0.9


def test_weighted_candidates_stand_for_all_entities(triples):
    batches, generator = batches_of(triples, 400), torch.Generator().manual_seed(0)
    counts = [(-step[2]).exp().sum(1) for _ in range(10) for step in batches.epoch(generator)]
    assert torch.cat(counts).mean().item() == pytest.approx(400, rel=0.02)


def test_draws_take_no_more_memory_for_more_steps(triples):
    _, drawn, _ = next(batches_of(triples, 10**6, batch_size=1, negatives=10**4).epoch(torch.Generator()))
    assert len(drawn) == 10**4 and drawn.untyped_storage().nbytes() <= 8 << 20
