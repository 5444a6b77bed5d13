"""Replaying a step as one CUDA graph, since its many small kernels take longer to launch than to run."""

from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP_CALLS = 3  # cuBLAS sets itself up on first use, which a capture may not include


class Captured:
    """Calls `step`, whose arguments must keep their shapes. The warm-up calls are real steps too."""

    def __init__(self, step: Callable[..., None]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()
        self._arguments: list[Tensor] = []

    def __call__(self, *arguments: Tensor) -> None:
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step(*arguments)
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if not self._arguments:
            self._arguments = [argument.clone() for argument in arguments]
            with torch.cuda.graph(self._graph, stream=self._stream):  # records, and does not run
                self._step(*self._arguments)
        for fixed, argument in zip(self._arguments, arguments, strict=True):
            fixed.copy_(argument)
        self._graph.replay()
