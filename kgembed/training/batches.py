"""An epoch's batches, made of small groups of triples that share a relation.

A group's other answers are of the right kind for a query, so a few of them teach as much as hundreds of
random entities do.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from kgembed.graph.portion import Portion
from kgembed.training.recipe import Recipe
from kgembed.training.work import batch_shape

_CANDIDATES_AT_A_TIME = 1 << 20  # a whole epoch's would take more memory, the smaller the batch is


def seeded(device: torch.device, *seeds: int) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(np.random.SeedSequence(seeds).generate_state(1)[0]))


class Batches:
    def __init__(self, portion: Portion, recipe: Recipe, device: torch.device) -> None:
        self._entities = portion.size.entities
        self._groups, self._group, self._draws = batch_shape(recipe, portion.size)
        self.steps = math.ceil(portion.size.triples / (self._groups * self._group * recipe.processes))

        order = np.random.default_rng(recipe.seed).permutation(len(portion.train))
        order = np.concatenate([order, order[: -len(order) % self._group]])
        triples = portion.train[order[np.argsort(portion.train[order, 1], kind="stable")]]
        # A group is drawn from one pool: the triples of a relation, with its bounds moved to whole groups.
        # So a rare relation joins its neighbours, and no group needs padding.
        _, pools = np.unique(triples[self._group // 2 :: self._group, 1], return_inverse=True)
        groups_of_pool, pools = np.bincount(pools), pools.repeat(self._group)
        keys, counts = np.unique(pools[:, None] * self._entities + triples[:, ::2], return_counts=True)
        expected = (counts / groups_of_pool[keys // self._entities]).astype(np.float32)
        # For each pool and entity that occur together: how often a group of that pool has that entity
        self._keys, self._expected = torch.from_numpy(keys).to(device), torch.from_numpy(expected).to(device)
        self._triples, self._pools = torch.from_numpy(triples).to(device), torch.from_numpy(pools).to(device)

    def epoch(self, generator: torch.Generator) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each step: triples [G, g, 3], drawn entities [K], and [G, 2g + K] the logarithm of how often
        each of a group's candidates is expected among them."""
        device = self._triples.device
        order = torch.randperm(len(self._triples), generator=generator, device=device)
        groups = order[self._pools[order].argsort(stable=True)].view(-1, self._group)
        turns = torch.randperm(len(groups), generator=generator, device=device)
        # The last batch is filled from the first, so that every step has one shape.
        turns = turns[torch.arange(self.steps * self._groups, device=device) % len(turns)]
        chunk = max(1, _CANDIDATES_AT_A_TIME // (self._groups * (2 * self._group + self._draws)))
        for part in turns.view(self.steps, self._groups).split(chunk):
            rows = groups[part]  # [steps, G, g]
            triples = self._triples[rows]
            drawn = torch.randint(
                self._entities, (len(part), self._draws), generator=generator, device=device
            )
            everywhere = drawn[:, None].expand(-1, self._groups, -1)
            candidates = torch.cat([triples[..., 0], triples[..., 2], everywhere], 2)
            keys = self._pools[rows[..., :1]] * self._entities + candidates
            places = torch.searchsorted(self._keys, keys).clamp_(max=len(self._keys) - 1)
            expected = self._expected[places] * (self._keys[places] == keys) + self._draws / self._entities
            yield from zip(triples.unbind(), drawn.unbind(), expected.log_().unbind(), strict=True)
