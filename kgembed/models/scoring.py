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
    """Shapes: entities, relations and queries [B, D]; candidates [C, D]; scores [B, C].

    A further axis in front makes groups, each with its own candidates.
    """

    @property
    def precision(self) -> torch.dtype:
        """Of the large products."""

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

    def moduli(self, vectors: Tensor) -> Tensor:
        """For each number, the modulus of its coordinate. N3's gradient is 3 x moduli x vectors."""


def _as_complex(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(-1, (-1, 2)))


def _as_real(vectors: Tensor) -> Tensor:
    return torch.view_as_real(vectors).flatten(-2)


@dataclass(frozen=True)
class Bilinear:
    """ANALOGY: `scalars` real coordinates, then complex ones. DistMult and ComplEx are its two ends."""

    scalars: int
    precision: torch.dtype = torch.float32  # of the large products only

    def query(self, entities: Tensor, relations: Tensor) -> Tensor:
        split = self.scalars
        if split == entities.size(-1):
            return entities * relations
        flat = _as_real(_as_complex(entities[..., split:]) * _as_complex(relations[..., split:]))
        return torch.cat([entities[..., :split] * relations[..., :split], flat], dim=-1) if split else flat

    def invert(self, relations: Tensor) -> Tensor:
        if self.scalars == relations.size(-1):
            return relations
        signs = relations.new_ones(relations.size(-1))
        signs[self.scalars + 1 :: 2].neg_()
        return relations * signs

    def scores(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return queries.to(self.precision) @ candidates.to(self.precision).mT

    def ranking_keys(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return queries @ candidates.T

    def query_gradients(self, entities: Tensor, relations: Tensor, upstream: Tensor) -> tuple[Tensor, Tensor]:
        return self.query(upstream, self.invert(relations)), self.query(upstream, self.invert(entities))

    def score_gradients(
        self, queries: Tensor, candidates: Tensor, scores: Tensor, upstream: Tensor
    ) -> tuple[Tensor, Tensor]:
        to_queries = upstream @ candidates.to(self.precision)
        return to_queries.float(), (upstream.mT @ queries.to(self.precision)).float()

    def moduli(self, vectors: Tensor) -> Tensor:
        split = self.scalars
        if split == vectors.size(-1):
            return vectors.abs()
        squares = vectors[..., split:].square()
        moduli = (squares[..., ::2] + squares[..., 1::2]).sqrt_()
        twice = _as_real(torch.complex(moduli, moduli))  # the fastest way to repeat each number
        return torch.cat([vectors[..., :split].abs(), twice], dim=-1) if split else twice


@dataclass(frozen=True)
class Translation:
    """TransE. Always in float32: a distance is a small difference of large products."""

    norm: int = 2
    precision = torch.float32

    def query(self, entities: Tensor, relations: Tensor) -> Tensor:
        return entities + relations

    def invert(self, relations: Tensor) -> Tensor:
        return -relations

    def scores(self, queries: Tensor, candidates: Tensor) -> Tensor:
        keys = self.ranking_keys(queries, candidates)
        if self.norm == 1:
            return keys
        return keys.neg_().add_(queries.square().sum(-1, keepdim=True)).clamp_(min=1e-10).sqrt_().neg_()

    def ranking_keys(self, queries: Tensor, candidates: Tensor) -> Tensor:
        if self.norm == 1:
            return -torch.cdist(queries, candidates, p=1)
        # -|q - c|^2, without the |q|^2 that all of a query's candidates share
        lengths = candidates.square().sum(-1).unsqueeze(-2)
        return _add_product(lengths, queries, candidates.mT, beta=-1, alpha=2)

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
            for block, weights in zip(candidates.split(width, -2), upstream.split(width, -1), strict=True):
                with torch.enable_grad():
                    leaves = queries.detach().requires_grad_(), block.detach().requires_grad_()
                    share, to_block = torch.autograd.grad(self.scores(*leaves), leaves, weights)
                to_queries += share
                parts.append(to_block)
            return to_queries, torch.cat(parts, -2)
        weights = upstream / scores
        return (
            _add_product(queries * weights.sum(-1)[..., None], weights, candidates, alpha=-1),
            _add_product(candidates * weights.sum(-2)[..., None], weights.mT, queries, alpha=-1),
        )

    def moduli(self, vectors: Tensor) -> Tensor:
        return vectors.abs()


def _add_product(base: Tensor, left: Tensor, right: Tensor, alpha: int, beta: int = 1) -> Tensor:
    return (torch.baddbmm if left.dim() == 3 else torch.addmm)(base, left, right, beta=beta, alpha=alpha)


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
