"""The head that finds opinions. It reads each word's state, and its frozen graph vector beside it."""

from typing import Any

import torch
from torch import Tensor, nn

from absa.config.settings import Settings
from absa.features.batches import TokenBatch
from absa.models.layers import BiLSTM, Dropout, masked_max, standardised, take
from absa.models.opinions import OpinionLogits
from absa.records import LABELS

_HIDDEN, _POINTER, _EDGE = 256, 32, 64
_FARTHEST = 12  # words; beyond, all distances are alike
_LONGEST = 24  # words of a phrase; beyond, all lengths are alike
_RARE = -5.0  # the logit at which a span starts, for few are phrases
_NEVER = -1e4  # a logit; minus infinity would give NaN where a weight of 0 multiplies it
_UNTAUGHT = -3.0  # the bias of a topic that the parent did not have


class SpanScorer(nn.Module):
    """Scores each span as a whole. Tags on single words would not make a phrase's two edges agree."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.edges = nn.Linear(width, 2 * _EDGE)  # a query for a first word, and a key for a last
        self.places = nn.Linear(_HIDDEN, 3)  # that a word is a phrase's first, its last, or anywhere in it
        self.lengths = nn.Embedding(_LONGEST, 1)
        nn.init.zeros_(self.lengths.weight)

    def forward(self, words: Tensor, hidden: Tensor, gaps: Tensor) -> Tensor:
        # [S, W, D], [S, W, _HIDDEN], [W, W] -> [S, first word, last word]
        queries, keys = self.edges(words).chunk(2, -1)
        first, last, inside = self.places(hidden).float().unbind(-1)
        inside = inside / 4  # a phrase adds up about four of these
        so_far = inside.cumsum(1)  # the sum over a span is the difference of two
        own = (first + inside - so_far)[:, :, None] + (last + so_far)[:, None]
        by_length = _RARE + 4 * self.lengths(gaps.clamp(0, _LONGEST - 1))[..., 0]
        return queries @ keys.mT / _EDGE**0.5 + own + by_length


class OpinionHead(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.dropout = Dropout(settings.network.dropout)
        self.lstm = BiLSTM(width, width // 2) if not settings.features.has_transformer else None
        width -= width % 2 if self.lstm else 0
        self.hidden = nn.Linear(width + knowledge_width, _HIDDEN)
        self.phrases = SpanScorer(width)
        self.polarities = nn.Linear(_HIDDEN, len(LABELS))
        self.topics = nn.Linear(_HIDDEN, max(1, len(settings.network.topics)))
        self.topics.register_load_state_dict_pre_hook(_make_room)
        self.pointers = nn.Linear(_HIDDEN, 4 * _POINTER)  # a query and a key, for a first and a last word
        self.distances = nn.Embedding(2 * _FARTHEST + 1, 2)
        nn.init.zeros_(self.distances.weight)
        self.no_aspect = nn.Linear(_HIDDEN, 1)
        self.sentence = nn.Linear(width + _HIDDEN, len(LABELS))

    def forward(self, states: Tensor, sentences: TokenBatch) -> OpinionLogits:
        # Both ends of a word, since "do" and "n't" begin in the same piece.
        words = (take(states, sentences.of_words[..., 0]) + take(states, sentences.of_words[..., 1])) / 2
        words = self.dropout(words)
        if self.lstm:  # word vectors alone would see no context
            states = words = self.lstm(words, sentences.is_word)
        known = [] if sentences.knowledge is None else [standardised(sentences.knowledge).to(words.dtype) / 2]
        hidden = nn.functional.gelu(self.hidden(torch.cat([words, *known], dim=-1)))  # [S, W, _HIDDEN]

        queries, keys = self.pointers(hidden).unflatten(-1, (2, 2, _POINTER)).permute(2, 0, 3, 1, 4)
        positions = torch.arange(hidden.size(1), device=hidden.device)
        gaps = positions - positions[:, None]
        is_span = sentences.is_word[:, None] & (gaps >= 0)
        offsets = gaps.clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        links = (queries @ keys.mT).permute(0, 2, 3, 1) / _POINTER**0.5 + 4 * self.distances(offsets)
        return OpinionLogits(
            phrases=self.phrases(words, hidden, gaps).masked_fill(~is_span, _NEVER),
            polarities=self.polarities(hidden),
            topics=self.topics(hidden),
            links=links.masked_fill(~sentences.is_word[:, None, :, None], _NEVER),
            no_aspect=self.no_aspect(hidden),
            sentence=self.sentence(torch.cat([states[:, 0], masked_max(hidden, sentences.is_word)], dim=-1)),
        )


def _make_room(layer: nn.Linear, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """An adapted model may have more topics than its parent."""
    for name, value in (("weight", 0.0), ("bias", _UNTAUGHT)):
        old = weights[prefix + name]
        added = old.new_full((layer.out_features - len(old), *old.shape[1:]), value)
        weights[prefix + name] = torch.cat([old, added])
