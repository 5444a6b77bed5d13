"""KGAN's three views of an aspect in its sentence (Zhong et al., arXiv 2201.04831)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from absa.features.batches import Batch
from absa.models.layers import attend, masked_max, take


@dataclass(frozen=True)
class States:
    """What the views share, a row for each aspect."""

    words: Tensor  # [A, W, D]
    is_word: Tensor  # [A, W]
    aspect: Tensor  # [A, N, D]
    is_aspect_word: Tensor  # [A, N]
    aspect_positions: Tensor  # [A, N], in the sentence


class ContextView(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, states: States, batch: Batch) -> Tensor:
        words, is_word = states.words, states.is_word
        # ac @ (S @ H), multiplied from the left: the aspect has fewer rows than the sentence
        weights = attend(states.aspect, words, is_word) @ attend(words, words, is_word)  # [A, N, W]
        return masked_max(weights @ words, states.is_aspect_word)


def adjacency(heads: Tensor) -> Tensor:
    """[S, W] -> [S, W, W]: 1 on the diagonal and for each arc, in both directions."""
    positions = torch.arange(heads.size(1), device=heads.device)
    arcs = heads[..., None] == positions
    return (arcs | arcs.mT | (positions[:, None] == positions)).float()


class GraphConvolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        # nodes [A, W, D], edges [A, Q, W] -> [A, Q, D]
        return self.linear(edges @ nodes / (edges.sum(-1, keepdim=True) + 1)).relu()


class SyntaxView(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.first = GraphConvolution(width)
        self.second = GraphConvolution(width)

    def forward(self, states: States, batch: Batch) -> Tensor:
        assert batch.heads is not None
        edges = adjacency(batch.heads)[batch.sentence_of]
        # Only the aspect's rows of the second layer are read, so only they are computed.
        aspect = self.second(self.first(states.words, edges), take(edges, states.aspect_positions))
        query = (aspect * states.is_aspect_word[..., None]).sum(1, keepdim=True)  # [A, 1, D]
        return (attend(query, states.words, states.is_word) @ states.words).squeeze(1)


class KnowledgeView(nn.Module):
    table: Tensor

    def __init__(self, width: int, table: Tensor) -> None:
        super().__init__()
        self.width = table.size(1) + width
        # A buffer, so no optimiser can reach it. It is stored beside its words, not with the weights.
        self.register_buffer("table", table, persistent=False)

    def forward(self, states: States, batch: Batch) -> Tensor:
        assert batch.knowledge_rows is not None
        rows = batch.knowledge_rows[batch.sentence_of]
        knowledge = self.table[rows] * (rows >= 0)[..., None]  # [A, W, K]; zeros where the graph has nothing
        words = torch.cat([knowledge, states.words], dim=-1)
        aspect = torch.cat([take(knowledge, states.aspect_positions), states.aspect], dim=-1)
        return masked_max(attend(aspect, words, states.is_word) @ words, states.is_aspect_word)
