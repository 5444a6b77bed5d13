"""KaGRMN's cell, which writes an aspect's description into the memory of its sentence."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from absa.config.settings import NetworkConfig
from absa.models.kagrmn.ablations import Components
from absa.models.layers import attend, attention_kernels, masked_softmax, take


def write_slot(memory: Tensor, slot: Tensor, state: Tensor) -> Tensor:
    """memory [A, W, D], slot [A, 1], state [A, 1, D] -> a new memory"""
    is_slot = torch.arange(memory.size(1), device=memory.device) == slot
    return torch.where(is_slot[..., None], state, memory)


class Gate(nn.Module):
    """Adds knowledge to a state, by one weight for all its numbers (scalar) or one for each (vector)."""

    def __init__(self, width: int, kind: str, has_sigmoid: bool) -> None:
        super().__init__()
        self.linear = nn.Linear(2 * width, width if kind == "vector" else 1)
        self.activation = nn.Sigmoid() if has_sigmoid else nn.Identity()

    def forward(self, state: Tensor, knowledge: Tensor) -> Tensor:
        return state + knowledge * self.activation(self.linear(torch.cat([state, knowledge], dim=-1)))


class Reader(nn.Module):
    """Attention from one state to a memory: A2D on the description, A2C on the sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.keys = nn.Linear(width, width, bias=False)  # a bias would drop out of the softmax

    def forward(self, state: Tensor, memory: Tensor, is_word: Tensor) -> Tensor:
        # softmax(Lin(memory) @ state) -> [A, 1, W]. One state is cheaper to map than all the keys.
        return attend(state @ self.keys.weight, memory, is_word)


class SelfAttention(nn.Module):
    """PyTorch's own needs heads that divide the width. Here a head has `width // heads` numbers."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        inner = heads * max(1, width // heads)
        self.inputs = nn.Linear(width, 3 * inner)
        self.output = nn.Linear(inner, width)
        self.dropout = nn.Dropout(0.1)
        self.norm = nn.LayerNorm(width)

    def forward(self, memory: Tensor, is_word: Tensor) -> Tensor:
        queries, keys, values = self.inputs(memory).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        with attention_kernels(memory):  # [A, H, W, D / H]
            mixed = scaled_dot_product_attention(queries, keys, values, is_word[:, None, None])
        return self.norm(memory + self.dropout(self.output(mixed.transpose(1, 2).flatten(2))))


class MemoryCell(nn.Module):
    def __init__(self, config: NetworkConfig, components: Components, width: int) -> None:
        super().__init__()
        self.reader = Reader(width) if components.description_attention else None
        self.gate = Gate(width, components.cell_gate, config.gates == "sigmoid")
        self.self_attention = SelfAttention(width, config.heads) if components.self_attention else None

    def forward(
        self, memory: Tensor, is_word: Tensor, slot: Tensor, description: Tensor, is_described: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The next memory [A, W, D], and the weights [A, 1, W'] with which it read the description."""
        aspect = take(memory, slot)
        if self.reader:
            weights = self.reader(aspect, description, is_described)
        else:
            weights = masked_softmax(torch.zeros_like(description[:, None, :, 0]), is_described)
        memory = write_slot(memory, slot, self.gate(aspect, weights @ description))
        return self.self_attention(memory, is_word) if self.self_attention else memory, weights
