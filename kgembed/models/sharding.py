"""Which rows of the entity table a process holds, and how rows travel between processes."""

import math

import torch
import torch.distributed as dist
from torch import Tensor


class Unsharded:
    """One process with every row. Nothing travels."""

    rank, processes, start = 0, 1, 0

    def __init__(self, entities: int) -> None:
        self.entities = self.end = entities

    def fetch(self, table: Tensor, rows: Tensor) -> Tensor:
        """The vectors of any rows, wherever they are held."""
        return table.index_select(0, rows)

    def deliver(self, rows: Tensor, gradients: Tensor) -> tuple[Tensor, Tensor]:
        """Send gradients to their rows' holders. Returns those for this process, by its own row numbers."""
        return rows, gradients

    def pool(self, values: Tensor) -> Tensor:
        """Every process's values, joined along the first axis."""
        return values

    def total(self, values: Tensor) -> Tensor:
        """The sum over the processes. It also makes each wait for the others."""
        return values


class Shard(Unsharded):
    """One of several processes, with one run of rows. All must make the same calls in the same order."""

    def __init__(self, entities: int) -> None:
        self.entities = entities
        self.rank, self.processes = dist.get_rank(), dist.get_world_size()
        self._height = math.ceil(entities / self.processes)
        self.start = min(entities, self.rank * self._height)
        self.end = min(entities, self.start + self._height)

    def _route(self, rows: Tensor) -> tuple[Tensor, list[int], list[int]]:
        """The order that sorts rows by holder, how many go to each process, and how many come from each."""
        holders = rows // self._height
        going = torch.bincount(holders, minlength=self.processes)
        coming = torch.empty_like(going)
        dist.all_to_all_single(coming, going)
        return holders.argsort(stable=True), going.tolist(), coming.tolist()

    def fetch(self, table: Tensor, rows: Tensor) -> Tensor:
        order, going, coming = self._route(rows)
        asked = _exchange(rows[order], going, coming) - self.start
        answered = _exchange(table.index_select(0, asked), coming, going)
        return torch.empty_like(answered).index_copy_(0, order, answered)

    def deliver(self, rows: Tensor, gradients: Tensor) -> tuple[Tensor, Tensor]:
        order, going, coming = self._route(rows)
        return _exchange(rows[order], going, coming) - self.start, _exchange(gradients[order], going, coming)

    def pool(self, values: Tensor) -> Tensor:
        parts = [torch.empty_like(values) for _ in range(self.processes)]
        dist.all_gather(parts, values.contiguous())
        return torch.cat(parts)

    def total(self, values: Tensor) -> Tensor:
        dist.all_reduce(values)
        return values


def _exchange(values: Tensor, going: list[int], coming: list[int]) -> Tensor:
    received = values.new_empty(sum(coming), *values.shape[1:])
    dist.all_to_all_single(received, values, coming, going)
    return received
