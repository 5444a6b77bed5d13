"""KGAN: context, syntax and knowledge views of each aspect, fused."""

import torch
from torch import Tensor, nn

from absa.features.batches import Batch
from absa.models.fusions import FUSIONS
from absa.models.layers import BiLSTM, initialise, take
from absa.models.views import ContextView, KnowledgeView, States, SyntaxView
from absa.settings import Settings

_REACH = 40  # words at which the position weight has fallen to zero


def position_weights(spans: Tensor, length: int) -> Tensor:
    """[A, 2] -> [A, length]"""
    positions = torch.arange(length, device=spans.device)
    first, last = spans[:, :1], spans[:, 1:]
    distances = torch.where(positions < first, last - positions, positions - first)
    return (1 - distances / _REACH).clamp(min=0)


class Kgan(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge: Tensor | None) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.sentence_lstm = BiLSTM(width) if settings.bilstm else None
        self.aspect_lstm = BiLSTM(width) if settings.bilstm and settings.aspect_pass else None
        width *= 2 if settings.bilstm else 1

        views: dict[str, ContextView | SyntaxView | KnowledgeView] = {}
        if "context" in settings.views:
            views["context"] = ContextView(width)
        if "syntax" in settings.views:
            views["syntax"] = SyntaxView(width)
        if knowledge is not None:
            views["knowledge"] = KnowledgeView(width, knowledge)
        self.views = nn.ModuleDict(views)
        self.fusion = FUSIONS[settings.fusion or "concat"]([view.width for view in views.values()])
        initialise(self)

    def forward(self, batch: Batch, tokens: Tensor, aspect_tokens: Tensor | None) -> Tensor:
        # tokens: [S, T, D], aspect_tokens: [A, T', D]. A word's state is that of its first token.
        words = take(tokens, batch.sentences.of_words[..., 0]).index_select(0, batch.sentence_of)  # [A, W, D]
        is_word = batch.sentences.is_word[batch.sentence_of]
        words = self.dropout(position_weights(batch.spans, words.size(1))[..., None] * words)
        if self.sentence_lstm:
            words = self.sentence_lstm(words, is_word)

        first, last = batch.spans[:, :1], batch.spans[:, 1:]
        positions = first + torch.arange(int((last - first).max()) + 1, device=first.device)  # [A, N]
        is_aspect_word = positions <= last
        positions = positions.minimum(last)
        if batch.aspects is None or aspect_tokens is None:
            aspect = take(words, positions)
        else:
            aspect = self.dropout(take(aspect_tokens, batch.aspects.of_words[..., 0]))
            if self.aspect_lstm:
                aspect = self.aspect_lstm(aspect, is_aspect_word)

        states = States(words, is_word, aspect, is_aspect_word, positions)
        return self.fusion([view(states, batch) for view in self.views.values()])
