"""From the views' vectors to the three logits."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations

import torch
from torch import Tensor, nn

from absa.models.layers import ModelOutput, attend
from absa.records import LABELS
from kgembed.common import plugins


class Concat(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linear = nn.Linear(sum(widths), len(LABELS))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self.linear(torch.cat(list(views), dim=-1))


class Hierarchical(nn.Module):
    """Logits from each pair of views, then a convolution with classes as channels and pairs as length.

    As published it is linear, and so can express no more than `Concat`.
    """

    def __init__(self, widths: Sequence[int], has_tanh: bool = False) -> None:
        super().__init__()
        self.pairs = nn.ModuleList(Concat(pair) for pair in combinations(widths, 2))
        self.activation = nn.Tanh() if has_tanh else nn.Identity()
        self.convolution = nn.Conv1d(len(LABELS), len(LABELS), kernel_size=len(self.pairs))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        local = [fuse(pair) for fuse, pair in zip(self.pairs, combinations(views, 2), strict=True)]
        # [A, classes, pairs] -> [A, classes]
        return self.convolution(self.activation(torch.stack(local, dim=-1))).squeeze(-1)


class Sum(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.linears = nn.ModuleList(nn.Linear(width, len(LABELS)) for width in widths)

    def votes(self, views: Sequence[Tensor]) -> Tensor:
        """[V, A, 3]"""
        return torch.stack([linear(view) for linear, view in zip(self.linears, views, strict=True)])

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self.votes(views).sum(0)


class Voting(Sum):
    """The logarithm of the views' mean probabilities. Each view is trained on its own vote."""

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self.votes(views).log_softmax(-1).logsumexp(0).log_softmax(-1)


class Mean(Sum):
    """The mean of the views' logits. Each is trained on its own too, so that none leans on another."""

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        return self.votes(views).mean(0)


class Attention(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.projection = nn.Linear(widths[-1], widths[0])  # of the knowledge view, whose width is its own
        self.linear = nn.Linear(widths[0], len(LABELS))

    def forward(self, views: Sequence[Tensor]) -> Tensor:
        stacked = torch.stack([*views[:-1], self.projection(views[-1])], dim=1)  # [A, V, D]
        weights = attend(
            stacked.sum(1, keepdim=True), stacked, torch.ones_like(stacked[..., 0], dtype=torch.bool)
        )
        return self.linear((weights @ stacked).squeeze(1))


FUSIONS: dict[str, Callable[[Sequence[int]], nn.Module]] = {
    "mean": Mean,
    "hierarchical": Hierarchical,
    "concat": Concat,
    "sum": Sum,
    "attention": Attention,
    "voting": Voting,
    "hierarchical-tanh": partial(Hierarchical, has_tanh=True),
}


def make_fusion(name: str, widths: Sequence[int]) -> nn.Module:
    return (plugins.find(name) if plugins.is_custom(name) else FUSIONS[name])(widths)


def fuse(fusion: nn.Module, views: Mapping[str, tuple[Tensor, Tensor | None]]) -> ModelOutput:
    """From each view's vector [A, width] and, where it has any, its attention over the words [A, W]."""
    vectors = [vector for vector, _ in views.values()]
    logits = fusion(vectors)
    votes = fusion.votes(vectors) if isinstance(fusion, Voting | Mean) else None
    if votes is not None and isinstance(fusion, Mean):  # half of the loss is the joint answer's
        votes = torch.cat([votes, logits.expand_as(votes)])
    return ModelOutput(logits, {name: row for name, (_, row) in views.items() if row is not None}, votes)
