"""The two halves of KaGRMN's DSG-Net. Each gives the aspect's state [A, 1, D] from the memory [A, W, D]."""

import torch
from torch import Tensor, nn

from absa.models.layers import GraphConvolution, masked_softmax, take
from absa.text.pipelines import RELATIONS

_RELATION_HIDDEN = 64


class PositionAwareConvolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphConvolution(width) for _ in range(2))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def forward(self, memory: Tensor, is_word: Tensor, slot: Tensor, edges: Tensor) -> Tensor:
        distances = (torch.arange(memory.size(1), device=memory.device) - slot).abs()
        weights = 1 - distances / (is_word.sum(1, keepdim=True) - 1).clamp(min=1)  # [A, W]
        for layer, norm in zip(self.layers, self.norms, strict=True):
            memory = norm(memory + layer(weights[..., None] * memory, edges))
        return take(memory, slot)


class RelationalAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(RELATIONS), width)
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, _RELATION_HIDDEN), nn.ReLU(), nn.Linear(_RELATION_HIDDEN, 1, bias=False)
            )
            for _ in range(heads)
        )
        self.norm = nn.LayerNorm(width)

    def forward(
        self, memory: Tensor, is_word: Tensor, slot: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Also the heads' mean weights [A, 1, W]."""
        scores = torch.cat([head(self.embedding.weight) for head in self.heads], dim=-1)  # [relations, H]
        weights = masked_softmax(nn.functional.embedding(relations, scores).mT, is_word).mean(1, keepdim=True)
        return self.norm(take(memory, slot) + weights @ memory), weights
