"""KGAN as published: context, syntax and knowledge views of each aspect, fused."""

import torch
from torch import Tensor, nn

from absa.config.settings import Settings
from absa.features.batches import Batch
from absa.models.encoders import Encoded, word_states
from absa.models.kgan.fusions import fuse, make_fusion
from absa.models.kgan.published_views import (
    AspectVectorView,
    ContextView,
    GraphView,
    KnowledgeView,
    States,
    View,
)
from absa.models.layers import BiLSTM, ModelOutput, initialise, take
from kgembed.common import plugins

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


class PublishedKgan(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        config, has_aspect_pass = settings.network, settings.features.needs.aspect_pass
        self.dropout = nn.Dropout(config.dropout)
        self.sentence_lstm = BiLSTM(width) if config.bilstm else None
        self.aspect_lstm = BiLSTM(width) if config.bilstm and has_aspect_pass else None
        width *= 2 if config.bilstm else 1
        views = {name: _make_view(name, config.variant, width, knowledge_width) for name in config.views}
        self.views = nn.ModuleDict(views)
        widths = [view.width for view in views.values()]
        if plugins.is_custom(config.fusion):  # it keeps the start that its author gave it
            initialise(self)
            self.fusion = make_fusion(config.fusion, widths)
        else:
            self.fusion = make_fusion(config.fusion, widths)
            initialise(self)

    def forward(self, batch: Batch, encoded: Encoded) -> ModelOutput:
        is_word = batch.sentences.is_word[batch.sentence_of]
        weights = position_weights(batch.spans, is_word.size(1))
        words = self._weigh(word_states(encoded.sentences, batch.sentences), weights, is_word, batch)
        if "aspects" not in batch.extras:
            aspect = take(words, batch.aspect_positions)
        else:
            aspect = self.dropout(word_states(encoded.extras["aspects"], batch.extras["aspects"]))
            if self.aspect_lstm:
                aspect = self.aspect_lstm(aspect, batch.is_aspect_word)
        nodes = None
        if subgraphs := batch.extras.get("subgraphs"):
            is_node = subgraphs.is_word[batch.sentence_of]
            # A neighbour has no place in the sentence, so it keeps its full weight.
            weights = nn.functional.pad(
                weights.masked_fill(~is_word, 1), (0, is_node.size(1) - is_word.size(1)), value=1
            )
            nodes = self._weigh(word_states(encoded.extras["subgraphs"], subgraphs), weights, is_node, batch)

        states = States(words, is_word, aspect, nodes)
        return fuse(self.fusion, {name: view(states, batch) for name, view in self.views.items()})

    def _weigh(self, words: Tensor, weights: Tensor, is_word: Tensor, batch: Batch) -> Tensor:
        """[S, W, D], [A, W], [A, W] -> [A, W, D], or 2D wide from the BiLSTM"""
        words = self.dropout(weights[..., None] * words.index_select(0, batch.sentence_of))
        return self.sentence_lstm(words, is_word) if self.sentence_lstm else words
