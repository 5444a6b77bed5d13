"""KGAN: context, syntax and knowledge views of each aspect, fused."""

import torch
from torch import Tensor, nn

from absa.features.batches import Batch
from absa.models.encoders import Encoded, word_states
from absa.models.fusions import FUSIONS, Voting
from absa.models.layers import BiLSTM, Verdict, initialise, take
from absa.models.views import AspectVectorView, ContextView, GraphView, KnowledgeView, States, View
from absa.settings import Settings

_REACH = 40  # words at which the position weight has fallen to zero


def position_weights(spans: Tensor, length: int) -> Tensor:
    """[A, 2] -> [A, length]"""
    positions = torch.arange(length, device=spans.device)
    first, last = spans[:, :1], spans[:, 1:]
    distances = torch.where(positions < first, last - positions, positions - first)
    return (1 - distances / _REACH).clamp(min=0)


def _make_view(name: str, variant: str | None, width: int, knowledge_width: int) -> View:
    if name == "context":
        return ContextView(width)
    if name == "syntax":
        return GraphView(width, on_parse=True, on_subgraph=variant == "sk-kgan")
    if variant == "k-kgan":
        return GraphView(width, on_parse=False, on_subgraph=True)
    return (
        AspectVectorView(knowledge_width) if variant == "ar-kgan" else KnowledgeView(knowledge_width + width)
    )


class Kgan(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(settings.dropout)
        self.sentence_lstm = BiLSTM(width) if settings.bilstm else None
        self.aspect_lstm = BiLSTM(width) if settings.bilstm and settings.aspect_pass else None
        width *= 2 if settings.bilstm else 1
        views = {name: _make_view(name, settings.variant, width, knowledge_width) for name in settings.views}
        self.views = nn.ModuleDict(views)
        self.fusion = FUSIONS[settings.fusion or "concat"]([view.width for view in views.values()])
        initialise(self)

    def forward(self, batch: Batch, encoded: Encoded) -> Verdict:
        is_word = batch.sentences.is_word[batch.sentence_of]
        weights = position_weights(batch.spans, is_word.size(1))
        words = self._read(word_states(encoded.sentences, batch.sentences), weights, is_word, batch)
        if batch.aspects is None or encoded.aspects is None:
            aspect = take(words, batch.aspect_positions)
        else:
            aspect = self.dropout(word_states(encoded.aspects, batch.aspects))
            if self.aspect_lstm:
                aspect = self.aspect_lstm(aspect, batch.is_aspect_word)
        nodes = None
        if batch.subgraphs is not None and encoded.subgraphs is not None:
            is_node = batch.subgraphs.is_word[batch.sentence_of]
            # A neighbour has no place in the sentence, so it keeps its full weight.
            weights = nn.functional.pad(
                weights.masked_fill(~is_word, 1), (0, is_node.size(1) - is_word.size(1)), value=1
            )
            nodes = self._read(word_states(encoded.subgraphs, batch.subgraphs), weights, is_node, batch)

        states = States(words, is_word, aspect, nodes)
        seen = {name: view(states, batch) for name, view in self.views.items()}
        vectors = [vector for vector, _ in seen.values()]
        attention = {name: row for name, (_, row) in seen.items() if row is not None}
        votes = self.fusion.votes(vectors) if isinstance(self.fusion, Voting) else None
        return Verdict(self.fusion(vectors), attention, votes)

    def _read(self, words: Tensor, weights: Tensor, is_word: Tensor, batch: Batch) -> Tensor:
        """[S, W, D], [A, W], [A, W] -> [A, W, D], or 2D wide from the BiLSTM"""
        words = self.dropout(weights[..., None] * words.index_select(0, batch.sentence_of))
        return self.sentence_lstm(words, is_word) if self.sentence_lstm else words
