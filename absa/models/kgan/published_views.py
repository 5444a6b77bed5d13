"""KGAN's published views of an aspect in its sentence (Zhong et al., arXiv 2201.04831).

Each gives a vector [A, width] and, where it has any, its attention over the words [A, W].
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from absa.features.batches import Batch
from absa.models.layers import GraphConvolution, attend, masked_max, take


@dataclass(frozen=True)
class States:
    """What the views share, a row for each aspect."""

    words: Tensor  # [A, W, D]
    is_word: Tensor  # [A, W]
    aspect: Tensor  # [A, N, D]
    nodes: Tensor | None  # [A, W + neighbours, D], from the pass over the subgraph


class View(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width


class ContextView(View):
    def forward(self, states: States, batch: Batch) -> tuple[Tensor, Tensor]:
        words, is_word = states.words, states.is_word
        weights = attend(states.aspect, words, is_word)  # [A, N, W]
        # ac @ (S @ H), multiplied from the left: the aspect has fewer rows than the sentence
        summary = masked_max(weights @ attend(words, words, is_word) @ words, batch.is_aspect_word)
        return summary, masked_max(weights, batch.is_aspect_word)


class GraphView(View):
    """On the parse, the syntax view. On the subgraph, K-KGAN's knowledge view. On both, SK-KGAN's."""

    def __init__(self, width: int, on_parse: bool, on_subgraph: bool) -> None:
        super().__init__(width)
        self.on_parse, self.on_subgraph = on_parse, on_subgraph
        self.first = GraphConvolution(width)
        self.second = GraphConvolution(width)

    def forward(self, states: States, batch: Batch) -> tuple[Tensor, Tensor]:
        nodes, is_node, edges = (
            states.words,
            states.is_word,
            batch.extras["subgraph_edges" if self.on_subgraph else "edges"],
        )
        if self.on_subgraph:
            assert states.nodes is not None
            nodes, is_node = states.nodes, batch.extras["subgraphs"].is_word[batch.sentence_of]
            if self.on_parse:
                edges = edges | pad(batch.extras["edges"], (0, edges.size(1) - states.words.size(1)) * 2)
        edges = edges[batch.sentence_of]
        # Only the aspect's rows of the second layer are read, so only they are computed.
        aspect = self.second(self.first(nodes, edges).relu(), take(edges, batch.aspect_positions)).relu()
        query = (aspect * batch.is_aspect_word[..., None]).sum(1, keepdim=True)  # [A, 1, D]
        weights = attend(query, nodes, is_node)
        return (weights @ nodes).squeeze(1), weights.squeeze(1)


class KnowledgeView(View):
    """The frozen vectors arrive with the batch, so no optimiser can reach them."""

    def forward(self, states: States, batch: Batch) -> tuple[Tensor, Tensor]:
        assert batch.sentences.knowledge is not None
        knowledge = batch.sentences.knowledge[batch.sentence_of]  # [A, W, K]
        words = torch.cat([knowledge, states.words], dim=-1)
        aspect = torch.cat([take(knowledge, batch.aspect_positions), states.aspect], dim=-1)
        weights = attend(aspect, words, states.is_word)
        return masked_max(weights @ words, batch.is_aspect_word), masked_max(weights, batch.is_aspect_word)


class AspectVectorView(View):
    """AR-KGAN's knowledge view."""

    def forward(self, states: States, batch: Batch) -> tuple[Tensor, None]:
        return batch.extras["aspect_knowledge"], None
