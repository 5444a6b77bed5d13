"""From the views' vectors to the three logits."""

from collections.abc import Sequence
from itertools import combinations

import torch
from torch import Tensor, nn

from absa.data.records import LABELS


class Concat(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linear = nn.Linear(sum(widths), len(LABELS))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self.linear(torch.cat(list(views), dim=-1))


class Hierarchical(nn.Module):
    """Logits from each pair of views, then a convolution with classes as channels and pairs as length."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.pairs = nn.ModuleList(Concat(pair) for pair in combinations(widths, 2))
        self.convolution = nn.Conv1d(len(LABELS), len(LABELS), kernel_size=len(self.pairs))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        local = [fuse(pair) for fuse, pair in zip(self.pairs, combinations(views, 2), strict=True)]
        return self.convolution(torch.stack(local, dim=-1)).squeeze(-1)  # [A, classes, pairs] -> [A, classes]


FUSIONS = {"hierarchical": Hierarchical, "concat": Concat}
