"""Small parts that several networks share. Every one of them skips padding."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from types import MappingProxyType
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel


class ModelOutput(NamedTuple):
    """What a head returns. The classes are positive, neutral and negative."""

    logits: Tensor  # [A, 3]
    attention: Mapping[str, Tensor] = MappingProxyType({})  # for each view, [A, W] over its words
    votes: Tensor | None = None  # [V, A, 3]: logits that are trained in place of the joint ones


def masked_softmax(scores: Tensor, is_key: Tensor) -> Tensor:
    """[A, Q, W], [A, W] -> [A, Q, W]"""
    return scores.masked_fill(~is_key[:, None], -torch.inf).softmax(dim=-1)


def in_float32(states: Tensor) -> torch.autocast:
    return torch.autocast("cuda" if states.is_cuda else "cpu", enabled=False)


def attention_kernels(inputs: Tensor) -> AbstractContextManager[object]:
    """Keeps torch from the attention kernels that are slow for our batches."""
    if inputs.is_cuda:  # cuDNN compiles its own anew for each shape, and nearly every batch has another
        return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
    # In bfloat16, the fused kernel's backward pass takes as long as all of a small encoder's products.
    return sdpa_kernel(SDPBackend.MATH) if torch.is_autocast_enabled("cpu") else nullcontext()


def attend(queries: Tensor, keys: Tensor, is_key: Tensor) -> Tensor:
    """Unscaled dot-product weights over the keys: [A, Q, D], [A, W, D], [A, W] -> [A, Q, W]."""
    with in_float32(keys):  # the products reach hundreds, where bfloat16 has no decimals left
        return masked_softmax(queries.float() @ keys.float().mT, is_key)


def masked_max(states: Tensor, is_kept: Tensor) -> Tensor:
    """[A, W, D], [A, W] -> [A, D]"""
    return states.masked_fill(~is_kept[..., None], -torch.inf).amax(dim=1)


def take(states: Tensor, positions: Tensor) -> Tensor:
    """[A, W, D], [A, N] -> [A, N, D]"""
    return states.gather(1, positions[..., None].expand(-1, -1, states.size(-1)))


def standardised(knowledge: Tensor) -> Tensor:
    """Each graph and method has its own scale, so give each vector a mean square of 1. Zeros stay zeros."""
    return nn.functional.normalize(knowledge, dim=-1) * knowledge.size(-1) ** 0.5


def span_mask(spans: Tensor, length: int) -> Tensor:
    """First and last positions [A, 2] -> [A, length]"""
    positions = torch.arange(length, device=spans.device)
    return (spans[:, :1] <= positions) & (positions <= spans[:, 1:])


def initialise(module: nn.Module) -> None:
    """KGAN's start: Xavier-uniform matrices, and vectors uniform within 1 / sqrt(length)."""
    for parameter in module.parameters():
        if parameter.dim() > 1:
            nn.init.xavier_uniform_(parameter)
        else:
            nn.init.uniform_(parameter, -(len(parameter) ** -0.5), len(parameter) ** -0.5)


class Dropout(nn.Dropout):
    """On a CPU, one random number serves four elements. Torch's takes a fifth of a small encoder's step."""

    def forward(self, states: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and states.is_cpu):
            return super().forward(states)
        count = states.numel()
        draws = torch.empty(-(-count // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        is_kept = draws[:count].view(states.shape) >= int(self.p * 2**16) - 2**15
        return states * is_kept.to(states.dtype).div_(1 - self.p)


class BiLSTM(nn.Module):
    """Equal to a packed one. Packing would read the lengths on the host, and miss the CPU's fused kernel."""

    def __init__(self, width: int, hidden: int | None = None) -> None:
        super().__init__()
        self.onward = nn.LSTM(width, hidden or width, batch_first=True)
        self.back = nn.LSTM(width, hidden or width, batch_first=True)

    def forward(self, states: Tensor, is_word: Tensor) -> Tensor:
        # [A, W, D] -> [A, W, 2 hidden]. The words are mirrored among themselves, so padding comes last.
        positions = torch.arange(states.size(1), device=states.device)
        mirrored = torch.where(is_word, is_word.sum(1, keepdim=True) - 1 - positions, positions)
        with in_float32(states):
            states = states.float()
            back = take(self.back(take(states, mirrored))[0], mirrored)
            return torch.cat([self.onward(states)[0], back], dim=-1)


class GraphConvolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, nodes: Tensor, edges: Tensor) -> Tensor:
        # nodes [A, W, D], boolean edges [A, Q, W] -> [A, Q, D]
        return self.linear(edges.to(nodes.dtype) @ nodes / (edges.sum(-1, keepdim=True) + 1))
