"""Filtered link prediction: the rank of the true head and of the true tail among all entities."""

import numpy as np
import torch
from torch import Tensor

from kgembed.graph import Triples
from kgembed.models.scoring import Scorer
from kgembed.models.sharding import Unsharded

# The same product rounds differently in different places of a matrix, so scores that agree to
# within float32 rounding are ties. Otherwise equal vectors would be ranked by luck.
_ROUNDING = 1e-6
_CPU_BLOCK = (1024, 2048)  # queries and entities at a time: 8 MB of scores, which stay in cache
_CUDA_BLOCK = (2048, 16384)  # 128 MiB, of which three are held at a time


def both_directions(triples: Triples) -> Triples:
    """Rows of (entity, relation row, answer). Relation r has row 2r, and its inverse row 2r + 1."""
    heads, relations, tails = triples.T
    return np.concatenate(
        [np.stack([heads, 2 * relations, tails], 1), np.stack([tails, 2 * relations + 1, heads], 1)]
    )


class Ranker:
    """Ranks a fixed set of triples, again and again. Other true answers do not count against them."""

    def __init__(
        self,
        triples: Triples,
        known: Triples,
        block: tuple[int, int] | None = None,
        shard: Unsharded | None = None,
    ) -> None:
        self.queries = both_directions(triples)
        self.block = block
        self.shard = shard
        ends = triples[:, [0, 2]]
        known = np.concatenate([known, triples])
        answers = both_directions(known[np.isin(known[:, 0], ends) | np.isin(known[:, 2], ends)])

        def key(rows: Triples) -> np.typing.NDArray[np.int64]:
            return rows[:, 0] << 32 | rows[:, 1]

        answers = answers[np.argsort(key(answers))]
        first = np.searchsorted(key(answers), key(self.queries))
        counts = np.searchsorted(key(answers), key(self.queries), side="right") - first
        query_rows = np.repeat(np.arange(len(self.queries)), counts)
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        # [K, 2]: a query and one of its true answers, its own too; sorted by query
        self.filtered = np.stack([query_rows, answers[first[query_rows] + within, 2]], axis=1)

    def ranks(self, scorer: Scorer, entities: Tensor, relations: Tensor) -> Tensor:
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

            pairs = self.filtered[slice(*np.searchsorted(self.filtered[:, 0], [top, top + height]))]
            pairs = pairs[np.argsort(pairs[:, 1])] - [top, shard.start]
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
        return torch.cat(ranks).cpu()

    def metrics(self, scorer: Scorer, entities: Tensor, relations: Tensor) -> dict[str, float]:
        return summarise(self.ranks(scorer, entities, relations))


def summarise(ranks: Tensor) -> dict[str, float]:
    hits = {f"hits_at_{k}": (ranks <= k).double().mean().item() for k in (1, 3, 10)}
    return {"mrr": ranks.reciprocal().mean().item(), **hits, "triples": len(ranks) // 2}
