"""Small parts that several networks share. Every one of them skips padding."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def attend(queries: Tensor, keys: Tensor, is_key: Tensor) -> Tensor:
    """Unscaled dot-product weights over the keys: [A, Q, D], [A, W, D], [A, W] -> [A, Q, W]."""
    return (queries @ keys.mT).masked_fill(~is_key[:, None], -torch.inf).softmax(dim=-1)


def masked_max(states: Tensor, is_kept: Tensor) -> Tensor:
    """[A, W, D], [A, W] -> [A, D]"""
    return states.masked_fill(~is_kept[..., None], -torch.inf).amax(dim=1)


def take(states: Tensor, positions: Tensor) -> Tensor:
    """[A, W, D], [A, N] -> [A, N, D]"""
    return states.gather(1, positions[..., None].expand(-1, -1, states.size(-1)))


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


class BiLSTM(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor, is_word: Tensor) -> Tensor:
        # [A, W, D] -> [A, W, 2D]; packed, so that the backward direction starts at the last real word
        packed = pack_padded_sequence(states, is_word.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=states.size(1))[0]
