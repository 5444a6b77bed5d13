"""The baseline: the maximum over the aspect's tokens, and one linear layer."""

import torch
from torch import nn

from absa.config.settings import Settings
from absa.features.batches import Batch
from absa.models.encoders import Encoded
from absa.models.layers import BiLSTM, ModelOutput, masked_max, span_mask
from absa.records import LABELS


class Plain(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.network.dropout)
        self.lstm = BiLSTM(width) if settings.network.bilstm else None  # GloVe alone would see no context
        self.linear = nn.Linear(2 * width if settings.network.bilstm else width, len(LABELS))

    def forward(self, batch: Batch, encoded: Encoded) -> ModelOutput:
        tokens = self.dropout(encoded.sentences)
        if self.lstm:
            tokens = self.lstm(tokens, batch.sentences.is_token)
        sides = torch.arange(2, device=tokens.device)
        # [A, 2]: the first token of the first word, and the last token of the last
        token_spans = batch.sentences.of_words[batch.sentence_of[:, None], batch.spans, sides]
        aspect = masked_max(tokens.index_select(0, batch.sentence_of), span_mask(token_spans, tokens.size(1)))
        return ModelOutput(self.linear(aspect))
