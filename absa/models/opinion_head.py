"""The head that finds opinions. It reads each word's state, and its frozen graph vector beside it."""

from typing import Any

import torch
from torch import Tensor, nn

from absa.config.settings import Settings
from absa.features.batches import TokenBatch
from absa.models.layers import BiLSTM, Dropout, masked_max, standardised, take
from absa.models.opinions import OpinionLogits
from absa.models.tagging import TAGS
from absa.records import LABELS

_HIDDEN, _POINTER = 256, 32
_FARTHEST = 12  # words; beyond, all distances are alike
_USUAL_SHARES = (0.8, 0.07, 0.13)  # of the tags
_NEVER = -1e4  # a logit; minus infinity would give NaN where a weight of 0 multiplies it
_UNTAUGHT = -3.0  # the bias of a topic that the parent did not have


class OpinionHead(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.dropout = Dropout(settings.network.dropout)
        self.lstm = BiLSTM(width, width // 2) if not settings.features.has_transformer else None
        width -= width % 2 if self.lstm else 0
        self.hidden = nn.Linear(width + knowledge_width, _HIDDEN)
        self.tags = nn.Linear(_HIDDEN, len(TAGS))
        self.tags.bias.detach().copy_(torch.tensor(_USUAL_SHARES).log())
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
        if sentences.knowledge is not None:
            words = torch.cat([words, standardised(sentences.knowledge).to(words.dtype) / 2], dim=-1)
        hidden = nn.functional.gelu(self.hidden(words))  # [S, W, _HIDDEN]

        queries, keys = self.pointers(hidden).unflatten(-1, (2, 2, _POINTER)).permute(2, 0, 3, 1, 4)
        positions = torch.arange(hidden.size(1), device=hidden.device)
        offsets = (positions - positions[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        links = (queries @ keys.mT).permute(0, 2, 3, 1) / _POINTER**0.5 + 4 * self.distances(offsets)
        return OpinionLogits(
            tags=self.tags(hidden),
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
