"""The four score functions, each as a query vector and one product against many entities.

The gradients are written out, so that a training step needs no autograd graph and touches only its
own rows. Complex numbers lie here as PyKEEN holds them, real and imaginary parts in turn; stored
vectors have all real parts first (see `stored_order`).
"""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

_MOST_DIFFERENCES = 1 << 26  # numbers: 256 MiB


class Scorer(Protocol):
    """Shapes: entities, relations and queries [B, D]; candidates [C, D]; scores [B, C]."""

    def query(self, entities: Tensor, relations: Tensor) -> Tensor: ...

    def invert(self, relations: Tensor) -> Tensor:
        """The relation that asks for heads: `query(tail, invert(relation))`."""

    def scores(self, queries: Tensor, candidates: Tensor) -> Tensor: ...

    def ranking_keys(self, queries: Tensor, candidates: Tensor) -> Tensor:
        """Values in the order of the scores, and maybe cheaper."""

    def query_gradients(
        self, entities: Tensor, relations: Tensor, upstream: Tensor
    ) -> tuple[Tensor, Tensor]: ...

    def score_gradients(
        self, queries: Tensor, candidates: Tensor, scores: Tensor, upstream: Tensor
    ) -> tuple[Tensor, Tensor]: ...

    def n3_gradient(self, vectors: Tensor) -> Tensor:
        """The gradient of the sum of the cubed moduli."""


def _as_complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(-1, (-1, 2)))


@dataclass(frozen=True)
class Bilinear:
    """ANALOGY: `scalars` real coordinates, then complex ones. DistMult and ComplEx are its two ends."""

    scalars: int
    precision: torch.dtype = torch.float32  # of the large products only

    def query(self, entities: Tensor, relations: Tensor) -> Tensor:
        split = self.scalars
        if split == entities.size(-1):
            return entities * relations
        rotated = _as_complex(entities[..., split:]) * _as_complex(relations[..., split:])
        flat = torch.view_as_real(rotated).flatten(-2)
        return torch.cat([entities[..., :split] * relations[..., :split], flat], dim=-1) if split else flat

    def invert(self, relations: Tensor) -> Tensor:
        signs = relations.new_ones(relations.size(-1))
        signs[self.scalars + 1 :: 2].neg_()
        return relations * signs

    def scores(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return queries.to(self.precision) @ candidates.to(self.precision).T

    def ranking_keys(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return queries @ candidates.T

    def query_gradients(self, entities: Tensor, relations: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
        return self.query(upstream, self.invert(relations)), self.query(upstream, self.invert(entities))

    def score_gradients(
        self, queries: Tensor, candidates: Tensor, scores: Tensor, upstream: Tensor
    ) -> tuple[Tensor, Tensor]:
        to_queries = upstream @ candidates.to(self.precision)
        return to_queries.float(), (upstream.T @ queries.to(self.precision)).float()

    def n3_gradient(self, vectors: Tensor) -> Tensor:
        moduli = vectors.square()
        real, imaginary = moduli[:, self.scalars :: 2], moduli[:, self.scalars + 1 :: 2]
        imaginary.copy_(real.add_(imaginary))
        return moduli.sqrt_().mul_(vectors).mul_(3)


@dataclass(frozen=True)
class Translation:
    """TransE. Always in float32: a distance is a small difference of large products."""

    norm: int = 2

    def query(self, entities: Tensor, relations: Tensor) -> Tensor:
        return entities + relations

    def invert(self, relations: Tensor) -> Tensor:
        return -relations

    def scores(self, queries: Tensor, candidates: Tensor) -> Tensor:
        keys = self.ranking_keys(queries, candidates)
        if self.norm == 1:
            return keys
        return keys.neg_().add_(queries.square().sum(1, keepdim=True)).clamp_(min=1e-10).sqrt_().neg_()

    def ranking_keys(self, queries: Tensor, candidates: Tensor) -> Tensor:
        if self.norm == 1:
            return -torch.cdist(queries, candidates, p=1)
        # -|q - c|^2, without the |q|^2 that all of a query's candidates share
        return torch.addmm(candidates.square().sum(1), queries, candidates.T, beta=-1, alpha=2)

    def query_gradients(self, entities: Tensor, relations: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
        return upstream, upstream.clone()

    def score_gradients(
        self, queries: Tensor, candidates: Tensor, scores: Tensor, upstream: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.norm == 1:
            # On CUDA, the gradient of `cdist` holds a vector for each query and candidate at once.
            width, to_queries, parts = (
                max(1, _MOST_DIFFERENCES // queries.numel()),
                torch.zeros_like(queries),
                [],
            )
            for block, weights in zip(candidates.split(width), upstream.split(width, dim=1), strict=True):
                with torch.enable_grad():
                    leaves = queries.detach().requires_grad_(), block.detach().requires_grad_()
                    share, to_block = torch.autograd.grad(self.scores(*leaves), leaves, weights)
                to_queries += share
                parts.append(to_block)
            return to_queries, torch.cat(parts)
        weights = upstream / scores
        to_queries = torch.addmm(queries * weights.sum(1, keepdim=True), weights, candidates, alpha=-1)
        return to_queries, torch.addmm(candidates * weights.sum(0)[:, None], weights.T, queries, alpha=-1)

    def n3_gradient(self, vectors: Tensor) -> Tensor:
        return vectors.abs().mul_(vectors).mul_(3)


def count_scalars(model: str, dim: int) -> int:
    """How many of a vector's `dim` numbers are real coordinates. The rest pair up as complex ones."""
    return {"complex": 0, "analogy": dim // 2}.get(model, dim)


def make_scorer(model: str, dim: int, norm: int = 2, precision: torch.dtype = torch.float32) -> Scorer:
    return Translation(norm) if model == "transe" else Bilinear(count_scalars(model, dim), precision)


def stored_order(model: str, dim: int) -> list[int]:
    """The columns that give `[scalars; real parts; imaginary parts]`."""
    scalars = count_scalars(model, dim)
    return [*range(scalars), *range(scalars, dim, 2), *range(scalars + 1, dim, 2)]


def to_stored(table: Tensor, model: str) -> Tensor:
    return table[:, stored_order(model, table.size(1))]


def from_stored(table: Tensor, model: str) -> Tensor:
    return table[:, torch.tensor(stored_order(model, table.size(1))).argsort()]
