"""KGAN with learned attention: each view reads the words around the aspect, and never the aspect itself.

The published attention is a bare dot product. A state is most like itself, so all its weight can fall on
the aspect, and then no opinion word's knowledge vector reaches the classifier.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from absa.config.settings import Settings
from absa.features.batches import Batch
from absa.models.encoders import Encoded, word_states
from absa.models.kgan.fusions import fuse, make_fusion
from absa.models.layers import BiLSTM, Dropout, ModelOutput, in_float32, masked_softmax, standardised

_KEY_WIDTH = _KNOWLEDGE_WIDTH = 64
_LSTM_WIDTH, _DISTANCE_WIDTH = 100, 10  # of each direction; of each kind of distance
_WORD_DROPOUT, _LSTM_DROPOUT = 0.05, 0.2
_MOST_WORDS, _MOST_ARCS = 16, 7  # distances beyond these are not told apart
_PACE = 5  # a distance's bias is one number, which the usual rate would move too slowly
_EXCLUDED = -1e4  # finite, so that a sentence that is all aspect still has weights


@dataclass(frozen=True)
class States:
    """What the views share, a row for each aspect."""

    words: Tensor  # [A, W, D]
    is_word: Tensor  # [A, W]
    distances: Tensor  # [A, W], in words; 0 within the aspect
    arcs: Tensor | None  # [A, W]: the same in the parse
    aspect: Tensor  # [A, 1, D]: the mean of its words


class Attention(nn.Module):
    """A scaled product of a learned query and key, plus a learned bias for each distance from the aspect."""

    def __init__(self, width: int, key_width: int, farthest: int, slope: float) -> None:
        super().__init__()
        self.query = nn.Linear(width, _KEY_WIDTH)
        # The keys' projection is applied to the query: the product is the same, and there are fewer queries.
        self.key = nn.Linear(_KEY_WIDTH, key_width, bias=False)
        nn.init.uniform_(self.key.weight, -(key_width**-0.5), key_width**-0.5)
        self.bias = nn.Parameter(-slope / _PACE * torch.arange(farthest + 1))

    def forward(self, states: States, keys: Tensor, distances: Tensor) -> Tensor:
        # [A, W, key_width], [A, W] -> [A, 1, W]
        with in_float32(keys):
            products = self.key(self.query(states.aspect.float())) @ keys.float().mT
        distances = distances[:, None].clamp(max=len(self.bias) - 1)
        scores = products / _KEY_WIDTH**0.5 + _PACE * self.bias[distances]
        return masked_softmax(scores.masked_fill(distances == 0, _EXCLUDED), states.is_word)


class ContextView(nn.Module):
    """The aspect's own state, and the words near it in the sentence."""

    def __init__(self, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.width = width
        self.attention = Attention(width, width, _MOST_WORDS, slope=0.15)

    def forward(self, states: States, batch: Batch) -> tuple[Tensor, Tensor]:
        weights = self.attention(states, states.words, states.distances)
        return (states.aspect + weights @ states.words).squeeze(1), weights.squeeze(1)


class SyntaxView(nn.Module):
    """The words near the aspect in the parse."""

    def __init__(self, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.width = width
        self.attention = Attention(width, width, _MOST_ARCS, slope=0.5)

    def forward(self, states: States, batch: Batch) -> tuple[Tensor, Tensor]:
        assert states.arcs is not None
        weights = self.attention(states, states.words, states.arcs)
        return (weights @ states.words).squeeze(1), weights.squeeze(1)


class KnowledgeView(nn.Module):
    """The words' frozen vectors. The states only say which to read, and with what sign: "not dreadful"."""

    def __init__(self, width: int, knowledge_width: int) -> None:
        super().__init__()
        self.width = _KNOWLEDGE_WIDTH
        self.projection = nn.Linear(knowledge_width, self.width, bias=False)
        self.gate = nn.Linear(width, self.width)
        self.attention = Attention(width, width + self.width, _MOST_WORDS, slope=0.15)

    def forward(self, states: States, batch: Batch) -> tuple[Tensor, Tensor]:
        assert batch.sentences.knowledge is not None
        vectors = standardised(batch.sentences.knowledge)
        knowledge = self.projection(vectors).index_select(0, batch.sentence_of)  # [A, W, width]
        weights = self.attention(states, torch.cat([states.words, knowledge], dim=-1), states.distances)
        return (weights @ (knowledge * self.gate(states.words).tanh())).squeeze(1), weights.squeeze(1)


def count_arcs(is_aspect: Tensor, edges: Tensor) -> Tensor:
    """Each word's distance from the aspect in the parse: [A, W], [A, W, W] with its diagonal -> [A, W]."""
    is_reached, arcs = is_aspect, (~is_aspect).long()
    for _ in range(_MOST_ARCS - 1):
        is_reached = (is_reached[:, None].to(edges.dtype) @ edges).squeeze(1) > 0
        arcs = arcs + (~is_reached).long()
    return arcs


_VIEWS: dict[str, type[ContextView | SyntaxView | KnowledgeView]] = {
    "context": ContextView,
    "syntax": SyntaxView,
    "knowledge": KnowledgeView,
}


class Recurrence(nn.Module):
    """Context for frozen word vectors. It is told how far each word is from the aspect."""

    def __init__(self, width: int, has_parse: bool) -> None:
        super().__init__()
        limits = (_MOST_WORDS, _MOST_ARCS) if has_parse else (_MOST_WORDS,)
        self.distances = nn.ModuleList(nn.Embedding(most + 1, _DISTANCE_WIDTH) for most in limits)
        self.word_dropout = nn.Dropout1d(_WORD_DROPOUT)
        self.lstm = BiLSTM(width + len(limits) * _DISTANCE_WIDTH, _LSTM_WIDTH)
        self.dropout = Dropout(_LSTM_DROPOUT)

    def forward(self, words: Tensor, is_word: Tensor, distances: Tensor, arcs: Tensor | None) -> Tensor:
        kinds = zip(self.distances, (distances.clamp(max=_MOST_WORDS), arcs), strict=False)
        places = [table(kind) / 2 for table, kind in kinds]  # about the size of GloVe's numbers
        return self.dropout(self.lstm(self.word_dropout(torch.cat([words, *places], dim=-1)), is_word))


class LearnedKgan(nn.Module):
    def __init__(self, settings: Settings, width: int, knowledge_width: int) -> None:
        super().__init__()
        config = settings.network
        self.dropout = Dropout(config.dropout)
        # One for each view: views that share their states make the same errors, and gain nothing by voting.
        self.recurrences = nn.ModuleDict(
            {name: Recurrence(width, "syntax" in config.views) for name in config.views if config.bilstm}
        )
        width = 2 * _LSTM_WIDTH if config.bilstm else width
        views = {name: _VIEWS[name](width, knowledge_width) for name in config.views}
        self.views = nn.ModuleDict(views)
        self.fusion = make_fusion(config.fusion, [view.width for view in views.values()])

    def forward(self, batch: Batch, encoded: Encoded) -> ModelOutput:
        sentences = word_states(encoded.sentences, batch.sentences)
        is_word = batch.sentences.is_word[batch.sentence_of]
        positions = torch.arange(sentences.size(1), device=sentences.device)
        distances = torch.maximum(batch.spans[:, :1] - positions, positions - batch.spans[:, 1:]).clamp(min=0)
        edges = batch.extras.get("edges")
        arcs = None if edges is None else count_arcs(distances == 0, edges[batch.sentence_of].float())

        def states(recurrence: nn.Module | None = None) -> States:
            words = self.dropout(sentences).index_select(0, batch.sentence_of)
            words = recurrence(words, is_word, distances, arcs) if recurrence else words
            is_aspect = (distances == 0)[:, None].to(words.dtype)
            return States(
                words, is_word, distances, arcs, is_aspect @ words / is_aspect.sum(-1, keepdim=True)
            )

        own = {name: states(recurrence) for name, recurrence in self.recurrences.items()}
        own = own or dict.fromkeys(self.views, states())
        return fuse(self.fusion, {name: view(own[name], batch) for name, view in self.views.items()})
