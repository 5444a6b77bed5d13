"""An encoder, run once a passage, under the heads that find and classify its aspects and opinions."""

from collections.abc import Iterator
from copy import deepcopy

import torch
from torch import Tensor, nn

from absa.config.settings import Settings
from absa.features.batches import Batch, Collator, TokenBatch
from absa.features.grouping import by_length
from absa.features.passages import Features, Matrix
from absa.models import registry
from absa.models.early_entry import EarlyEntry
from absa.models.encoders import Encoded, Encoder, TransformerEncoder, encode_evenly
from absa.models.layers import ModelOutput
from absa.models.opinion_head import OpinionHead
from absa.models.opinions import OpinionLogits
from absa.models.runtime import Runtime, Tagged, Work
from absa.models.tagger import Tagger

_ASPECTS_AT_A_TIME = 64


class Network(nn.Module, Runtime):
    def __init__(self, settings: Settings, encoder: Encoder, knowledge_width: int) -> None:
        super().__init__()
        self.settings, self.encoder = settings, encoder
        self.description_encoder: Encoder | None = None
        self.pooler: nn.Linear | None = None
        pooler = encoder.take_pooler() if isinstance(encoder, TransformerEncoder) else None
        if settings.features.needs.aspect_slots:
            self.description_encoder = deepcopy(encoder)
            self.pooler = pooler or nn.Linear(encoder.width, encoder.width)
        head = registry.find(settings.network.model).head()
        self.polarity: nn.Module = head(settings, encoder.width, knowledge_width)
        self.tagger = Tagger(settings, encoder.width, knowledge_width) if settings.features.tagger else None
        self.opinions = (
            OpinionHead(settings, encoder.width, knowledge_width) if settings.features.opinions else None
        )
        self.entry = (
            EarlyEntry(knowledge_width, encoder.input_width) if settings.features.early_entry else None
        )

    def _states(self, sentences: TokenBatch) -> Tensor:
        return self.encoder(
            sentences, self.entry(self.encoder.embed(sentences), sentences) if self.entry else None
        )

    def encode(self, sentences: TokenBatch) -> Tagged:
        states = self._states(sentences)
        return Tagged(
            states, *(head(states, sentences) if head else None for head in (self.tagger, self.opinions))
        )

    def forward(self, batch: Batch, states: Tensor | None = None) -> ModelOutput:
        """`states` are those of `encode`, where they are at hand."""
        states = self._states(batch.sentences) if states is None else states
        encoder, extras = self.description_encoder or self.encoder, {}
        for name, tokens in batch.extras.items():
            if isinstance(tokens, TokenBatch):  # subgraphs are batched by length, and the others are not
                extras[name] = encoder(tokens) if name == "subgraphs" else encode_evenly(encoder, tokens)
        return self.polarity(
            batch, Encoded(states, extras, self.pooler(states[:, 0]).tanh() if self.pooler else None)
        )

    def in_batches[Result](self, features: Features, work: Work[Result]) -> Iterator[Result]:
        self.eval()
        collate = Collator(features, str(next(self.parameters()).device))
        for passages in by_length(features.passages, _ASPECTS_AT_A_TIME):
            yield work(collate, passages)

    @torch.inference_mode()
    def run_encoder(self, sentences: TokenBatch) -> Tagged:
        states, tags, opinions = self.encode(sentences)
        arrays = opinions and OpinionLogits(*(logits.numpy(force=True) for logits in opinions))
        return Tagged(states, None if tags is None else tags.numpy(force=True), arrays)

    @torch.inference_mode()
    def run_head(self, batch: Batch, states: Tensor) -> tuple[Matrix, dict[str, Matrix]]:
        logits, attention, _ = self(batch, states)
        return logits.numpy(force=True), {name: row.numpy(force=True) for name, row in attention.items()}
