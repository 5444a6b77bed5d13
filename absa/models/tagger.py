"""The aspect tagger. It reads the states, and maybe the knowledge vectors, that the polarity head reads."""

import torch
from torch import Tensor, nn

from absa.config.settings import Settings
from absa.features.batches import TokenBatch
from absa.models.encoders import word_states
from absa.models.layers import BiLSTM, standardised
from absa.models.tagging import TAGS

_HIDDEN = 128
_USUAL_SHARES = (0.9, 0.07, 0.03)  # of the tags; starting there spares the encoder a first, useless push


class Tagger(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.network.dropout)
        self.lstm = BiLSTM(width) if settings.network.bilstm else None
        self.window = nn.Conv1d(
            2 * width if settings.network.bilstm else width, _HIDDEN, kernel_size=3, padding=1
        )
        self.linear = nn.Linear(_HIDDEN, len(TAGS))
        self.linear.bias.detach().copy_(torch.tensor(_USUAL_SHARES).log())
        self.knowledge: nn.Linear | None = None
        if settings.network.informs_tagger:
            self.knowledge = nn.Linear(knowledge_width, width, bias=False)
            nn.init.zeros_(self.knowledge.weight)

    def forward(self, states: Tensor, sentences: TokenBatch) -> Tensor:
        # [S, T, D] -> [S, W, 3]
        words = self.dropout(word_states(states, sentences))
        if self.knowledge and sentences.knowledge is not None:
            words = words + self.knowledge(standardised(sentences.knowledge))
        if self.lstm:
            words = self.lstm(words, sentences.is_word)
        words = words * sentences.is_word[..., None]
        return self.linear(self.window(words.transpose(1, 2)).transpose(1, 2).relu())
