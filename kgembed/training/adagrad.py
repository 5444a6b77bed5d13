"""Adagrad with one accumulator a row, which touches only the rows of a batch."""

import torch
from torch import Tensor


class RowAdagrad:
    def __init__(self, table: Tensor) -> None:
        self.table = table
        self.squares = table.new_zeros(len(table))
        self._slots = torch.zeros(len(table), dtype=torch.long, device=table.device)

    def update_rows(self, rows: Tensor, gradients: Tensor, rate: Tensor) -> None:
        """rows: [N], with repeats; gradients: [N, D]."""
        # A row's gradients are summed into one of its places, and its other places get zeros. Unlike
        # `unique`, this keeps every shape fixed, as a CUDA graph needs.
        self._slots[rows] = torch.arange(len(rows), device=rows.device)
        summed = torch.zeros_like(gradients).index_add_(0, self._slots[rows], gradients)
        self.squares.index_add_(0, rows, _mean_square(summed))
        self.table.index_add_(0, rows, summed.mul_(_step_sizes(self.squares[rows], rate)))

    def update_all(self, gradients: Tensor, rate: Tensor) -> None:
        self.squares += _mean_square(gradients)
        self.table.addcmul_(gradients, _step_sizes(self.squares, rate))


def _mean_square(gradients: Tensor) -> Tensor:
    return torch.linalg.vector_norm(gradients, dim=1).square_().div_(gradients.size(1))


def _step_sizes(squares: Tensor, rate: Tensor) -> Tensor:
    return (-rate / squares.sqrt().add_(1e-10))[:, None]
