"""Replaying a step as one CUDA graph, since its many small kernels take longer to launch than to run."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

_WARM_UP_CALLS = 3  # cuBLAS and optimisers set themselves up on first use, which a capture may not include

Shapes = tuple[torch.Size, ...]


def _tensors(arguments: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, Tensor)]


class Captured:
    """Calls `step` on tensors, or tuples of them, with a graph for each set of shapes.

    The step must leave its results in tensors that outlive it. The warm-up calls are real steps too.
    """

    def __init__(self, step: Callable[..., None]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()  # graphs run in turn, so they share their memory
        self._met: set[Shapes] = set()
        self._graphs: dict[Shapes, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}

    def __call__(self, *arguments: Any) -> None:
        self._calls += 1
        given = _tensors(arguments)
        shapes = tuple(tensor.shape for tensor in given)
        if self._calls <= _WARM_UP_CALLS or shapes not in self._met:
            self._met.add(shapes)
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step(*arguments)
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if shapes not in self._graphs:
            graph, copies = torch.cuda.CUDAGraph(), tree_map_only(Tensor, torch.clone, arguments)
            with torch.cuda.graph(graph, self._pool, self._stream):  # records, and does not run
                self._step(*copies)
            self._graphs[shapes] = graph, _tensors(copies)
        graph, fixed = self._graphs[shapes]
        for place, tensor in zip(fixed, given, strict=True):
            place.copy_(tensor)
        graph.replay()
