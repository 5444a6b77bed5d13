"""Filtered link prediction: the rank of the true head and of the true tail among all entities."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from kgembed.common.keys import Numbers
from kgembed.common.progress import Advance
from kgembed.graph import Triples
from kgembed.models.answers import KnownAnswers, both_directions
from kgembed.models.scoring import Scorer
from kgembed.models.sharding import Unsharded

# The same product rounds differently in different places of a matrix, so scores that agree to
# within float32 rounding are ties. Otherwise equal vectors would be ranked by luck.
_ROUNDING = 1e-6
_CPU_BLOCK = (1024, 2048)  # queries and entities at a time: 8 MB of scores, which stay in cache
_CUDA_BLOCK = (2048, 16384)  # 128 MiB, of which three are held at a time


class Ranker:
    """Ranks a fixed set of triples, again and again. Other true answers do not count against them.

    Unless the triples `are_true`, they are guesses, and only the `known` answers are left out.
    """

    def __init__(
        self,
        triples: Triples,
        known: Triples,
        block: tuple[int, int] | None = None,
        shard: Unsharded | None = None,
        are_true: bool = True,
    ) -> None:
        self.queries = both_directions(triples)
        self.block = block
        self.shard = shard
        known = np.concatenate([known, triples]) if are_true else known
        self._known = KnownAnswers(known, self.queries[:, 0])

    def _filtered(self, top: int, height: int) -> Numbers:
        """[K, 2]: a query's place in its block, and one of its true answers, its own too."""
        asked = self.queries[top : top + height]
        return np.concatenate([self._known.pairs(asked), np.stack([np.arange(len(asked)), asked[:, 2]], 1)])

    def ranks(
        self, scorer: Scorer, entities: Tensor, relations: Tensor, advance: Advance = lambda _: None
    ) -> Tensor:
        """[2N]: tail ranks, then head ranks. A tie gets the mean of the places it spans."""
        height, width = self.block or (_CUDA_BLOCK if entities.is_cuda else _CPU_BLOCK)
        shard = self.shard or Unsharded(len(entities))
        ranks = []
        for top in range(0, len(self.queries), height):
            asked = torch.from_numpy(self.queries[top : top + height]).to(entities.device)
            queries = scorer.query(shard.fetch(entities, asked[:, 0]), relations[asked[:, 1]])
            answers = shard.fetch(entities, asked[:, 2])
            own = scorer.ranking_keys(queries, answers).diagonal()[:, None]
            slack = _ROUNDING * (own.abs() + (queries.norm(dim=1) * answers.norm(dim=1))[:, None])

            pairs = self._filtered(top, height)
            pairs = pairs[np.argsort(pairs[:, 1])] - [0, shard.start]
            rows, columns = torch.from_numpy(pairs).to(entities.device).T
            half_places = torch.zeros(len(asked), dtype=torch.float64, device=entities.device)
            for left in range(0, len(entities), width):
                keys = scorer.ranking_keys(queries, entities[left : left + width])
                inside = slice(*np.searchsorted(pairs[:, 1], [left, left + keys.size(1)]))
                keys[rows[inside], columns[inside] - left] = -torch.inf
                # Comparing into floats is several times as fast as summing booleans.
                half_places += torch.gt(keys, own + slack, out=torch.empty_like(keys)).sum(1)
                half_places += keys.ge_(own - slack).sum(1)
            ranks.append(1 + shard.total(half_places) / 2)
            advance(len(asked))
        return torch.cat(ranks).cpu()

    def ranks_by(self, scores_of: Callable[[Numbers], Tensor], height: int, advance: Advance) -> Tensor:
        """As `ranks`, for any model. `scores_of` gives `height` queries' scores of all entities."""
        ranks = []
        for top in range(0, len(self.queries), height):
            asked = self.queries[top : top + height]
            scores = scores_of(asked)
            own = scores.gather(1, torch.from_numpy(asked[:, 2:]).to(scores.device))
            rows, columns = torch.from_numpy(self._filtered(top, height)).to(scores.device).T
            scores[rows, columns] = -torch.inf
            ranks.append(1 + ((scores > own).sum(1) + (scores >= own).sum(1)).double() / 2)
            advance(len(asked))
        return torch.cat(ranks).cpu()

    def metrics(self, scorer: Scorer, entities: Tensor, relations: Tensor) -> dict[str, float]:
        return summarise(self.ranks(scorer, entities, relations))


def summarise(ranks: Tensor) -> dict[str, float]:
    """Of the ranks of both ends of each triple."""
    hits = {f"hits_at_{k}": (ranks <= k).double().mean().item() for k in (1, 3, 10)}
    return {"mrr": ranks.reciprocal().mean().item(), **hits, "triples": len(ranks) // 2}
