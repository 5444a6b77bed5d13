"""Adagrad that touches only the rows of a batch."""

import torch
from torch import Tensor

EPSILON = 1e-20  # what the accumulators start from, so that no step divides by zero


class RowAdagrad:
    """With `is_compact`, a row has one accumulator and not one for each number.

    That halves the memory and costs quality on dense graphs, where a few directions take over a row.
    """

    def __init__(self, table: Tensor, is_compact: bool) -> None:
        self.table = table
        self.squares = table.new_full((len(table), 1 if is_compact else table.size(1)), EPSILON)
        self._slots = torch.zeros(len(table), dtype=torch.long, device=table.device)

    def update_rows(self, rows: Tensor, gradients: Tensor, rate: Tensor) -> None:
        """rows: [N], with repeats; gradients: [N, D]."""
        # A row's gradients are summed into one of its places, and its other places get zeros. Unlike
        # `unique`, this keeps every shape fixed, as a CUDA graph needs.
        self._slots[rows] = torch.arange(len(rows), device=rows.device)
        summed = torch.zeros_like(gradients).index_add_(0, self._slots[rows], gradients)
        self.squares.index_add_(0, rows, self._square(summed))
        self.table.index_add_(0, rows, summed.mul_(self.squares.index_select(0, rows).rsqrt_().mul_(-rate)))

    def update_all(self, gradients: Tensor, rate: Tensor) -> None:
        self.squares += self._square(gradients)
        self.table.addcmul_(gradients, self.squares.rsqrt().mul_(-rate))

    def _square(self, gradients: Tensor) -> Tensor:
        if self.squares.size(1) > 1:
            return gradients.square()
        return torch.linalg.vector_norm(gradients, dim=1, keepdim=True).square_().div_(gradients.size(1))
