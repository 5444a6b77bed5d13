"""Early entry: the frozen knowledge vectors, through a learned gate, into the encoder's input."""

import torch
from torch import Tensor, nn

from absa.features.batches import TokenBatch

_PACE = 10  # so a step at the new layers' rate moves an input by about a hundredth of its size


class EarlyEntry(nn.Module):
    """It starts closed, so the pretrained encoder first sees what it is used to."""

    def __init__(self, knowledge_width: int, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(knowledge_width, width, bias=False)
        self.gate = nn.Linear(knowledge_width, 1)
        self._scale = _PACE * knowledge_width**-0.5
        nn.init.zeros_(self.projection.weight)

    def forward(self, inputs: Tensor, tokens: TokenBatch) -> Tensor:
        # [S, T, D]: each piece of a word takes that word's vector.
        assert tokens.knowledge is not None
        positions = torch.arange(inputs.size(1), device=inputs.device)[:, None]
        first, last = tokens.of_words[:, None].unbind(-1)
        is_piece = (first <= positions) & (positions <= last) & tokens.is_word[:, None]  # [S, T, W]
        knowledge = is_piece.to(inputs.dtype) @ tokens.knowledge
        size = inputs.detach().abs().mean(-1, keepdim=True)
        return inputs + self._scale * size * self.gate(knowledge).sigmoid() * self.projection(knowledge)
